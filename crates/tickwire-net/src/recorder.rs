use std::collections::BTreeMap;
use std::fmt;
use std::io::{self, BufWriter, Write};
use std::net::{IpAddr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use etherparse::{IpHeaders, PacketBuilder, PacketBuilderStep, TcpHeader};
use pcap_file::DataLink;
use pcap_file::pcapng::PcapNgWriteError;
use pcap_file::pcapng::PcapNgWriter;
use pcap_file::pcapng::blocks::enhanced_packet::EnhancedPacketBlock;
use pcap_file::pcapng::blocks::interface_description::InterfaceDescriptionBlock;
use pcap_file::pcapng::blocks::opt_common::CommonOption;
use pcap_file::pcapng::blocks::section_header::{SectionHeaderBlock, SectionHeaderOption};
use tickwire_core::Transport;

/// Starts the file's comment, and names the version of this layout.
const FORMAT: &str = "tickwire/1";
/// Fits an IP packet, with room for any header.
const MAX_SEGMENT: usize = 60_000;
const HOP_LIMIT: u8 = 64;

/// Writes what machines send and receive as a pcapng file, for `tickwire inspect` and Wireshark.
///
/// The IP, TCP and UDP headers are made up. Datagrams become UDP and a stream becomes TCP. Messages
/// become TCP too, each behind a 4-byte big-endian length. Nothing is encrypted or masked, so the
/// file holds any tokens that passed. Times are since the Unix epoch.
pub struct Recorder {
    file: PcapNgWriter<BufWriter<Box<dyn Write + Send>>>,
    /// The next sequence number, for each direction of each open connection.
    sequences: BTreeMap<(SocketAddr, SocketAddr), u32>,
    connections: u32,
    packet: Vec<u8>,
}

#[derive(Clone, Copy, PartialEq)]
enum Flag {
    None,
    Syn,
    Fin,
}

impl Recorder {
    /// Starts a file. `labels` go into its comment: with `protocol=bnet port=8090`, `tickwire
    /// inspect` reads it with no flag. For scene, add `schema={schema}` to see its values by name.
    pub fn new(writer: impl Write + Send + 'static, labels: &str) -> io::Result<Self> {
        let comment = CommonOption::Comment(format!("{FORMAT} {labels}").into());
        let section = SectionHeaderBlock {
            options: vec![SectionHeaderOption::Common(comment)],
            ..SectionHeaderBlock::default()
        };
        let writer = BufWriter::new(Box::new(writer) as Box<dyn Write + Send>);
        let mut file = PcapNgWriter::with_section_header(writer, section).map_err(unwrap_io)?;
        file.write_pcapng_block(InterfaceDescriptionBlock::new(DataLink::RAW, 0))
            .map_err(unwrap_io)?;
        Ok(Self { file, sequences: BTreeMap::new(), connections: 0, packet: Vec::new() })
    }

    /// Records that a connection opened.
    pub fn opened(
        &mut self,
        time: Duration,
        client: SocketAddr,
        server: SocketAddr,
    ) -> io::Result<()> {
        // A reader would take a reused port with the same first number for a repeated packet.
        self.connections += 1;
        let first = self.connections.wrapping_mul(0x9e37_79b9);
        for route in [(client, server), (server, client)] {
            self.sequences.insert(route, first);
            self.segment(time, route, Flag::Syn, &[])?;
        }
        self.segment(time, (client, server), Flag::None, &[])
    }

    /// Records a datagram, a message or a piece of a stream.
    pub fn data(
        &mut self,
        time: Duration,
        transport: Transport,
        source: SocketAddr,
        destination: SocketAddr,
        bytes: &[u8],
    ) -> io::Result<()> {
        let route = (source, destination);
        let framed;
        let bytes = match transport {
            Transport::Datagrams => {
                let udp = ip_header(route).udp(source.port(), destination.port());
                self.packet.clear();
                // One too large for UDP was not sent either.
                return udp
                    .write(&mut self.packet, bytes)
                    .map_or(Ok(()), |()| self.write_packet(time));
            }
            Transport::Stream => bytes,
            Transport::Messages => {
                framed = [&(bytes.len() as u32).to_be_bytes(), bytes].concat();
                &framed
            }
        };
        bytes.chunks(MAX_SEGMENT).try_for_each(|piece| self.segment(time, route, Flag::None, piece))
    }

    /// Records that `closer` ended a connection.
    pub fn closed(
        &mut self,
        time: Duration,
        closer: SocketAddr,
        other: SocketAddr,
    ) -> io::Result<()> {
        let routes = [(closer, other), (other, closer)];
        routes.into_iter().try_for_each(|route| self.segment(time, route, Flag::Fin, &[]))?;
        routes.iter().for_each(|route| _ = self.sequences.remove(route));
        Ok(())
    }

    /// Writes out what is buffered.
    pub fn flush(&mut self) -> io::Result<()> {
        self.file.get_mut().flush()
    }

    fn segment(
        &mut self,
        time: Duration,
        route @ (source, destination): (SocketAddr, SocketAddr),
        flag: Flag,
        bytes: &[u8],
    ) -> io::Result<()> {
        let sequence = self.sequences.entry(route).or_default();
        let mut tcp = TcpHeader::new(source.port(), destination.port(), *sequence, u16::MAX);
        *sequence = sequence.wrapping_add(bytes.len() as u32 + u32::from(flag != Flag::None));
        tcp.syn = flag == Flag::Syn;
        tcp.fin = flag == Flag::Fin;
        if let Some(&received) = self.sequences.get(&(destination, source)) {
            tcp.ack = true;
            tcp.acknowledgment_number = received;
        }
        self.packet.clear();
        ip_header(route)
            .tcp_header(tcp)
            .write(&mut self.packet, bytes)
            .map_err(io::Error::other)?;
        self.write_packet(time)
    }

    fn write_packet(&mut self, timestamp: Duration) -> io::Result<()> {
        let block = EnhancedPacketBlock {
            interface_id: 0,
            timestamp,
            original_len: self.packet.len() as u32,
            data: self.packet.as_slice().into(),
            options: Vec::new(),
        };
        self.file.write_pcapng_block(block).map(drop).map_err(unwrap_io)
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Recorder").finish_non_exhaustive()
    }
}

fn ip_header((source, destination): (SocketAddr, SocketAddr)) -> PacketBuilderStep<IpHeaders> {
    match (source.ip(), destination.ip()) {
        (IpAddr::V4(from), IpAddr::V4(to)) => {
            PacketBuilder::ipv4(from.octets(), to.octets(), HOP_LIMIT)
        }
        (from, to) => PacketBuilder::ipv6(as_ipv6(from).octets(), as_ipv6(to).octets(), HOP_LIMIT),
    }
}

fn as_ipv6(ip: IpAddr) -> Ipv6Addr {
    match ip {
        IpAddr::V4(ip) => ip.to_ipv6_mapped(),
        IpAddr::V6(ip) => ip,
    }
}

fn unwrap_io(error: PcapNgWriteError) -> io::Error {
    match error {
        PcapNgWriteError::Io(error) => error,
        other => io::Error::other(other),
    }
}
