//! Invitations, and the battles that come of them.
//!
//! The rules for invitations are `lobby-flow`'s. When one is accepted, both players are sent a
//! ticket and each other's address, and the inviter hosts. If the host does not report its guest in
//! time, the second attempt swaps the roles, since one of two NATs may let a connection in where
//! the other does not. After that the battle is called off.

use alloc::collections::BTreeMap;
use alloc::string::ToString;
use alloc::vec::Vec;
use core::net::SocketAddr;

use bytes::Bytes;
use lobby_flow::invitations::{Ended, Error, InvitationId, Outcome};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha20Rng;

use super::{Server, ServerEvent};
use crate::wire::schema::refusal::Subject;
use crate::wire::{self, Body, schema};
use crate::{BattleId, Character, CharacterId, PlayerId, Reason};

const ATTEMPTS: u32 = 2;

#[derive(Clone, Debug)]
pub(super) struct Fight {
    host: PlayerId,
    guest: PlayerId,
    attempt: u32,
    has_started: bool,
    owners: BTreeMap<CharacterId, PlayerId>,
}

impl Server {
    pub(super) fn on_invite(&mut self, player: PlayerId, invite: schema::InvitePlayer) {
        let now = self.links.now;
        match self.invitations.invite(now, player, PlayerId(invite.player_id)) {
            Ok(it) => {
                let notice = schema::NotifyInvitation {
                    invitation_id: it.id.0,
                    inviter_id: it.inviter.0,
                    invitee_id: it.invitee.0,
                    expires_in_ms: wire::millis(it.expires_at - now),
                };
                self.tell_both([it.inviter, it.invitee], Body::NotifyInvitation(notice));
            }
            Err(error) => self.refuse(player, Subject::PlayerId(invite.player_id), error),
        }
    }

    pub(super) fn on_accept(&mut self, player: PlayerId, accept: schema::AcceptInvitation) {
        match self.invitations.accept(self.links.now, player, InvitationId(accept.invitation_id)) {
            Ok(ended) => {
                let inviter = ended[0].0.inviter;
                self.announce(ended);
                self.last_battle += 1;
                self.begin(BattleId(self.last_battle), 1, inviter, player);
            }
            Err(error) => self.refuse(player, Subject::InvitationId(accept.invitation_id), error),
        }
    }

    pub(super) fn on_cancel(&mut self, player: PlayerId, cancel: schema::CancelInvitation) {
        let id = InvitationId(cancel.invitation_id);
        match self.invitations.cancel(player, id).or_else(|_| self.invitations.decline(player, id))
        {
            Ok(ended) => self.announce([ended]),
            Err(error) => self.refuse(player, Subject::InvitationId(id.0), error),
        }
    }

    pub(super) fn on_guest_joined(&mut self, player: PlayerId, joined: schema::GuestJoined) {
        let id = BattleId(joined.battle_id);
        if let Some(fight) = self.fights.get_mut(&id)
            && (fight.host, fight.attempt) == (player, joined.attempt)
        {
            fight.has_started = true;
            self.reach_deadlines.clear(id);
        }
    }

    /// One about an earlier attempt or battle crossed the news of its end, and is dropped.
    pub(super) fn on_end_battle(&mut self, player: PlayerId, end: schema::EndBattle) {
        let id = BattleId(end.battle_id);
        let fight = self.fights.get(&id).filter(|_| self.battle(player) == Some(id));
        let Some(fight) = fight.filter(|it| it.attempt == end.attempt) else { return };
        match (Reason::from_number(end.reason), fight.has_started) {
            (Reason::Unreachable, false) => self.try_again(id),
            (Reason::Finished, true) if fight.host == player => self.end(id, Reason::Finished),
            _ => self.end(id, Reason::Abandoned),
        }
    }

    pub(super) fn fire_timers(&mut self) {
        let expired = self.invitations.expire(self.links.now);
        self.announce(expired);
        while let Some(id) = self.reach_deadlines.pop_due(self.links.now) {
            self.try_again(id);
        }
    }

    /// Ends the invitations and the battle of a player who is logging out.
    pub(super) fn withdraw(&mut self, player: PlayerId) {
        let ended = self.invitations.leave(player);
        self.announce(ended);
        if let Some(id) = self.battle(player) {
            self.end(id, Reason::PlayerLeft);
        }
    }

    /// Whose character this is, if the reporter may speak for it.
    pub(super) fn owner_in_battle(
        &self,
        reporter: PlayerId,
        battle: u64,
        id: CharacterId,
    ) -> Result<PlayerId, Reason> {
        let fight = self.fights.get(&BattleId(battle));
        let fight =
            fight.filter(|it| it.has_started && it.host == reporter).ok_or(Reason::NotHost)?;
        fight.owners.get(&id).copied().ok_or(Reason::NotInBattle)
    }

