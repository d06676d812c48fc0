//! When a connection's packets leave.
//!
//! A packet that carries only an acknowledgement costs as much as one with state. A game that has
//! just sent will send again at its next tick, so acknowledgements and quinn's timers wait for that
//! tick. They go sooner only when the peer or our own backlog depends on them.

use std::time::Duration;

use tickwire_core::{Delivery, Instant, Payload};

use super::settings::FINISHED;
use super::{Connection, Phase};
use crate::packets::Packets;

/// How long after its last message a game is expected to send again: a tick at 20 Hz, and a little.
const NEXT_TICK: Duration = Duration::from_millis(55);
/// How long an acknowledgement waits if no tick is expected. quinn promises the peer 25 ms.
const ACKNOWLEDGEMENT_DELAY: Duration = Duration::from_millis(20);
/// This many packets are acknowledged at once, since their sender may be waiting for room.
const MAX_UNACKNOWLEDGED: u32 = 16;
/// A longer packet that quinn makes by itself is no mere acknowledgement, and is paid for.
const MAX_ACKNOWLEDGEMENT_LEN: usize = 100;

#[derive(Default)]
pub(super) struct Schedule {
    /// Whether quinn may still hold some of what it was last given.
    is_handed_over: bool,
    packets_since_hand_over: u64,
    /// When the pacer will let go of what it holds back.
    paced_until: Option<Instant>,
    next_tick: Instant,
    /// When the first packet came that we may not have answered, and how many have come since.
    unanswered: Option<(Instant, u32)>,
    is_urgent: bool,
    /// How many pings quinn had sent when it changed paths, until one more has left. Another packet
    /// would not do, since quinn keeps no record of its challenge to the old path.
    pings_before_new_path: Option<u64>,
}

impl Schedule {
    pub(super) fn on_received(&mut self, now: Instant) {
        self.unanswered.get_or_insert((now, 0)).1 += 1;
    }

    /// Makes the next flush send, and not wait for a tick.
    pub(super) fn hurry(&mut self) {
        self.is_urgent = true;
    }

    /// Whether quinn may have changed paths, with nothing in flight on the new one.
    pub(super) fn is_path_new(&self) -> bool {
        self.pings_before_new_path.is_some()
    }
}

impl Connection {
    /// Takes a message, and says whether it has left the peer blocked.
    pub(crate) fn send(
        &mut self,
        now: Instant,
        delivery: Delivery,
        key: Option<u32>,
        message: Payload<'_>,
        packets: &mut Packets,
    ) -> bool {
        if self.phase != Phase::Open {
            return false;
        }
        self.outgoing.push(now, &mut self.quic, delivery, key, message);
        // Only trying tells whether the link takes more.
        if self.outgoing.fills_a_packet(&mut self.quic) {
            self.write_packets(now, packets, true);
        }
        let is_full =
            self.outgoing.is_full() || (self.outgoing.has_datagrams() && !self.may_send(now));
        let is_newly_blocked = is_full && !self.meter.is_blocked();
        if is_newly_blocked {
            self.meter.set_blocked(now, true);
        }
        is_newly_blocked
    }

    /// Makes the next flush put a packet in flight, whatever the pacer says.
    pub(super) fn ping_new_path(&mut self) {
        self.schedule.pings_before_new_path = Some(self.quic.stats().frame_tx.ping);
        self.quic.ping();
        self.schedule.hurry();
    }

    /// Whether a blocked machine should go on. It is kept waiting until what it makes can leave at
    /// once, unless a backlog on the streams would then leave it no turn.
    pub(super) fn has_room(&self, now: Instant) -> bool {
        !self.outgoing.has_datagrams()
            && !self.outgoing.is_full()
            && (self.outgoing.has_stream_data() || self.may_send(now))
    }

    /// Whether a flush may have given [`poll_input`](Self::poll_input) something to say.
    pub(crate) fn may_have_input(&self, now: Instant) -> bool {
        self.phase != Phase::Open
            || self.is_unheard
            || self.meter.is_blocked() && self.has_room(now)
    }

    /// Whether what has been received calls for packets now, and not at the next tick.
    pub(crate) fn must_answer(&self) -> bool {
        self.phase != Phase::Open
            || self.schedule.is_urgent
            || self.schedule.paced_until.is_some()
            || self.schedule.unanswered.is_some_and(|(_, count)| count >= MAX_UNACKNOWLEDGED)
            || !self.outgoing.is_empty()
            || self.gate.lock().has_lost
    }

