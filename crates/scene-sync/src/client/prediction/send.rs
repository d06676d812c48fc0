//! Sending a prediction's inputs.

use core::time::Duration;

use bytes::BytesMut;
use tickwire_core::Instant;

use super::Prediction;
use crate::client::Client;
use crate::wire::{PacedInput, Packet};

/// An input is sent at least this often, however slowly the game steps.
const MIN_COPIES: usize = 4;
const MAX_COPIES: usize = 256;
const MAX_SENDS_PER_STEP: u64 = 3;

impl Prediction {
    fn send_due(&self, pause: Duration) -> Option<Instant> {
        // The game may have stopped stepping.
        let wait = if self.awaits_step { 2 * pause } else { pause };
        (self.sends_left > 0).then(|| self.sent_at + wait)
    }
}

impl Client {
    /// Plans the sends of a step that has just been played. A game with long steps repeats each
    /// send, so that a lost packet does not cost a whole step. One with short steps sends several at once.
    pub(super) fn schedule_sends(&self, prediction: &mut Prediction) {
        let (step, pause) = (self.step_interval().unwrap_or_default(), self.send_pause());
        let sends = step.as_micros() as u64 / self.ticks.interval_micros;
        prediction.sends_left = sends.clamp(1, MAX_SENDS_PER_STEP) as u8;
        prediction.awaits_step = step < pause && self.now < prediction.sent_at + pause;
    }

    /// When inputs are next to be sent, if there are any.
    pub(in crate::client) fn inputs_due(&self) -> Option<Instant> {
        let pause = self.send_pause();
        self.predictions.list.iter().filter_map(|prediction| prediction.send_due(pause)).min()
    }

    /// Repeats are this far apart, or they would share a packet and be lost together. It is under
    /// the send interval, since steps run fast at times.
    fn send_pause(&self) -> Duration {
        Duration::from_micros(self.ticks.interval_micros) * 3 / 4
    }

    /// Writes a message of one prediction's inputs if that is due, and says whether it did.
    ///
    /// It has all that the server may still be waiting for, newest first, as far as they fit.
    pub(in crate::client) fn pack_inputs(&mut self, buf: &mut BytesMut) -> bool {
        let (now, pause) = (self.now, self.send_pause());
        let is_due = |it: &&mut Prediction| it.send_due(pause).is_some_and(|due| due <= now);
        let pacer = self.session.as_ref().and_then(|session| session.pacer.as_ref());
        // An input first leaves about two sends ahead of its step, and is of use for that much longer.
        let lead = 3 * pause;
        let copies =
            pacer.map_or(0, |it| (it.patience + lead).div_duration_f32(it.interval) as usize);
        let Some(prediction) = self.predictions.list.iter_mut().find(is_due) else {
            return false;
        };
        prediction.sends_left -= 1;
        prediction.sent_at = now;
        let (entity, index) = prediction.key;
        let property = self.entities.get(&entity).and_then(|it| it.shared.properties.theirs(index));
        let (Some(property), Some(newest)) = (property, prediction.log.back()) else {
            return false;
        };

        let end = buf.len().saturating_add(self.datagram_len);
        let (epoch, step, view) = (prediction.epoch, newest.number, newest.view.as_micros());
        Packet::Inputs { entity, property, epoch, step, view, inputs: &[] }.encode(buf);
        let (mut later_view, mut later_input) = (newest.view, None);
        for logged in prediction.log.iter().rev().take(copies.clamp(MIN_COPIES, MAX_COPIES)) {
            let Some(input) = logged.input.as_deref() else { break };
            let earlier = (later_view - logged.view).as_micros() as u64;
            let start = buf.len();
            PacedInput { earlier, value: Some(input).filter(|_| later_input != Some(input)) }
                .encode(buf);
            if later_input.is_some() && (buf.len() > end || logged.confirmed.is_some()) {
                buf.truncate(start);
                break;
            }
            later_view = later_view.min(logged.view);
            later_input = Some(input);
        }
        true
    }
}
