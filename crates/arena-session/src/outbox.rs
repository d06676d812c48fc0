use alloc::vec::Vec;

use arena_packets::Packet;
use bytes::{Buf, BufMut, Bytes, BytesMut};
use tickwire_core::{BoundedQueue, Delivery, Instant, Peer, Transmit};

use crate::SendError;
use crate::voice::VoiceQueue;

/// Room for the largest lobby.
const MAX_RELIABLE_BYTES: usize = 1 << 20;
/// What a queued message costs beside its bytes.
const MESSAGE_OVERHEAD: usize = 40;
/// With this much waiting, a peer is behind even if its host has not said so.
const BEHIND_BYTES: usize = 16 << 10;
const MAX_UNRELIABLE_BYTES: usize = 128 << 10;
/// Enough that a brief block loses no input, and too little to crowd the link afterwards.
const MAX_BLOCKED_BYTES: usize = 2 << 10;

/// What waits to go to one peer.
///
/// A narrow link takes a message or two at a time, so the order decides what gets through: reliable
/// messages, other unreliable ones, and voice last. Snapshots and their answers never wait here. Send
/// them before popping an outbox that has only voice.
#[derive(Debug)]
pub(crate) struct Outbox {
    reliable: BoundedQueue<Bytes>,
    /// Comes after all of `reliable`. It is kept apart so that a newer one can replace it.
    lobby_update: Option<Bytes>,
    /// Messages, each behind a `u32` length, so that queueing one allocates nothing.
    unreliable: BytesMut,
    voice: VoiceQueue,
}

impl Outbox {
    pub(crate) fn new() -> Self {
        Self {
            reliable: BoundedQueue::new(MAX_RELIABLE_BYTES),
            lobby_update: None,
            unreliable: BytesMut::new(),
            voice: VoiceQueue::default(),
        }
    }

    /// Call it when a blocked link is writable again.
    pub(crate) fn drop_stale_voice(&mut self, now: Instant) {
        self.voice.drop_stale(now);
    }

    pub(crate) fn has_reliable(&self) -> bool {
        !self.reliable.is_empty() || self.lobby_update.is_some()
    }

    pub(crate) fn has_unreliable(&self) -> bool {
        !self.unreliable.is_empty()
    }

    pub(crate) fn is_empty(&self) -> bool {
        !self.has_reliable() && !self.has_unreliable() && self.voice.is_empty()
    }

    pub(crate) fn push(
        &mut self,
        delivery: Delivery,
        packet: Packet<'_>,
        is_blocked: bool,
    ) -> Result<(), SendError> {
        if delivery != Delivery::Unreliable {
            return self.push_reliable(shared(packet)?);
        }
        let len = packet.encoded_len()?;
        let limit = if is_blocked { MAX_BLOCKED_BYTES } else { MAX_UNRELIABLE_BYTES };
        if self.unreliable.len() + len <= limit {
            self.unreliable.put_u32_le(len as u32);
            packet.encode(&mut self.unreliable)?;
        }
        Ok(())
    }

    pub(crate) fn push_voice(
        &mut self,
        now: Instant,
        speaker: u16,
        packet: Packet<'_>,
        is_blocked: bool,
    ) -> Result<(), SendError> {
        self.voice.push(now, speaker, packet)?;
        if is_blocked {
            self.voice.trim(speaker);
        }
        Ok(())
    }

    pub(crate) fn push_reliable(&mut self, message: Bytes) -> Result<(), SendError> {
        self.queue_lobby_update()?;
        let weight = message.len() + MESSAGE_OVERHEAD;
        self.reliable.push(message, weight).map_err(|_| SendError::QueueFull)
    }

    /// A peer that is behind gets only the last of several updates in a row.
    pub(crate) fn push_lobby_update(
        &mut self,
        message: Bytes,
        is_blocked: bool,
    ) -> Result<(), SendError> {
        if !is_blocked && self.reliable.weight() < BEHIND_BYTES {
            self.queue_lobby_update()?;
        }
        self.lobby_update = Some(message);
        Ok(())
    }

    #[inline]
    pub(crate) fn pop(&mut self, peer: Peer, buf: &mut BytesMut) -> Option<Transmit> {
        if let Some(message) = self.reliable.pop().or_else(|| self.lobby_update.take()) {
            return Some(Transmit::send_shared(peer, Delivery::Reliable, message));
        }
        if !self.has_unreliable() {
            return self.voice.pop(buf).then(|| Transmit::send(peer, Delivery::Unreliable));
        }
        let len = self.unreliable.get_u32_le() as usize;
        buf.extend_from_slice(&self.unreliable[..len]);
        self.unreliable.advance(len);
        Some(Transmit::send(peer, Delivery::Unreliable))
    }

    fn queue_lobby_update(&mut self) -> Result<(), SendError> {
        if let Some(message) = &self.lobby_update {
            let weight = message.len() + MESSAGE_OVERHEAD;
            self.reliable.push(message.clone(), weight).map_err(|_| SendError::QueueFull)?;
            self.lobby_update = None;
        }
        Ok(())
    }
}

/// The packet's bytes, for any number of outboxes.
pub(crate) fn shared(packet: Packet<'_>) -> Result<Bytes, SendError> {
    let mut bytes = Vec::with_capacity(packet.encoded_len()?);
    packet.encode(&mut bytes)?;
    Ok(bytes.into())
}
