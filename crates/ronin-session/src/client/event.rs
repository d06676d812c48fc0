use alloc::boxed::Box;
use alloc::string::String;
use core::time::Duration;

use tickwire_core::Instant;

use crate::{
    Battle, BattleId, Character, CharacterId, DisconnectReason, InvitationId, PlayerId, Reason,
};

/// What a lobby [`Client`](crate::Client) tells the application.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientEvent {
    /// It is in the lobby. Its characters and the other players follow as events.
    LoggedIn(PlayerId),
    /// Somebody is in the lobby, this player included. The name is that player's own text.
    PlayerJoined(PlayerId, String),
    /// The last page of the player list has come.
    ListComplete,
    /// Somebody logged out.
    PlayerLeft(PlayerId),
    /// One of this player's characters, at login and when it changes.
    Character(Character),
    /// An invitation from or to this player is open.
    Invited(Invitation),
    /// It is no longer open.
    InvitationEnded(InvitationId, Reason),
    /// No invitation to this player was opened.
    InviteRefused(PlayerId, Reason),
    /// An accept, decline or cancel had no effect.
    AnswerRefused(InvitationId, Reason),
    /// A battle is to be fought. It comes again, with the same id, if the roles are swapped.
    BattleBegan(Box<Battle>),
    /// The player is back in the lobby.
    BattleEnded(BattleId, Reason),
    /// A reported death is in the database.
    StatusStored(CharacterId),
    /// A reported status is in the lobby's copy, and is written at its owner's logout.
    StatusNoted(CharacterId),
    /// A reported status changed nothing.
    StatusRefused(CharacterId, Reason),
    /// A ping was answered.
    RoundTrip(Duration),
    /// The last event. Invitations and any battle are over with it. A refused login is
    /// [`DisconnectReason::Remote`].
    Disconnected {
        /// What ended the session, and which side ended it.
        reason: DisconnectReason,
    },
}

/// Where a lobby [`Client`](crate::Client) is in its life.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientState {
    /// Waiting for the connection, or for the answer to its Login.
    LoggingIn,
    /// Free to invite and be invited.
    InLobby,
    /// In a battle.
    InBattle,
    /// The session is over. To log in again, make a new client.
    Disconnected,
}

/// An open invitation, as a client knows it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invitation {
    /// What an answer names.
    pub id: InvitationId,
    /// Who may cancel it.
    pub inviter: PlayerId,
    /// Who may accept or decline it.
    pub invitee: PlayerId,
    /// For showing a countdown. Only the lobby's word ends it.
    pub expires_at: Instant,
}
