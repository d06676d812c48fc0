use alloc::collections::VecDeque;
use alloc::vec::Vec;

use tickwire_core::Seq;

use crate::Config;

/// Recent snapshots, oldest first. Each new one is written into the buffer of one that fell out.
#[derive(Debug, Default)]
pub(crate) struct History {
    snapshots: VecDeque<Snapshot>,
    /// The capacity of the snapshots' buffers, since that is what they cost.
    bytes: usize,
    spare: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct Snapshot {
    pub(crate) serial: Serial,
    pub(crate) tick: u32,
    pub(crate) bytes: Vec<u8>,
}

/// A snapshot's place in the order. Unlike a tick, it has no gaps and does not wrap.
pub(crate) type Serial = u64;

/// A buffer this small is not worth shrinking.
const SMALL: usize = 4_096;

impl History {
    pub(crate) fn newest(&self) -> Option<&Snapshot> {
        self.snapshots.back()
    }

    pub(crate) fn by_tick(&self, tick: u32) -> Option<&Snapshot> {
        self.snapshots.iter().rfind(|snapshot| snapshot.tick == tick)
    }

    pub(crate) fn by_serial(&self, serial: Serial) -> Option<&Snapshot> {
        self.snapshots.iter().rfind(|snapshot| snapshot.serial == serial)
    }

    /// Whether `tick` comes after every snapshot so far.
    pub(crate) fn is_new(&self, tick: u32) -> bool {
        self.newest().is_none_or(|newest| Seq(tick).is_after(Seq(newest.tick)))
    }

    pub(crate) fn next_serial(&self) -> Serial {
        self.newest().map_or(0, |newest| newest.serial + 1)
    }

    /// An empty buffer for the next [`push`](Self::push).
    pub(crate) fn take_buffer(&mut self) -> Vec<u8> {
        self.spare.clear();
        core::mem::take(&mut self.spare)
    }

    /// The snapshot with this tick and length, and the buffer of [`take_buffer`](Self::take_buffer).
    pub(crate) fn baseline_and_buffer(
        &mut self,
        tick: u32,
        len: usize,
    ) -> Option<(&Snapshot, &mut Vec<u8>)> {
        let baseline =
            self.snapshots.iter().rfind(|old| (old.tick, old.bytes.len()) == (tick, len))?;
        self.spare.clear();
        Some((baseline, &mut self.spare))
    }

    /// Adds the newest snapshot, then drops the oldest while over a limit. The newest and `pinned`
    /// stay regardless.
    pub(crate) fn push(&mut self, tick: u32, mut bytes: Vec<u8>, pinned: Serial, config: &Config) {
        // A few large snapshots must not crowd out the small ones that reuse their buffers.
        if bytes.capacity() > SMALL && bytes.capacity() / 4 > bytes.len() {
            bytes.shrink_to_fit();
        }
        let serial = self.next_serial();
        // Ticks half the circle behind would soon be taken for new ones.
        while self.snapshots.front().is_some_and(|old| !Seq(tick).is_after(Seq(old.tick))) {
            self.remove(0);
        }
        self.bytes += bytes.capacity();
        self.snapshots.push_back(Snapshot { serial, tick, bytes });
        while self.snapshots.len() > config.history_len || self.bytes > config.history_bytes {
            let spared = |snapshot: &Snapshot| [pinned, serial].contains(&snapshot.serial);
            let Some(oldest) = self.snapshots.iter().position(|old| !spared(old)) else { break };
            self.remove(oldest);
        }
    }

    fn remove(&mut self, index: usize) {
        if let Some(snapshot) = self.snapshots.remove(index) {
            self.bytes -= snapshot.bytes.capacity();
            self.spare = snapshot.bytes;
        }
    }
}
