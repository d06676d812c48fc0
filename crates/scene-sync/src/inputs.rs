//! An owner's numbered inputs: unconfirmed on the client, and not yet applied on the server.
//!
//! Inputs travel unreliably, and the client repeats each until an update says that the server has
//! applied it. The server takes only those that continue its sequence, so it applies each once and
//! in order. This serves `send_input` and `apply_input`, where the game sets the pace.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use crate::value::{Blob, Format};
use crate::wire::{Take, put_varint};
use crate::{DecodeError, SceneError};

/// About two seconds of a game at 60 ticks a second.
const MAX_INPUTS: usize = 128;
pub(crate) const MAX_INPUT_LEN: usize = u8::MAX as usize;

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    /// The number of the last input that the server applied. The first is 1.
    pub(crate) applied: u64,
    pub(crate) waiting: VecDeque<Blob>,
    /// On a client, the number that the next send starts with, if they do not all fit in one.
    resume_at: u64,
}

impl Inputs {
    pub(crate) fn push(&mut self, input: Blob) -> Result<(), SceneError> {
        if input.len() > MAX_INPUT_LEN {
            return Err(SceneError::TooLarge);
        } else if self.waiting.len() >= MAX_INPUTS {
            return Err(SceneError::Full);
        }
        self.waiting.push_back(input);
        Ok(())
    }

    /// Drops the inputs up to this number.
    pub(crate) fn confirm(&mut self, number: u64) {
        while self.applied < number && self.waiting.pop_front().is_some() {
            self.applied += 1;
        }
    }

    /// Appends as many inputs as keep `out` within `limit` bytes, and at least one.
    ///
    /// The server takes them only in order. If they do not all fit, each send goes on where the last
    /// one ended, and starts again from the oldest once it has reached the newest.
    pub(crate) fn encode(&mut self, out: &mut Vec<u8>, limit: usize) {
        let oldest = self.applied + 1;
        let start = self.resume_at.saturating_sub(oldest).min(self.waiting.len() as u64 - 1);
        let mut room = limit.saturating_sub(out.len() + varint_len(oldest + start));
        let mut fits = |input: &&Blob| {
            let left = room.checked_sub(1 + input.len());
            room = left.unwrap_or(0);
            left.is_some()
        };
        let start = start as usize;
        let end = start + self.waiting.range(start..).take_while(&mut fits).count().max(1);
        let start = start - self.waiting.range(..start).rev().take_while(fits).count();
        self.resume_at = if end < self.waiting.len() { oldest + end as u64 } else { 0 };

        put_varint(out, oldest + start as u64);
        for input in self.waiting.range(start..end) {
            out.push(input.len() as u8);
            out.extend_from_slice(input);
        }
    }

    /// Takes the inputs that continue the sequence. The sender repeats all the rest.
    pub(crate) fn receive(&mut self, format: &Format, mut bytes: &[u8]) -> Result<(), DecodeError> {
        let mut number: u64 = bytes.varint()?;
        while !bytes.is_empty() {
            let len = bytes.byte()?;
            let input = bytes.bytes(len.into())?;
            if number == self.applied + self.waiting.len() as u64 + 1 {
                _ = self.push(Blob::from_slice(format.check(input)?));
            }
            number = number.saturating_add(1);
        }
        Ok(())
    }
}

fn varint_len(number: u64) -> usize {
    number.ilog2() as usize / 7 + 1
}
