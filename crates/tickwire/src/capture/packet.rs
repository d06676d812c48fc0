//! Strips the IP and transport headers from a captured frame, and goes on through any tunnels.

use std::net::{IpAddr, SocketAddr};

use etherparse::{IpNumber, Ipv6ExtensionSlice, LaxIpSlice, UdpHeaderSlice};

use super::file::Frame;
use super::fragments::{Fragment, Fragments};
use super::sighting::Sighting;
use super::{Ends, Obstacle, Transport, links, tunnels};

/// The most IP headers in one frame: the packet's own, and those of three tunnels.
const MAX_LAYERS: usize = 4;

/// A UDP datagram or a TCP segment.
pub(super) struct Packet<'a> {
    pub(super) source: SocketAddr,
    pub(super) destination: SocketAddr,
    /// `None` for UDP.
    pub(super) tcp: Option<TcpHeader>,
    pub(super) payload: &'a [u8],
    /// The bytes after `payload` that the capture left out.
    pub(super) snapped: usize,
    /// Whether it came with no link header, as a recording's packets do.
    pub(super) is_raw_ip: bool,
    /// Where it was seen, if the capture can hold it more than once.
    pub(super) sighting: Option<Sighting>,
}

impl Packet<'_> {
    pub(super) fn transport(&self) -> Transport {
        if self.tcp.is_some() { Transport::Tcp } else { Transport::Udp }
    }

    /// Its connection, if the client sent it.
    pub(super) fn as_request(&self) -> Ends {
        Ends { transport: self.transport(), client: self.source, server: self.destination }
    }

    pub(super) fn length(&self) -> usize {
        self.payload.len() + self.snapped
    }
}

#[derive(Clone, Copy)]
pub(super) struct TcpHeader {
    pub(super) seq: u32,
    pub(super) ack: Option<u32>,
    pub(super) syn: bool,
    pub(super) fin: bool,
    pub(super) rst: bool,
}

#[derive(Default)]
pub(super) struct Unwrapper {
    fragments: Fragments,
    /// For each layer, the latest payload that was put together from fragments.
    joined: [Vec<u8>; MAX_LAYERS],
}

impl Unwrapper {
    /// The innermost UDP or TCP packet that `frame` holds or completes.
    pub(super) fn open<'a>(
        &'a mut self,
        frame: &Frame<'a>,
        serves: impl Fn(Transport, u16) -> bool,
    ) -> Result<Packet<'a>, Obstacle> {
        let is_served = |packet: &Packet<'_>| {
            let ends = [packet.source, packet.destination];
            ends.iter().any(|end| serves(packet.transport(), end.port()))
        };
        let blame = |obstacle| match obstacle {
            Obstacle::Malformed if frame.snapped > 0 => Obstacle::SnapLength,
            obstacle => obstacle,
        };
        let mut bytes = links::strip(frame.link_type, frame.bytes).map_err(blame)?;
        let is_raw_ip = bytes.len() == frame.bytes.len();
        for (depth, joined) in self.joined.iter_mut().enumerate() {
            let Ok((ip, None)) = LaxIpSlice::from_slice(bytes) else {
                return Err(blame(Obstacle::Malformed));
            };
            let addresses = (ip.source_addr(), ip.destination_addr());
            let protocol = ip.payload_ip_number();
            let mut payload = ip.payload().payload;
            let mut snapped = match declared_length(&ip) {
                // Segmentation offload leaves the length at zero.
                0 => frame.snapped,
                declared => declared.saturating_sub(bytes.len()),
            };
            if ip.is_fragmenting_payload() {
                let (id, offset, more) = fragment_header(&ip).ok_or(Obstacle::Malformed)?;
                let served = offset.value() == 0
                    && parse_transport(addresses, protocol, payload, snapped)
                        .is_some_and(|it| is_served(&it));
                let key = (addresses, protocol, id);
                let fragment = Fragment {
                    key,
                    offset,
                    more,
                    payload: (snapped == 0).then_some(payload),
                    served,
                };
                *joined = self.fragments.add(frame.time, fragment).ok_or(Obstacle::Fragment)?;
                (payload, snapped) = (joined, 0);
            }
            if !matches!(protocol, IpNumber::TCP | IpNumber::UDP) {
                bytes = tunnels::in_ip(protocol, payload).map_err(blame)?;
                continue;
            }
            let packet = parse_transport(addresses, protocol, payload, snapped)
                .ok_or(blame(Obstacle::Malformed))?;
            match tunnels::in_udp(&packet) {
                Some(inner) if !is_served(&packet) => bytes = inner.map_err(blame)?,
                _ => {
                    return Ok(Packet {
                        is_raw_ip,
                        sighting: Sighting::of(frame, &ip, depth),
                        ..packet
                    });
                }
            }
        }
        Err(Obstacle::Wrapping("more than three tunnels"))
    }

    pub(super) fn unfinished(&self) -> u64 {
        self.fragments.unfinished()
    }
}

fn declared_length(ip: &LaxIpSlice<'_>) -> usize {
    match ip {
        LaxIpSlice::Ipv4(ip) => usize::from(ip.header().total_len()),
        LaxIpSlice::Ipv6(ip) if ip.header().payload_length() == 0 => 0,
        LaxIpSlice::Ipv6(ip) => 40 + usize::from(ip.header().payload_length()),
    }
}

fn fragment_header(ip: &LaxIpSlice<'_>) -> Option<(u32, etherparse::IpFragOffset, bool)> {
    match ip {
        LaxIpSlice::Ipv4(ip) => {
            let header = ip.header();
            Some((
                header.identification().into(),
                header.fragments_offset(),
                header.more_fragments(),
            ))
        }
        LaxIpSlice::Ipv6(ip) => {
            ip.extensions().clone().into_iter().find_map(|header| match header {
                Ipv6ExtensionSlice::Fragment(header) => Some((
                    header.identification(),
                    header.fragment_offset(),
                    header.more_fragments(),
                )),
                _ => None,
            })
        }
    }
}

fn parse_transport(
    (source, destination): (IpAddr, IpAddr),
    protocol: IpNumber,
    bytes: &[u8],
    snapped: usize,
) -> Option<Packet<'_>> {
    let (tcp, start, end) = match protocol {
        IpNumber::UDP => match UdpHeaderSlice::from_slice(bytes).ok()?.length() {
            0 => (None, 8, bytes.len() + snapped),
            length => (None, 8, usize::from(length)),
        },
        IpNumber::TCP => {
            // etherparse wants the options too, which a short snap length cuts off.
            let header = bytes.first_chunk::<20>()?;
            let word = |at: usize| u32::from_be_bytes(std::array::from_fn(|i| header[at + i]));
            let flag = |bit: u8| header[13] & bit != 0;
            let ack = flag(0x10).then(|| word(8));
            let tcp = TcpHeader { seq: word(4), ack, fin: flag(1), syn: flag(2), rst: flag(4) };
            let start = Some(usize::from(header[12] >> 4) * 4).filter(|&start| start >= 20)?;
            (Some(tcp), start, bytes.len() + snapped)
        }
        _ => return None,
    };
    let length = end.checked_sub(start)?;
    let payload = bytes.get(start..end.min(bytes.len())).unwrap_or_default();
    let port = |at: usize| u16::from_be_bytes([bytes[at], bytes[at + 1]]);
    Some(Packet {
        source: SocketAddr::new(source, port(0)),
        destination: SocketAddr::new(destination, port(2)),
        tcp,
        payload,
        snapped: length - payload.len(),
        is_raw_ip: false,
        sighting: None,
    })
}
