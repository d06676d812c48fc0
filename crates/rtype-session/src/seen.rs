use alloc::vec::Vec;

use crate::wire::UNNUMBERED;

/// Gaps from loss cost a run each: at 20 % loss these cover the last 1,600 numbers.
const MAX_RUNS: usize = 256;
/// A number comes round again after a wrap, and must be new by then.
const MAX_RUN_LEN: u32 = 1 << 31;

/// The numbers received so far, as runs of consecutive ones.
///
/// Unlike a sliding window it never refuses a number that it has not seen, so one wild number
/// cannot shut out those that follow.
#[derive(Clone, Debug, Default)]
pub(crate) struct Seen {
    /// The run that grew longest ago is first, and is the first to be forgotten.
    runs: Vec<Run>,
}

#[derive(Clone, Copy, Debug)]
struct Run {
    first: u32,
    len: u32,
}

impl Seen {
    pub(crate) fn contains(&self, seq: u32) -> bool {
        self.runs.iter().rev().any(|run| seq.wrapping_sub(run.first) < run.len)
    }

    /// Notes `seq`, and says whether it is new.
    pub(crate) fn insert(&mut self, seq: u32) -> bool {
        if seq == UNNUMBERED {
            return true;
        }
        if self.contains(seq) {
            return false;
        }
        let before = self.take_len(|run| run.first.wrapping_add(run.len) == seq);
        let after = self.take_len(|run| run.first == seq.wrapping_add(1));
        let len = (before + 1).saturating_add(after).min(MAX_RUN_LEN);
        if self.runs.len() == MAX_RUNS {
            self.runs.remove(0);
        }
        self.runs.push(Run { first: seq.wrapping_add(after).wrapping_sub(len - 1), len });
        true
    }

    pub(crate) fn clear(&mut self) {
        self.runs.clear();
    }

    fn take_len(&mut self, is_neighbour: impl Fn(&Run) -> bool) -> u32 {
        self.runs.iter().rposition(is_neighbour).map_or(0, |at| self.runs.remove(at).len)
    }
}

#[cfg(test)]
mod tests {
    use alloc::collections::BTreeSet;

    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn agrees_with_a_set_across_the_wrap(numbers in prop::collection::vec(-40..40i32, 0..200)) {
            let (mut seen, mut set) = (Seen::default(), BTreeSet::new());
            for seq in numbers.into_iter().map(i32::cast_unsigned) {
                prop_assert_eq!(seen.insert(seq), set.insert(seq) || seq == 0);
            }
        }
    }

    #[test]
    fn scattered_numbers_are_forgotten_oldest_first() {
        let mut seen = Seen::default();
        assert!((1..=1000).all(|n| seen.insert(n * 2)));
        assert_eq!(seen.runs.len(), MAX_RUNS);
        assert!(seen.contains(2000) && !seen.contains(2));
    }

    #[test]
    fn a_number_is_new_again_on_the_next_lap() {
        let mut seen = Seen { runs: alloc::vec![Run { first: 1, len: MAX_RUN_LEN }] };
        assert!(seen.insert(MAX_RUN_LEN + 1));
        assert!(!seen.contains(1) && seen.contains(2));
    }
}
