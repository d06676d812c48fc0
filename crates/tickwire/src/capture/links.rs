//! Finds the IP packet behind a frame's link header, and behind any tags and labels after it.

use std::fmt;

use etherparse::IpNumber;

pub(super) const ETHERNET: u16 = 1;
pub(super) const COOKED_V1: u16 = 113;
pub(super) const COOKED_V2: u16 = 276;
/// macOS's header for `tcpdump -i any`. Its own tcpdump writes the lower number.
const PKTAP: [u16; 2] = [149, 258];

/// Why a frame gives no TCP or UDP packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Obstacle {
    LinkType(u16),
    /// The capture stops inside its headers.
    SnapLength,
    /// A tunnel that is encrypted, or that is not read here.
    Wrapping(&'static str),
    EtherType(u16),
    IpProtocol(u8),
    /// It carries no IP, and belongs to the link itself.
    LinkControl,
    /// It is a part of a packet, and not the last to come.
    Fragment,
    Malformed,
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::LinkType(number) => write!(
                f,
                "link type {number} is not supported; capture on Ethernet, Linux cooked, loopback \
                 or raw IP"
            ),
            Self::SnapLength => f.write_str("the snap length cuts off their headers"),
            Self::Wrapping(name) => write!(f, "they are wrapped in {name}"),
            Self::EtherType(0x0806) => f.write_str("ARP"),
            Self::EtherType(number) => write!(f, "EtherType {number:#06x}"),
            Self::IpProtocol(number) => match IpNumber(number).keyword_str() {
                Some(name) => f.write_str(name),
                None => write!(f, "IP protocol {number}"),
            },
            Self::LinkControl => f.write_str("link control"),
            Self::Fragment => f.write_str("IP fragments"),
            Self::Malformed => f.write_str("malformed headers"),
        }
    }
}

pub(super) fn is_supported(link_type: u16) -> bool {
    strip(link_type, &[]) != Err(Obstacle::LinkType(link_type))
}

/// The IP packet in a frame.
pub(super) fn strip(link_type: u16, frame: &[u8]) -> Result<&[u8], Obstacle> {
    if !PKTAP.contains(&link_type) {
        return strip_header(link_type, frame);
    }
    // It starts with its own length, the kind of record, and the link type of what follows.
    let head = frame.first_chunk::<12>().ok_or(Obstacle::Malformed)?;
    let word = |at: usize| u32::from_le_bytes(std::array::from_fn(|i| head[at + i]));
    strip_header(word(8) as u16, after(frame, word(0) as usize)?)
}

fn strip_header(link_type: u16, frame: &[u8]) -> Result<&[u8], Obstacle> {
    match link_type {
        ETHERNET => by_ether_type(u16_at(frame, 12)?, after(frame, 14)?),
        COOKED_V1 => by_ether_type(u16_at(frame, 14)?, after(frame, 16)?),
        COOKED_V2 => by_ether_type(u16_at(frame, 0)?, after(frame, 20)?),
        // BSD loopback. Its address family differs between systems; the IP version says the same.
        0 | 108 => after(frame, 4),
        // Raw IP, under all of its numbers.
        12 | 14 | 101 | 228 | 229 => Ok(frame),
        // PPP, with or without HDLC's address and control bytes.
        9 | 50 => in_ppp(frame.strip_prefix(&[0xff, 0x03]).unwrap_or(frame)),
        // PPPoE with no Ethernet header.
        51 => in_ppp(after(frame, 6)?),
        _ => Err(Obstacle::LinkType(link_type)),
    }
}

/// The IP packet in `rest`, which an EtherType has announced.
pub(super) fn by_ether_type(mut ether_type: u16, mut rest: &[u8]) -> Result<&[u8], Obstacle> {
    loop {
        // The length of a header that ends in the next EtherType.
        let length = match ether_type {
            0x0800 | 0x86dd => return Ok(rest),
            // A VLAN tag.
            0x8100 | 0x88a8 | 0x9100 | 0x9200 => 4,
            // A whole Ethernet frame, in a tunnel.
            0x6558 => 14,
            0x8864 => return in_ppp(after(rest, 6)?),
            0x8847 | 0x8848 => return in_mpls(rest),
            0x88e5 => return Err(Obstacle::Wrapping("MACsec")),
            0x88e7 => return Err(Obstacle::Wrapping("IEEE 802.1ah")),
            0x880b => return Err(Obstacle::Wrapping("PPTP")),
            0x88be | 0x22eb => return Err(Obstacle::Wrapping("ERSPAN")),
            // These are lengths, in frames such as those of the spanning tree.
            ..0x0600 => return Err(Obstacle::LinkControl),
            _ => return Err(Obstacle::EtherType(ether_type)),
        };
        (ether_type, rest) = (u16_at(rest, length - 2)?, after(rest, length)?);
    }
}

fn in_ppp(frame: &[u8]) -> Result<&[u8], Obstacle> {
    match frame {
        // The protocol number of IPv4 or IPv6, whose leading zero may be left out.
        [0, 0x21 | 0x57, packet @ ..] | [0x21 | 0x57, packet @ ..] => Ok(packet),
        [] | [_] => Err(Obstacle::Malformed),
        [0x80..=0xff, ..] => Err(Obstacle::LinkControl),
        _ => Err(Obstacle::Wrapping("compressed, encrypted or multilink PPP")),
    }
}

fn in_mpls(mut rest: &[u8]) -> Result<&[u8], Obstacle> {
    loop {
        let is_last_label = u16_at(rest, 2)? & 0x0100 != 0;
        rest = after(rest, 4)?;
        // No field says what the labels carry, so the IP version must.
        match rest.first().map(|byte| byte >> 4) {
            _ if !is_last_label => {}
            Some(4 | 6) | None => return Ok(rest),
            Some(_) => return Err(Obstacle::Wrapping("an MPLS pseudowire")),
        }
    }
}

pub(super) fn u16_at(bytes: &[u8], at: usize) -> Result<u16, Obstacle> {
    after(bytes, at)?.first_chunk().map(|pair| u16::from_be_bytes(*pair)).ok_or(Obstacle::Malformed)
}

pub(super) fn after(bytes: &[u8], length: usize) -> Result<&[u8], Obstacle> {
    bytes.get(length..).ok_or(Obstacle::Malformed)
}
