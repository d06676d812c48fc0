//! The receiving side: it rebuilds snapshots, and says what it holds.
//!
//! A keyframe is stored as it is, and a delta is applied to a copy of its baseline from the
//! history. Parts are first collected in an assembly, and the finished packet is then handled like
//! any other.
//!
//! Answers are not queued. A packet only notes that an acknowledgement or a report is due, and that
//! is made from the latest state when it is polled.

mod assembly;

use alloc::vec::Vec;
use core::mem;

use self::assembly::Assemblies;
use crate::history::History;
use crate::packet::{KEYFRAME, KEYFRAME_HEADER, WHOLE_LEN_OFFSET};
use crate::parts::Arrived;
use crate::{Config, DecodeError, DecodeErrorKind, Format, Packet, SplitPacket, compact};

/// Rebuilds snapshots from a [`Sender`](crate::Sender)'s packets, in any mode and format.
///
/// Whatever the network loses, repeats or reorders, each snapshot is exactly one that was pushed,
/// and newer than the one before. Packets carry no checksum or signature; that is the transport's
/// job.
#[derive(Debug, Default)]
pub struct Receiver {
    snapshots: Snapshots,
    assemblies: Assemblies,
    stats: ReceiverStats,
    ack_due: bool,
    report_due: bool,
    answer: Vec<u8>,
}

/// What came of a well-formed packet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Received {
    /// [`Receiver::latest`] has a new snapshot, of this tick.
    Snapshot(u32),
    /// It is a part, and more are needed.
    Part,
    /// It was dropped as a repeat, or because something newer came first.
    Stale,
    /// It was dropped because its baseline is not here, or has another length.
    NoBaseline,
}

/// How many packets a [`Receiver`] has taken in, by outcome.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct ReceiverStats {
    /// Those that gave a new snapshot.
    pub snapshots: u64,
    /// Parts that left their packet unfinished.
    pub parts: u64,
    /// Those dropped as repeats, or because something newer came first.
    pub stale: u64,
    /// Deltas dropped because their baseline was not here.
    pub no_baseline: u64,
    /// Those refused with a [`DecodeError`].
    pub malformed: u64,
}

impl Receiver {
    /// A receiver with no snapshot yet.
    pub fn new(config: Config) -> Self {
        Self { snapshots: Snapshots { config, history: History::default() }, ..Self::default() }
    }

    /// Takes in a packet from the sender.
    ///
    /// # Errors
    ///
    /// The packet is malformed, or its snapshot is over the limit. The snapshots held are
    /// unchanged, nothing is acknowledged, and the receiver can carry on.
    pub fn handle(&mut self, packet: &[u8]) -> Result<Received, DecodeError> {
        let outcome = Packet::decode(packet).and_then(|decoded| match decoded {
            Packet::Part { repaired, whole, index, data } => {
                self.handle_part(repaired, whole, index, data)
            }
            _ => self.snapshots.rebuild(packet),
        });
        match outcome {
            Ok(Received::Snapshot(_)) => self.stats.snapshots += 1,
            Ok(Received::Part) => self.stats.parts += 1,
            Ok(Received::Stale) => self.stats.stale += 1,
            Ok(Received::NoBaseline) => self.stats.no_baseline += 1,
            Err(_) => self.stats.malformed += 1,
        }
        if let Ok(Received::Snapshot(tick)) = outcome {
            self.assemblies.discard_through(tick);
        }
        // A packet of no use suggests that the sender missed the last acknowledgement.
        self.ack_due |= outcome.is_ok_and(|received| received != Received::Part);
        outcome
    }

    /// The newest snapshot, with its tick.
    pub fn latest(&self) -> Option<(u32, &[u8])> {
        self.snapshots.history.newest().map(|newest| (newest.tick, newest.bytes.as_slice()))
    }

    /// Gives the next packet for [`Sender::handle`](crate::Sender::handle), of 25 bytes at most. It
    /// may be lost, repeated or overtaken.
    ///
    /// Call it until it returns `None`, after each packet or each batch of them. If the feed is in
    /// keyframe mode and unsplit, the sender needs none, and you need never call it.
    #[must_use]
    pub fn poll_packet(&mut self) -> Option<&[u8]> {
        let answer = self.take_ack().or_else(|| self.take_report())?;
        self.answer.clear();
        answer.encode(&mut self.answer);
        Some(&self.answer)
    }

