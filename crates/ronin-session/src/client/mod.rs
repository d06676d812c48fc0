//! The lobby client, and what the application can ask of it.

mod config;
mod event;
mod receive;
mod session;

use alloc::collections::{BTreeMap, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;

use bytes::{Bytes, BytesMut};
use tickwire_core::{Input, Instant, Machine, Transmit, Transport};

pub use self::config::ClientConfig;
pub use self::event::{ClientEvent, ClientState, Invitation};
use crate::wire::{Body, MAX_EVENTS, Uplink, UplinkEvent, VERSION, schema};
use crate::{
    Battle, Character, Credentials, DisconnectReason, InvitationId, PlayerId, Reason, Role,
    SendError,
};

/// A player's connection to the lobby, and its view of who is there.
///
/// It logs in when the connection opens, and fetches the player list. A call only asks: the view
/// changes when the lobby answers. It disconnects beyond a million players, 1,024 open invitations
/// or 65,536 unpolled events.
#[derive(Clone, Debug)]
pub struct Client {
    link: Uplink,
    /// Until they are sent.
    credentials: Option<Credentials>,
    fingerprint: [u8; 32],
    view: View,
    events: VecDeque<ClientEvent>,
}

#[derive(Clone, Debug, Default)]
struct View {
    me: Option<PlayerId>,
    players: BTreeMap<PlayerId, String>,
    characters: Vec<Character>,
    invitations: BTreeMap<InvitationId, Invitation>,
    battle: Option<Battle>,
}

impl Client {
    /// `fingerprint` is the SHA-256 of the certificate that this player shows when it hosts.
    pub fn new(
        now: Instant,
        config: ClientConfig,
        credentials: Credentials,
        fingerprint: [u8; 32],
    ) -> Self {
        Self {
            link: Uplink::new(now, config.handshake_timeout, config.idle_timeout),
            credentials: Some(credentials),
            fingerprint,
            view: View::default(),
            events: VecDeque::new(),
        }
    }

    /// Where it is in its life.
    pub fn state(&self) -> ClientState {
        match self.view {
            _ if self.link.is_over() => ClientState::Disconnected,
            View { me: None, .. } => ClientState::LoggingIn,
            View { battle: None, .. } => ClientState::InLobby,
            _ => ClientState::InBattle,
        }
    }

    /// This player, while it is logged in.
    pub fn id(&self) -> Option<PlayerId> {
        self.view.me
    }

    /// The players in the lobby and their names, in order of id.
    pub fn players(&self) -> impl Iterator<Item = (PlayerId, &str)> {
        self.view.players.iter().map(|(id, name)| (*id, &**name))
    }

    /// This player's characters.
    pub fn characters(&self) -> &[Character] {
        &self.view.characters
    }

    /// The open invitations from and to this player, oldest first.
    pub fn invitations(&self) -> impl Iterator<Item = &Invitation> {
        self.view.invitations.values()
    }

    /// The battle that this player is in.
    pub fn battle(&self) -> Option<&Battle> {
        self.view.battle.as_ref()
    }

    /// Invites a player. The inviter hosts the first attempt at the battle.
    pub fn invite(&mut self, player: PlayerId) -> Result<(), SendError> {
        self.view.me.ok_or(SendError::NotLoggedIn)?;
        self.link.send(Body::InvitePlayer(schema::InvitePlayer { player_id: player.0 }))
    }

    /// Says yes to an invitation to this player.
    pub fn accept(&mut self, id: InvitationId) -> Result<(), SendError> {
        let accept = schema::AcceptInvitation { invitation_id: id.0 };
        self.answer(id, |it| it.invitee, Body::AcceptInvitation(accept))
    }

    /// Says no to an invitation to this player.
    pub fn decline(&mut self, id: InvitationId) -> Result<(), SendError> {
        self.answer(id, |it| it.invitee, cancellation(id))
    }

    /// Takes back an invitation from this player.
    pub fn cancel(&mut self, id: InvitationId) -> Result<(), SendError> {
        self.answer(id, |it| it.inviter, cancellation(id))
    }

    /// As host, says that the guest is in. Until then the lobby takes no report, and will swap the roles.
    pub fn guest_joined(&mut self) -> Result<(), SendError> {
        let &Battle { id, attempt, .. } = self.hosted()?;
        self.link.send(Body::GuestJoined(schema::GuestJoined { battle_id: id.0, attempt }))
    }

    /// As host, reports the health and experience of a character in the battle.
    pub fn report(&mut self, character: &Character) -> Result<(), SendError> {
        let &Character { id, health, experience, .. } = character;
        let status = schema::CharacterStatus {
            battle_id: self.hosted()?.id.0,
            character_id: id.0,
            health,
            experience,
        };
        self.link.send(Body::CharacterStatus(status))
    }

    /// Ends the battle as [`Reason::Finished`] (the host only) or [`Reason::Abandoned`], or gives
    /// this attempt up as [`Reason::Unreachable`]. Any other reason counts as abandoned.
    ///
    /// A [`Participant`](crate::Participant) has [`finish`](crate::Participant::finish), which lets
    /// the guest get the last events first.
    pub fn end_battle(&mut self, reason: Reason) -> Result<(), SendError> {
        let battle = if reason == Reason::Finished {
            self.hosted()
        } else {
            self.battle().ok_or(SendError::NoBattle)
        };
        let &Battle { id, attempt, .. } = battle?;
        self.link.send(Body::EndBattle(schema::EndBattle {
            battle_id: id.0,
            attempt,
            reason: reason.number(),
        }))
    }

    /// Logs out. Does nothing if the session is over.
    pub fn disconnect(&mut self, now: Instant) {
        self.link.now = self.link.now.max(now);
        self.close(Reason::Left);
    }

    pub(crate) fn close(&mut self, reason: Reason) {
        let ended = self.link.close(reason);
        self.on_ended(ended);
    }

    fn on_ended(&mut self, reason: Option<DisconnectReason>) {
        if let Some(reason) = reason {
            self.view = View::default();
            self.credentials = None;
            self.events.push_back(ClientEvent::Disconnected { reason });
        }
    }

    fn hosted(&self) -> Result<&Battle, SendError> {
        let battle = self.battle().ok_or(SendError::NoBattle)?;
        (battle.role == Role::Host).then_some(battle).ok_or(SendError::NotHost)
    }

    fn answer(
        &mut self,
        id: InvitationId,
        side: fn(&Invitation) -> PlayerId,
        body: Body,
    ) -> Result<(), SendError> {
        let me = self.view.me.ok_or(SendError::NotLoggedIn)?;
        self.view
            .invitations
            .get(&id)
            .filter(|it| side(it) == me)
            .ok_or(SendError::NoInvitation)?;
        self.link.send(body)
    }

    fn log_in(&mut self) -> Result<(), Reason> {
        let credentials = self.credentials.take().ok_or(Reason::Malformed)?;
        credentials.check_form()?;
        let login = schema::Login {
            version: VERSION,
            name: credentials.name().into(),
            password: credentials.expose_password().into(),
            fingerprint: Bytes::copy_from_slice(&self.fingerprint),
            register: credentials.registers(),
        };
        self.link.send(Body::Login(login)).map_err(|_| Reason::TooSlow)
    }
}

impl Machine for Client {
    type Event = ClientEvent;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        let Some(event) = self.link.handle(now, input) else { return };
        let outcome = match event {
            UplinkEvent::Ended(reason) => return self.on_ended(Some(reason)),
            _ if self.events.len() >= MAX_EVENTS => Err(Reason::TooSlow),
            UplinkEvent::Opened => self.log_in(),
            UplinkEvent::Message(body) => self.receive(body).ok_or(Reason::Malformed),
            UplinkEvent::RoundTrip(time) => {
                return self.events.push_back(ClientEvent::RoundTrip(time));
            }
        };
        if let Err(reason) = outcome {
            self.close(reason);
        }
    }

    fn poll_transmit(&mut self, _: Instant, _: &mut BytesMut) -> Option<Transmit> {
        self.link.poll_transmit()
    }

    fn poll_event(&mut self) -> Option<ClientEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.link.poll_timeout(!self.events.is_empty())
    }
}

fn cancellation(id: InvitationId) -> Body {
    Body::CancelInvitation(schema::CancelInvitation { invitation_id: id.0 })
}
