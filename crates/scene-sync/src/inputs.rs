//! An owner's numbered inputs: unconfirmed on the client, and not yet applied on the server.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use crate::value::{Blob, Format};
use crate::wire::{Take, put_varint};
use crate::{DecodeError, SceneError};

/// About two seconds of a game at 60 ticks a second.
const MAX_INPUTS: usize = 128;
const MAX_INPUT_LEN: usize = u8::MAX as usize;

#[derive(Clone, Debug, Default)]
pub(crate) struct Inputs {
    /// The number of the last input that the server applied. The first is 1.
    pub(crate) applied: u64,
    pub(crate) waiting: VecDeque<Blob>,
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

    /// Appends the oldest input, and as many more as keep `out` within `limit` bytes.
    pub(crate) fn encode(&self, out: &mut Vec<u8>, limit: usize) {
        put_varint(out, self.applied + 1);
        for (index, input) in self.waiting.iter().enumerate() {
            if index > 0 && out.len() + 1 + input.len() > limit {
                break;
            }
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
