//! Sorts packets into connections, and bounds what they hold between them.
//!
//! A packet belongs to the connection between its two addresses, and the observer's ports tell
//! which is the server. A new handshake, or a sequence number far from the last, starts another
//! connection between the same ports. At the limit on memory the holes in streams are given up
//! first, and then the idlest connections.

use std::cmp::Reverse;
use std::collections::{HashMap, VecDeque};

use super::packet::{Packet, TcpHeader};
use super::tcp::Stream;
use super::{Closure, Ends, Event, Observer, Side, Time};

/// Room for a load test of 10,000 clients. At the limit, the quarter that is least active goes.
const MAX_CONNECTIONS: usize = 16_384;
/// For segments that wait behind holes and for the observer's state, over all connections.
const MAX_WEIGHT: usize = 32 << 20;
/// After a reset, bytes that the other side had in flight still show up.
const RESET_LINGER_SECONDS: i64 = 2;

pub(super) struct Connections<O: Observer> {
    /// Every packet looks here, and the usual hasher would take a seventh of the time.
    table: HashMap<Ends, Box<Connection<O>>, foldhash::fast::RandomState>,
    resets: VecDeque<(Time, Ends, u64)>,
    /// Where each side's bytes start, from handshakes on ports that the observer may yet adopt.
    early_starts: HashMap<Ends, [u32; 2]>,
    weight: usize,
    packets: u64,
    /// The value of `packets` when the current section of the file began.
    section_start: u64,
}

struct Connection<O: Observer> {
    /// `None` once closed. The rest stays, so that a late repeat is not taken for a new connection.
    state: Option<O::State>,
    streams: [Stream; 2],
    first_packet: u64,
    last_packet: u64,
    weight: usize,
}

impl<O: Observer> Connections<O> {
    pub(super) fn new() -> Self {
        Self {
            table: HashMap::default(),
            early_starts: HashMap::new(),
            resets: VecDeque::new(),
            weight: 0,
            packets: 0,
            section_start: 0,
        }
    }

    /// Another file starts here, as when two are joined with `cat`.
    pub(super) fn start_section(&mut self) {
        self.section_start = self.packets;
    }

    pub(super) fn handle(
        &mut self,
        now: Time,
        packet: &Packet<'_>,
        observer: &mut O,
    ) -> Result<(), O::Error> {
        self.expire_resets(now, observer)?;
        let (ends, from) = match self.orient(packet, observer) {
            Some(oriented) => oriented,
            None if packet.payload.is_empty() => {
                self.note_early_start(packet);
                return Ok(());
            }
            None if observer.adopts(packet.as_request(), packet.payload, packet.is_raw_ip)? => {
                (packet.as_request(), Side::Client)
            }
            None => return Ok(()),
        };
        self.packets += 1;
        let connection = match self.table.get_mut(&ends) {
            Some(connection) if !connection.is_replaced_by(from, packet, self.section_start) => {
                connection
            }
            // The last acknowledgements of a connection from before the capture say nothing.
            None if packet.tcp.is_some_and(|tcp| !tcp.syn && packet.length() == 0) => return Ok(()),
            _ => {
                self.remove(ends, Closure::Replaced, observer)?;
                let mut connection = Connection::new(observer.open(ends), self.packets);
                let early = self.early_starts.remove(&ends);
                if let Some(origins) = early.filter(|_| packet.tcp.is_some_and(|tcp| !tcp.syn)) {
                    connection
                        .streams
                        .iter_mut()
                        .zip(origins)
                        .for_each(|(it, origin)| it.start(origin));
                }
                self.table.entry(ends).or_insert(Box::new(connection))
            }
        };
        connection.last_packet = self.packets;
        let was_reset = connection.was_reset();
        connection.receive(now, from, packet, observer)?;
        if !was_reset && connection.was_reset() {
            self.resets.push_back((now, ends, connection.first_packet));
        }
        connection.reweigh(&mut self.weight);
        self.enforce_limits(observer)
    }

    /// Closes what is still open, the oldest first.
    pub(super) fn finish(mut self, cut: bool, observer: &mut O) -> Result<(), O::Error> {
        if cut {
            observer.cut_short();
        }
        (self.sorted_by(|connection| connection.first_packet).into_iter())
            .try_for_each(|ends| self.remove(ends, Closure::Over, observer))
    }

    /// Which connection a packet belongs to, and which side sent it.
    fn orient(&self, packet: &Packet<'_>, observer: &O) -> Option<(Ends, Side)> {
        let (transport, up) = (packet.transport(), packet.as_request());
        let down = up.reversed();
        let from_server =
            match [up, down].map(|ends| observer.serves(transport, ends.server.port())) {
                [false, false] => return None,
                // With the same port at both ends, whoever spoke first is the client.
                [true, true] if self.table.contains_key(&up) => false,
                [true, true] => {
                    self.table.contains_key(&down)
                        || packet.tcp.is_some_and(|tcp| tcp.syn && tcp.ack.is_some())
                }
                [_, from_server] => from_server,
            };
        Some(if from_server { (down, Side::Server) } else { (up, Side::Client) })
    }

    /// A server's SYN gives the first number of both sides.
    fn note_early_start(&mut self, packet: &Packet<'_>) {
        if let Some(TcpHeader { syn: true, seq, ack: Some(ack), .. }) = packet.tcp {
            if self.early_starts.len() == MAX_CONNECTIONS {
                self.early_starts.clear();
            }
            self.early_starts.insert(packet.as_request().reversed(), [ack, seq.wrapping_add(1)]);
        }
    }

