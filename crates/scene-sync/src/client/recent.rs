//! Taking each batch of changes once, from the reliable message or from a copy that outran it.

use super::Client;
use crate::DecodeError;
use crate::wire::{Packet, Take, take_prefix};

#[derive(Debug, Default)]
pub(super) struct Batches {
    /// How many have come reliably.
    arrived: u64,
    /// How many have been read. The difference came as copies.
    read: u64,
}

impl Batches {
    /// Counts one that has come reliably, and says whether it is news.
    pub(super) fn arrive(&mut self) -> bool {
        self.arrived += 1;
        let is_news = self.read < self.arrived;
        self.read += u64::from(is_news);
        is_news
    }
}

impl Client {
    pub(super) fn on_recent(&mut self, first: u64, mut messages: &[u8]) -> Result<(), DecodeError> {
        let mut number = first;
        while !messages.is_empty() {
            let len = messages.varint()?;
            let mut message = messages.bytes(len)?;
            if number == self.batches.read {
                let at = take_prefix(&mut message)?;
                let Packet::Changes { tick, records } = Packet::decode(message)? else {
                    return Err(DecodeError::Unexpected);
                };
                self.batches.read += 1;
                self.on_changes(tick, at, records)?;
            }
            number = number.saturating_add(1);
        }
        Ok(())
    }
}
