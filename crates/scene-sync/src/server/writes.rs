//! A client's writes, in each of the forms that they come in: checked here, and queued in the inbox.
//!
//! What breaks the wire format ends the session here. Authority over a value is judged only when
//! the write leaves the inbox, since the game may hand it over before then. A write that is already
//! known to be refused is queued with no value. On-change writes count against the rate limit by
//! their bytes, since each is relayed to every viewer, and a packed datagram counts by its size
//! unpacked.

use alloc::boxed::Box;

use tickwire_core::Instant;

use super::inbox::{Item, MAX_UNREAD, Write};
use super::seats::SeatId;
use super::{Outcome, Server};
use crate::info::Mode;
use crate::packed::{Unpacked, Unpacker};
use crate::time::rounded;
use crate::value::Blob;
use crate::wire::Update;
use crate::{DecodeError, DisconnectReason};

/// This many bytes of on-change writes count as a message.
const RELAYED_BYTES_PER_MESSAGE: usize = 32;
/// A packed datagram counts as the messages of this length that its values would fill unpacked.
const UNPACKED_BYTES_PER_MESSAGE: usize = 1200;
/// About what an update takes beside its value.
const UPDATE_HEADER_LEN: usize = 3;
/// The samples that are kept of one client's values: enough for 500 short ones that all move.
const MAX_UNPACKER_SIZE: usize = 1 << 20;

/// The kind of message that a write came in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Carrier {
    Stream,
    Changes,
    Patches,
}

impl Server {
    pub(super) fn on_writes(
        &mut self,
        id: SeatId,
        stamp: u64,
        carrier: Carrier,
        at: Option<Instant>,
        mut bytes: &[u8],
    ) -> Outcome {
        self.start_writes(id, stamp)?;
        let made_at = at.map_or(rounded(self.now), |time| self.on_our_clock(id, time));
        let mut relayed_len = 0;
        while !bytes.is_empty() {
            let len_before = bytes.len();
            let update = Update::decode(&mut bytes)?;
            let header_len = len_before - bytes.len() - update.value.len();
            let Some((write, relayed)) = self.check_write(id, stamp, carrier, made_at, update)?
            else {
                continue;
            };
            relayed_len += relayed.map_or(0, |len| header_len + len);
            self.count_messages(id, relayed_len / RELAYED_BYTES_PER_MESSAGE)?;
            relayed_len %= RELAYED_BYTES_PER_MESSAGE;
            self.queue_write(id, update.value.len(), write)?;
        }
        Ok(())
    }

    pub(super) fn on_packed(
        &mut self,
        id: SeatId,
        stamp: u64,
        time: Instant,
        bits: &[u8],
    ) -> Outcome {
        self.start_writes(id, stamp)?;
        let new_unpacker = || Box::new(Unpacker::new(&self.schema, MAX_UNPACKER_SIZE));
        let mut unpacker = self.seats[id].unpacker.take().unwrap_or_else(new_unpacker);
        let (mut unpacked_len, mut observed) = (0, None);
        let outcome = unpacker.unpack(stamp, time, bits, |Unpacked { update, made_at, .. }| {
            unpacked_len += UPDATE_HEADER_LEN + update.value.len();
            if unpacked_len >= UNPACKED_BYTES_PER_MESSAGE {
                self.count_messages(id, unpacked_len / UNPACKED_BYTES_PER_MESSAGE)?;
                unpacked_len %= UNPACKED_BYTES_PER_MESSAGE;
            }
            if observed.replace(made_at) != Some(made_at) {
                self.seats[id].clock.observe(self.now, made_at);
            }
            let made_at = self.on_our_clock(id, made_at);
            match self.check_write(id, stamp, Carrier::Stream, made_at, update)? {
                Some((write, _)) => self.queue_write(id, update.value.len(), write),
                None => Ok::<_, DisconnectReason>(()),
            }
        });
        self.seats[id].unpacker = Some(unpacker);
        // The next tick acknowledges it.
        self.seats.make_due(id);
        outcome.map(|is_whole| self.seats[id].stats.dropped_updates += u64::from(!is_whole))
    }

    fn start_writes(&mut self, id: SeatId, stamp: u64) -> Outcome {
        self.seats[id].newest_stamp = self.seats[id].newest_stamp.max(stamp);
        self.count_messages(id, 1)
    }

    fn on_our_clock(&self, id: SeatId, time: Instant) -> Instant {
        self.seats[id].clock.convert(self.now, time, self.stride())
    }

    /// Gives the write to queue, if there is one, and the length of the value that each viewer may
    /// have to be sent for it, if it is on-change. Inputs are taken at once.
    #[inline]
    fn check_write(
        &mut self,
        id: SeatId,
        stamp: u64,
        carrier: Carrier,
        made_at: Instant,
        update: Update<'_>,
    ) -> Result<Option<(Write, Option<usize>)>, DecodeError> {
        let Update { entity, property: index, note: epoch, value } = update;
        let is_reliable = carrier != Carrier::Stream;
        let is_patch = carrier == Carrier::Patches;
        let mut write =
            Write { entity, index, epoch, stamp, is_reliable, made_at, value: None, is_patch };
        let Some(found) = self.entities.get_mut(&entity) else { return Ok(None) };
        // Even a complaint would tell the client what a hidden entity is.
        if !found.is_seen_by(id) {
            return Ok(Some((write, None)));
        }
        let info = found.kind.property_at(index)?;
        let cell = &mut found.cells[usize::from(index)];
        if is_patch && info.mode != Mode::OnChange {
            return Err(DecodeError::Unexpected);
        }
        if let Some(input) = info.input.as_ref().filter(|_| found.owner_seat == Some(id)) {
            if cell.epoch == epoch {
                cell.inputs.receive(input, value)?;
            }
            return Ok(None);
        }
        if info.input.is_some() || !(is_reliable || info.mode == Mode::Stream) {
            return Ok(Some((write, None)));
        }
        write.value =
            Some(Blob::from_slice(if is_patch { value } else { info.format.check(value)? }));
        let len = value.len() + if is_patch { cell.value.len() } else { 0 };
        Ok(Some((write, (info.mode == Mode::OnChange).then_some(len))))
    }

    #[inline]
    fn queue_write(&mut self, id: SeatId, len: usize, write: Write) -> Outcome {
        // A streamed write can be dropped, since its last value comes again reliably.
        if write.is_reliable || self.seats[id].unread < MAX_UNREAD / 2 {
            return self.queue(id, len, Item::Write(write));
        }
        self.seats[id].stats.dropped_updates += 1;
        Ok(())
    }
}
