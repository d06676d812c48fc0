//! Takes in a client's [paced](super::paced) inputs, and tells it how early they came.

use core::time::Duration;

use tickwire_core::Instant;

use super::Server;
use super::entity::Entity;
use super::paced::PaceReport;
use super::seats::SeatId;
use crate::time::micros;
use crate::wire::{PacedInput, Packet};
use crate::{DecodeError, EntityId};

/// An input for a step further ahead than this is dropped. The client hears how early it was.
const MAX_LEAD: Duration = Duration::from_millis(500);
/// The most inputs in one message.
const MAX_BATCH_LEN: usize = 256;
const REPORT_INTERVAL: Duration = Duration::from_millis(90);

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
        if let Some(step) = oldest_news.or((!paced.has_waiting()).then_some(newest)) {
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
