//! Framing for a host that owns the read buffer, as a server with many connections does.
//!
//! A frame that lies whole in the caller's bytes is lent from there. Only one that is cut off at
//! the end is copied, into a tail that the next input completes.

use alloc::vec::Vec;
use core::{fmt, mem};

use bytes::{Buf, Bytes};

use crate::{DEFAULT_LIMIT, FrameError, Limit, PREFIX_LEN, end_of_stream};

/// The most memory kept between frames: enough that ordinary split frames allocate nothing.
const IDLE_CAPACITY: usize = 4096;

/// Cuts frames out of bytes that the caller holds, and copies only a frame that spans two inputs.
///
/// It holds at most 4 KiB between frames, so a server can keep one for each connection.
///
/// ```
/// let mut splitter = bnet_frame::FrameSplitter::default();
/// let mut input = &b"\0\0\0\x02hi\0\0\0\x03y"[..];
/// assert_eq!(splitter.next_frame(&mut input)?, Some(&b"hi"[..]));
/// assert_eq!(splitter.next_frame(&mut input)?, None);
/// assert_eq!(splitter.next_frame(&mut &b"ou"[..])?, Some(&b"you"[..]));
/// # Ok::<(), bnet_frame::FrameError>(())
/// ```
#[derive(Clone)]
pub struct FrameSplitter {
    limit: Limit,
    /// The start of a frame, with its prefix.
    tail: Vec<u8>,
    state: State,
}

#[derive(Clone, Copy, Debug)]
enum State {
    BetweenFrames,
    InsideFrame,
    /// The tail is a whole frame, which the caller has seen.
    Lent,
    Failed(FrameError),
}

impl FrameSplitter {
    /// A splitter that accepts payloads of at most `limit` bytes.
    pub const fn new(limit: usize) -> Self {
        Self { limit: Limit::new(limit), tail: Vec::new(), state: State::BetweenFrames }
    }

    /// Changes the limit, for every frame not yet handed out.
    pub fn set_limit(&mut self, limit: usize) {
        self.limit = Limit::new(limit);
    }

    /// Takes the next frame off the front of `input`, and gives its payload.
    ///
    /// Call it until it gives `None`. Then `input` is empty, and any unfinished frame is kept.
    #[inline]
    pub fn next_frame<'s, 'i: 's>(
        &'s mut self,
        input: &mut &'i [u8],
    ) -> Result<Option<&'s [u8]>, FrameError> {
        if let Some(len) = self.whole_frame_in(input)? {
            let (frame, rest) = input.split_at(len);
            *input = rest;
            return Ok(Some(&frame[PREFIX_LEN..]));
        }
        Ok(self.extend_tail(input)?.then(|| &self.tail[PREFIX_LEN..]))
    }

    /// As [`next_frame`](Self::next_frame), for frames that the caller keeps. They share `input`.
    pub fn next_bytes(&mut self, input: &mut Bytes) -> Result<Option<Bytes>, FrameError> {
        let mut frame = match self.whole_frame_in(input)? {
            Some(len) => input.split_to(len),
            None if self.extend_tail(input)? => Bytes::from(mem::take(&mut self.tail)),
            None => return Ok(None),
        };
        frame.advance(PREFIX_LEN);
        Ok(Some(frame))
    }

    /// Says whether the stream may end here: an error if it would end inside a frame.
    pub fn finish(&self) -> Result<(), FrameError> {
        match self.state {
            State::BetweenFrames | State::Lent => Ok(()),
            State::InsideFrame => end_of_stream(self.tail.len()),
            State::Failed(error) => Err(error),
        }
    }

    /// The bytes of memory that it holds.
    pub fn capacity(&self) -> usize {
        self.tail.capacity()
    }

    /// The length of the next frame, if all of it lies at the start of `input`.
    #[inline]
    fn whole_frame_in(&mut self, input: &[u8]) -> Result<Option<usize>, FrameError> {
        match self.state {
            State::BetweenFrames => {}
            State::InsideFrame => return Ok(None),
            State::Lent => self.forget_tail(),
            State::Failed(error) => return Err(error),
        }
        let len = self.limit.frame_len(input).map_err(|error| self.fail(error))?;
        Ok(len.filter(|&len| len <= input.len()))
    }

    /// Moves the next frame's bytes from `input` to the tail, and says whether it is whole.
    fn extend_tail(&mut self, input: &mut impl Buf) -> Result<bool, FrameError> {
        loop {
            let len = self.limit.frame_len(&self.tail).map_err(|error| self.fail(error))?;
            if len == Some(self.tail.len()) {
                self.state = State::Lent;
                return Ok(true);
            }
            let count = input.chunk().len().min(len.unwrap_or(PREFIX_LEN) - self.tail.len());
            if count == 0 {
                return Ok(false);
            }
            self.tail.extend_from_slice(&input.chunk()[..count]);
            input.advance(count);
            self.state = State::InsideFrame;
        }
    }

    fn forget_tail(&mut self) {
        self.tail.clear();
        if self.tail.capacity() > IDLE_CAPACITY {
            self.tail = Vec::new();
        }
        self.state = State::BetweenFrames;
    }

    #[cold]
    fn fail(&mut self, error: FrameError) -> FrameError {
        self.tail = Vec::new();
        self.state = State::Failed(error);
        error
    }
}

impl Default for FrameSplitter {
    fn default() -> Self {
        Self::new(DEFAULT_LIMIT)
    }
}

/// Leaves out the bytes, which may be a secret.
impl fmt::Debug for FrameSplitter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FrameSplitter").field("state", &self.state).finish_non_exhaustive()
    }
}
