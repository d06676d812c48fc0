//! Finds the IP packet inside a tunnel's packet, or names a tunnel that cannot be opened.

use etherparse::IpNumber;

use super::Obstacle;
use super::links::{self, ETHERNET, after, by_ether_type, u16_at};
use super::packet::Packet;

/// The IP packet in an IP payload that is neither TCP nor UDP.
pub(super) fn in_ip(protocol: IpNumber, payload: &[u8]) -> Result<&[u8], Obstacle> {
    match protocol.0 {
        // IPv4 or IPv6, with nothing between.
        4 | 41 => Ok(payload),
        47 => in_gre(payload),
        50 => Err(Obstacle::Wrapping("IPsec")),
        97 => Err(Obstacle::Wrapping("EtherIP")),
        115 => Err(Obstacle::Wrapping("L2TP")),
        number => Err(Obstacle::IpProtocol(number)),
    }
}

/// The IP packet in a datagram, or `None` if the datagram is not a tunnel's.
pub(super) fn in_udp<'a>(packet: &Packet<'a>) -> Option<Result<&'a [u8], Obstacle>> {
    if packet.tcp.is_some() {
        return None;
    }
    let (port, payload) = (packet.destination.port(), packet.payload);
    let named = |name| Some(Err(Obstacle::Wrapping(name)));
    match *payload {
        // VXLAN. On a port of someone's own choosing, the frame inside must show that it is one.
        _ if matches!(port, 4789 | 8472) => Some(in_vxlan(payload)),
        [0x08, 0, 0, 0, _, _, _, 0, ..] if in_vxlan(payload).is_ok() => Some(in_vxlan(payload)),
        _ if port == 6081 => Some(in_geneve(payload)),
        // A data message, on any port: a 16-byte header, a padded packet and a 16-byte tag.
        [4, 0, 0, 0, ..] if packet.length() >= 32 && packet.length().is_multiple_of(16) => {
            named("WireGuard")
        }
        _ if port == 1194 => named("OpenVPN"),
        _ if port == 1701 => named("L2TP"),
        _ if port == 2152 => named("GTP"),
        _ if port == 4500 => named("IPsec"),
        _ if port == 5247 => named("CAPWAP"),
        _ => None,
    }
}

fn in_vxlan(payload: &[u8]) -> Result<&[u8], Obstacle> {
    links::strip(ETHERNET, after(payload, 8)?)
}

fn in_geneve(payload: &[u8]) -> Result<&[u8], Obstacle> {
    let option_words = usize::from(u16_at(payload, 0)? >> 8 & 0x3f);
    by_ether_type(u16_at(payload, 2)?, after(payload, 8 + 4 * option_words)?)
}

fn in_gre(payload: &[u8]) -> Result<&[u8], Obstacle> {
    // The checksum, the key and the sequence number each have a flag, and take a word.
    let optional_words = (u16_at(payload, 0)? & 0xb000).count_ones() as usize;
    by_ether_type(u16_at(payload, 2)?, after(payload, 4 + 4 * optional_words)?)
}
