//! Stream and message connections, over links that lose packets.
//!
//! Whatever is reliable, the opening and the close included, is cut into numbered segments. The
//! link decides each one's fate as it is sent: it arrives at some time, or is sent again after a
//! delay. The far end hands them over in order. No acknowledgement travels, since the simulator
//! sees both ends.

use std::mem;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use bytes::Bytes;
use rand::RngExt;
use tickwire_core::{Action, CloseCause, Delivery, Input, Instant, Link, Peer, Transport};

use super::links::Route;
use super::pipe::{Pipe, Segment};
use super::{Event, FIRST_FREE_PORT, Network, Owner};
use crate::RecordKind;

/// A sender with this many reliable bytes in flight is blocked, until half have arrived.
const WINDOW: usize = 64 * 1024;
/// A connection fails when one segment has been resent for this long.
const GIVE_UP_AFTER: Duration = Duration::from_secs(120);
/// How many unreliable messages too large for a packet may be in flight. More are dropped.
const MAX_LARGE_MESSAGES: usize = 4;

/// One end of a connection.
#[derive(Clone, Copy)]
pub(super) struct Side {
    connection: u64,
    /// 0 dialled, 1 accepted.
    index: usize,
}

impl Side {
    fn other(self) -> Self {
        Self { index: 1 - self.index, ..self }
    }

    fn peer(self) -> Peer {
        Peer::connection(self.connection * 2 + self.index as u64)
    }
}

pub(super) struct Connection {
    transport: Transport,
    ends: [End; 2],
    /// On QUIC the dialler opens the one reliable stream by writing to it. Until then, or until a
    /// close, the listener's reliable messages wait.
    awaits_stream: bool,
}

struct End {
    address: SocketAddr,
    /// `None` before it has accepted, and once it has closed.
    owner: Option<Owner>,
    blocked: bool,
    outgoing: Pipe,
    large_messages: usize,
}

/// Something that happens to what one [`Side`] sent.
pub(super) enum ConnectionEvent {
    Arrive { number: u64, segment: Segment },
    Resend { number: u64, segment: Segment, since: Instant },
    Unreliable { bytes: Bytes, large: bool },
}

impl Network {
    pub(super) fn dial(
        &mut self,
        owner: Owner,
        socket: Owner,
        ip: IpAddr,
        transport: Transport,
        to: SocketAddr,
    ) {
        self.dialled += 1;
        let port = FIRST_FREE_PORT | self.dialled as u16;
        let from = self.sockets.get(&socket).map_or((ip, port).into(), |socket| socket.1);
        let ends = [(from, Some(owner)), (to, None)].map(|(address, owner)| End {
            address,
            owner,
            blocked: false,
            outgoing: Pipe::default(),
            large_messages: 0,
        });
        let side = Side { connection: self.dialled, index: 0 };
        let awaits_stream = transport == Transport::Messages;
        self.connections.insert(side.connection, Connection { transport, ends, awaits_stream });
        self.sides.insert((owner, side.peer()), side);
        self.send(side, Segment::Dial);
    }

    pub(super) fn close_all(&mut self, owner: Owner) {
        let sides = self.sides.iter().filter(|(key, _)| key.0 == owner).map(|(_, &side)| side);
        for side in sides.collect::<Vec<_>>() {
            self.transmit_on(side, Action::Close, Bytes::new());
        }
    }

    pub(super) fn transmit_on(&mut self, side: Side, action: Action, bytes: Bytes) -> bool {
        let Action::Send(delivery) = action else {
            self.observe(side, side, RecordKind::Closed);
            let cause =
                if action == Action::Close { CloseCause::Finished } else { CloseCause::Reset };
            self.send(side, Segment::End(cause));
            self.release(side);
            return false;
        };
        self.observe(side, side, RecordKind::Data(bytes.clone()));
        if delivery == Delivery::Reliable || self.transport(side) == Transport::Stream {
            self.send_reliable(side, bytes);
        } else {
            self.send_unreliable(side, bytes);
        }
        let end = self.end(side);
        let newly_blocked = !end.blocked && end.outgoing.in_flight >= WINDOW;
        end.blocked |= newly_blocked;
        newly_blocked
    }

