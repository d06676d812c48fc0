//! Snapshot deltas.

use std::mem::MaybeUninit;

use delta_rle::{Config, FeedConfig, Format, Mode, Received, compact};

use crate::bare::time;
use crate::pointers::{fill, invalid, items, put, required};
use crate::status::{Failure, Outcome, Status, guard, guard_pointer};

/// Keeps a game's recent snapshots, and makes packets of the newest for each feed.
pub struct Sender(delta_rle::Sender);

/// What a sender knows about one player.
pub struct Feed(delta_rle::Feed);

/// Rebuilds snapshots from a sender's packets.
pub struct Receiver(delta_rle::Receiver);

/// Bytes that are borrowed from a sender or a receiver, until the next call that is given that.
/// If there are none to give, `bytes` is NULL.
#[repr(C)]
pub struct Bytes {
    pub bytes: *const u8,
    pub len: usize,
}

/// Writes the delta from `baseline` to `snapshot` to `delta`, in the compact format or the
/// documented one. `delta_len` is its length, even if it is over `capacity`, which is an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_delta_encode(
    is_compact: bool,
    baseline: *const u8,
    baseline_len: usize,
    snapshot: *const u8,
    snapshot_len: usize,
    delta: *mut u8,
    capacity: usize,
    delta_len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| unsafe {
        let baseline = items(baseline, baseline_len, "baseline")?;
        let snapshot = items(snapshot, snapshot_len, "snapshot")?;
        let mut out = Vec::new();
        if is_compact {
            compact::encode(baseline, snapshot, &mut out);
        } else {
            delta_rle::encode(baseline, snapshot, &mut out).map_err(invalid)?;
        }
        required(delta_len, "delta_len")?.write(out.len());
        fill(delta, capacity, &out, "delta")
    })
}

/// Writes what `delta` makes of `baseline` to `snapshot`, which may be the same buffer.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_delta_decode(
    is_compact: bool,
    baseline: *const u8,
    baseline_len: usize,
    delta: *const u8,
    delta_len: usize,
    snapshot: *mut u8,
    capacity: usize,
    snapshot_len: Option<&mut MaybeUninit<usize>>,
) -> Status {
    guard(|| unsafe {
        let baseline = items(baseline, baseline_len, "baseline")?;
        let delta = items(delta, delta_len, "delta")?;
        let mut out = Vec::new();
        if is_compact {
            compact::decode(baseline, delta, capacity, &mut out)?;
        } else {
            delta_rle::decode(baseline, delta, &mut out)?;
        }
        put(snapshot_len, "snapshot_len", || {
            fill(snapshot, capacity, &out, "snapshot").map(|()| out.len())
        })
    })
}

/// A sender of snapshots of up to `max_snapshot` bytes, or 16 MiB if that is 0. It is yours to free.
#[unsafe(no_mangle)]
pub extern "C" fn tw_sender_new(max_snapshot: usize) -> Option<Box<Sender>> {
    guard_pointer(|| Ok(Box::new(Sender(delta_rle::Sender::new(config(max_snapshot))))))
}

/// Frees a sender. NULL is harmless.
#[unsafe(no_mangle)]
pub extern "C" fn tw_sender_free(sender: Option<Box<Sender>>) {
    drop(sender);
}

/// Makes a copy of `snapshot` the newest. Its tick must be after the last one's.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_sender_push(
    sender: Option<&mut Sender>,
    tick: u32,
    snapshot: *const u8,
    len: usize,
) -> Status {
    guard(|| {
        let snapshot = unsafe { items(snapshot, len, "snapshot") }?;
        required(sender, "sender")?.0.push(tick, snapshot).map_err(|error| match error {
            delta_rle::SendError::TooLarge { .. } => Failure(Status::TooLarge, error.to_string()),
            _ => invalid(error),
        })
    })
}

/// Gives the next packet for a feed's receiver, which may be lost, repeated or overtaken. Call it
/// in each tick until there is none.
#[unsafe(no_mangle)]
pub extern "C" fn tw_sender_poll_packet(
    sender: Option<&mut Sender>,
    now: u64,
    feed: Option<&mut Feed>,
    packet: Option<&mut MaybeUninit<Bytes>>,
) -> Status {
    guard(|| {
        let (sender, feed) = (required(sender, "sender")?, required(feed, "feed")?);
        put(packet, "packet", || lend(sender.0.poll_packet(time(now)?, &mut feed.0)))
    })
}

