use alloc::vec::Vec;
use core::ops::Range;

use crate::history::{History, Serial, Snapshot};
use crate::packet::KEYFRAME_HEADER;
use crate::{Format, Packet, compact};

/// The packets made so far of the newest snapshot, which all feeds share.
#[derive(Debug, Default)]
pub(super) struct Encodings {
    bytes: Vec<u8>,
    keyframe: Option<Range<usize>>,
    /// `None` where a keyframe is the better choice.
    deltas: Vec<(Serial, Format, Option<Range<usize>>)>,
}

/// The shortest packet for a feed, as a place in [`Encodings`].
pub(super) enum Choice {
    Delta(Range<usize>),
    /// The receiver has a baseline, but too little in common with it.
    Keyframe(Range<usize>),
    /// The receiver has no baseline that the sender still holds.
    FreshStart(Range<usize>),
}

impl Encodings {
    pub(super) fn clear(&mut self) {
        self.bytes.clear();
        self.keyframe = None;
        self.deltas.clear();
    }

    pub(super) fn get(&self, range: Range<usize>) -> Option<&[u8]> {
        self.bytes.get(range)
    }

    /// Past `max_bytes` of packets, a baseline that no other feed has used gets the keyframe.
    #[inline]
    pub(super) fn choose(
        &mut self,
        history: &History,
        baseline: Option<Serial>,
        format: Format,
        max_bytes: usize,
    ) -> Option<Choice> {
        let newest = history.newest()?;
        let made = self.deltas.iter().find(|made| (Some(made.0), made.1) == (baseline, format));
        let delta = match made {
            Some((.., delta)) => delta.clone(),
            None => {
                let Some(baseline) = baseline.and_then(|serial| history.by_serial(serial)) else {
                    return Some(Choice::FreshStart(self.keyframe(newest)));
                };
                let has_room = self.bytes.len() <= max_bytes;
                let delta = has_room.then(|| self.delta(baseline, newest, format)).flatten();
                self.deltas.push((baseline.serial, format, delta.clone()));
                delta
            }
        };
        Some(delta.map_or_else(|| Choice::Keyframe(self.keyframe(newest)), Choice::Delta))
    }

    fn keyframe(&mut self, newest: &Snapshot) -> Range<usize> {
        let make = || {
            let start = self.bytes.len();
            Packet::Keyframe { tick: newest.tick, snapshot: &newest.bytes }.encode(&mut self.bytes);
            start..self.bytes.len()
        };
        self.keyframe.get_or_insert_with(make).clone()
    }

    /// `None` unless the format can express the change in fewer bytes than a keyframe.
    fn delta(&mut self, old: &Snapshot, new: &Snapshot, format: Format) -> Option<Range<usize>> {
        let out = &mut self.bytes;
        let (start, baseline_size) = (out.len(), old.bytes.len() as u32);
        Packet::Delta { format, tick: new.tick, from_tick: old.tick, baseline_size, delta: &[] }
            .encode(out);
        let expressed = match format {
            Format::Rle => crate::encode(&old.bytes, &new.bytes, out).is_ok(),
            Format::Compact => {
                compact::encode(&old.bytes, &new.bytes, out);
                true
            }
        };
        if expressed && out.len() - start < KEYFRAME_HEADER + new.bytes.len() {
            return Some(start..out.len());
        }
        out.truncate(start);
        None
    }
}
