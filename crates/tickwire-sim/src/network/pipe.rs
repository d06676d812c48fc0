//! One direction of a connection's reliable channel: numbered segments, put back in order.

use std::collections::BTreeMap;

use bytes::{Bytes, BytesMut};
use tickwire_core::CloseCause;

#[derive(Clone, Debug)]
pub(crate) enum Segment {
    Dial,
    Accept,
    Data { bytes: Bytes, ends_message: bool },
    End(CloseCause),
}

impl Segment {
    pub(crate) fn size(&self) -> usize {
        match self {
            Self::Data { bytes, .. } => bytes.len(),
            _ => 0,
        }
    }
}

#[derive(Default)]
pub(crate) struct Pipe {
    numbered: u64,
    delivered: u64,
    early: BTreeMap<u64, Segment>,
    /// Bytes sent that have not yet come out in order.
    pub(crate) in_flight: usize,
    /// Bytes in order that the receiver has not been given.
    pub(crate) unread: BytesMut,
}

impl Pipe {
    pub(crate) fn number(&mut self, segment: &Segment) -> u64 {
        self.in_flight += segment.size();
        self.numbered += 1;
        self.numbered
    }

    pub(crate) fn arrive(&mut self, number: u64, segment: Segment) {
        self.early.insert(number, segment);
    }

    pub(crate) fn next_in_order(&mut self) -> Option<Segment> {
        let segment = self.early.remove(&(self.delivered + 1))?;
        self.delivered += 1;
        self.in_flight -= segment.size();
        Some(segment)
    }

    pub(crate) fn has_delivered(&self) -> bool {
        self.delivered > 0
    }

    pub(crate) fn data_is_next(&self) -> bool {
        matches!(self.early.get(&(self.delivered + 1)), Some(Segment::Data { .. }))
    }
}
