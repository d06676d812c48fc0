//! The tokens that have been used.
//!
//! To forget a token as it expires would be to trust the clock. If that then stepped back, the token
//! would be good again, and nothing would tell it from a new one. So a token is forgotten only when
//! its room is needed, the earliest to expire first, and by then that is usually long ago. Tokens
//! that expire no later than a forgotten one are refused, whatever the clock says.

use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashSet};
use std::hash::{BuildHasher, RandomState};

use crate::TokenError;

/// Times are Unix seconds.
#[derive(Debug)]
pub(crate) struct Spent {
    pub(crate) limit: usize,
    /// Ids are kept as 64 bits of a keyed hash. Among a million, a new one is mistaken for a used
    /// one once in 10^13 logins.
    hasher: RandomState,
    ids: HashSet<u64>,
    /// Each id behind its expiry, with the earliest on top.
    by_expiry: BinaryHeap<Reverse<(u64, u64)>>,
    /// The latest expiry of any forgotten token.
    forgotten_until: u64,
}

impl Spent {
    pub(crate) fn new(limit: usize) -> Self {
        Self {
            limit,
            hasher: RandomState::new(),
            ids: HashSet::new(),
            by_expiry: BinaryHeap::new(),
            forgotten_until: 0,
        }
    }

    pub(crate) fn spend(&mut self, now: u64, id: &str, expiry: u64) -> Result<(), TokenError> {
        let id = self.hasher.hash_one(id);
        if expiry <= self.forgotten_until {
            return Err(TokenError::Expired);
        }
        if self.ids.contains(&id) {
            return Err(TokenError::Used);
        }
        while self.ids.len() >= self.limit {
            self.forget_one_expired(now)?;
        }
        self.ids.insert(id);
        self.by_expiry.push(Reverse((expiry, id)));
        Ok(())
    }

    fn forget_one_expired(&mut self, now: u64) -> Result<(), TokenError> {
        match self.by_expiry.peek() {
            Some(&Reverse((expiry, id))) if expiry <= now => {
                self.by_expiry.pop();
                self.ids.remove(&id);
                self.forgotten_until = self.forgotten_until.max(expiry);
                Ok(())
            }
            _ => Err(TokenError::TooMany),
        }
    }
}
