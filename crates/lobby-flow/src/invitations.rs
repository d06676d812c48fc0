//! Invitations to a match for two: invite, accept, decline, cancel and expire.
//!
//! The server owns an [`Invitations`]. Each call gives back what it opened or ended. Tell both
//! players of each, in order, and their views agree however their requests crossed.
//!
//! ```
//! use lobby_flow::Instant;
//! use lobby_flow::invitations::{Config, Error, Invitations, Outcome};
//!
//! let (mut lobby, now) = (Invitations::new(Config::default()), Instant::ZERO);
//! ["Ada", "Brin", "Cy"].into_iter().for_each(|player| lobby.join(player));
//! let to_brin = lobby.invite(now, "Ada", "Brin")?;
//! let to_cy = lobby.invite(now, "Ada", "Cy")?;
//!
//! let ended = lobby.accept(now, "Cy", to_cy.id)?;
//! assert_eq!(ended, [(to_cy, Outcome::Accepted), (to_brin, Outcome::PlayerBusy)]);
//! assert_eq!(lobby.accept(now, "Brin", to_brin.id), Err(Error::NotOpen));
//! # Ok::<(), Error>(())
//! ```

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::time::Duration;

use tickwire_core::{Instant, Timers};

/// Who is free, and who has invited whom. A refused call changes nothing.
#[derive(Clone, Debug)]
pub struct Invitations<Id> {
    config: Config,
    players: BTreeMap<Id, Standing>,
    open: BTreeMap<InvitationId, Invitation<Id>>,
    expiries: Timers<InvitationId>,
    last_id: u64,
    now: Instant,
}

/// The limits of [`Invitations`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Config {
    lifetime: Duration,
    max_sent: usize,
    max_received: usize,
}

/// Names an invitation. Never reused, so a late answer cannot reach a newer one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct InvitationId(pub u64);

/// One player's offer to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Invitation<Id> {
    /// What an answer names.
    pub id: InvitationId,
    /// Who may cancel it.
    pub inviter: Id,
    /// Who may accept or decline it.
    pub invitee: Id,
    /// When it ends unanswered.
    pub expires_at: Instant,
}

/// How an invitation ended. Closed, since every wire format must carry every outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Outcome {
    /// Both players are now busy.
    Accepted,
    /// By the invitee.
    Declined,
    /// By the inviter.
    Cancelled,
    /// Nobody answered in time.
    Expired,
    /// One of the two left.
    PlayerLeft,
    /// One of the two started a match.
    PlayerBusy,
}

/// An invitation that is over, and why.
pub type Ended<Id> = (Invitation<Id>, Outcome);

/// Why a call was refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// One of the two has not joined, or they are the same.
    #[error("no such other player")]
    UnknownPlayer,
    /// One of the two is in a match.
    #[error("a player is in a match")]
    PlayerBusy,
    /// The same invitation is already open.
    #[error("already invited")]
    AlreadyInvited,
    /// The inviter has sent, or the invitee has received, as many as are allowed.
    #[error("too many open invitations")]
    TooMany,
    /// It has ended, never was, or is not this player's to answer in this way.
    #[error("the invitation is no longer valid")]
    NotOpen,
}

#[derive(Clone, Debug, Default)]
struct Standing {
    is_busy: bool,
    sent: BTreeSet<InvitationId>,
    received: BTreeSet<InvitationId>,
}

impl<Id: Ord + Copy> Invitations<Id> {
    /// A lobby with nobody in it.
    pub fn new(config: Config) -> Self {
        Self {
            config,
            players: BTreeMap::new(),
            open: BTreeMap::new(),
            expiries: Timers::default(),
            last_id: 0,
            now: Instant::ZERO,
        }
    }

    /// Adds a free player, unless it is there already.
    pub fn join(&mut self, player: Id) {
        self.players.entry(player).or_default();
    }

    /// Removes a player, and ends its invitations.
    pub fn leave(&mut self, player: Id) -> Vec<Ended<Id>> {
        let ended = self.end_all(player, Outcome::PlayerLeft);
        self.players.remove(&player);
        ended
    }

    /// Frees a player whose match is over.
    pub fn release(&mut self, player: Id) {
        self.players.entry(player).and_modify(|standing| standing.is_busy = false);
    }

    /// Opens an invitation. Two players may invite each other: accepting either ends both.
    pub fn invite(
        &mut self,
        now: Instant,
        inviter: Id,
        invitee: Id,
    ) -> Result<Invitation<Id>, Error> {
        let (Some(from), Some(to), true) =
            (self.players.get(&inviter), self.players.get(&invitee), inviter != invitee)
        else {
            return Err(Error::UnknownPlayer);
        };
        if from.is_busy || to.is_busy {
            return Err(Error::PlayerBusy);
        } else if !from.sent.is_disjoint(&to.received) {
            return Err(Error::AlreadyInvited);
        } else if from.sent.len() >= self.config.max_sent
            || to.received.len() >= self.config.max_received
        {
            return Err(Error::TooMany);
        }
        self.now = self.now.max(now);
        self.last_id += 1;
        let id = InvitationId(self.last_id);
        let expires_at = self.now + self.config.lifetime;
        let invitation = Invitation { id, inviter, invitee, expires_at };
        self.players.entry(inviter).or_default().sent.insert(id);
        self.players.entry(invitee).or_default().received.insert(id);
        self.open.insert(id, invitation);
        self.expiries.set(id, expires_at);
        Ok(invitation)
    }