    fn begin(&mut self, id: BattleId, attempt: u32, host: PlayerId, guest: PlayerId) {
        let living = |player| self.records.get(&player).into_iter().flat_map(|it| it.living());
        let owners =
            [host, guest].into_iter().flat_map(|owner| living(owner).map(move |it| (it.id, owner)));
        let fight = Fight { host, guest, attempt, has_started: false, owners: owners.collect() };
        let [host_characters, guest_characters]: [Vec<_>; 2] =
            [host, guest].map(|player| living(player).map(Character::to_wire).collect());
        let both = schema::BeginBattle {
            battle_id: id.0,
            attempt,
            ticket: self.ticket(id, attempt),
            host_characters,
            guest_characters,
            ..Default::default()
        };
        for (player, opponent) in [(host, guest), (guest, host)] {
            let seen = self.peer(opponent).and_then(|peer| {
                self.links.address(peer).zip(self.connections.get(&peer)?.fingerprint)
            });
            let Some((address, fingerprint)) = seen else { continue };
            let begin = schema::BeginBattle {
                you_host: player == host,
                opponent_id: opponent.0,
                // A server on both IP versions sees an IPv4 client at a mapped address.
                opponent_address: SocketAddr::new(address.ip().to_canonical(), address.port())
                    .to_string(),
                opponent_fingerprint: Bytes::copy_from_slice(&fingerprint),
                ..both.clone()
            };
            self.tell(player, Body::BeginBattle(begin));
            self.sessions.entry(player).and_modify(|session| session.battle = Some(id));
        }
        self.fights.insert(id, fight);
        self.reach_deadlines.set(id, self.links.now + self.config.reach_timeout);
        self.events.push_back(ServerEvent::BattleBegan { battle: id, host, guest });
    }

    /// Each attempt at each battle has a stream of the cipher to itself.
    fn ticket(&self, id: BattleId, attempt: u32) -> Bytes {
        let (mut cipher, mut ticket) = (ChaCha20Rng::from_seed(self.config.seed.0), [0; 16]);
        cipher.set_stream(id.0 * u64::from(ATTEMPTS) + u64::from(attempt));
        cipher.fill_bytes(&mut ticket);
        Bytes::copy_from_slice(&ticket)
    }

    fn try_again(&mut self, id: BattleId) {
        match self.fights.get(&id) {
            Some(fight) if fight.attempt < ATTEMPTS => {
                self.begin(id, fight.attempt + 1, fight.guest, fight.host)
            }
            _ => self.end(id, Reason::Unreachable),
        }
    }

    fn end(&mut self, id: BattleId, reason: Reason) {
        let Some(Fight { host, guest, .. }) = self.fights.remove(&id) else { return };
        self.reach_deadlines.clear(id);
        for player in [host, guest] {
            self.invitations.release(player);
            self.sessions.entry(player).and_modify(|session| session.battle = None);
        }
        let ended = schema::BattleEnded { battle_id: id.0, reason: reason.number() };
        self.tell_both([host, guest], Body::BattleEnded(ended));
        self.events.push_back(ServerEvent::BattleEnded { battle: id, reason });
    }

    fn announce(&mut self, ended: impl IntoIterator<Item = Ended<PlayerId>>) {
        for (it, outcome) in ended {
            let reason = match outcome {
                Outcome::Accepted => Reason::Accepted,
                Outcome::Declined => Reason::Declined,
                Outcome::Cancelled => Reason::Cancelled,
                Outcome::Expired => Reason::Expired,
                Outcome::PlayerLeft => Reason::PlayerLeft,
                Outcome::PlayerBusy => Reason::PlayerBusy,
            };
            let notice =
                schema::InvitationEnded { invitation_id: it.id.0, reason: reason.number() };
            self.tell_both([it.inviter, it.invitee], Body::InvitationEnded(notice));
        }
    }

    fn refuse(&mut self, player: PlayerId, subject: Subject, error: Error) {
        let reason = match error {
            Error::UnknownPlayer => Reason::UnknownPlayer,
            Error::PlayerBusy => Reason::PlayerBusy,
            Error::AlreadyInvited => Reason::AlreadyInvited,
            Error::TooMany => Reason::TooManyInvitations,
            _ => Reason::InvitationNotOpen,
        };
        self.tell(
            player,
            Body::Refusal(schema::Refusal { reason: reason.number(), subject: Some(subject) }),
        );
    }

    fn tell_both(&mut self, players: [PlayerId; 2], body: Body) {
        players.into_iter().for_each(|player| self.tell(player, body.clone()));
    }
}
