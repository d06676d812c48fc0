//! Takes the next bytes of one of quinn's streams.

use bytes::Bytes;
use quinn_proto::{Connection, ReadError, StreamId};

pub(super) enum Read {
    Bytes(Bytes),
    NotYet,
    Finished,
    Reset,
}

pub(super) fn read(quic: &mut Connection, stream: StreamId, most: usize) -> Read {
    let mut stream = quic.recv_stream(stream);
    // It has ended or was stopped, and this is a late notice of it.
    let Ok(mut chunks) = stream.read(true) else { return Read::NotYet };
    let chunk = chunks.next(most);
    // The credit that reading frees leaves with the next acknowledgement.
    _ = chunks.finalize();
    match chunk {
        Ok(Some(chunk)) => Read::Bytes(chunk.bytes),
        Ok(None) => Read::Finished,
        Err(ReadError::Blocked) => Read::NotYet,
        Err(ReadError::Reset(_)) => Read::Reset,
    }
}