    /// The counts so far.
    pub fn stats(&self) -> ReceiverStats {
        self.stats
    }

    fn handle_part(
        &mut self,
        repaired: bool,
        whole: SplitPacket,
        index: u32,
        data: &[u8],
    ) -> Result<Received, DecodeError> {
        let inconsistent = DecodeErrorKind::InconsistentPart.at(1);
        let place = whole.range(index).filter(|place| place.len() == data.len());
        let place = place.filter(|_| repaired || !whole.needs_repair()).ok_or(inconsistent)?;
        // A delta is sent only when it is shorter than the keyframe.
        self.snapshots
            .check_len((whole.len as usize).saturating_sub(KEYFRAME_HEADER), WHOLE_LEN_OFFSET)?;
        let history = &self.snapshots.history;
        if !history.is_new(whole.tick) {
            return Ok(Received::Stale);
        }
        if whole.packet_type != KEYFRAME && history.by_tick(whole.from_tick).is_none() {
            return Ok(Received::NoBaseline);
        }
        let Some(assembly) = self.assemblies.find(whole, repaired) else {
            return Ok(Received::Stale);
        };
        self.report_due |= repaired;
        match assembly.insert(index, place.start, data) {
            None => Ok(Received::Part),
            Some(packet) if SplitPacket::of(packet, whole.part_len) == Some(whole) => {
                self.snapshots.rebuild(packet)
            }
            Some(_) => Err(inconsistent),
        }
    }

    fn take_ack(&mut self) -> Option<Packet<'static>> {
        let is_due = mem::take(&mut self.ack_due);
        self.latest().filter(|_| is_due).map(|(tick, _)| Packet::Ack { tick })
    }

    fn take_report(&mut self) -> Option<Packet<'static>> {
        let is_due = mem::take(&mut self.report_due);
        let assembly = &self.assemblies.repaired;
        let Arrived { first_missing, held } = assembly.arrived;
        let tick = assembly.whole.filter(|_| is_due)?.tick;
        Some(Packet::Report { tick, first_missing, held })
    }
}

/// Every snapshot handed over is kept, so that any acknowledged one can be a baseline.
#[derive(Debug, Default)]
struct Snapshots {
    config: Config,
    history: History,
}

impl Snapshots {
    fn rebuild(&mut self, packet: &[u8]) -> Result<Received, DecodeError> {
        let (tick, bytes, baseline) = match Packet::decode(packet)? {
            Packet::Keyframe { tick, .. } | Packet::Delta { tick, .. }
                if !self.history.is_new(tick) =>
            {
                return Ok(Received::Stale);
            }
            Packet::Keyframe { tick, snapshot } => {
                self.check_len(snapshot.len(), KEYFRAME_HEADER)?;
                let mut bytes = self.history.take_buffer();
                bytes.extend_from_slice(snapshot);
                (tick, bytes, self.history.next_serial())
            }
            Packet::Delta { format, tick, from_tick, baseline_size, delta } => {
                let found = self.history.baseline_and_buffer(from_tick, baseline_size as usize);
                let Some((baseline, bytes)) = found else { return Ok(Received::NoBaseline) };
                let (old, limit) = (&baseline.bytes, self.config.max_snapshot);
                match format {
                    Format::Rle => crate::decode(old, delta, bytes),
                    Format::Compact => compact::decode(old, delta, limit, bytes),
                }
                .map_err(|error| error.kind().at(packet.len() - delta.len() + error.offset()))?;
                (tick, mem::take(bytes), baseline.serial)
            }
            _ => return Err(DecodeErrorKind::UnexpectedType(packet[0]).at(0)),
        };
        // The next delta most likely has the same baseline, however old that is.
        self.history.push(tick, bytes, baseline, &self.config);
        Ok(Received::Snapshot(tick))
    }

    fn check_len(&self, len: usize, offset: usize) -> Result<(), DecodeError> {
        let limit = self.config.max_snapshot;
        if len > limit { Err(DecodeErrorKind::TooLarge { limit }.at(offset)) } else { Ok(()) }
    }
}