    fn expire_resets(&mut self, now: Time, observer: &mut O) -> Result<(), O::Error> {
        while let Some(&(since, ends, first_packet)) = self.resets.front()
            && (now.is_past(since, RESET_LINGER_SECONDS) || self.resets.len() > MAX_CONNECTIONS / 4)
        {
            self.resets.pop_front();
            if let Some(connection) = self.table.get_mut(&ends)
                && connection.first_packet == first_packet
            {
                connection.close(Closure::Over, observer)?;
                connection.reweigh(&mut self.weight);
            }
        }
        Ok(())
    }

    /// Frees a quarter of a limit at a time, so that the sorting is rare.
    fn enforce_limits(&mut self, observer: &mut O) -> Result<(), O::Error> {
        if self.table.len() > MAX_CONNECTIONS {
            let idlest = self.sorted_by(|it| (it.state.is_some(), it.last_packet));
            for ends in idlest.into_iter().take(MAX_CONNECTIONS / 4) {
                self.remove(ends, Closure::Evicted, observer)?;
            }
        }
        if self.weight > MAX_WEIGHT {
            // Giving up on a hole costs less than giving up on a connection.
            for ends in self.sorted_by(|it| (Reverse(it.held_bytes()), it.last_packet)) {
                match self.table.get_mut(&ends) {
                    _ if self.weight <= MAX_WEIGHT / 4 * 3 => break,
                    Some(connection) if connection.held_bytes() > 0 => {
                        connection.flush(observer)?;
                        connection.reweigh(&mut self.weight);
                    }
                    _ => self.remove(ends, Closure::Evicted, observer)?,
                }
            }
        }
        Ok(())
    }

    fn sorted_by<K: Ord>(&self, key: impl Fn(&Connection<O>) -> K) -> Vec<Ends> {
        let mut all: Vec<_> = self.table.iter().collect();
        all.sort_unstable_by_key(|(_, connection)| key(connection));
        all.into_iter().map(|(ends, _)| *ends).collect()
    }

    fn remove(&mut self, ends: Ends, why: Closure, observer: &mut O) -> Result<(), O::Error> {
        let Some(mut connection) = self.table.remove(&ends) else { return Ok(()) };
        self.weight -= connection.weight;
        connection.close(why, observer)
    }
}

impl<O: Observer> Connection<O> {
    fn new(state: O::State, packet: u64) -> Self {
        let streams = Default::default();
        Self { state: Some(state), streams, first_packet: packet, last_packet: packet, weight: 0 }
    }

    /// Whether the packet is from a later connection between the same ports.
    fn is_replaced_by(&self, from: Side, packet: &Packet<'_>, section_start: u64) -> bool {
        let stream = &self.streams[from as usize];
        // Recordings all start their sequence numbers alike, so only the section tells.
        let is_of_earlier_file = self.last_packet <= section_start;
        match packet.tcp {
            Some(TcpHeader { syn: true, ack: None, .. })
                if self.state.is_none() || self.was_reset() || is_of_earlier_file =>
            {
                true
            }
            Some(TcpHeader { syn: true, seq, .. }) => {
                stream.origin().is_some_and(|origin| origin != seq.wrapping_add(1))
            }
            Some(TcpHeader { rst: false, seq, .. }) => {
                packet.length() > 0 && stream.is_foreign(seq)
            }
            _ => false,
        }
    }

    fn receive(
        &mut self,
        now: Time,
        from: Side,
        packet: &Packet<'_>,
        observer: &mut O,
    ) -> Result<(), O::Error> {
        let Some(state) = &mut self.state else { return Ok(()) };
        let Some(header) = packet.tcp else {
            let event = match packet.snapped {
                0 => Event::Datagram(packet.payload),
                _ => Event::CutDatagram { captured: packet.payload.len(), length: packet.length() },
            };
            return observer.event(state, now, from, event);
        };
        if let Some(ack) = header.ack {
            let (to, reverse) = (from.other(), &mut self.streams[from.other() as usize]);
            if header.syn {
                reverse.start(ack);
            }
            reverse
                .acknowledge(now, ack, &mut |time, event| observer.event(state, time, to, event))?;
        }
        let emit = &mut |time, event: Event<'_>| observer.event(state, time, from, event);
        self.streams[from as usize].receive(now, header, packet, emit)?;
        if self.streams.iter().all(Stream::has_ended) {
            self.close(Closure::Over, observer)?;
        }
        Ok(())
    }

    fn flush(&mut self, observer: &mut O) -> Result<(), O::Error> {
        let Some(state) = &mut self.state else { return Ok(()) };
        Side::BOTH.into_iter().try_for_each(|from| {
            self.streams[from as usize]
                .flush(&mut |time, event| observer.event(state, time, from, event))
        })
    }

    fn close(&mut self, why: Closure, observer: &mut O) -> Result<(), O::Error> {
        self.flush(observer)?;
        let why = if self.was_reset() { Closure::Over } else { why };
        self.state.take().map_or(Ok(()), |state| observer.close(state, why))
    }

    fn was_reset(&self) -> bool {
        self.streams.iter().any(Stream::was_reset)
    }

    fn held_bytes(&self) -> usize {
        self.streams.iter().map(Stream::held_bytes).sum()
    }

    fn reweigh(&mut self, total: &mut usize) {
        let weight = self.held_bytes() + self.state.as_ref().map_or(0, O::weight);
        *total = *total - std::mem::replace(&mut self.weight, weight) + weight;
    }
}
