//! When a connection may send.
//!
//! quinn's own controllers take any loss for congestion, and its pacer cuts a tick's state into
//! bursts of ten packets. It also keeps private how much it could send. So quinn is given a
//! controller that is only a gate: its window is either boundless or nothing. Before each packet
//! the connection sets the gate from a [`Pacer`], and quinn reports acknowledgements and losses back
//! through it. Since we decide, we know when the link is full and can choose what goes next.

mod capacity;
mod pacer;
mod sample;

use std::any::Any;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use quinn_proto::RttEstimator;
use quinn_proto::congestion::{Controller, ControllerFactory};

use self::pacer::Pacer;
use crate::clock::Clock;

/// quinn turns its pacer off for a window that does not fit in 32 bits.
const OPEN_WINDOW: u64 = 1 << 40;
/// No packet fits. Acknowledgements and loss probes still leave.
const SHUT_WINDOW: u64 = 1;

/// One connection's congestion state, shared with quinn.
#[derive(Clone)]
pub(crate) struct Gate(Arc<Mutex<State>>);

pub(crate) struct State {
    clock: Clock,
    pub(crate) pacer: Pacer,
    /// Whether quinn may send its next packet.
    pub(crate) is_open: bool,
    /// Set when packets are found lost, since quinn may then have some to send again.
    pub(crate) has_lost: bool,
    /// From a change of address until an acknowledgement. quinn reports none on an unproven path.
    pub(crate) is_path_unproven: bool,
    /// The shortest round trip since this was last taken.
    pub(crate) least_round_trip: Option<Duration>,
}

impl Gate {
    pub(crate) fn new(clock: Clock, now: tickwire_core::Instant) -> Self {
        Self(Arc::new(Mutex::new(State {
            clock,
            pacer: Pacer::new(now),
            is_open: true,
            has_lost: false,
            is_path_unproven: false,
            least_round_trip: None,
        })))
    }

    /// Never contended. quinn only demands that a controller be `Sync`.
    pub(crate) fn lock(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Controller for Gate {
    fn on_ack(&mut self, now: Instant, sent: Instant, bytes: u64, _: bool, _: &RttEstimator) {
        let state = &mut *self.lock();
        let (now, sent) = (state.clock.read(now), state.clock.read(sent));
        state.is_path_unproven = false;
        state.least_round_trip =
            Some((now - sent).min(state.least_round_trip.unwrap_or(Duration::MAX)));
        state.pacer.on_acknowledged(now, sent, bytes);
    }

    fn on_end_acks(&mut self, now: Instant, in_flight: u64, _: bool, _: Option<u64>) {
        let state = &mut *self.lock();
        state.pacer.on_end_of_acknowledgements(state.clock.read(now), in_flight);
    }

    fn on_congestion_event(&mut self, _: Instant, sent: Instant, _: bool, lost_bytes: u64) {
        let state = &mut *self.lock();
        state.has_lost = true;
        state.pacer.on_lost(state.clock.read(sent), lost_bytes);
    }

    fn on_mtu_update(&mut self, _: u16) {}

    fn window(&self) -> u64 {
        if self.lock().is_open { OPEN_WINDOW } else { SHUT_WINDOW }
    }

    fn initial_window(&self) -> u64 {
        OPEN_WINDOW
    }

    fn clone_box(&self) -> Box<dyn Controller> {
        Box::new(self.clone())
    }

    fn into_any(self: Box<Self>) -> Box<dyn Any> {
        self
    }
}

/// Every path of a connection gets the same gate.
impl ControllerFactory for Gate {
    fn build(self: Arc<Self>, _: Instant, _: u16) -> Box<dyn Controller> {
        self.clone_box()
    }
}
