use std::collections::VecDeque;
use std::hash::{DefaultHasher, Hasher};

/// Eighteen minutes of play, in 256 KiB.
const MAX_LEN: usize = 32_768;

/// The tick and a hash of each recent snapshot that a world made, or that a bot was handed.
#[derive(Debug, Default)]
pub(super) struct History(VecDeque<(u32, u32)>);

impl History {
    pub(super) fn add(&mut self, tick: u32, snapshot: &[u8]) {
        if self.0.len() == MAX_LEN {
            self.0.pop_front();
        }
        let mut hasher = DefaultHasher::new();
        hasher.write(snapshot);
        self.0.push_back((tick, hasher.finish() as u32));
    }

    pub(super) fn last_tick(&self) -> Option<u32> {
        self.0.back().map(|&(tick, _)| tick)
    }

    /// The first tick here whose snapshot is not in `made`, apart from those that it has forgotten.
    pub(super) fn first_not_in(&self, made: &Self) -> Option<u32> {
        let remembered_from = if made.0.len() == MAX_LEN { made.0[0].0 } else { 0 };
        let mut checkable = self.0.iter().filter(|(tick, _)| *tick >= remembered_from);
        checkable.find(|entry| made.0.binary_search(entry).is_err()).map(|&(tick, _)| tick)
    }
}
