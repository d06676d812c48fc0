//! A WebTransport session, as a thin cover over the streams that any connection has.
//!
//! A connection that agrees on HTTP/3 stays in its handshake until its first bidirectional stream
//! has asked for a session, and been granted one. That stream then only tells when the browser
//! leaves. Every other stream opens with a head. Once that is read, the stream is handed on as a
//! native client's would be, or, if it is HTTP/3's own, read and ignored.

use std::collections::BTreeMap;
use std::sync::Arc;

use quinn_proto::coding::Codec;
use quinn_proto::crypto::rustls::HandshakeData;
use quinn_proto::{Connection, Dir, StreamId, VarInt};

use super::read::{Read, read};
use crate::browsers::Door;

/// HTTP/3's name in ALPN.
pub(crate) const H3: &[u8] = b"h3";
/// HTTP/3's error codes: for an orderly close, and for one that drops what is unsent.
pub(super) const H3_NO_ERROR: VarInt = VarInt::from_u32(0x100);
pub(super) const H3_REQUEST_CANCELLED: VarInt = VarInt::from_u32(0x10c);

/// The heads of what we send. Each ends in the session's number, which is that of its stream: 0.
pub(super) const DATAGRAM_HEAD: &[u8] = &[0];
pub(super) const LARGE_HEAD: &[u8] = &[0x40, LARGE_STREAM as u8, 0];
const LARGE_STREAM: u64 = 0x54;
const RELIABLE_STREAM: u64 = 0x41;
/// A browser's request is about 200 bytes.
const MAX_REQUEST_LEN: usize = 8192;

pub(super) struct Session {
    door: Arc<Door>,
    /// What has come of the request, until it is answered.
    request: Option<Vec<u8>>,
    /// The peer's streams that are neither handed on nor ended.
    streams: BTreeMap<StreamId, Stream>,
}

enum Stream {
    /// With what has come of its head.
    Unknown(Vec<u8>),
    Ignored,
}

/// What reading a stream has brought about.
pub(super) enum Outcome {
    Nothing,
    Granted,
    Refused,
    /// The browser has closed the session.
    Ended,
    /// The stream carries the game's messages, from its next byte.
    Messages,
}

impl Session {
    /// Starts one if the connection, whose TLS handshake has just ended, has agreed on HTTP/3.
    pub(super) fn start(quic: &mut Connection, door: Arc<Door>) -> Option<Box<Self>> {
        let handshake = quic.crypto_session().handshake_data()?.downcast::<HandshakeData>().ok()?;
        if handshake.protocol? != H3 {
            return None;
        }
        if let Some(control) = quic.streams().open(Dir::Uni) {
            _ = quic.send_stream(control).write(&door.settings());
        }
        Some(Box::new(Self { door, request: Some(Vec::new()), streams: BTreeMap::new() }))
    }

    pub(super) fn on_opened(&mut self, stream: StreamId) {
        if !is_request(stream) {
            self.streams.insert(stream, Stream::Unknown(Vec::new()));
        }
    }

    pub(super) fn on_readable(&mut self, quic: &mut Connection, id: StreamId) -> Outcome {
        if is_request(id) {
            return self.read_request(quic, id);
        }
        let Some(stream) = self.streams.get_mut(&id) else { return Outcome::Messages };
        loop {
            // A head is read a byte at a time, so that the message after it stays with quinn.
            let most = if matches!(stream, Stream::Ignored) { usize::MAX } else { 1 };
            match (read(quic, id, most), &mut *stream) {
                (Read::NotYet, _) => return Outcome::Nothing,
                (Read::Finished | Read::Reset, _) => {
                    self.streams.remove(&id);
                    return Outcome::Nothing;
                }
                (Read::Bytes(_), Stream::Ignored) => {}
                (Read::Bytes(byte), Stream::Unknown(head)) => {
                    head.extend_from_slice(&byte);
                    match is_the_games(id.dir(), head) {
                        None => {}
                        Some(false) => *stream = Stream::Ignored,
                        Some(true) => {
                            self.streams.remove(&id);
                            return Outcome::Messages;
                        }
                    }
                }
            }
        }
    }

    fn read_request(&mut self, quic: &mut Connection, id: StreamId) -> Outcome {
        let mut outcome = Outcome::Nothing;
        loop {
            let bytes = match read(quic, id, usize::MAX) {
                Read::Bytes(bytes) => bytes,
                Read::NotYet => return outcome,
                Read::Finished | Read::Reset => return Outcome::Ended,
            };
            // All that follows the request is a reason for closing, and the stream then ends.
            let Some(request) = &mut self.request else { continue };
            request.extend_from_slice(&bytes);
            let answer = match self.door.answer(request) {
                None if request.len() <= MAX_REQUEST_LEN => continue,
                answer => answer.unwrap_or(Err(Vec::new())),
            };
            self.request = None;
            let (Ok(response) | Err(response)) = &answer;
            _ = quic.send_stream(id).write(response);
            if answer.is_err() {
                _ = quic.send_stream(id).finish();
                return Outcome::Refused;
            }
            outcome = Outcome::Granted;
        }
    }
}

/// The message in a datagram, if that is for our session.
pub(super) fn strip_datagram_head(mut datagram: bytes::Bytes) -> Option<bytes::Bytes> {
    (VarInt::decode(&mut datagram).ok()?.into_inner() == 0).then_some(datagram)
}

fn is_request(stream: StreamId) -> bool {
    stream.dir() == Dir::Bi && stream.index() == 0
}

/// Whether a stream with this head carries our session's messages. `None` asks for more of it.
fn is_the_games(dir: Dir, mut head: &[u8]) -> Option<bool> {
    let mut next_number = || VarInt::decode(&mut head).ok().map(VarInt::into_inner);
    let expected = if dir == Dir::Bi { RELIABLE_STREAM } else { LARGE_STREAM };
    Some(next_number()? == expected && next_number()? == 0)
}
