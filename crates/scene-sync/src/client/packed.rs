//! The client's end of wire version 2's [packed stream](crate::packed), in both directions.
//!
//! An acknowledgement waits for the client's own next datagram while there is a flow of those, so
//! that the transport can put the two in one packet. A client that only listens sends it at once.

use core::mem;
use core::time::Duration;

use bytes::BytesMut;
use tickwire_core::Instant;

use super::Client;
use super::updates::Origin;
use crate::packed::{Channel, Packer, Queue, Queued, Unpacked, Unpacker, WINDOW, apply_patch};
use crate::schema::KindEntry;
use crate::wire::{Packet, Update};
use crate::{DecodeError, EntityId, Schema};

/// Room for a full window of each property in the fullest scene, if they are short.
const MAX_UNPACKER_SIZE: usize = 512 << 20;
/// The longest that an acknowledgement waits for company.
const MAX_ACK_WAIT: Duration = Duration::from_millis(100);
const MIN_ACK_SPACING: Duration = Duration::from_millis(4);

#[derive(Debug, Default)]
pub(super) struct Streams {
    pub(super) unpacker: Unpacker,
    packer: Packer,
    pub(super) channel: Channel,
    /// Empty between datagrams, and kept for its capacity.
    queue: Queue,
    acked_at: Option<Instant>,
    /// When it last sent values or inputs.
    pub(super) sent_at: Option<Instant>,
}

impl Streams {
    /// For a server with this schema.
    pub(super) fn new(schema: &Schema) -> Self {
        Self { unpacker: Unpacker::new(schema, MAX_UNPACKER_SIZE), ..Self::default() }
    }

    pub(super) fn start_tick(&mut self, stamp: u64) {
        self.packer.restart(stamp);
        if stamp.is_multiple_of(WINDOW) {
            self.packer.forget_idle();
        }
    }

    /// Adds one of the client's own values to this tick. `kind` and `update` are the server's.
    pub(super) fn add(&mut self, kind: &KindEntry, update: Update<'_>, made_at: Instant) -> Queued {
        let item = self.packer.add(kind, update, true, made_at);
        let slot = self.packer.items()[item as usize].source;
        if self.packer.is_first(item) {
            self.channel.open(slot);
        }
        Queued { item, slot }
    }

    /// Writes a datagram of the first of these values, and says how many it took.
    pub(super) fn pack(
        &mut self,
        stamp: u64,
        values: impl Iterator<Item = Queued>,
        datagram_len: usize,
        buf: &mut BytesMut,
    ) -> usize {
        values.for_each(|queued| _ = self.queue.push(queued, 1));
        let Some(first) = self.queue.items().next() else { return 0 };
        let (start, time) = (buf.len(), self.packer.items()[first as usize].made_at());
        Packet::OwnerPacked { stamp, time: time.as_micros(), bits: &[] }.encode(buf);
        let room = datagram_len.saturating_sub(buf.len() - start);
        let count = self.packer.pack(&mut self.channel, &mut self.queue, time, room, buf);
        self.queue.clear();
        count
    }
}

impl Client {
    pub(super) fn on_packed(&mut self, tick: u64, bits: &[u8]) -> Result<(), DecodeError> {
        self.start_reading_values();
        let time = self.time_of(Origin { tick, made_at: None, is_reliable: false, bits: 0 });
        let mut unpacker = mem::take(&mut self.streams.unpacker);
        let outcome = unpacker.unpack(tick, time, bits, |value| self.on_unpacked(tick, value));
        self.streams.unpacker = unpacker;
        self.stats.dropped_updates += u64::from(outcome == Ok(false));
        outcome.map(drop)
    }

    /// A property has come to rest at a value that was acknowledged. The client may have passed over
    /// that, if it came ahead of the spawn or of a revocation, so it is taken from the unpacker.
    pub(super) fn on_rest(
        &mut self,
        entity: EntityId,
        property: u8,
        origin: Origin,
    ) -> Result<(), DecodeError> {
        let unpacker = mem::take(&mut self.streams.unpacker);
        let outcome = match unpacker.newest(entity, property) {
            Some((tick, value)) if tick > origin.tick => self.on_unpacked(tick, value),
            Some((_, value)) => self.on_update(value.update, Origin { made_at: None, ..origin }),
            None => Err(DecodeError::Unexpected),
        };
        self.streams.unpacker = unpacker;
        outcome
    }

    pub(super) fn on_patch(
        &mut self,
        patch: Update<'_>,
        origin: Origin,
    ) -> Result<(), DecodeError> {
        let replica = self.entities.get(&patch.entity).ok_or(DecodeError::Unexpected)?;
        let Some(index) = replica.shared.properties.ours(patch.property)? else { return Ok(()) };
        let value = apply_patch(&replica.cells[usize::from(index)].value, patch.value)?;
        self.on_update(Update { value: &value, ..patch }, origin)
    }

    /// When the next acknowledgement is to go, if there is anything to say.
    pub(super) fn ack_due(&self) -> Option<Instant> {
        let Streams { unpacker, acked_at, sent_at, .. } = &self.streams;
        let session = self.session.as_ref().filter(|_| unpacker.has_news())?;
        let spacing = Duration::from_micros(session.tick_micros / 2);
        let spaced = acked_at.map(|at| at + spacing.clamp(MIN_ACK_SPACING, MAX_ACK_WAIT));
        let wait =
            self.config.send_interval.max(session.stride).saturating_mul(2).min(MAX_ACK_WAIT);
        Some(match *sent_at {
            Some(at) if at == self.now => at,
            _ => spaced.max(sent_at.map(|at| at + wait)).map_or(self.now, |at| at.max(self.now)),
        })
    }

    /// Writes an acknowledgement if one is due, and says whether it did.
    pub(super) fn acknowledge(&mut self, buf: &mut BytesMut) -> bool {
        let is_due = self.ack_due() == Some(self.now);
        if is_due {
            self.streams.unpacker.acknowledge(buf);
            self.streams.acked_at = Some(self.now);
        }
        is_due
    }

    fn on_unpacked(&mut self, tick: u64, value: Unpacked<'_>) -> Result<(), DecodeError> {
        let Unpacked { update, made_at, bits, .. } = value;
        self.on_update(update, Origin { tick, made_at: Some(made_at), is_reliable: false, bits })
    }
}