    pub(super) fn on_connection_event(&mut self, side: Side, event: ConnectionEvent) {
        if !self.connections.contains_key(&side.connection) {
            return;
        }
        match event {
            ConnectionEvent::Resend { since, .. } if self.now - since >= GIVE_UP_AFTER => {
                self.fail(side, CloseCause::TimedOut);
            }
            ConnectionEvent::Resend { number, segment, since } => {
                self.launch(side, number, segment, since);
            }
            // A reset overtakes whatever is still missing.
            ConnectionEvent::Arrive { segment: Segment::End(CloseCause::Reset), .. } => {
                self.fail(side.other(), CloseCause::Reset);
            }
            ConnectionEvent::Arrive { number, segment } => {
                let opens_stream = match segment {
                    Segment::Data { .. } => side.index == 0,
                    Segment::End(_) => true,
                    Segment::Dial | Segment::Accept => false,
                };
                let connection = self.connections.get_mut(&side.connection).expect("checked above");
                let releases = opens_stream && mem::take(&mut connection.awaits_stream);
                self.end(side).outgoing.arrive(number, segment);
                if releases {
                    self.deliver_in_order(side.other());
                }
                self.deliver_in_order(side);
            }
            ConnectionEvent::Unreliable { bytes, large } => {
                self.end(side).large_messages -= usize::from(large);
                // The dialler hears nothing before it has been told that the connection is open.
                if self.end(side).outgoing.has_delivered() {
                    self.deliver(side, bytes);
                }
            }
        }
    }

    fn send_reliable(&mut self, side: Side, mut rest: Bytes) {
        let mtu = self.links.conditions(self.route(side)).mtu;
        let is_stream = self.transport(side) == Transport::Stream;
        loop {
            let mut size = rest.len().min(mtu);
            if is_stream && size > 1 && self.links.rng.random_ratio(1, 4) {
                size = self.links.rng.random_range(1..size as u64) as usize;
            }
            let bytes = rest.split_to(size);
            self.send(side, Segment::Data { bytes, ends_message: rest.is_empty() });
            if rest.is_empty() {
                return;
            }
        }
    }

    fn send_unreliable(&mut self, side: Side, bytes: Bytes) {
        let route = self.route(side);
        let large = bytes.len() > self.links.conditions(route).mtu;
        let arrivals = if !large {
            self.links.unreliable_arrivals(self.now, route, bytes.len())
        } else if self.end(side).large_messages < MAX_LARGE_MESSAGES {
            [self.links.arrival_with_resends(self.now, route, bytes.len()), None]
        } else {
            return;
        };
        for at in arrivals.into_iter().flatten() {
            self.end(side).large_messages += usize::from(large);
            let event = ConnectionEvent::Unreliable { bytes: bytes.clone(), large };
            self.agenda.add(at, Event::Connection(side, event));
        }
    }

    fn send(&mut self, side: Side, segment: Segment) {
        let number = self.end(side).outgoing.number(&segment);
        self.launch(side, number, segment, self.now);
    }

    fn launch(&mut self, side: Side, number: u64, segment: Segment, since: Instant) {
        let route = self.route(side);
        let owners = self.connections[&side.connection].ends.each_ref().map(|end| end.owner);
        let has_crashed = owners.iter().flatten().any(|owner| self.crashed.contains(&owner.0));
        let arrival = (!has_crashed && self.live.contains_key(&route.1))
            .then(|| self.links.arrival(self.now, route, segment.size(), Delivery::Reliable));
        let (at, event) = match arrival.flatten() {
            Some(at) => (at, ConnectionEvent::Arrive { number, segment }),
            None => {
                let at = self.now + self.links.resend_delay(route);
                (at, ConnectionEvent::Resend { number, segment, since })
            }
        };
        self.agenda.add(at, Event::Connection(side, event));
    }

