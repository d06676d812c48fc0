//! Cuts one direction of a stream into frames, and finds them again after missing bytes.

use anyhow::Result;
use bnet_frame::{FrameError, FrameSplitter, PREFIX_LEN};

use crate::protocol::Codec;

/// How much of a payload [`Codec::recognize`] is shown.
pub(super) const HEAD_LEN: usize = 10;
const PAGE: usize = 4_096;

pub(super) enum Frames {
    InStep(FrameSplitter),
    /// Looking for the start of a frame.
    Searching {
        /// The last few bytes, in which a frame may yet prove to start.
        undecided: Vec<u8>,
        /// The bytes passed over, unless a gap has already explained them.
        skipped: Option<usize>,
    },
    /// A prefix was over the limit, at which a real peer closes.
    Failed,
}

pub(super) enum Piece<'a> {
    Frame(&'a [u8]),
    /// The stream opens with this many bytes of a frame whose start was not captured.
    Remainder(usize),
    Failure(FrameError),
}

impl Frames {
    pub(super) fn new() -> Self {
        Self::InStep(FrameSplitter::default())
    }

    pub(super) fn start_midway(&mut self) {
        *self = Self::Searching { undecided: Vec::new(), skipped: Some(0) };
    }

    pub(super) fn gap(&mut self) {
        if !matches!(self, Self::Failed) {
            *self = Self::Searching { undecided: Vec::new(), skipped: None };
        }
    }

    pub(super) fn push(
        &mut self,
        mut bytes: &[u8],
        codec: &dyn Codec,
        emit: &mut dyn FnMut(Piece<'_>) -> Result<()>,
    ) -> Result<()> {
        match self {
            Self::InStep(splitter) => loop {
                splitter.set_limit(codec.frame_limit());
                match splitter.next_frame(&mut bytes) {
                    Ok(Some(frame)) => emit(Piece::Frame(frame))?,
                    Ok(None) => {
                        // Its spare buffer, kept for each of thousands of connections, would add up.
                        if splitter.finish().is_ok() {
                            *self = Self::new();
                        }
                        return Ok(());
                    }
                    Err(error) => {
                        *self = Self::Failed;
                        return emit(Piece::Failure(error));
                    }
                }
            },
            Self::Searching { undecided, skipped } => {
                let joined = [undecided, bytes].concat();
                let start = (0..joined.len()).find(|&at| starts_frame(&joined[at..], codec));
                let passed = start.unwrap_or(joined.len().saturating_sub(PREFIX_LEN + HEAD_LEN));
                *skipped = skipped.map(|count| count + passed);
                if start.is_none() {
                    *undecided = joined[passed..].to_vec();
                    return Ok(());
                }
                if let Some(count @ 1..) = *skipped {
                    emit(Piece::Remainder(count))?;
                }
                *self = Self::new();
                self.push(&joined[passed..], codec, emit)
            }
            Self::Failed => Ok(()),
        }
    }

    /// Ends the stream, and gives what was left over.
    pub(super) fn finish(&mut self) -> Option<Piece<'static>> {
        match std::mem::replace(self, Self::Failed) {
            Self::InStep(splitter) => splitter.finish().err().map(Piece::Failure),
            Self::Searching { undecided, skipped } => {
                Some(skipped? + undecided.len()).filter(|&count| count > 0).map(Piece::Remainder)
            }
            Self::Failed => None,
        }
    }

    pub(super) fn weight(&self) -> usize {
        match self {
            // Not its capacity, which can be twice a large frame but is never touched.
            Self::InStep(splitter) => match splitter.finish() {
                Err(FrameError::Truncated { received }) => splitter.capacity().min(received + PAGE),
                _ => splitter.capacity(),
            },
            _ => 0,
        }
    }
}

fn starts_frame(bytes: &[u8], codec: &dyn Codec) -> bool {
    let Some((prefix, rest)) = bytes.split_first_chunk() else { return false };
    let length = u32::from_be_bytes(*prefix) as usize;
    let is_plausible =
        |next: &[u8; PREFIX_LEN]| u32::from_be_bytes(*next) as usize <= codec.frame_limit();
    is_plausible(prefix)
        && rest.get(length..).and_then(<[u8]>::first_chunk).is_none_or(is_plausible)
        && rest
            .get(..length.min(HEAD_LEN))
            .is_some_and(|head| codec.recognize(length, head).is_some())
}
