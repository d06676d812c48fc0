use core::fmt;
use core::time::Duration;

use bnet_frame::{FrameError, FrameWriter, PREFIX_LEN};
use bnet_proto::v2::{Case, Message};
use bytes::{Buf, BytesMut};
use tickwire_core::{Delivery, Peer, Transmit};

/// How long a closing connection waits for a blocked peer to take its last bytes.
pub(crate) const CLOSE_TIMEOUT: Duration = Duration::from_secs(2);
/// The most bytes in one transmit, so that the host can say `Blocked` before a backlog is its own.
const MAX_TRANSMIT: usize = 64 * 1024;
/// A buffer that has held more is freed once it is empty, so that an idle peer costs little.
const IDLE_CAPACITY: usize = 4096;

/// Why a message was not sent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SendError {
    /// The handshake has not succeeded, or the connection has ended.
    #[error("the connection is not authenticated")]
    NotAuthenticated,
    /// The other end sends this case, or the session does so by itself.
    #[error("the application may not send `{0}` from this end")]
    WrongCase(Case),
    /// The message is longer than the other end accepts.
    #[error("{0}")]
    Frame(#[from] FrameError),
    /// Too many bytes are unsent. A client may try again later; a zone has dropped the client.
    #[error("too many bytes are waiting to be sent")]
    QueueFull,
    /// Two tiles in a row are too far apart to encode.
    #[error("the path jumps too far")]
    InvalidPath,
}

/// An envelope to send.
#[derive(Clone, Copy)]
pub(crate) enum Outgoing<'a> {
    Message(&'a Message),
    Raw(&'a [u8]),
}

/// The frames that one connection has yet to hand to the host, and how it is to end.
pub(crate) struct Outbox {
    peer: Peer,
    writer: FrameWriter,
    unsent: BytesMut,
    has_grown: bool,
    pub(crate) is_blocked: bool,
    /// Follows the last byte.
    ending: Option<Transmit>,
}

impl Outbox {
    pub(crate) fn new(peer: Peer, max_frame_len: usize) -> Self {
        Self {
            peer,
            writer: FrameWriter::new(max_frame_len),
            unsent: BytesMut::new(),
            has_grown: false,
            is_blocked: false,
            ending: None,
        }
    }

    pub(crate) fn peer(&self) -> Peer {
        self.peer
    }

    pub(crate) fn unsent(&self) -> usize {
        self.unsent.len()
    }

    /// Queues a frame, unless that would leave more than `max_backlog` bytes waiting.
    pub(crate) fn push(
        &mut self,
        envelope: Outgoing<'_>,
        max_backlog: usize,
    ) -> Result<(), SendError> {
        let len = match envelope {
            Outgoing::Message(message) => message.encoded_len(),
            Outgoing::Raw(bytes) => bytes.len(),
        };
        let mut prefix = [0; PREFIX_LEN];
        self.writer.write_prefix(len, &mut &mut prefix[..])?;
        if PREFIX_LEN + len > max_backlog.saturating_sub(self.unsent.len()) {
            return Err(SendError::QueueFull);
        }
        self.unsent.reserve(PREFIX_LEN + len);
        self.unsent.extend_from_slice(&prefix);
        match envelope {
            Outgoing::Message(message) => message.encode(&mut self.unsent),
            Outgoing::Raw(bytes) => self.unsent.extend_from_slice(bytes),
        }
        self.has_grown |= self.unsent.len() > IDLE_CAPACITY;
        Ok(())
    }

    /// Closes once all that is queued has been handed over.
    pub(crate) fn close(&mut self) {
        self.ending = Some(Transmit::close(self.peer));
    }

    /// Closes now, and drops what is queued.
    pub(crate) fn abort(&mut self) {
        self.clear();
        self.ending = Some(Transmit::abort(self.peer));
    }

    pub(crate) fn clear(&mut self) {
        self.unsent = BytesMut::new();
    }

    pub(crate) fn has_output(&self) -> bool {
        if self.unsent.is_empty() { self.ending.is_some() } else { !self.is_blocked }
    }

    pub(crate) fn poll(&mut self, buf: &mut BytesMut) -> Option<Transmit> {
        if self.unsent.is_empty() {
            return self.ending.take();
        }
        if self.is_blocked {
            return None;
        }
        let count = self.unsent.len().min(MAX_TRANSMIT);
        buf.extend_from_slice(&self.unsent[..count]);
        self.unsent.advance(count);
        if self.unsent.is_empty() && self.has_grown {
            self.unsent = BytesMut::new();
            self.has_grown = false;
        }
        Some(Transmit::send(self.peer, Delivery::Reliable))
    }
}

/// Leaves out the bytes, which may hold a token.
impl fmt::Debug for Outbox {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Outbox")
            .field("unsent", &self.unsent.len())
            .field("is_blocked", &self.is_blocked)
            .finish_non_exhaustive()
    }
}
