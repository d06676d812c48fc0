//! Messages that wait to be sent, and connections that wait to be closed.

use alloc::collections::{BTreeMap, BTreeSet, VecDeque};
use alloc::vec::Vec;
use core::time::Duration;

use bytes::BytesMut;
use tickwire_core::{Delivery, Input, Instant, Peer, Timers, Transmit};

use crate::DisconnectReason;
use crate::wire::Packet;

/// A batch this long fits in one packet of the transport, and keeps a byte budget smooth.
pub(crate) const MAX_BATCH_LEN: usize = 1100;
/// A buffer that grew past this, as for a join, is freed once it is empty.
const KEPT_CAPACITY: usize = 64 * 1024;
/// How long a goodbye waits for a blocked peer.
const LINGER: Duration = Duration::from_secs(2);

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

/// Connections whose sessions are over, each with its last reliable messages and a goodbye.
#[derive(Debug, Default)]
pub(crate) struct Farewells {
    outboxes: BTreeMap<Peer, Outbox>,
    unblocked: BTreeSet<Peer>,
    deadlines: Timers<Peer>,
}

impl Farewells {
    pub(crate) fn add(
        &mut self,
        now: Instant,
        peer: Peer,
        mut outbox: Outbox,
        is_blocked: bool,
        reason: Option<&DisconnectReason>,
    ) {
        if let Some(goodbye) = reason.and_then(Packet::goodbye) {
            outbox.push(&goodbye);
        }
        if !is_blocked || outbox.is_empty() {
            self.unblocked.insert(peer);
        }
        self.outboxes.insert(peer, outbox);
        self.deadlines.set(peer, now + LINGER);
    }

    pub(crate) fn handle(&mut self, input: &Input<'_>) {
        match *input {
            Input::Blocked(peer) if self.outboxes.get(&peer).is_some_and(|it| !it.is_empty()) => {
                self.unblocked.remove(&peer);
            }
            Input::Writable(peer) if self.outboxes.contains_key(&peer) => {
                self.unblocked.insert(peer);
            }
            Input::Closed(peer, _) => self.forget(peer),
            _ => {}
        }
    }

    pub(crate) fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let Some(&peer) = self.unblocked.first() else {
            let peer = self.deadlines.pop_due(now)?;
            self.forget(peer);
            return Some(Transmit::abort(peer));
        };
        if self.outboxes.get_mut(&peer)?.pop(buf) {
            return Some(Transmit::send(peer, Delivery::Reliable));
        }
        self.forget(peer);
        Some(Transmit::close(peer))
    }

    pub(crate) fn poll_timeout(&self, now: Instant) -> Option<Instant> {
        if self.unblocked.is_empty() { self.deadlines.earliest() } else { Some(now) }
    }

    fn forget(&mut self, peer: Peer) {
        self.outboxes.remove(&peer);
        self.unblocked.remove(&peer);
        self.deadlines.clear(peer);
    }
}
