//! Framing for a host that lets us own the read buffer.
//!
//! Bytes are read straight into the free end of one buffer, and whole frames are lent from where
//! they lie. Before the next read, an unfinished frame is moved to the front if it is still short
//! or the buffer has no room behind it. The buffer doubles only if that is not enough.

use core::fmt;

use bytes::{Buf, Bytes, BytesMut};

use crate::{DEFAULT_LIMIT, FrameError, Limit, PREFIX_LEN, end_of_stream};

/// A buffer that the host reads into, and that hands out frames where they lie.
///
/// Only an unfinished frame ever moves, at most once a read. The buffer grows with the bytes that
/// arrive, never with what a prefix claims. After a large frame it shrinks to the size of two
/// reads, or of eight if the last read filled its space, since more is then likely to follow.
#[derive(Clone)]
pub struct FrameReader {
    limit: Limit,
    /// Initialised throughout, so that a read can be given part of it without `unsafe`.
    buffer: BytesMut,
    /// `buffer[start..end]` has been received and not handed out.
    start: usize,
    end: usize,
    /// The size of the allocation, some of which may have left with owned frames.
    allocated: usize,
    /// The space that is on loan to a read.
    lent: usize,
    /// The most memory to keep between frames.
    idle_capacity: usize,
    failure: Option<FrameError>,
}

impl FrameReader {
    /// A reader that accepts payloads of at most `limit` bytes.
    pub fn new(limit: usize) -> Self {
        Self {
            limit: Limit::new(limit),
            buffer: BytesMut::new(),
            start: 0,
            end: 0,
            allocated: 0,
            lent: 0,
            idle_capacity: 0,
            failure: None,
        }
    }

    /// Lends `len` bytes to read into. Say how many were read with [`filled`](Self::filled).
    #[inline]
    pub fn space(&mut self, len: usize) -> &mut [u8] {
        // A frame is cheapest to move while little of it has come.
        let is_young = self.start > 0 && self.end - self.start <= len;
        if is_young || self.buffer.len() - self.end < len {
            self.make_room(len);
        }
        self.lent = len;
        &mut self.buffer[self.end..][..len]
    }

    /// Takes in the first `count` bytes of the space just lent. A failed reader discards them.
    ///
    /// # Panics
    ///
    /// If `count` is more than was lent.
    #[inline]
    pub fn filled(&mut self, count: usize) {
        assert!(count <= self.lent, "more bytes were filled than `space` lent");
        if self.failure.is_none() {
            self.end += count;
        }
        self.idle_capacity = self.lent.saturating_mul(if count == self.lent { 8 } else { 2 });
        self.lent = 0;
    }

    /// Copies in bytes that were read elsewhere.
    pub fn extend_from_slice(&mut self, bytes: &[u8]) {
        if self.failure.is_none() {
            self.space(bytes.len()).copy_from_slice(bytes);
            self.filled(bytes.len());
            // The length of a slice says nothing of the reads to come.
            self.idle_capacity = 32 * 1024;
        }
    }

    /// The next payload, or `None` if more bytes are needed. Call it until then after each read.
    #[inline]
    pub fn next_frame(&mut self) -> Result<Option<&[u8]>, FrameError> {
        let start = self.start;
        match self.whole_frame() {
            Some(len) => {
                self.start = start + len;
                Ok(Some(&self.buffer[start + PREFIX_LEN..start + len]))
            }
            None => self.wait_for_more().map(|()| None),
        }
    }

    /// As [`next_frame`](Self::next_frame), for a frame that the caller keeps. Nothing is copied,
    /// so the frame keeps alive the buffer that it was read into.
    pub fn next_bytes(&mut self) -> Result<Option<Bytes>, FrameError> {
        let Some(len) = self.whole_frame() else { return self.wait_for_more().map(|()| None) };
        self.buffer.advance(self.start + PREFIX_LEN);
        self.end -= self.start + len;
        self.start = 0;
        self.lent = 0;
        Ok(Some(self.buffer.split_to(len - PREFIX_LEN).freeze()))
    }

    /// Says whether the stream may end here: an error if it would end inside a frame.
    pub fn finish(&self) -> Result<(), FrameError> {
        let mut rest = self.received();
        while let Some(after) = self.limit.frame_len(rest)?.and_then(|len| rest.get(len..)) {
            rest = after;
        }
        self.failure.map_or(end_of_stream(rest.len()), Err)
    }

    /// The bytes of memory that it holds.
    pub fn capacity(&self) -> usize {
        self.allocated
    }

    #[inline]
    fn received(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    #[inline]
    fn whole_frame(&self) -> Option<usize> {
        let received = self.received();
        self.limit.frame_len(received).ok()?.filter(|&len| len <= received.len())
    }

    /// With no whole frame left: fails on a bad prefix, or gives back memory that is not needed.
    #[inline]
    fn wait_for_more(&mut self) -> Result<(), FrameError> {
        match self.limit.frame_len(self.received()) {
            Ok(next) => {
                let needed = next.unwrap_or(0).saturating_mul(2).saturating_add(self.idle_capacity);
                if self.allocated > needed {
                    self.reallocate(self.end - self.start);
                }
            }
            Err(error) => {
                self.failure = Some(error);
                self.start = self.end;
                self.reallocate(0);
            }
        }
        self.failure.map_or(Ok(()), Err)
    }

    fn make_room(&mut self, len: usize) {
        let kept = self.end - self.start;
        if kept + len <= self.buffer.len() {
            self.buffer.copy_within(self.start..self.end, 0);
            self.start = 0;
            self.end = kept;
        } else {
            // Doubling keeps the copying of a long frame linear in its length.
            self.reallocate(kept.max(len).saturating_mul(2));
        }
    }

    #[cold]
    fn reallocate(&mut self, size: usize) {
        let kept = self.end - self.start;
        let mut buffer = BytesMut::zeroed(size);
        buffer[..kept].copy_from_slice(self.received());
        self.buffer = buffer;
        self.start = 0;
        self.end = kept;
        self.allocated = size;
        self.lent = 0;
    }
}

impl Default for FrameReader {
    fn default() -> Self {
        Self::new(DEFAULT_LIMIT)
    }
}

/// Leaves out the bytes, which may be a secret.
impl fmt::Debug for FrameReader {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameReader")
            .field("received", &(self.end - self.start))
            .field("failure", &self.failure)
            .finish_non_exhaustive()
    }
}
