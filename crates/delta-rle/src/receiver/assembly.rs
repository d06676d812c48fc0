use alloc::vec::Vec;

use tickwire_core::Seq;

use crate::SplitPacket;
use crate::parts::Arrived;

/// Jitter interleaves the parts of successive ticks: 100 ms of it, 13 ticks at 128 a second.
const MAX_UNREPAIRED: usize = 16;

/// The split packets that are partly here.
#[derive(Debug, Default)]
pub(super) struct Assemblies {
    /// Apart from the others, so that no run of newer packets can push it out.
    pub(super) repaired: Assembly,
    unrepaired: Vec<Assembly>,
}

#[derive(Debug, Default)]
pub(super) struct Assembly {
    pub(super) whole: Option<SplitPacket>,
    pub(super) arrived: Arrived,
    bytes: Vec<u8>,
}

impl Assemblies {
    /// Where this packet's parts go, or `None` if newer packets need the room.
    pub(super) fn find(&mut self, whole: SplitPacket, repaired: bool) -> Option<&mut Assembly> {
        let assembly = if repaired { &mut self.repaired } else { self.unrepaired_for(whole)? };
        if assembly.whole != Some(whole) {
            if assembly.whole.is_some_and(|held| Seq(held.tick).is_after(Seq(whole.tick))) {
                return None;
            }
            assembly.whole = Some(whole);
            assembly.arrived = Arrived::default();
            assembly.bytes.clear();
        }
        Some(assembly)
    }

    /// Frees whatever could no longer be handed over.
    pub(super) fn discard_through(&mut self, tick: u32) {
        for assembly in self.unrepaired.iter_mut().chain([&mut self.repaired]) {
            assembly.whole.take_if(|whole| !Seq(whole.tick).is_after(Seq(tick)));
        }
    }

    /// The packet's own assembly, or else a free one, or else the oldest.
    fn unrepaired_for(&mut self, whole: SplitPacket) -> Option<&mut Assembly> {
        let all = &mut self.unrepaired;
        let is_usable = |assembly: &Assembly| assembly.whole.is_none_or(|held| held == whole);
        if all.len() < MAX_UNREPAIRED && !all.iter().any(is_usable) {
            all.push(Assembly::default());
        }
        all.iter_mut().min_by_key(|assembly| {
            let age = assembly.whole.map(|held| Seq(held.tick).since(Seq(whole.tick)));
            (assembly.whole != Some(whole), age)
        })
    }
}

impl Assembly {
    /// Stores a part that starts at `start`. Gives the packet, and frees itself, if that was the last.
    pub(super) fn insert(&mut self, index: u32, start: usize, data: &[u8]) -> Option<&[u8]> {
        let whole = self.whole.filter(|_| self.arrived.wants(index))?;
        let end = start + data.len();
        if end > self.bytes.len() {
            // Memory follows the parts that came, not the length that they claim.
            let capacity =
                end.next_power_of_two().min((whole.len as usize).next_multiple_of(4_096));
            self.bytes.reserve_exact(capacity - self.bytes.len());
            self.bytes.resize(end, 0);
        }
        self.bytes[start..end].copy_from_slice(data);
        self.arrived = self.arrived.with(index);
        self.whole.take_if(|_| self.arrived.first_missing == whole.count())?;
        Some(&self.bytes)
    }
}
