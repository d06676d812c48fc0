//! Strips the link, IP and transport headers from a captured frame.

use std::net::{IpAddr, SocketAddr};

use etherparse::{IpNumber, Ipv6ExtensionSlice, LaxIpSlice, UdpHeaderSlice};

use super::Transport;
use super::file::Frame;
use super::fragments::{Fragment, Fragments};

/// A UDP datagram or a TCP segment.
pub(super) struct Packet<'a> {
    pub(super) source: SocketAddr,
    pub(super) destination: SocketAddr,
    /// `None` for UDP.
    pub(super) tcp: Option<TcpHeader>,
    pub(super) payload: &'a [u8],
    /// The bytes after `payload` that the capture left out.
    pub(super) snapped: usize,
}

impl Packet<'_> {
    pub(super) fn transport(&self) -> Transport {
        if self.tcp.is_some() { Transport::Tcp } else { Transport::Udp }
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
}

impl Unwrapper {
    /// The packet that `frame` holds or completes, if it is UDP or TCP.
    pub(super) fn open<'a>(
        &'a mut self,
        frame: &Frame<'a>,
        serves: impl Fn(Transport, u16) -> bool,
    ) -> Option<Packet<'a>> {
        let bytes = strip_link(frame.link_type, frame.bytes)?;
        let (ip, None) = LaxIpSlice::from_slice(bytes).ok()? else { return None };
        let (addresses, protocol) =
            ((ip.source_addr(), ip.destination_addr()), ip.payload_ip_number());
        let payload = ip.payload().payload;
        let declared = match &ip {
            LaxIpSlice::Ipv4(ip) => usize::from(ip.header().total_len()),
            LaxIpSlice::Ipv6(ip) if ip.header().payload_length() == 0 => 0,
            LaxIpSlice::Ipv6(ip) => 40 + usize::from(ip.header().payload_length()),
        };
        // Segmentation offload leaves the length at zero.
        let snapped =
            if declared == 0 { frame.snapped } else { declared.saturating_sub(bytes.len()) };
        let packet = || parse_transport(addresses, protocol, payload, snapped);
        if !ip.is_fragmenting_payload() {
            return packet();
        }

        let (id, offset, more) = fragment_header(&ip)?;
        let served = offset.value() == 0
            && packet().is_some_and(|packet| {
                [packet.source, packet.destination]
                    .iter()
                    .any(|end| serves(packet.transport(), end.port()))
            });
        let payload = (snapped == 0).then_some(payload);
        let fragment = Fragment { key: (addresses, protocol, id), offset, more, payload, served };
        parse_transport(addresses, protocol, self.fragments.add(frame.time, fragment)?, 0)
    }

    pub(super) fn unfinished(&self) -> u64 {
        self.fragments.unfinished()
    }
}

pub(super) fn is_supported(link_type: u16) -> bool {
    link_layout(link_type).is_some()
}

/// The length of the link header, and where in it the EtherType is, if it has one.
fn link_layout(link_type: u16) -> Option<(usize, Option<usize>)> {
    match link_type {
        // Ethernet, then Linux cooked v1 and v2.
        1 => Some((14, Some(12))),
        113 => Some((16, Some(14))),
        276 => Some((20, Some(0))),
        // BSD loopback. Its address family differs between systems; the IP version says the same.
        0 | 108 => Some((4, None)),
        // Raw IP, under all of its numbers.
        12 | 14 | 101 | 228 | 229 => Some((0, None)),
        _ => None,
    }
}

fn strip_link(link_type: u16, frame: &[u8]) -> Option<&[u8]> {
    let (length, ether_type_at) = link_layout(link_type)?;
    let (header, mut rest) = frame.split_at_checked(length)?;
    let Some(at) = ether_type_at else { return Some(rest) };
    let mut ether_type = [header[at], header[at + 1]];
    loop {
        match u16::from_be_bytes(ether_type) {
            0x0800 | 0x86dd => return Some(rest),
            // A VLAN tag, which ends in the next EtherType.
            0x8100 | 0x88a8 | 0x9100 => {
                let (tag, inner) = rest.split_first_chunk::<4>()?;
                (ether_type, rest) = ([tag[2], tag[3]], inner);
            }
            _ => return None,
        }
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
    })
}
