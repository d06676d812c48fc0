//! The secrets with which clients come back to their seats.
//!
//! Each connection is offered a new ticket. The one that it came with stays good until it says that it
//! has the new one, since the connection may break in between. Only hashes are kept, so neither a
//! saved scene nor the time of a search gives a ticket away.

use alloc::collections::BTreeMap;

use sha2::{Digest, Sha256};
use tickwire_core::Instant;

use super::config::Resume;
use super::seats::SeatId;
use crate::wire::Token;

pub(super) type TokenHash = [u8; 32];

#[derive(Debug, Default)]
pub(super) struct Tickets {
    by_hash: BTreeMap<TokenHash, SeatId>,
    by_seat: BTreeMap<SeatId, Held>,
    /// How many have been made.
    pub(super) count: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Held {
    /// The one that the client is known to have.
    taken: Option<TokenHash>,
    offered: Option<TokenHash>,
}

impl Tickets {
    /// Makes a seat's next ticket. The room and the time go into it, so that servers which were given
    /// one seed by mistake still make different ones.
    pub(super) fn offer(
        &mut self,
        seat: SeatId,
        config: &Resume,
        room: &str,
        now: Instant,
    ) -> Token {
        self.count = self.count.wrapping_add(1);
        let secret = Sha256::new()
            .chain_update(config.seed)
            .chain_update(self.count.to_le_bytes())
            .chain_update(now.as_micros().to_le_bytes())
            .chain_update(room)
            .finalize();
        let token = *secret.first_chunk().expect("a hash is longer than a token");
        let taken = self.held(seat).taken;
        self.set(seat, Held { taken, offered: Some(hash(&token)) });
        token
    }

    /// The client has the ticket that it was offered, so any older one is spent.
    pub(super) fn confirm(&mut self, seat: SeatId) -> bool {
        self.held(seat).offered.inspect(|&offered| self.keep_only(seat, offered)).is_some()
    }

    /// The client has this ticket, and no other is good.
    pub(super) fn keep_only(&mut self, seat: SeatId, hash: TokenHash) {
        self.set(seat, Held { taken: Some(hash), offered: None });
    }

    pub(super) fn find(&self, hash: &TokenHash) -> Option<SeatId> {
        self.by_hash.get(hash).copied()
    }

    /// The hashes that are good for a seat whose client has said that it will come back.
    pub(super) fn of(&self, seat: SeatId) -> impl Iterator<Item = TokenHash> + use<> {
        let Held { taken, offered } = self.held(seat);
        taken.into_iter().chain(taken.and(offered))
    }

    /// The reverse of [`of`](Self::of).
    pub(super) fn restore(&mut self, seat: SeatId, hashes: &[TokenHash]) {
        self.set(seat, Held { taken: hashes.first().copied(), offered: hashes.get(1).copied() });
    }

    pub(super) fn forget(&mut self, seat: SeatId) {
        let Some(Held { taken, offered }) = self.by_seat.remove(&seat) else { return };
        taken.iter().chain(&offered).for_each(|hash| _ = self.by_hash.remove(hash));
    }

    fn held(&self, seat: SeatId) -> Held {
        self.by_seat.get(&seat).copied().unwrap_or_default()
    }

    fn set(&mut self, seat: SeatId, held: Held) {
        self.forget(seat);
        self.by_hash.extend(held.taken.into_iter().chain(held.offered).map(|hash| (hash, seat)));
        self.by_seat.insert(seat, held);
    }
}

pub(super) fn hash(token: &Token) -> TokenHash {
    Sha256::digest(token).into()
}
