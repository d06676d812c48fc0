//! Figures for a HUD or a dashboard.

use alloc::vec::Vec;
use core::time::Duration;

use tickwire_core::LinkStats;

use crate::Schema;
use crate::schema::{KindDef, PropertyDef};

/// How one client's session is going, from [`Client::stats`](crate::Client::stats) or
/// [`Server::stats`](crate::Server::stats). Counts run from the session's start.
///
/// The first six are measured by the client. In wire version 2 it reports them to the server once a
/// second, so there they are only its word. `link` is each side's own measurement.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Stats {
    /// The smoothed time from a ping to its answer.
    pub round_trip: Duration,
    /// By how much a round trip differs from that, on average.
    pub jitter: Duration,
    /// The share of packets that are lost each way, from 0 to 1: half of the last 64 pings' losses.
    pub loss: f32,
    /// The age of what is drawn, on the server's clock.
    pub view_delay: Duration,
    /// The time from a paced input to the server's step that plays it.
    pub input_delay: Duration,
    /// How many steps began by correcting a prediction.
    pub mispredictions: u64,
    /// The bytes of this side's messages, without the transport's headers.
    pub bytes_sent: u64,
    /// The bytes of the other side's messages.
    pub bytes_received: u64,
    /// The unreliable calls that this side dropped. The server does so when a link is full, and a
    /// client when the entity is not in view.
    pub dropped_calls: u64,
    /// The streamed values that this side dropped. The server does so when its game does not poll,
    /// and a client when the entity is not in view.
    pub dropped_updates: u64,
    /// On the server, the paced inputs that missed their step and were played in a later one.
    pub late_inputs: u64,
    /// On the server, the steps that were played with no input although the client was sending them.
    pub lost_inputs: u64,
    /// The transport's latest report, if it makes any. QUIC does.
    pub link: Option<LinkStats>,
}

/// The bytes that one property's updates have taken, over all entities of its kind.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct PropertyTraffic<'a> {
    /// The kind that has the property.
    pub kind: &'a KindDef,
    /// The property that was updated.
    pub property: &'a PropertyDef,
    /// The updates with their own headers. Spawns and the messages' headers are not counted.
    pub bytes: u64,
}

/// Counts bits by kind and property.
#[derive(Debug, Default)]
pub(crate) struct Traffic {
    bits: Vec<Vec<u64>>,
}

impl Traffic {
    /// The numbers are those of this side's schema.
    #[inline]
    pub(crate) fn add(&mut self, kind: u32, property: u8, bits: usize) {
        *grown(grown(&mut self.bits, kind as usize), property.into()) += bits as u64;
    }

    /// Those that have taken any, in the schema's order.
    pub(crate) fn list<'a>(&self, schema: &'a Schema) -> impl Iterator<Item = PropertyTraffic<'a>> {
        schema.kinds().zip(&self.bits).flat_map(|(kind, bits)| {
            let used = kind.properties().zip(bits).filter(|(_, bits)| **bits > 0);
            used.map(move |(property, bits)| PropertyTraffic { kind, property, bytes: bits / 8 })
        })
    }
}

#[inline]
fn grown<T: Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    if list.len() <= index {
        list.resize_with(index + 1, T::default);
    }
    &mut list[index]
}
