//! A machine that sends a steady load at 30 ticks a second, and notes how late its peer's arrives.

use std::collections::VecDeque;
use std::time::Duration;

use bytes::{Buf, BufMut, BytesMut};
use tickwire_core::{Delivery, Input, Instant, LinkStats, Machine, Peer, Transmit, Transport};

const TICK: Duration = Duration::from_micros(33_333);

/// Like a game, it sends its reliable messages whatever happens, and only the newest state.
#[derive(Default)]
pub(crate) struct Load {
    /// The sizes of each tick's unreliable messages, and of its reliable one.
    pub(crate) state: Vec<usize>,
    pub(crate) reliable: Option<usize>,
    pub(crate) arrivals: Vec<Arrival>,
    pub(crate) reports: Vec<LinkStats>,
    peer: Option<Peer>,
    is_blocked: bool,
    next_tick: Option<Instant>,
    unsent: VecDeque<(Delivery, usize, Instant)>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Arrival {
    pub(crate) at: Instant,
    pub(crate) age: Duration,
    pub(crate) len: usize,
    pub(crate) is_reliable: bool,
}

impl Load {
    pub(crate) fn of(state: &[usize]) -> Self {
        Self { state: state.into(), ..Self::default() }
    }

    /// What arrived in these seconds.
    pub(crate) fn during(&self, from: u64, to: u64) -> impl Iterator<Item = Arrival> + Clone {
        let span = Instant::from_secs(from)..Instant::from_secs(to);
        self.arrivals.iter().copied().filter(move |arrival| span.contains(&arrival.at))
    }

    pub(crate) fn bytes_a_second(&self, from: u64, to: u64) -> u64 {
        self.during(from, to).map(|arrival| arrival.len as u64).sum::<u64>() / (to - from)
    }

    pub(crate) fn mean_age(&self, from: u64, to: u64) -> Duration {
        let ages = self.during(from, to).map(|arrival| arrival.age);
        ages.clone().sum::<Duration>() / ages.count() as u32
    }
}

impl Machine for Load {
    type Event = ();

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        match input {
            Input::Opened(peer, _) => {
                (self.peer, self.next_tick) = (Some(peer), Some(now + TICK));
                self.unsent.push_back((Delivery::Reliable, 9, now));
            }
            Input::Data(_, message) => {
                let mut header = &message[..];
                let (is_reliable, made) =
                    (header.get_u8() == 1, Instant::from_micros(header.get_u64()));
                self.arrivals.push(Arrival {
                    at: now,
                    age: now - made,
                    len: message.len(),
                    is_reliable,
                });
            }
            Input::Blocked(_) => self.is_blocked = true,
            Input::Writable(_) => self.is_blocked = false,
            Input::LinkStats(_, stats) => self.reports.push(stats),
            Input::Closed(_, cause) => panic!("{cause} at {now:?}"),
            Input::Timeout if self.next_tick.is_some_and(|at| at <= now) => {
                self.next_tick = Some(now + TICK);
                self.unsent.retain(|&(delivery, ..)| delivery == Delivery::Reliable);
                self.unsent.extend(self.reliable.map(|len| (Delivery::Reliable, len, now)));
                self.unsent.extend(self.state.iter().map(|&len| (Delivery::Unreliable, len, now)));
            }
            _ => {}
        }
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let peer = self.peer.filter(|_| !self.is_blocked)?;
        let (delivery, len, made) = self.unsent.pop_front()?;
        buf.put_u8(u8::from(delivery == Delivery::Reliable));
        buf.put_u64(made.as_micros());
        buf.put_bytes(0, len - 9);
        Some(Transmit::send(peer, delivery))
    }

    fn poll_event(&mut self) -> Option<()> {
        None
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if self.is_blocked || self.unsent.is_empty() { self.next_tick } else { Some(Instant::ZERO) }
    }
}