/// Takes in a packet from a feed's receiver.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_sender_handle(
    sender: Option<&mut Sender>,
    now: u64,
    feed: Option<&mut Feed>,
    packet: *const u8,
    len: usize,
) -> Status {
    guard(|| {
        let (sender, feed) = (required(sender, "sender")?, required(feed, "feed")?);
        Ok(sender.0.handle(time(now)?, &mut feed.0, unsafe { items(packet, len, "packet") }?)?)
    })
}

/// A feed for one player. It is yours to free.
///
/// Deltas are made against the newest snapshot that the player has acknowledged, or else against
/// periodic keyframes. A packet over `max_payload` is split, unless that is 0.
#[unsafe(no_mangle)]
pub extern "C" fn tw_feed_new(
    is_acknowledged: bool,
    is_compact: bool,
    max_payload: usize,
) -> Option<Box<Feed>> {
    let config = FeedConfig::default()
        .mode(if is_acknowledged { Mode::Acknowledged } else { Mode::Keyframe })
        .format(if is_compact { Format::Compact } else { Format::Rle })
        .max_payload((max_payload != 0).then_some(max_payload));
    guard_pointer(|| Ok(Box::new(Feed(delta_rle::Feed::new(config)))))
}

/// Frees a feed. NULL is harmless.
#[unsafe(no_mangle)]
pub extern "C" fn tw_feed_free(feed: Option<Box<Feed>>) {
    drop(feed);
}

/// A receiver of snapshots of up to `max_snapshot` bytes, or 16 MiB if that is 0. It is yours to free.
#[unsafe(no_mangle)]
pub extern "C" fn tw_receiver_new(max_snapshot: usize) -> Option<Box<Receiver>> {
    guard_pointer(|| Ok(Box::new(Receiver(delta_rle::Receiver::new(config(max_snapshot))))))
}

/// Frees a receiver. NULL is harmless.
#[unsafe(no_mangle)]
pub extern "C" fn tw_receiver_free(receiver: Option<Box<Receiver>>) {
    drop(receiver);
}

/// Takes in a packet from the sender, and says whether that has made a newer snapshot.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn tw_receiver_handle(
    receiver: Option<&mut Receiver>,
    packet: *const u8,
    len: usize,
    is_new: Option<&mut MaybeUninit<bool>>,
) -> Status {
    guard(|| {
        let (receiver, packet) =
            (required(receiver, "receiver")?, unsafe { items(packet, len, "packet") }?);
        put(is_new, "is_new", || Ok(matches!(receiver.0.handle(packet)?, Received::Snapshot(_))))
    })
}

/// The newest snapshot, if there is one, with its tick.
#[unsafe(no_mangle)]
pub extern "C" fn tw_receiver_latest(
    receiver: Option<&Receiver>,
    tick: Option<&mut MaybeUninit<u32>>,
    snapshot: Option<&mut MaybeUninit<Bytes>>,
) -> Status {
    guard(|| {
        let (number, bytes) = required(receiver, "receiver")?.0.latest().unzip();
        required(tick, "tick")?.write(number.unwrap_or(0));
        put(snapshot, "snapshot", || lend(bytes))
    })
}

/// Gives the next packet for the sender. Call it after taking in packets, until there is none.
#[unsafe(no_mangle)]
pub extern "C" fn tw_receiver_poll_packet(
    receiver: Option<&mut Receiver>,
    packet: Option<&mut MaybeUninit<Bytes>>,
) -> Status {
    guard(|| put(packet, "packet", || lend(required(receiver, "receiver")?.0.poll_packet())))
}

fn config(max_snapshot: usize) -> Config {
    match max_snapshot {
        0 => Config::default(),
        bytes => Config::default().max_snapshot(bytes),
    }
}

fn lend(bytes: Option<&[u8]>) -> Outcome<Bytes> {
    let none = Bytes { bytes: std::ptr::null(), len: 0 };
    Ok(bytes.map_or(none, |bytes| Bytes { bytes: bytes.as_ptr(), len: bytes.len() }))
}

impl From<delta_rle::DecodeError> for Failure {
    fn from(error: delta_rle::DecodeError) -> Self {
        match error.kind() {
            delta_rle::DecodeErrorKind::TooLarge { .. } => {
                Self(Status::TooLarge, error.to_string())
            }
            _ => Self(Status::Malformed, error.to_string()),
        }
    }
}
