//! A toy server that shows exactly what it is given.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use tickwire_core::bytes::BytesMut;
use tickwire_core::{Delivery, Input, Instant, Machine, Peer, Transmit, Transport};

pub(crate) const TICK: Duration = Duration::from_millis(30);

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Heard {
    Opened(Peer),
    Data(Peer, Vec<u8>),
    Gone(Peer),
    Tick,
}

/// Sends each message back, closes on `bye`, and ticks while anyone is connected.
#[derive(Debug)]
pub(crate) struct Echo {
    transport: Transport,
    now: Instant,
    next_tick: Instant,
    /// Whether each is blocked, and what it is owed.
    peers: BTreeMap<Peer, (bool, VecDeque<Vec<u8>>)>,
    events: VecDeque<Heard>,
    /// How often it has been given an input or polled.
    pub(crate) calls: usize,
}

impl Echo {
    pub(crate) fn new(transport: Transport) -> Self {
        let (now, next_tick, peers, events, calls) = Default::default();
        Self { transport, now, next_tick, peers, events, calls }
    }

    fn ready_peer(&self) -> Option<Peer> {
        let mut peers = self.peers.iter();
        peers.find(|(_, (is_blocked, owed))| !is_blocked && !owed.is_empty()).map(|it| *it.0)
    }
}

impl Machine for Echo {
    type Event = Heard;

    fn transport(&self) -> Transport {
        self.transport
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = now;
        self.calls += 1;
        match input {
            Input::Opened(peer, _) => {
                self.peers.insert(peer, Default::default());
                self.next_tick = now + TICK;
                self.events.push_back(Heard::Opened(peer));
            }
            Input::Data(peer, bytes) => {
                self.peers.get_mut(&peer).unwrap().1.push_back(bytes.to_vec());
                self.events.push_back(Heard::Data(peer, bytes.to_vec()));
            }
            Input::Blocked(peer) => self.peers.get_mut(&peer).unwrap().0 = true,
            Input::Writable(peer) => self.peers.get_mut(&peer).unwrap().0 = false,
            Input::Closed(peer, _) => {
                self.peers.remove(&peer).unwrap();
                self.events.push_back(Heard::Gone(peer));
            }
            Input::Timeout if !self.peers.is_empty() && self.next_tick <= now => {
                self.next_tick = now + TICK;
                self.events.push_back(Heard::Tick);
            }
            _ => {}
        }
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.calls += 1;
        let peer = self.ready_peer()?;
        let message = self.peers.get_mut(&peer)?.1.pop_front()?;
        if message == b"bye" {
            self.peers.remove(&peer);
            self.events.push_back(Heard::Gone(peer));
            return Some(Transmit::close(peer));
        }
        buf.extend_from_slice(&message);
        Some(Transmit::send(peer, Delivery::Reliable))
    }

    fn poll_event(&mut self) -> Option<Heard> {
        self.calls += 1;
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        if self.events.is_empty() && self.ready_peer().is_none() {
            (!self.peers.is_empty()).then_some(self.next_tick)
        } else {
            Some(self.now)
        }
    }
}
