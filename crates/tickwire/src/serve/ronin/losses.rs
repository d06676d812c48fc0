//! Which changes to characters never reached the accounts file.
//!
//! A failed write is not yet a loss: a host may report a death again, and the lobby writes again for
//! a player who is back. It is one once the player's record is read afresh, or the server stops.

use std::collections::{BTreeMap, BTreeSet};

use ronin_session::{CharacterId, PlayerId};

use crate::login::characters::Job;

#[derive(Default)]
pub(super) struct Losses {
    unwritten: BTreeMap<PlayerId, BTreeSet<CharacterId>>,
    lost: BTreeSet<CharacterId>,
}

impl Losses {
    pub(super) fn note(&mut self, job: &Job, has_succeeded: bool) {
        match job {
            Job::CheckOut(player) => {
                self.lost.extend(self.unwritten.remove(player).unwrap_or_default());
            }
            Job::Write(player, changed) if has_succeeded => {
                if let Some(unwritten) = self.unwritten.get_mut(player) {
                    unwritten.retain(|&id| changed.iter().all(|it| it.id != id));
                }
            }
            Job::Write(player, changed) => {
                self.unwritten.entry(*player).or_default().extend(changed.iter().map(|it| it.id));
            }
        }
    }

    /// How many characters lost a change, now that the server stops.
    pub(super) fn count(mut self) -> usize {
        self.lost.extend(self.unwritten.into_values().flatten());
        self.lost.len()
    }
}

#[cfg(test)]
mod tests {
    use ronin_session::Character;

    use super::*;

    #[test]
    fn a_second_write_mends_a_failed_one_only_until_the_record_is_read_again() {
        let write = |id| Job::Write(PlayerId(1), vec![Character::new(CharacterId(id), "", 7)]);
        let lost_after = |jobs: &[Job]| {
            let mut losses = Losses::default();
            losses.note(&write(1), false);
            jobs.iter().for_each(|job| losses.note(job, true));
            losses.count()
        };
        assert_eq!(lost_after(&[Job::CheckOut(PlayerId(2)), write(1)]), 0);
        assert_eq!(lost_after(&[write(2)]), 1);
        assert_eq!(lost_after(&[Job::CheckOut(PlayerId(1)), write(1)]), 1);
    }
}
