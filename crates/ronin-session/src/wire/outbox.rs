use alloc::collections::{BTreeMap, BTreeSet};
use core::fmt;

use bytes::Bytes;
use tickwire_core::{BoundedQueue, Delivery, Input, Peer, Transmit};

use crate::SendError;

/// For each peer: some 8,000 notices of a login, or 31 of a battle's longest events.
const MAX_UNSENT: usize = 512 * 1024;
/// What a waiting message costs beyond its bytes.
const OVERHEAD: usize = 40;

/// The messages that wait for one peer.
#[derive(Clone)]
pub(super) struct Unsent(BoundedQueue<Bytes>);

/// What a client has to send: to its server, and to any connection that it has no use for.
#[derive(Clone, Debug, Default)]
pub(super) struct Outbox {
    lanes: BTreeMap<Peer, Lane>,
    /// The peers for whom `poll` has something.
    ready: BTreeSet<Peer>,
}

#[derive(Clone, Debug, Default)]
struct Lane {
    unsent: Unsent,
    is_blocked: bool,
    is_closing: bool,
}

impl Unsent {
    pub(super) fn push(&mut self, message: Bytes) -> Result<(), SendError> {
        let weight = message.len() + OVERHEAD;
        self.0.push(message, weight).map_err(|_| SendError::QueueFull)
    }

    pub(super) fn pop(&mut self) -> Option<Bytes> {
        self.0.pop()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl Default for Unsent {
    fn default() -> Self {
        Self(BoundedQueue::new(MAX_UNSENT))
    }
}

impl Outbox {
    pub(super) fn open(&mut self, peer: Peer) {
        self.lanes.insert(peer, Lane::default());
    }

    /// Follows what the host says about the peers that are open here.
    pub(super) fn observe(&mut self, input: &Input<'_>) {
        match *input {
            Input::Blocked(peer) => self.change(peer, |lane| lane.is_blocked = true),
            Input::Writable(peer) => self.change(peer, |lane| lane.is_blocked = false),
            Input::Closed(peer, _) => self.forget(peer),
            _ => {}
        }
    }

    pub(super) fn send(&mut self, peer: Peer, message: Bytes) -> Result<(), SendError> {
        let mut result = Ok(());
        self.change(peer, |lane| result = lane.unsent.push(message));
        result
    }

    /// Closes after what is waiting. A peer that blocks before all is sent is aborted.
    pub(super) fn close(&mut self, peer: Peer) {
        self.change(peer, |lane| lane.is_closing = true);
    }

    pub(super) fn has_output(&self) -> bool {
        !self.ready.is_empty()
    }

    pub(super) fn poll(&mut self) -> Option<Transmit> {
        let &peer = self.ready.first()?;
        let lane = self.lanes.get_mut(&peer)?;
        let last = match lane.unsent.pop() {
            None => Transmit::close(peer),
            Some(_) if lane.is_blocked => Transmit::abort(peer),
            Some(message) => {
                if lane.unsent.is_empty() && !lane.is_closing {
                    self.ready.remove(&peer);
                }
                return Some(Transmit::send_shared(peer, Delivery::Reliable, message));
            }
        };
        self.forget(peer);
        Some(last)
    }

    fn forget(&mut self, peer: Peer) {
        self.lanes.remove(&peer);
        self.ready.remove(&peer);
    }

    fn change(&mut self, peer: Peer, change: impl FnOnce(&mut Lane)) {
        let Some(lane) = self.lanes.get_mut(&peer) else { return };
        change(lane);
        if lane.is_closing || !(lane.is_blocked || lane.unsent.is_empty()) {
            self.ready.insert(peer);
        } else {
            self.ready.remove(&peer);
        }
    }
}

/// The messages hold passwords and tickets.
impl fmt::Debug for Unsent {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Unsent").field("weight", &self.0.weight()).finish_non_exhaustive()
    }
}
