use crate::DEFAULT_MAX_SNAPSHOT;

/// Keeps a snapshot with its header within a 32-bit length, and within any address space.
const LARGEST_SNAPSHOT: usize = 1 << 30;

/// The limits of a [`Sender`](crate::Sender) or a [`Receiver`](crate::Receiver). Give both the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Config {
    pub(crate) max_snapshot: usize,
    pub(crate) history_len: usize,
    pub(crate) history_bytes: usize,
    pub(crate) keyframe_interval: u32,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            max_snapshot: DEFAULT_MAX_SNAPSHOT,
            history_len: 64,
            history_bytes: 64 << 20,
            keyframe_interval: 30,
        }
    }
}

impl Config {
    /// The longest snapshot, in bytes. The default is 16 MiB, and anything over 1 GiB counts as that.
    #[must_use]
    pub fn max_snapshot(self, bytes: usize) -> Self {
        Self { max_snapshot: bytes.min(LARGEST_SNAPSHOT), ..self }
    }

    /// How many snapshots to keep as baselines. They must span a few round trips, or
    /// [`Mode::Acknowledged`] falls back to keyframes. The default is 64.
    ///
    /// The newest snapshot and one baseline are kept whatever the limits.
    #[must_use]
    pub fn history_len(self, snapshots: usize) -> Self {
        Self { history_len: snapshots, ..self }
    }

    /// How much memory the kept snapshots may take. The default is 64 MiB.
    #[must_use]
    pub fn history_bytes(self, bytes: usize) -> Self {
        Self { history_bytes: bytes, ..self }
    }

    /// In [`Mode::Keyframe`], a sender makes one snapshot in this many a keyframe. The default is
    /// 30, and 0 counts as 1. A receiver ignores it.
    #[must_use]
    pub fn keyframe_interval(self, snapshots: u32) -> Self {
        Self { keyframe_interval: snapshots.max(1), ..self }
    }
}

/// How snapshots are sent to one receiver.
///
/// The default is the documented protocol: [`Mode::Keyframe`], [`Format::Rle`] and no splitting.
/// It needs no packets back from the receiver.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct FeedConfig {
    pub(crate) mode: Mode,
    pub(crate) format: Format,
    pub(crate) max_payload: Option<usize>,
}

impl FeedConfig {
    /// What deltas are made against.
    #[must_use]
    pub fn mode(self, mode: Mode) -> Self {
        Self { mode, ..self }
    }

    /// How deltas are written.
    #[must_use]
    pub fn format(self, format: Format) -> Self {
        Self { format, ..self }
    }

    /// The largest packet to send, or `None` for no limit. A larger one is split, which needs the
    /// receiver's packets to come back. Anything under 32 counts as 32, to leave room for a header.
    #[must_use]
    pub fn max_payload(self, bytes: impl Into<Option<usize>>) -> Self {
        Self { max_payload: bytes.into().map(|bytes| bytes.max(32)), ..self }
    }
}

/// What a delta is made against.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Mode {
    /// The latest keyframe. If that is lost, the receiver waits for the next periodic one.
    #[default]
    Keyframe,
    /// The newest snapshot that the receiver has confirmed. There are no periodic keyframes.
    Acknowledged,
}

/// How a delta is written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Format {
    /// The documented runs of [`encode`](crate::encode). A change of length needs a keyframe.
    #[default]
    Rle,
    /// The [`compact`](crate::compact) format.
    Compact,
}
