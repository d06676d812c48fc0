use alloc::collections::{BTreeMap, BTreeSet};
use core::fmt;

use bytes::Bytes;
use tickwire_core::{BoundedQueue, Delivery, Input, Peer, Transmit};

use crate::SendError;

/// For each peer: some 8,000 notices of a login, or 31 of a battle's longest events.
const MAX_UNSENT: usize = 512 * 1024;
/// What a waiting message costs beyond its bytes.
const OVERHEAD: usize = 40;

/// What waits to be sent to each peer.
#[derive(Clone, Default)]
pub(super) struct Outbox {
    lanes: BTreeMap<Peer, Lane>,
    /// The peers for whom `poll` has something.
    ready: BTreeSet<Peer>,
}

#[derive(Clone)]
struct Lane {
    unsent: BoundedQueue<Bytes>,
    is_blocked: bool,
    is_closing: bool,
}

impl Outbox {
    pub(super) fn open(&mut self, peer: Peer) {
        let unsent = BoundedQueue::new(MAX_UNSENT);
        self.lanes.insert(peer, Lane { unsent, is_blocked: false, is_closing: false });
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
        let (weight, mut result) = (message.len() + OVERHEAD, Ok(()));
        self.change(peer, |lane| result = lane.unsent.push(message, weight));
        result.map_err(|_| SendError::QueueFull)
    }

    /// Closes after what is waiting. A peer that blocks before all is sent is aborted.
    pub(super) fn close(&mut self, peer: Peer) {
        self.change(peer, |lane| lane.is_closing = true);
    }

    pub(super) fn has_output(&self) -> bool {
        !self.ready.is_empty()
    }

    pub(super) fn poll(&mut self) -> Option<Transmit> {
        self.poll_for(*self.ready.first()?)
    }

    pub(super) fn poll_for(&mut self, peer: Peer) -> Option<Transmit> {
        self.ready.get(&peer)?;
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
impl fmt::Debug for Outbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outbox").field("ready", &self.ready).finish_non_exhaustive()
    }
}