    fn deliver_in_order(&mut self, side: Side) {
        let is_stream = self.transport(side) == Transport::Stream;
        let is_held = self.connections[&side.connection].awaits_stream;
        while !(is_held && self.end(side).outgoing.data_is_next())
            && let Some(segment) = self.end(side).outgoing.next_in_order()
        {
            match segment {
                Segment::Dial => self.accept(side.other()),
                Segment::Accept => self.open(side.other()),
                Segment::End(cause) => return self.fail(side.other(), cause),
                Segment::Data { bytes, ends_message } => {
                    let pipe = &mut self.end(side).outgoing;
                    pipe.unread.extend_from_slice(&bytes);
                    // One read of a stream takes all that is there, so frames share reads.
                    let is_ready = if is_stream { !pipe.data_is_next() } else { ends_message };
                    if is_ready {
                        let bytes = pipe.unread.split().freeze();
                        self.deliver(side, bytes);
                    }
                }
            }
        }
        let end = self.end(side);
        if let Some(owner) = end.owner
            && end.blocked
            && end.outgoing.in_flight <= WINDOW / 2
        {
            end.blocked = false;
            self.tell(owner, Input::Writable(side.peer()));
        }
    }

    fn deliver(&mut self, from: Side, bytes: Bytes) {
        let to = from.other();
        if let Some(owner) = self.end(to).owner {
            self.observe(to, from, RecordKind::Data(bytes.clone()));
            self.tell(owner, Input::data(to.peer(), bytes));
        }
    }

    fn accept(&mut self, side: Side) {
        let socket = (self.transport(side), self.end(side).address);
        let Some(&owner) = self.owners.get(&socket) else {
            return self.send(side, Segment::End(CloseCause::Refused));
        };
        self.end(side).owner = Some(owner);
        self.sides.insert((owner, side.peer()), side);
        self.send(side, Segment::Accept);
        self.open(side);
    }

    fn open(&mut self, side: Side) {
        let Some(owner) = self.end(side).owner else { return };
        let mut link = Link::new(self.end(side.other()).address);
        if self.transport(side) == Transport::Messages {
            link = link.with_max_unreliable(self.links.conditions(self.route(side)).mtu);
        }
        self.observe(side, Side { index: 0, ..side }, RecordKind::Opened);
        self.tell(owner, Input::Opened(side.peer(), link));
    }

    /// Ends the connection, telling `side` why. If the other end is still open, it timed out.
    fn fail(&mut self, side: Side, cause: CloseCause) {
        for (side, cause) in [(side, cause), (side.other(), CloseCause::TimedOut)] {
            self.observe(side, side.other(), RecordKind::Closed);
            if let Some(owner) = self.release(side) {
                self.tell(owner, Input::Closed(side.peer(), cause));
            }
        }
        self.connections.remove(&side.connection);
    }

    fn release(&mut self, side: Side) -> Option<Owner> {
        let owner = self.end(side).owner.take()?;
        self.sides.remove(&(owner, side.peer()));
        Some(owner)
    }

    /// Notes that the host at `observer` saw something come from `source`.
    fn observe(&mut self, observer: Side, source: Side, kind: RecordKind) {
        if let Some(owner) = self.end(observer).owner {
            let addresses = (self.end(source).address, self.end(source.other()).address);
            self.see(owner, self.transport(source), addresses, kind);
        }
    }

    fn end(&mut self, side: Side) -> &mut End {
        let connection = self.connections.get_mut(&side.connection);
        &mut connection.expect("sides and events are checked against the table").ends[side.index]
    }

    fn transport(&self, side: Side) -> Transport {
        self.connections[&side.connection].transport
    }

    fn route(&self, side: Side) -> Route {
        let ends = &self.connections[&side.connection].ends;
        (ends[side.index].address.ip(), ends[1 - side.index].address.ip())
    }
}
