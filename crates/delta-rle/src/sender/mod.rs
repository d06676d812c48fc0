//! The sending side: one history of snapshots, and a feed for each receiver.
//!
//! `push` only stores a snapshot. The work is done when a [`Feed`] is polled. The feed says whether
//! the newest snapshot is due and which baseline its receiver has, and [`Encodings`] gives the
//! packet for that baseline, making it only for the first feed that asks. The feed then sends the
//! packet whole or in parts.

mod encodings;
mod feed;
mod resend_timeout;
mod transfer;

use alloc::vec::Vec;

use tickwire_core::Instant;

use self::encodings::Encodings;
pub use self::feed::Feed;
use crate::history::{History, Serial};
use crate::parts::Arrived;
use crate::{Config, DecodeError, DecodeErrorKind, Packet};

/// Keeps a game's recent snapshots, and makes packets of the newest for each [`Feed`].
///
/// Nothing is queued or encoded until a feed is polled, and feeds on the same baseline share one
/// encoding. So when a receiver's link is blocked, stop polling its feed: afterwards it gets the
/// newest snapshot, and none of those in between.
#[derive(Debug, Default)]
pub struct Sender {
    config: Config,
    history: History,
    encodings: Encodings,
    /// Periodic keyframes fall on the same snapshots for all, so that they share what follows.
    period_start: Serial,
    part: Vec<u8>,
}

/// Why [`Sender::push`] refused a snapshot.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The snapshot is longer than [`Config::max_snapshot`].
    #[error("a snapshot of {len} bytes is over the limit of {limit}")]
    TooLarge {
        /// How many bytes the refused snapshot has.
        len: usize,
        /// The limit, in bytes.
        limit: usize,
    },
    /// The tick is not after the last one.
    #[error("tick {tick} is not after the last one pushed")]
    OutOfOrder {
        /// The tick that was given to `push`.
        tick: u32,
    },
}

impl Sender {
    /// A sender with no snapshot yet.
    pub fn new(config: Config) -> Self {
        Self { config, ..Self::default() }
    }

    /// Makes a copy of `snapshot` the newest. Ticks may skip values, and wrap around.
    ///
    /// # Errors
    ///
    /// The snapshot is too long, or its tick is not after the last. Nothing changes.
    pub fn push(&mut self, tick: u32, snapshot: &[u8]) -> Result<(), SendError> {
        let limit = self.config.max_snapshot;
        if snapshot.len() > limit {
            return Err(SendError::TooLarge { len: snapshot.len(), limit });
        }
        if !self.history.is_new(tick) {
            return Err(SendError::OutOfOrder { tick });
        }
        let serial = self.history.next_serial();
        self.period_start = serial - serial % Serial::from(self.config.keyframe_interval);
        let mut bytes = self.history.take_buffer();
        bytes.extend_from_slice(snapshot);
        self.history.push(tick, bytes, self.period_start, &self.config);
        self.encodings.clear();
        Ok(())
    }

    /// Gives the next packet for this feed's receiver. It may be lost, repeated or overtaken.
    ///
    /// Call it until it returns `None`: after [`push`](Self::push), after [`handle`](Self::handle)
    /// and at [`Feed::poll_timeout`]. A game may instead do so just once a tick, for each feed.
    #[must_use]
    pub fn poll_packet(&mut self, now: Instant, feed: &mut Feed) -> Option<&[u8]> {
        let newest = self.history.newest()?;
        feed.run_timers(now, newest.serial);
        if feed.is_due(newest.serial) {
            let baseline = feed.baseline(self.period_start);
            let format = feed.config.format;
            let choice = self.encodings.choose(
                &self.history,
                baseline,
                format,
                self.config.history_bytes,
            )?;
            if let Some(whole) = feed.begin(now, newest, choice, &self.encodings) {
                return self.encodings.get(whole);
            }
        }
        self.part.clear();
        match feed.repaired_part(now) {
            Some(part) => part.encode(&mut self.part),
            None => feed.burst_part(newest.serial, &self.encodings)?.encode(&mut self.part),
        }
        Some(&self.part)
    }

    /// Takes in a packet from this feed's receiver. A false one harms that receiver only.
    ///
    /// # Errors
    ///
    /// The packet is not one that a receiver sends. Nothing changes.
    pub fn handle(&self, now: Instant, feed: &mut Feed, packet: &[u8]) -> Result<(), DecodeError> {
        match Packet::decode(packet)? {
            Packet::Ack { tick } if self.history.is_new(tick) => {}
            Packet::Ack { tick } => feed.acknowledged(now, tick, &self.history),
            Packet::Report { tick, first_missing, held } => {
                feed.reported(now, tick, Arrived { first_missing, held });
            }
            _ => return Err(DecodeErrorKind::UnexpectedType(packet[0]).at(0)),
        }
        Ok(())
    }
}
