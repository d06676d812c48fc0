//! Paced inputs: each is for one numbered step of the game.
//!
//! An input waits here for its step, so sending early or often gains nothing. If it is missing when
//! its step comes, the player waits for it, within the server's patience, and then catches up. So
//! nothing is guessed, and a late packet causes no misprediction. Once the patience is spent, the
//! missing steps are played with no input. Ten times a second the client is told how early its
//! inputs came, and it sets its own pace by that.

use alloc::collections::VecDeque;

use tickwire_core::Instant;

use crate::value::Blob;

/// The inputs of one property.
#[derive(Debug, Default)]
pub(super) struct Paced {
    /// The last step that was played, with an input or without.
    pub(super) played: u64,
    /// In order of step.
    waiting: VecDeque<Waiting>,
    /// The highest step that the client's latest message named. Zero until it sends one.
    pub(super) newest: u64,
    /// Whether a missing input is worth waiting for.
    pub(super) is_expected: bool,
    /// That of the last input played.
    pub(super) view: Instant,
}

#[derive(Debug)]
struct Waiting {
    step: u64,
    input: Blob,
    view: Instant,
}

/// A step to play.
pub(super) struct Turn {
    pub(super) step: u64,
    pub(super) input: Option<Blob>,
    /// Whether the client was sending inputs, and this one never came.
    pub(super) is_lost: bool,
}

/// What one client is to be told of its pace.
#[derive(Debug, Default)]
pub(super) struct PaceReport {
    /// Of the inputs since the last report, the least by which one was early, and its step.
    pub(super) worst: Option<(i64, u64)>,
    pub(super) due: Instant,
}

impl Paced {
    /// The next step to play, up to `current`. `patience` is in steps.
    pub(super) fn next_turn(&mut self, current: u64, patience: u64) -> Option<Turn> {
        // Steps that are older still were skipped by the game, or came before the player did.
        let oldest = current.saturating_sub(if self.played == 0 { 0 } else { patience + 1 });
        let step = oldest.max(self.played + 1);
        if step > current {
            return None;
        }
        while self.waiting.front().is_some_and(|it| it.step < step) {
            self.waiting.pop_front();
        }
        let is_here = self.waiting.front().is_some_and(|it| it.step == step);
        // A message repeats all that can still be played, so a later input means that this is lost.
        if self.is_expected && self.waiting.is_empty() && current - step < patience {
            return None;
        }
        self.played = step;
        if is_here && let Some(Waiting { input, view, .. }) = self.waiting.pop_front() {
            // A screen does not go back in time, so nobody can pick among the past.
            self.view = self.view.max(view);
            return Some(Turn { step, input: Some(input), is_lost: false });
        }
        let is_lost = self.is_expected && self.view > Instant::ZERO;
        self.is_expected &= !self.waiting.is_empty();
        Some(Turn { step, input: None, is_lost })
    }

    pub(super) fn has_waiting(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub(super) fn add(&mut self, step: u64, input: &[u8], view: Instant) {
        if let Err(place) = self.waiting.binary_search_by_key(&step, |it| it.step) {
            self.waiting.insert(place, Waiting { step, input: Blob::from_slice(input), view });
        }
    }
}