    /// Makes both players busy. The accepted invitation comes first, then all others of the two.
    pub fn accept(
        &mut self,
        now: Instant,
        invitee: Id,
        id: InvitationId,
    ) -> Result<Vec<Ended<Id>>, Error> {
        let now = self.now.max(now);
        let accepted = self.end_if(id, |it| it.invitee == invitee && now < it.expires_at)?;
        let mut ended = alloc::vec![(accepted, Outcome::Accepted)];
        for player in [accepted.inviter, invitee] {
            ended.extend(self.end_all(player, Outcome::PlayerBusy));
            self.players.entry(player).or_default().is_busy = true;
        }
        Ok(ended)
    }

    /// The invitee says no.
    pub fn decline(&mut self, invitee: Id, id: InvitationId) -> Result<Ended<Id>, Error> {
        Ok((self.end_if(id, |it| it.invitee == invitee)?, Outcome::Declined))
    }

    /// The inviter takes it back.
    pub fn cancel(&mut self, inviter: Id, id: InvitationId) -> Result<Ended<Id>, Error> {
        Ok((self.end_if(id, |it| it.inviter == inviter)?, Outcome::Cancelled))
    }

    /// Ends the invitations whose time is up.
    pub fn expire(&mut self, now: Instant) -> Vec<Ended<Id>> {
        self.now = self.now.max(now);
        let mut ended = Vec::new();
        while let Some(id) = self.expiries.pop_due(self.now) {
            ended.extend(self.end_if(id, |_| true).map(|it| (it, Outcome::Expired)));
        }
        ended
    }

    /// When to call [`expire`](Self::expire).
    #[must_use]
    pub fn poll_timeout(&self) -> Option<Instant> {
        self.expiries.earliest()
    }

    /// The open invitations that a player has sent, then those it has received.
    pub fn of(&self, player: Id) -> impl Iterator<Item = &Invitation<Id>> {
        let standing = self.players.get(&player).into_iter();
        standing
            .flat_map(|it| it.sent.iter().chain(&it.received))
            .filter_map(|id| self.open.get(id))
    }

    fn end_all(&mut self, player: Id, outcome: Outcome) -> Vec<Ended<Id>> {
        let ids: Vec<_> = self.of(player).map(|it| it.id).collect();
        ids.into_iter().filter_map(|id| Some((self.end_if(id, |_| true).ok()?, outcome))).collect()
    }

    fn end_if(
        &mut self,
        id: InvitationId,
        is_allowed: impl FnOnce(&Invitation<Id>) -> bool,
    ) -> Result<Invitation<Id>, Error> {
        let invitation = self.open.get(&id).copied().filter(is_allowed).ok_or(Error::NotOpen)?;
        self.open.remove(&id);
        self.expiries.clear(id);
        self.players.entry(invitation.inviter).or_default().sent.remove(&id);
        self.players.entry(invitation.invitee).or_default().received.remove(&id);
        Ok(invitation)
    }
}

impl Default for Config {
    fn default() -> Self {
        Self { lifetime: Duration::from_secs(30), max_sent: 8, max_received: 32 }
    }
}

impl Config {
    /// How long an invitation waits for its answer. The default, 30 s, lets a person notice it.
    pub fn lifetime(self, lifetime: Duration) -> Self {
        Self { lifetime, ..self }
    }

    /// The most that one player may have open as inviter, 8 by default.
    pub fn max_sent(self, max_sent: usize) -> Self {
        Self { max_sent, ..self }
    }

    /// The most that one player may have open as invitee, 32 by default.
    pub fn max_received(self, max_received: usize) -> Self {
        Self { max_received, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const START: Instant = Instant::ZERO;

    fn lobby(config: Config) -> Invitations<char> {
        let mut lobby = Invitations::new(config);
        "abcd".chars().for_each(|player| lobby.join(player));
        lobby
    }

    #[test]
    fn only_the_right_player_may_answer() {
        let mut lobby = lobby(Config::default());
        let it = lobby.invite(START, 'a', 'b').unwrap();
        assert_eq!(lobby.accept(START, 'a', it.id), Err(Error::NotOpen));
        assert_eq!(lobby.accept(START, 'c', it.id), Err(Error::NotOpen));
        assert_eq!(lobby.decline('a', it.id), Err(Error::NotOpen));
        assert_eq!(lobby.cancel('b', it.id), Err(Error::NotOpen));
        assert_eq!(lobby.decline('b', it.id), Ok((it, Outcome::Declined)));
        assert_eq!(lobby.poll_timeout(), None);
    }

    #[test]
    fn limits_hold_and_a_released_player_is_free() {
        let mut lobby = lobby(Config::default().max_sent(1).max_received(1));
        let it = lobby.invite(START, 'a', 'b').unwrap();
        assert_eq!(lobby.invite(START, 'a', 'a'), Err(Error::UnknownPlayer));
        assert_eq!(lobby.invite(START, 'a', 'b'), Err(Error::AlreadyInvited));
        assert_eq!(lobby.invite(START, 'a', 'c'), Err(Error::TooMany));
        assert_eq!(lobby.invite(START, 'c', 'b'), Err(Error::TooMany));
        lobby.accept(START, 'b', it.id).unwrap();
        assert_eq!(lobby.invite(START, 'c', 'b'), Err(Error::PlayerBusy));
        lobby.release('b');
        let it = lobby.invite(START, 'c', 'b').unwrap();
        assert_eq!(lobby.leave('c'), [(it, Outcome::PlayerLeft)]);
    }

    #[test]
    fn an_accept_at_the_deadline_is_too_late_even_before_the_timer_fires() {
        let mut lobby = lobby(Config::default());
        let it = lobby.invite(START, 'a', 'b').unwrap();
        assert_eq!(lobby.accept(it.expires_at, 'b', it.id), Err(Error::NotOpen));
        assert_eq!(lobby.expire(it.expires_at), [(it, Outcome::Expired)]);
    }
}
