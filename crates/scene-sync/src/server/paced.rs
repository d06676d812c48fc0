//! Paced inputs: each is for one numbered step of the game.
//!
//! An input waits here for its step, so sending early or often gains nothing. If it is missing when
//! its step comes, the player waits for it, within the server's patience, and then catches up. So
//! nothing is guessed, and a late packet causes no misprediction. Once the patience is spent, the
//! missing steps are played with no input. Ten times a second the client is told how early its
//! inputs came, and it sets its own pace by that.

use alloc::collections::VecDeque;
use core::time::Duration;

use tickwire_core::Instant;

use super::Server;
use super::entity::Entity;
use super::seats::SeatId;
use crate::time::micros;
use crate::value::Blob;
use crate::wire::{PacedInput, Packet};
use crate::{DecodeError, EntityId};

/// An input for a step further ahead than this is dropped. The client hears how early it was.
const MAX_LEAD: Duration = Duration::from_millis(500);
/// The most inputs in one message.
const MAX_BATCH_LEN: usize = 256;
const REPORT_INTERVAL: Duration = Duration::from_millis(90);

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
    is_expected: bool,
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
    worst: Option<(i64, u64)>,
    due: Instant,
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

    fn add(&mut self, step: u64, input: &[u8], view: Instant) {
        if let Err(place) = self.waiting.binary_search_by_key(&step, |it| it.step) {
            self.waiting.insert(place, Waiting { step, input: Blob::from_slice(input), view });
        }
    }
}

/// The fields of a [`Packet::Inputs`].
pub(super) struct Batch<'a> {
    pub(super) entity: EntityId,
    pub(super) property: u8,
    pub(super) epoch: u64,
    pub(super) step: u64,
    pub(super) view: Instant,
    pub(super) inputs: &'a [u8],
}

impl Server {
    pub(super) fn on_inputs(&mut self, seat: SeatId, batch: Batch<'_>) -> Result<(), DecodeError> {
        let Batch { entity, property, epoch, step: newest, mut view, mut inputs } = batch;
        let steps = self.steps.ok_or(DecodeError::Unexpected)?;
        let is_its_own = |it: &&mut Entity| it.owner_seat == Some(seat) && it.is_seen_by(seat);
        let Some(entity) = self.entities.get_mut(&entity).filter(is_its_own) else { return Ok(()) };
        let format = entity.kind.property_at(property)?.input.as_ref();
        let format = format.ok_or(DecodeError::Unexpected)?;
        let cell = &mut entity.cells[usize::from(property)];
        if cell.epoch != epoch {
            return Ok(());
        }

        let paced = cell.paced.get_or_insert_default();
        let playable = paced.played + 1..=steps.last + steps.count(MAX_LEAD) + 1;
        let (mut input, mut oldest_news) = (None, None);
        for step in (1..=newest).rev().take(MAX_BATCH_LEN) {
            if inputs.is_empty() {
                break;
            }
            let PacedInput { earlier, value } = PacedInput::decode(&mut inputs)?;
            input = value.map(|value| format.check(value)).transpose()?.or(input);
            let input = input.ok_or(DecodeError::BadValue)?;
            view = view.saturating_sub(Duration::from_micros(earlier));
            if playable.contains(&step) {
                paced.add(step, input, view.min(self.now));
            }
            if step > paced.newest {
                oldest_news = Some(step);
            }
        }
        if !inputs.is_empty() {
            return Err(DecodeError::TrailingBytes);
        }
        // A client that was far ahead comes back, and its lower numbers must then count as news.
        paced.newest = paced.newest.max(newest).min(*playable.end());
        paced.is_expected = true;
        if let Some(step) = oldest_news.or(paced.waiting.is_empty().then_some(newest)) {
            self.report_pace(seat, step, steps.time_of(step) - micros(self.now));
        }
        Ok(())
    }

    fn report_pace(&mut self, seat: SeatId, step: u64, early: i64) {
        let report = &mut self.seats[seat].pace;
        let (early, step) = report.worst.map_or((early, step), |worst| worst.min((early, step)));
        report.worst = Some((early, step));
        if self.now >= report.due {
            *report = PaceReport { worst: None, due: self.now + REPORT_INTERVAL };
            self.seats.send_notice(seat, &Packet::Pace { step, early });
        }
    }
}
