//! The stream of wire version 2, in which a value is coded against those that the receiver holds.
//!
//! Both ends keep a [`History`](history::History) of each streamed property: the values that went
//! in the last [`WINDOW`] ticks, and the one before those. The receiver acknowledges each datagram
//! that it could read to the end. A datagram names three past ticks, and each value in it is
//! [guessed](guess) from what the property was as of those. The sender relies on that only if
//! every sample that the receiver would pick has been acknowledged. So a datagram needs no other
//! that may have been lost, and a reader that got the lost ones too picks the same samples.
//!
//! The [`Packer`] holds the sender's histories. It codes a value once for each choice of samples,
//! and copies those bits to all who need them. A [`Channel`] holds what one receiver has been sent
//! and has acknowledged. The [`Unpacker`] is the receiver. It works by the server's schema and
//! keeps its own copy of the samples, so it does not matter what the game then does with a value.

mod acks;
mod ages;
mod bits;
mod channel;
mod guess;
mod history;
mod lanes;
mod layout;
mod packer;
mod patch;
mod queue;
mod unpacker;

pub(crate) use self::channel::{Channel, SlotId};
pub(crate) use self::layout::Layout;
pub(crate) use self::packer::Packer;
pub use self::patch::apply_patch;
pub(crate) use self::patch::make_patch;
pub(crate) use self::queue::{Queue, Queued};
pub use self::unpacker::{Unpacked, Unpacker};

/// A sample this many ticks old is used only alone, and its acknowledgement comes too late.
pub(crate) const WINDOW: u64 = 32;

/// The step between entities that stands for "flags follow". Longer steps are sent as one more.
const ESCAPE: u64 = 3;
const FLAGS_LEN: u32 = 5;
/// The two lowest flags are the form of the value.
const FORM: u64 = 0b11;
/// With a whole value its kind follows, and with any other form its own ages do.
const HAS_DETAIL: u64 = 1 << 2;
const HAS_NOTE: u64 = 1 << 3;
/// This update has a time, and so has each one after it.
const STARTS_TIMES: u64 = 1 << 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Form {
    /// Each number's distance from a guess.
    Guessed = 0,
    Patch = 1,
    Whole = 2,
}
