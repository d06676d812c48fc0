//! Puts fragmented IP packets together, a bounded number at a time.

use std::collections::VecDeque;
use std::net::IpAddr;

use etherparse::defrag::IpDefragBuf;
use etherparse::{IpFragOffset, IpNumber};

use super::Time;

/// At 64 KiB each, 8 MiB in all.
const MAX_PARTIAL: usize = 128;
/// As long as Linux waits. After that, the same id is another packet's.
const LIFETIME_SECONDS: i64 = 30;

type Key = ((IpAddr, IpAddr), IpNumber, u32);

pub(super) struct Fragment<'a> {
    pub(super) key: Key,
    pub(super) offset: IpFragOffset,
    pub(super) more: bool,
    /// `None` if the capture holds only part of it.
    pub(super) payload: Option<&'a [u8]>,
    /// Whether it shows that its packet is on a served port.
    pub(super) served: bool,
}

#[derive(Default)]
pub(super) struct Fragments {
    /// Oldest first.
    partial: VecDeque<Partial>,
    abandoned: u64,
}

struct Partial {
    key: Key,
    since: Time,
    served: bool,
    buffer: IpDefragBuf,
}

impl Fragments {
    /// The IP payload that this fragment completes.
    pub(super) fn add(&mut self, now: Time, fragment: Fragment<'_>) -> Option<Vec<u8>> {
        let Fragment { key, offset, more, payload, served } = fragment;
        while let Some(oldest) = self.partial.front()
            && (self.partial.len() > MAX_PARTIAL || now.is_past(oldest.since, LIFETIME_SECONDS))
        {
            self.abandoned += u64::from(oldest.served);
            self.partial.pop_front();
        }
        let index =
            self.partial.iter().rposition(|partial| partial.key == key).unwrap_or_else(|| {
                let buffer = IpDefragBuf::new(key.1, Vec::new(), Vec::new());
                self.partial.push_back(Partial { key, since: now, served, buffer });
                self.partial.len() - 1
            });
        let partial = &mut self.partial[index];
        partial.served |= served;
        partial.buffer.add(offset, more, payload?).ok()?;
        if !partial.buffer.is_complete() {
            return None;
        }
        Some(self.partial.remove(index)?.buffer.take_bufs().0)
    }

    /// How many packets on a served port were never completed.
    pub(super) fn unfinished(&self) -> u64 {
        self.abandoned + self.partial.iter().filter(|partial| partial.served).count() as u64
    }
}
