//! Taking in a property's value from the server.
//!
//! Ticks decide which value is the newest. Times decide where each goes on the property's track.

use tickwire_core::Instant;

use super::replica::Cell;
use super::{Client, ClientEvent};
use crate::DecodeError;
use crate::flow::{REST_AFTER, weight};
use crate::info::Mode;
use crate::value::Blob;
use crate::wire::Update;

/// How a value came.
#[derive(Clone, Copy, Debug)]
pub(super) struct Origin {
    pub(super) tick: u64,
    /// `None` in wire version 1, and for a value that has come to rest.
    pub(super) made_at: Option<Instant>,
    pub(super) is_reliable: bool,
    /// What it took on the wire.
    pub(super) bits: usize,
}

impl Client {
    /// Prepares for a message that may have values.
    pub(super) fn start_reading_values(&mut self) {
        // Extrapolation reads the last two samples, which may both be before the drawn time.
        self.horizon = self.drawn_time(self.now).unwrap_or_default().saturating_sub(REST_AFTER);
        self.predictions.note_news();
    }

    /// The time that a value names, or else its tick's.
    #[inline]
    pub(super) fn time_of(&self, origin: Origin) -> Instant {
        let tick_micros = self.session.as_ref().map_or(0, |session| session.tick_micros);
        origin.made_at.unwrap_or(Instant::from_micros(origin.tick.saturating_mul(tick_micros)))
    }

    /// A property as a spawn or a reset gives it.
    pub(super) fn new_cell(&self, value: Blob, origin: Origin) -> Cell {
        let (tick, made_at) = (origin.tick, self.time_of(origin));
        let mut cell = Cell { value, tick, made_at, ..Cell::default() };
        // Version 1 does not say when the value was made, so no motion can go on from it.
        if !self.is_timed() {
            cell.track.rest();
        }
        cell
    }

    pub(super) fn on_update(
        &mut self,
        update: Update<'_>,
        origin: Origin,
    ) -> Result<(), DecodeError> {
        let Update { entity, property, note, value } = update;
        let Origin { tick, is_reliable, .. } = origin;
        let mut made_at = self.time_of(origin);
        let is_timed = self.is_timed();
        let (Some(replica), Some(session)) = (self.entities.get_mut(&entity), &mut self.session)
        else {
            // A datagram may overtake its spawn or trail its despawn. The last value comes reliably.
            self.stats.dropped_updates += 1;
            return if is_reliable { Err(DecodeError::Unexpected) } else { Ok(()) };
        };
        let Some(property) = replica.shared.properties.ours(property)? else { return Ok(()) };
        let info = replica.shared.ours.property(property);
        if info.mode == Mode::Spawn || (info.mode == Mode::OnChange && !is_reliable) {
            return Err(DecodeError::Unexpected);
        }
        info.format.check(value)?;
        self.traffic.add(replica.shared.ours.number, property, origin.bits);
        let cell = &mut replica.cells[usize::from(property)];
        if cell.is_held {
            return Ok(());
        }

        let is_newest = tick > cell.tick || (tick == cell.tick && is_reliable);
        let has_changed = is_newest && *cell.value != *value;
        let is_at_rest = is_reliable && origin.made_at.is_none();
        if is_timed && is_at_rest {
            // It is news only if its last datagram was lost, which was sent about this long before.
            let lost_at = made_at.saturating_sub(REST_AFTER).max(cell.made_at);
            made_at = if has_changed { lost_at } else { cell.made_at };
        }
        if info.mode == Mode::Stream {
            // A value that is sent ahead of a call is from somewhere within its tick or its step.
            let is_known = cell.made_by(made_at) == Some(made_at);
            let is_second = match is_timed {
                true => is_reliable && !is_at_rest && is_known,
                false => tick == cell.tick,
            };
            if !is_second && (is_newest || !is_at_rest) {
                let track = cell.started_track();
                let continues = track.add(made_at, value, session.stride);
                if is_at_rest {
                    track.rest();
                } else if is_timed && !is_reliable && !is_known {
                    session.timeline.note(made_at, continues);
                }
                track.forget_before(self.horizon);
            }
        } else if is_timed && has_changed {
            made_at = made_at.max(cell.made_at);
            cell.started_track().samples.insert(made_at, Blob::from_slice(value));
            cell.track.forget_before(self.horizon);
        }
        if !is_reliable && note > cell.played.0 {
            cell.played = (note, made_at);
        }

        if is_newest {
            cell.tick = tick;
            cell.made_at = made_at.max(cell.made_at);
            cell.inputs.confirm(note);
        }
        if has_changed {
            let change = replica.replace(entity, property, value);
            self.reading_at = Some(made_at);
            self.emit(ClientEvent::Changed(change), weight(value.len()));
        }
        Ok(())
    }
}
