//! Puts a peer's messages together from the reliable stream, large messages' streams and datagrams.
//!
//! Nothing is read from quinn until the next message is asked for, so a machine that falls behind
//! slows its peer. Unfinished messages share one limit. Past it, the newest large ones are dropped,
//! which is allowed since they are unreliable.

use std::collections::{BTreeMap, BTreeSet};
use std::{iter, mem};

use bytes::{Buf, Bytes};
use quinn_proto::{Connection, Dir, StreamId};
use tickwire_core::CloseCause;

use super::read::{Read, read};
use super::webtransport::strip_datagram_head;

/// Room for other unfinished messages beside one of the greatest length.
const SPARE_BYTES: usize = 64 * 1024;
const PREFIX_LEN: usize = 4;

pub(super) struct Incoming {
    max_message_len: usize,
    pub(super) is_webtransport: bool,
    /// The reliable stream, while quinn may hold more of it.
    readable_reliable: Option<StreamId>,
    /// What was read of the reliable stream, and is not yet cut up.
    unread: Bytes,
    /// The start of the next reliable message, with its prefix.
    partial: Vec<u8>,
    readable_large: BTreeSet<StreamId>,
    large: BTreeMap<StreamId, Vec<u8>>,
}

impl Incoming {
    pub(super) fn new(max_message_len: usize) -> Self {
        Self {
            max_message_len,
            is_webtransport: false,
            readable_reliable: None,
            unread: Bytes::new(),
            partial: Vec::new(),
            readable_large: BTreeSet::new(),
            large: BTreeMap::new(),
        }
    }

    pub(super) fn on_readable(&mut self, stream: StreamId) {
        match stream.dir() {
            Dir::Bi => self.readable_reliable = Some(stream),
            Dir::Uni => _ = self.readable_large.insert(stream),
        }
    }

    /// The next whole message. Reliable ones come first, since a datagram may depend on them.
    pub(super) fn next(&mut self, quic: &mut Connection) -> Result<Option<Bytes>, CloseCause> {
        if let Some(message) = self.next_reliable(quic)? {
            return Ok(Some(message));
        }
        while let Some(stream) = self.readable_large.pop_first() {
            if let Some(message) = self.read_large(quic, stream)? {
                return Ok(Some(message));
            }
        }
        let mut datagrams = iter::from_fn(|| quic.datagrams().recv());
        let datagram = match self.is_webtransport {
            true => datagrams.find_map(strip_datagram_head),
            false => datagrams.next(),
        };
        datagram.as_ref().map_or(Ok(()), |datagram| self.check_len(datagram.len()))?;
        Ok(datagram)
    }

    fn next_reliable(&mut self, quic: &mut Connection) -> Result<Option<Bytes>, CloseCause> {
        while let Some(stream) = self.readable_reliable {
            if let Some(message) = self.cut_reliable()? {
                return Ok(Some(message));
            }
            self.shed_large(quic);
            match read(quic, stream, usize::MAX) {
                Read::Bytes(bytes) => self.unread = bytes,
                Read::Finished if !self.partial.is_empty() => return Err(CloseCause::Other),
                // A peer with no more to say reliably may still listen.
                Read::NotYet | Read::Finished => self.readable_reliable = None,
                Read::Reset => return Err(CloseCause::Reset),
            }
        }
        Ok(None)
    }

    /// Takes a message from `unread`, or else moves all of that to `partial`.
    fn cut_reliable(&mut self) -> Result<Option<Bytes>, CloseCause> {
        if self.partial.is_empty()
            && let Some(end) = self.framed_len(&self.unread)?
            && end <= self.unread.len()
        {
            self.unread.advance(PREFIX_LEN);
            return Ok(Some(self.unread.split_to(end - PREFIX_LEN)));
        }
        loop {
            let end = self.framed_len(&self.partial)?;
            if end == Some(self.partial.len()) {
                return Ok(Some(Bytes::from(mem::take(&mut self.partial)).slice(PREFIX_LEN..)));
            }
            if self.unread.is_empty() {
                // An empty slice would keep its whole packet alive.
                self.unread = Bytes::new();
                return Ok(None);
            }
            let end = end.unwrap_or(PREFIX_LEN);
            let piece = self.unread.split_to(self.unread.len().min(end - self.partial.len()));
            append(&mut self.partial, &piece, end);
        }
    }

    /// The length, with its prefix, of the message that `bytes` begins.
    fn framed_len(&self, bytes: &[u8]) -> Result<Option<usize>, CloseCause> {
        let Some(&prefix) = bytes.first_chunk() else { return Ok(None) };
        let len = u32::from_be_bytes(prefix) as usize;
        self.check_len(len)?;
        Ok(Some(len.saturating_add(PREFIX_LEN)))
    }

    fn read_large(
        &mut self,
        quic: &mut Connection,
        stream: StreamId,
    ) -> Result<Option<Bytes>, CloseCause> {
        let mut message = self.large.remove(&stream).unwrap_or_default();
        loop {
            match read(quic, stream, usize::MAX) {
                Read::Bytes(bytes) => {
                    self.check_len(message.len() + bytes.len())?;
                    append(&mut message, &bytes, self.max_message_len);
                }
                Read::Finished => return Ok(Some(message.into())),
                // A stream that its sender gave up is a lost message, and no more.
                Read::Reset => return Ok(None),
                Read::NotYet => break,
            }
        }
        if !message.is_empty() {
            self.large.insert(stream, message);
            self.shed_large(quic);
        }
        Ok(None)
    }

    fn shed_large(&mut self, quic: &mut Connection) {
        let limit = self.max_message_len.saturating_add(SPARE_BYTES);
        let mut held =
            self.partial.capacity() + self.large.values().map(Vec::capacity).sum::<usize>();
        while held > limit
            && let Some((stream, message)) = self.large.pop_last()
        {
            held -= message.capacity();
            _ = quic.recv_stream(stream).stop(0u8.into());
        }
    }

    fn check_len(&self, len: usize) -> Result<(), CloseCause> {
        if len > self.max_message_len { Err(CloseCause::TooLarge) } else { Ok(()) }
    }
}

/// Memory grows with what has arrived, and never past `most`.
fn append(message: &mut Vec<u8>, bytes: &[u8], most: usize) {
    let needed = message.len() + bytes.len();
    if needed > message.capacity() {
        message.reserve_exact((2 * message.len()).min(most).max(needed) - message.len());
    }
    message.extend_from_slice(bytes);
}