    /// Sends all that the link takes.
    pub(crate) fn flush(&mut self, now: Instant, packets: &mut Packets) {
        if self.phase == Phase::Gone {
            return;
        }
        self.write_packets(now, packets, false);
        if let Phase::Closing { is_delivered, .. } = self.phase {
            self.go_on_closing(now, is_delivered);
            self.write_packets(now, packets, false);
        }
        if let Phase::Closed { deadline } = self.phase
            && (deadline <= now || self.quic.is_drained())
        {
            self.phase = Phase::Gone;
        }
    }

    /// When it next needs [`handle_timeout`](Self::handle_timeout) and a flush.
    pub(crate) fn deadline(&mut self, stall_timeout: Duration) -> Option<Instant> {
        let quinn = self.quic.poll_timeout().map(|at| self.clock.read(at));
        let answer = self.schedule.unanswered.map(|(since, _)| since + ACKNOWLEDGEMENT_DELAY);
        let routine = Instant::earliest([quinn, answer]);
        let (routine, own) = match self.phase {
            Phase::Open => {
                let deferred = routine.map(|at| self.schedule.next_tick.clamp(at, at + NEXT_TICK));
                (deferred, self.stall_deadline(stall_timeout))
            }
            Phase::Handshake { deadline }
            | Phase::Closing { deadline, .. }
            | Phase::Closed { deadline } => (routine, Some(deadline)),
            Phase::Gone => return None,
        };
        Instant::earliest([routine, own, self.schedule.paced_until])
    }

    fn may_send(&self, now: Instant) -> bool {
        self.gate.lock().pacer.ready_at() <= now
    }

    /// With `only_full`, a remainder stays behind for the messages that may follow it.
    fn write_packets(&mut self, now: Instant, packets: &mut Packets, only_full: bool) {
        let quinn_now = self.clock.for_quinn(now);
        loop {
            let is_open = self.set_gate(now);
            if is_open && !self.schedule.is_handed_over {
                if only_full && !self.outgoing.fills_a_packet(&mut self.quic) {
                    return;
                }
                self.schedule.is_handed_over = self.outgoing.hand_over(now, &mut self.quic);
                self.schedule.packets_since_hand_over = 0;
            } else if is_open && self.schedule.packets_since_hand_over >= 2 {
                // quinn is sending again what was lost. Datagrams get every other packet meanwhile.
                self.outgoing.hand_over_datagrams(now, &mut self.quic);
                self.schedule.packets_since_hand_over = 0;
            }
            if let Some(transmit) = self.quic.poll_transmit(quinn_now, 1, packets.scratch()) {
                packets.push_written(self.socket, &transmit);
                let has_pinged = |before: &mut u64| self.quic.stats().frame_tx.ping > *before;
                self.schedule.pings_before_new_path.take_if(has_pinged);
                if (is_open && self.schedule.is_handed_over)
                    || transmit.size > MAX_ACKNOWLEDGEMENT_LEN
                {
                    self.gate.lock().pacer.on_sent(now, transmit.size);
                    self.schedule.packets_since_hand_over += 1;
                }
                continue;
            }
            if !is_open || !self.schedule.is_handed_over {
                break;
            }
            self.schedule.is_handed_over = false;
            self.schedule.next_tick = now + NEXT_TICK;
            if self.outgoing.is_empty() {
                break;
            }
        }
        self.schedule.unanswered = None;
        self.schedule.is_urgent = false;
    }

    /// Lets quinn send one more packet if the pacer allows, and says whether it does.
    fn set_gate(&mut self, now: Instant) -> bool {
        let mut gate = self.gate.lock();
        let ready_at = gate.pacer.ready_at();
        // A close, and the first packet on a path, must not wait.
        gate.is_open = ready_at <= now || self.quic.is_closed() || self.schedule.is_path_new();
        gate.has_lost = false;
        self.schedule.paced_until = (!gate.is_open).then_some(ready_at);
        if !gate.is_open && !self.outgoing.is_empty() {
            gate.pacer.on_held_back();
        }
        gate.is_open
    }

    /// Ends the reliable stream after its last byte, and closes once the peer has it all.
    fn go_on_closing(&mut self, now: Instant, is_delivered: bool) {
        if self.is_unheard {
            return self.end(now, FINISHED);
        }
        if !self.outgoing.is_empty() || self.schedule.is_handed_over {
            return;
        }
        match self.outgoing.stream {
            // Finishing again does nothing.
            Some(stream) if !is_delivered => _ = self.quic.send_stream(stream).finish(),
            // A browser is left to close by itself, or until the deadline.
            Some(_) if self.session.is_some() => {}
            _ => self.end(now, FINISHED),
        }
    }
}
