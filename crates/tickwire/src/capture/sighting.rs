//! Where a packet was seen, in a capture that was made in several places at once.

use etherparse::LaxIpSlice;

use super::file::Frame;
use super::links::{COOKED_V1, COOKED_V2, u16_at};

/// The hardware type of the loopback interface, behind which there is no second one.
const LOOPBACK: u16 = 772;

/// What a frame's headers say that can tell it from its copies.
#[derive(Clone, Copy)]
pub(super) struct Sighting {
    pub(super) place: Place,
    /// Whether other interfaces may look like the same place.
    pub(super) is_vague: bool,
    /// Zero if it has none.
    pub(super) ip_id: u16,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) struct Place {
    /// The file's number for the interface.
    interface: Option<u32>,
    /// The kernel's number for it, and the direction, from a cooked header.
    index: [u8; 4],
    direction: u8,
    /// How many tunnels the packet was in.
    depth: u8,
}

impl Sighting {
    /// `None` if the capture was made in one place.
    pub(super) fn of(frame: &Frame<'_>, ip: &LaxIpSlice<'_>, depth: usize) -> Option<Self> {
        let (index, direction) = match (frame.link_type, frame.bytes) {
            (COOKED_V1, &[_, direction, ..]) => ([0; 4], direction),
            (COOKED_V2, &[_, _, _, _, a, b, c, d, _, _, direction, ..]) => {
                ([a, b, c, d], direction)
            }
            _ => frame.interface.map(|_| ([0; 4], 0))?,
        };
        Some(Self {
            place: Place { interface: frame.interface, index, direction, depth: depth as u8 },
            is_vague: frame.link_type == COOKED_V1 && u16_at(frame.bytes, 2) != Ok(LOOPBACK),
            ip_id: ip.ipv4().map_or(0, |ip| ip.header().identification()),
        })
    }
}
