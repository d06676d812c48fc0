//! The lobby's messages, applied to the view. `None` is a message that breaks the protocol.
//!
//! Messages are reliable and in order, so one that contradicts the view, such as the end of an
//! unknown invitation, ends the session. The player list is the exception. It is fetched a page at
//! a time while logins and logouts go on, so a player may be named twice, or leave before being
//! listed. A second start of the same battle must have a higher attempt, as when the roles swap.

use alloc::boxed::Box;
use core::time::Duration;

use super::{Client, ClientEvent, Invitation};
use crate::wire::schema::refusal::Subject;
use crate::wire::{Body, schema};
use crate::{
    Battle, BattleId, Character, CharacterId, DisconnectReason, InvitationId, MAX_NAME_LEN,
    PlayerId, Reason, Role, Ticket,
};

const MAX_PLAYERS: usize = 1_000_000;
const MAX_INVITATIONS: usize = 1024;

impl Client {
    pub(super) fn receive(&mut self, body: Body) -> Option<()> {
        let event = match (self.view.me, body) {
            (None, Body::LoginResult(result)) => return self.on_login_result(result),
            (None, _) => return None,
            (_, Body::PlayerList(page)) => return self.on_page(page),
            (_, Body::NewPlayer(it)) => return self.add_player(it.player?),
            (_, Body::PlayerLogout(it)) => {
                match self.view.players.remove(&PlayerId(it.player_id)) {
                    Some(_) => ClientEvent::PlayerLeft(PlayerId(it.player_id)),
                    // Its page had not come yet.
                    None => return Some(()),
                }
            }
            (Some(me), Body::NotifyInvitation(it)) => self.on_invitation(me, it)?,
            (_, Body::InvitationEnded(it)) => {
                let ended = self.view.invitations.remove(&InvitationId(it.invitation_id))?;
                ClientEvent::InvitationEnded(ended.id, Reason::from_number(it.reason))
            }
            (_, Body::Refusal(it)) => match (it.subject, Reason::from_number(it.reason)) {
                (Some(Subject::PlayerId(id)), reason) => {
                    ClientEvent::InviteRefused(PlayerId(id), reason)
                }
                (Some(Subject::InvitationId(id)), reason) => {
                    ClientEvent::AnswerRefused(InvitationId(id), reason)
                }
                (None, _) => return Some(()),
            },
            (_, Body::BeginBattle(it)) => self.on_begin(it)?,
            (_, Body::BattleEnded(it)) => {
                let ended = self.view.battle.take_if(|battle| battle.id.0 == it.battle_id)?;
                ClientEvent::BattleEnded(ended.id, Reason::from_number(it.reason))
            }
            (_, Body::StatusResult(it)) => {
                match (Reason::refusal(it.refusal), CharacterId(it.character_id)) {
                    (Some(reason), id) => ClientEvent::StatusRefused(id, reason),
                    (None, id) if it.is_stored => ClientEvent::StatusStored(id),
                    (None, id) => ClientEvent::StatusNoted(id),
                }
            }
            (_, Body::CharacterUpdate(it)) => {
                let changed = Character::from_wire(it.character?)?;
                self.view
                    .characters
                    .iter_mut()
                    .find(|it| it.id == changed.id)?
                    .clone_from(&changed);
                ClientEvent::Character(changed)
            }
            _ => return None,
        };
        self.events.push_back(event);
        Some(())
    }

    fn on_login_result(&mut self, result: schema::LoginResult) -> Option<()> {
        if let Some(reason) = Reason::refusal(result.refusal) {
            let ended = self.link.end(DisconnectReason::Remote(reason));
            self.on_ended(ended);
            return Some(());
        }
        let player = result.player?;
        self.view.characters = Character::list_from_wire(result.characters)?;
        self.view.me = Some(PlayerId(player.id));
        self.link.establish(Duration::from_millis(result.ping_interval_ms.into()));
        self.events.push_back(ClientEvent::LoggedIn(PlayerId(player.id)));
        self.events.extend(self.view.characters.iter().cloned().map(ClientEvent::Character));
        self.add_player(player)?;
        self.request_page(0)
    }

    /// Logins and logouts are told from the start, in order with the pages, so a page only adds.
    fn on_page(&mut self, page: schema::PlayerList) -> Option<()> {
        let last = page.players.last().map(|player| player.id);
        page.players.into_iter().try_for_each(|player| self.add_player(player))?;
        if page.has_more {
            return self.request_page(last?);
        }
        self.events.push_back(ClientEvent::ListComplete);
        Some(())
    }

    fn request_page(&mut self, after_player_id: u64) -> Option<()> {
        if self
            .link
            .send(Body::RequestPlayerList(schema::RequestPlayerList { after_player_id }))
            .is_err()
        {
            self.close(Reason::TooSlow);
        }
        Some(())
    }

    fn add_player(&mut self, schema::Player { id, name }: schema::Player) -> Option<()> {
        if name.len() > MAX_NAME_LEN || self.view.players.len() >= MAX_PLAYERS {
            return None;
        }
        if self.view.players.insert(PlayerId(id), name.clone()).is_none() {
            self.events.push_back(ClientEvent::PlayerJoined(PlayerId(id), name));
        }
        Some(())
    }

    fn on_invitation(
        &mut self,
        me: PlayerId,
        notice: schema::NotifyInvitation,
    ) -> Option<ClientEvent> {
        let it = Invitation {
            id: InvitationId(notice.invitation_id),
            inviter: PlayerId(notice.inviter_id),
            invitee: PlayerId(notice.invitee_id),
            expires_at: self.link.now + Duration::from_millis(notice.expires_in_ms.into()),
        };
        let is_new = (it.inviter == me || it.invitee == me)
            && self.view.invitations.len() < MAX_INVITATIONS
            && self.view.invitations.insert(it.id, it).is_none();
        is_new.then_some(ClientEvent::Invited(it))
    }

    fn on_begin(&mut self, begin: schema::BeginBattle) -> Option<ClientEvent> {
        let battle = Battle {
            id: BattleId(begin.battle_id),
            attempt: begin.attempt,
            role: if begin.you_host { Role::Host } else { Role::Guest },
            opponent: PlayerId(begin.opponent_id),
            opponent_address: begin.opponent_address.parse().ok()?,
            opponent_fingerprint: begin.opponent_fingerprint[..].try_into().ok()?,
            ticket: Ticket::from_wire(&begin.ticket)?,
            host_characters: Character::list_from_wire(begin.host_characters)?,
            guest_characters: Character::list_from_wire(begin.guest_characters)?,
        };
        if self.battle().is_some_and(|old| old.id != battle.id || old.attempt >= battle.attempt) {
            return None;
        }
        self.view.battle = Some(battle.clone());
        Some(ClientEvent::BattleBegan(Box::new(battle)))
    }
}
