//! A machine with one peer that does as it is told, and checks what the QUIC layer tells it.

#![allow(dead_code, reason = "each target uses a part")]

use std::collections::VecDeque;
use std::net::SocketAddr;

use arbitrary::Arbitrary;
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Delivery, Input, Instant, Machine, Peer, Transmit, Transport};

/// The first byte of a reliable message.
pub const RELIABLE: u8 = 1;

#[derive(Arbitrary, Clone, Copy, Debug)]
pub enum Order {
    Reliable(u16),
    Unreliable { len: u16, key: Option<bool> },
    Close,
    Abort,
}

#[derive(Default)]
pub struct Puppet {
    pub orders: VecDeque<Order>,
    pub sent: Vec<Vec<u8>>,
    pub received: Vec<Vec<u8>>,
    pub has_let_go: bool,
    peer: Option<Peer>,
    is_blocked: bool,
}

impl Puppet {
    pub fn is_open(&self) -> bool {
        self.peer.is_some()
    }

    /// A message that differs from all others.
    fn message(&mut self, first_byte: u8, len: u16, buf: &mut BytesMut) {
        let mut message = vec![first_byte, self.sent.len() as u8];
        message.extend((0..len % 8_000).map(|at| at as u8));
        buf.extend_from_slice(&message);
        self.sent.push(message);
    }
}

impl Machine for Puppet {
    type Event = ();

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, _: Instant, input: Input<'_>) {
        let peer = match input {
            Input::Opened(peer, _) => return assert_eq!(self.peer.replace(peer), None),
            Input::Closed(peer, _) => return assert_eq!(self.peer.take(), Some(peer)),
            Input::Data(peer, message) => {
                self.received.push(message.to_vec());
                peer
            }
            Input::Blocked(peer) | Input::Writable(peer) => {
                self.is_blocked = !self.is_blocked;
                assert_eq!(self.is_blocked, matches!(input, Input::Blocked(_)));
                peer
            }
            Input::LinkChanged(peer, _) | Input::LinkStats(peer, _) => peer,
            _ => return,
        };
        assert_eq!(self.peer, Some(peer), "an input about a connection that is not open");
    }

    fn poll_transmit(&mut self, _: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        let peer = self.peer.filter(|_| !self.is_blocked)?;
        Some(match self.orders.pop_front()? {
            Order::Reliable(len) => {
                self.message(RELIABLE, len, buf);
                Transmit::send(peer, Delivery::Reliable)
            }
            Order::Unreliable { len, key } => {
                self.message(0, len, buf);
                let transmit = Transmit::send(peer, Delivery::Unreliable);
                key.map_or(transmit.clone(), |key| transmit.replacing(key.into()))
            }
            order @ (Order::Close | Order::Abort) => {
                (self.peer, self.has_let_go) = (None, true);
                if matches!(order, Order::Close) {
                    Transmit::close(peer)
                } else {
                    Transmit::abort(peer)
                }
            }
        })
    }

    fn poll_event(&mut self) -> Option<()> {
        None
    }

    fn poll_timeout(&self) -> Option<Instant> {
        None
    }
}

/// Fires the timers and takes the packets. The deadline must then be in the future.
pub fn drain(end: &mut impl Machine, now: Instant) -> Vec<(SocketAddr, Vec<u8>)> {
    end.handle(now, Input::Timeout);
    let (mut buf, mut packets) = (BytesMut::new(), Vec::new());
    while let Some(transmit) = end.poll_transmit(now, &mut buf) {
        assert!(buf.len() <= 1_200 && packets.len() < 10_000);
        packets.push((transmit.peer().address().unwrap(), buf.split().to_vec()));
    }
    assert!(end.poll_timeout().is_none_or(|deadline| deadline > now));
    packets
}
