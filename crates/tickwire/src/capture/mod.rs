//! Turns a pcap or pcapng stream into the datagrams and ordered bytes of each connection.
//!
//! Nothing here knows a game protocol or the rest of the program, so that the fuzz target can
//! include this folder as it is.

mod connections;
mod copies;
mod file;
mod foreign;
mod fragments;
mod links;
mod packet;
mod ports;
mod sighting;
mod tcp;
mod tunnels;

use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, Read};
use std::net::SocketAddr;

use connections::Connections;
use copies::Copies;
pub(crate) use file::starts_as_pcap;
use file::{Record, Records};
pub(crate) use foreign::Foreign;
pub(crate) use links::Obstacle;
use packet::Unwrapper;
pub(crate) use ports::PortCounts;

/// Reads a whole capture, telling `observer` of each packet's effects before it reads the next.
///
/// Every connection that was opened is closed, even if the file turns out to be damaged.
pub(crate) fn read<O: Observer>(input: impl Read, observer: &mut O) -> Result<Report, O::Error> {
    let mut records = Records::new(input)?;
    let mut unwrapper = Unwrapper::default();
    let mut connections = Connections::new();
    let mut copies = Copies::default();
    let mut report = Report::default();

    let failure = loop {
        let frame = match records.next() {
            Ok(Some(Record::Frame(frame))) => frame,
            Ok(Some(Record::Section(comments))) => {
                copies = Copies::default();
                connections.start_section();
                comments.iter().try_for_each(|comment| observer.comment(comment))?;
                continue;
            }
            Ok(Some(Record::Other)) => continue,
            Ok(None) => break None,
            Err(error) => break Some(error),
        };
        report.packets += 1;
        let serves = |transport, port| observer.serves(transport, port);
        match unwrapper.open(&frame, serves) {
            Ok(packet) if copies.is_copy(frame.time, &packet) => {}
            Ok(packet) => {
                report.ports.count(&packet);
                connections.handle(frame.time, &packet, observer)?;
            }
            Err(obstacle) => *report.passed_over.entry(obstacle).or_default() += 1,
        }
    };
    report.cut_at = records.cut_at();
    report.unfinished_datagrams = unwrapper.unfinished();
    connections.finish(report.cut_at.is_some(), observer)?;
    failure.map_or(Ok(report), |error| Err(error.into()))
}

/// Chooses the connections to follow, and hears what happens on them.
pub(crate) trait Observer {
    /// What the observer keeps for one connection.
    type State;
    type Error: From<Error>;

    /// A comment in a pcapng section header.
    fn comment(&mut self, text: &str) -> Result<(), Self::Error>;

    /// Whether a server of interest listens on this port.
    fn serves(&self, transport: Transport, port: u16) -> bool;

    /// Bytes go to a port that is not served. `true` says that they open a connection from
    /// `ends.client`, and that the port is served from now on.
    fn adopts(&mut self, ends: Ends, payload: &[u8], is_raw_ip: bool) -> Result<bool, Self::Error>;

    fn open(&mut self, ends: Ends) -> Self::State;

    fn event(
        &mut self,
        state: &mut Self::State,
        time: Time,
        from: Side,
        event: Event<'_>,
    ) -> Result<(), Self::Error>;

    /// Roughly the bytes that `state` holds, which count against the limit for all connections.
    fn weight(state: &Self::State) -> usize;

    /// The capture ends inside a record, which explains whatever is found unfinished from now on.
    fn cut_short(&mut self);

    fn close(&mut self, state: Self::State, why: Closure) -> Result<(), Self::Error>;
}

/// Something that one side of a connection did.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Event<'a> {
    Datagram(&'a [u8]),
    /// A datagram of which the capture holds only the first `captured` bytes.
    CutDatagram {
        captured: usize,
        length: usize,
    },
    /// The stream's SYN was not captured, so its first bytes may be the middle of a message.
    MidStream,
    /// The next bytes of the stream.
    Bytes(&'a [u8]),
    /// The capture lacks the stream's next `length` bytes, because of its snap length if `snapped`.
    Gap {
        length: u64,
        snapped: bool,
    },
    /// The stream ended in order, after all of its bytes.
    Finished,
    /// The stream ended with a reset.
    Reset,
}

/// Why a connection is followed no further.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Closure {
    /// It was closed or reset, or the capture ended.
    Over,
    /// A new connection has the same addresses.
    Replaced,
    /// Too many connections are open, or they hold too much.
    Evicted,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Ends {
    pub(crate) transport: Transport,
    pub(crate) client: SocketAddr,
    pub(crate) server: SocketAddr,
}

impl Ends {
    fn reversed(self) -> Self {
        Self { client: self.server, server: self.client, ..self }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) enum Transport {
    Tcp,
    Udp,
}

impl fmt::Display for Transport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Tcp { "TCP" } else { "UDP" })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Side {
    Client,
    Server,
}

impl Side {
    pub(crate) const BOTH: [Self; 2] = [Self::Client, Self::Server];

    /// The way this side's bytes go, when the client is written on the left.
    pub(crate) fn arrow(self) -> &'static str {
        if self == Self::Client { "->" } else { "<-" }
    }

    pub(crate) fn other(self) -> Self {
        match self {
            Self::Client => Self::Server,
            Self::Server => Self::Client,
        }
    }
}

/// Nanoseconds since the first packet. Merged captures can step back, even below zero.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Time(pub(crate) i64);

impl Time {
    pub(crate) fn seconds(self) -> f64 {
        self.0 as f64 / 1e9
    }

    fn is_past(self, start: Self, seconds: i64) -> bool {
        self.0.saturating_sub(start.0) > seconds * 1_000_000_000
    }
}

/// What is known of a capture once it has been read.
#[derive(Debug, Default)]
pub(crate) struct Report {
    pub(crate) packets: u64,
    pub(crate) ports: PortCounts,
    /// The offset of the header or record inside which the file ends.
    pub(crate) cut_at: Option<u64>,
    /// How many frames gave no TCP or UDP packet, by what was in the way.
    pub(crate) passed_over: BTreeMap<Obstacle, u64>,
    /// Datagrams on a served port that lack one of their IP fragments.
    pub(crate) unfinished_datagrams: u64,
}

#[derive(Debug, thiserror::Error)]
pub(crate) enum Error {
    #[error("it is empty")]
    Empty,
    #[error("it is not a pcap or pcapng capture")]
    NotACapture,
    #[error("{0}")]
    Foreign(Foreign),
    #[error("{}", Obstacle::LinkType(*.0))]
    LinkType(u16),
    #[error("the record at offset {offset} is damaged: {cause}")]
    Damaged { offset: u64, cause: &'static str },
    #[error("reading failed")]
    Io(#[from] io::Error),
}
