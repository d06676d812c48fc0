//! Messages that wait to be sent.
//!
//! They lie back to back in one buffer, with their lengths in a queue. The newest may be a batch,
//! to which later items are added in place for as long as it has room and their stamp is the same.
//! So many small changes leave as one message, and keep their order among the others.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::time::Duration;

use bytes::BytesMut;

use crate::time::Moment;
use crate::wire::Packet;

/// A batch this long fits in one packet of the transport, and keeps a byte budget smooth.
pub(crate) const MAX_BATCH_LEN: usize = 1100;
/// A buffer that grew past this, as for a join, is freed once it is empty.
const KEPT_CAPACITY: usize = 64 * 1024;
/// How long a goodbye waits for a blocked peer.
pub(crate) const LINGER: Duration = Duration::from_secs(2);

/// Encoded messages in one reused buffer. Its owner sets the limit.
#[derive(Debug, Default)]
pub(crate) struct Outbox {
    bytes: Vec<u8>,
    /// Where the oldest message starts.
    head: usize,
    lens: VecDeque<usize>,
    /// The stamp of the newest message, if that is a batch.
    open_batch: Option<u64>,
    /// The bytes popped so far.
    pub(crate) sent: u64,
    /// The moment of the messages from each count of `sent` on.
    marks: VecDeque<(u64, Option<Moment>)>,
}

impl Outbox {
    pub(crate) fn len(&self) -> usize {
        self.bytes.len() - self.head
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.lens.is_empty()
    }

    /// What `sent` will be when all that waits now has left.
    pub(crate) fn end(&self) -> u64 {
        self.sent + self.len() as u64
    }

    /// Sets the moment of the messages that are pushed from now on.
    #[inline]
    pub(crate) fn mark(&mut self, moment: Option<Moment>) {
        if self.marks.back().and_then(|mark| mark.1) != moment {
            self.marks.push_back((self.end(), moment));
            self.open_batch = None;
        }
    }

    /// The oldest message with its moment, if it has one.
    pub(crate) fn next_marked(&mut self) -> Option<(&[u8], Moment)> {
        while self.marks.get(1).is_some_and(|next| next.0 <= self.sent) {
            self.marks.pop_front();
        }
        let moment = self.marks.front().filter(|mark| mark.0 <= self.sent)?.1?;
        Some((&self.bytes[self.head..][..*self.lens.front()?], moment))
    }

    pub(crate) fn push(&mut self, packet: &Packet<'_>) {
        let start = self.bytes.len();
        packet.encode(&mut self.bytes);
        self.lens.push_back(self.bytes.len() - start);
        self.open_batch = None;
    }

    pub(crate) fn push_encoded(&mut self, packet: &[u8]) {
        self.bytes.extend_from_slice(packet);
        self.lens.push_back(packet.len());
        self.open_batch = None;
    }

    /// Adds `item` to the newest message if that is a batch with this stamp, or else to `empty`.
    pub(crate) fn push_item(&mut self, stamp: u64, empty: &Packet<'_>, item: &[u8]) {
        let fits = self.lens.back().is_some_and(|len| len + item.len() <= MAX_BATCH_LEN);
        if !fits || self.open_batch != Some(stamp) {
            self.push(empty);
            self.open_batch = Some(stamp);
        }
        self.bytes.extend_from_slice(item);
        *self.lens.back_mut().expect("a batch is open") += item.len();
    }

    /// Moves the oldest message to `buf`, and says whether there was one.
    pub(crate) fn pop(&mut self, buf: &mut BytesMut) -> bool {
        let Some(len) = self.lens.pop_front() else { return false };
        buf.extend_from_slice(&self.bytes[self.head..][..len]);
        self.head += len;
        self.sent += len as u64;
        if self.head >= self.len() {
            self.bytes.drain(..self.head);
            self.head = 0;
        }
        if self.is_empty() {
            self.bytes.shrink_to(KEPT_CAPACITY);
        }
        true
    }
}
