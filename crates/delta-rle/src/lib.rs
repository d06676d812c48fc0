//! Snapshot deltas for games: send each player only the bytes that changed.
//!
//! # Lay the snapshot out in stable slots
//!
//! A snapshot is any bytes that the game makes once a tick. Deltas compare them by position, so
//! give each entity a slot of fixed size, keep it there for life, and zero the slot when it goes.
//! Closing the gap in a packed array instead makes every later byte look changed.
//!
//! ```
//! let slots: Vec<[u8; 16]> = (1..=100).map(|id| [id; 16]).collect();
//!
//! let mut stable = slots.clone();
//! stable[3] = [0; 16];
//!
//! let mut packed = slots.clone();
//! packed.remove(3);
//! packed.push([0; 16]);
//!
//! for (new, delta_len) in [(stable, 24), (packed, 1_560)] {
//!     let mut delta = Vec::new();
//!     delta_rle::encode(slots.as_flattened(), new.as_flattened(), &mut delta)?;
//!     assert_eq!(delta.len(), delta_len);
//! }
//! # Ok::<(), delta_rle::EncodeError>(())
//! ```
//!
//! Put anything of varying length at the end. Write numbers little-endian, at multiples of four
//! bytes where you can: the [`compact`] format is shortest for those.
//!
//! # Send snapshots
//!
//! A [`Sender`] keeps recent snapshots, a [`Feed`] for each player remembers what that player has,
//! and the player's [`Receiver`] rebuilds them. They open no socket and read no clock: carry their
//! packets both ways, over anything, plain UDP included.
//!
//! ```
//! use delta_rle::{Feed, FeedConfig, Format, Instant, Mode, Received, Receiver, Sender};
//!
//! let config =
//!     FeedConfig::default().mode(Mode::Acknowledged).format(Format::Compact).max_payload(1_200);
//! let (mut sender, mut feed) = (Sender::default(), Feed::new(config));
//! let mut receiver = Receiver::default();
//!
//! let mut world = vec![0; 64_000];
//! for tick in 0..30 {
//!     let now = Instant::from_millis(u64::from(tick) * 33);
//!     world[tick as usize] += 1;
//!
//!     // The server pushes once a tick, and then drains each player's feed.
//!     sender.push(tick, &world)?;
//!     while let Some(packet) = sender.poll_packet(now, &mut feed) {
//!         // The client takes in what arrives...
//!         if let Received::Snapshot(tick) = receiver.handle(packet)? {
//!             assert_eq!(receiver.latest(), Some((tick, world.as_slice())));
//!         }
//!     }
//!     // ...and answers.
//!     while let Some(packet) = receiver.poll_packet() {
//!         sender.handle(now, &mut feed, packet)?;
//!     }
//! }
//! assert_eq!(receiver.stats().snapshots, 30);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! To keep baselines yourself, use the formats alone: [`encode`], [`decode`] and [`apply`] for the
//! documented one, which is `(skip:u32 copy:u32 data[copy])*`, or the [`compact`] module.
//!
//! # Features
//!
//! Both are on by default. `simd` picks vector instructions at run time, and needs `std`. Without
//! `std` the crate needs only `alloc`. The bytes are the same in every build.

#![no_std]
#![forbid(unsafe_code)]

extern crate alloc;
#[cfg(any(feature = "std", test))]
extern crate std;

mod blocks;
pub mod compact;
mod comparison;
mod config;
mod error;
mod history;
mod lanes;
mod packet;
mod parts;
mod reader;
mod receiver;
mod rle;
mod sender;

pub use config::{Config, FeedConfig, Format, Mode};
pub use error::{DecodeError, DecodeErrorKind, EncodeError};
pub use packet::{Packet, SplitPacket};
pub use receiver::{Received, Receiver, ReceiverStats};
pub use rle::{apply, decode, encode};
pub use sender::{Feed, SendError, Sender};
pub use tickwire_core::Instant;

/// The default limit on a snapshot's length: 16 MiB.
pub const DEFAULT_MAX_SNAPSHOT: usize = 16 << 20;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
