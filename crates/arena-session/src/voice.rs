//! The voice that waits for one peer.
//!
//! Voice goes last, in whatever room the link has left, so on a narrow link more comes than can go.
//! Late speech is worth less than new, so the oldest frames are dropped. A speaker's frames push out
//! that speaker's own first, so one who sends too much does not silence the rest.

use alloc::collections::VecDeque;
use core::time::Duration;

use arena_packets::Packet;
use bytes::{Buf, BytesMut};
use tickwire_core::Instant;

use crate::SendError;

/// About what a listener's jitter buffer makes up for.
const MAX_DELAY: Duration = Duration::from_millis(100);
const MAX_BYTES: usize = 128 << 10;
/// [`MAX_DELAY`] of a crowd of speakers. It also bounds the search for one speaker's frames.
const MAX_BLOCKED_FRAMES: usize = 128;
/// [`MAX_DELAY`] at 160 kbit/s, which is several times what speech needs.
const MAX_BLOCKED_BYTES_PER_SPEAKER: usize = 2 << 10;

#[derive(Debug, Default)]
pub(crate) struct VoiceQueue {
    frames: VecDeque<Frame>,
    /// The frames' packets, end to end, so that queueing one allocates nothing.
    packets: BytesMut,
}

#[derive(Clone, Copy, Debug)]
struct Frame {
    speaker: u16,
    len: usize,
    queued_at: Instant,
}

impl VoiceQueue {
    pub(crate) fn is_empty(&self) -> bool {
        self.frames.is_empty()
    }

    pub(crate) fn push(
        &mut self,
        now: Instant,
        speaker: u16,
        packet: Packet<'_>,
    ) -> Result<(), SendError> {
        let len = packet.encoded_len()?;
        packet.encode(&mut self.packets)?;
        self.frames.push_back(Frame { speaker, len, queued_at: now });
        while self.packets.len() > MAX_BYTES {
            self.drop_oldest();
        }
        Ok(())
    }

    /// Applies the limits of a blocked link, after this speaker has added a frame.
    pub(crate) fn trim(&mut self, speaker: u16) {
        while self.frames.len() > MAX_BLOCKED_FRAMES {
            self.drop_oldest();
        }
        let own = self.frames.iter().filter(|frame| frame.speaker == speaker);
        let mut own_bytes: usize = own.map(|frame| frame.len).sum();
        while own_bytes > MAX_BLOCKED_BYTES_PER_SPEAKER
            && let Some(len) = self.drop_oldest_of(speaker)
        {
            own_bytes -= len;
        }
    }

    pub(crate) fn drop_stale(&mut self, now: Instant) {
        while self.frames.front().is_some_and(|frame| now - frame.queued_at > MAX_DELAY) {
            self.drop_oldest();
        }
    }

    /// Appends the oldest frame's packet to `buf`, and says whether there was one.
    pub(crate) fn pop(&mut self, buf: &mut BytesMut) -> bool {
        let Some(frame) = self.frames.front() else { return false };
        buf.extend_from_slice(&self.packets[..frame.len]);
        self.drop_oldest();
        true
    }

    fn drop_oldest(&mut self) {
        if let Some(frame) = self.frames.pop_front() {
            self.packets.advance(frame.len);
        }
    }

    /// Gives the length of the frame that went.
    fn drop_oldest_of(&mut self, speaker: u16) -> Option<usize> {
        let place = self.frames.iter().position(|frame| frame.speaker == speaker)?;
        let start: usize = self.frames.range(..place).map(|frame| frame.len).sum();
        let len = self.frames.remove(place)?.len;
        self.packets.copy_within(..start, len);
        self.packets.advance(len);
        Some(len)
    }
}
