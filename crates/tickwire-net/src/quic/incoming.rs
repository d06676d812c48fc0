//! All that arrives on a connection, as one stream.

use std::future::ready;

use bytes::Bytes;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use quinn::{
    ConnectionError, ReadError, ReadExactError, ReadToEndError, RecvStream, SendStream,
    TransportErrorCode,
};
use tickwire_core::CloseCause;

/// The application's error code for a close that drops what is unsent. An orderly one has 0.
pub(super) const ABORTED: u8 = 1;

pub(super) enum Arrival {
    /// The reliable stream is there to write to.
    Writer(SendStream),
    Message(Bytes),
    End(CloseCause),
}

/// A close comes only from the reliable stream, after every message that it holds.
pub(super) fn arrivals(
    connection: &quinn::Connection,
    limit: usize,
) -> BoxStream<'static, Arrival> {
    let datagrams = stream::unfold(connection.clone(), async |connection| {
        Some((Arrival::Message(connection.read_datagram().await.ok()?), connection))
    });
    let streams = stream::unfold(connection.clone(), async |connection| {
        Some((connection.accept_uni().await.ok()?, connection))
    });
    // The transport's own limit on streams bounds these.
    let large = streams.map(move |stream| read_large(stream, limit)).buffer_unordered(usize::MAX);
    let reliable = reliable(connection.clone(), limit).flatten_stream();
    stream::select(reliable, stream::select(datagrams, large.filter_map(ready))).boxed()
}

pub(super) fn cause_of(error: ConnectionError) -> CloseCause {
    tracing::debug!(%error, "a QUIC connection ended");
    // TLS alerts: 42 to 48 are about the certificate, and 120 is "no application protocol".
    let is_alert = |code, alert| code == TransportErrorCode::crypto(alert);
    match error {
        ConnectionError::ApplicationClosed(close) if close.error_code != ABORTED.into() => {
            CloseCause::Finished
        }
        ConnectionError::ApplicationClosed(_) | ConnectionError::Reset => CloseCause::Reset,
        ConnectionError::TimedOut => CloseCause::TimedOut,
        ConnectionError::TransportError(error)
            if [42, 43, 44, 45, 46, 48].iter().any(|&alert| is_alert(error.code, alert)) =>
        {
            CloseCause::Untrusted
        }
        ConnectionError::ConnectionClosed(close) => match close.error_code {
            TransportErrorCode::CONNECTION_REFUSED => CloseCause::Refused,
            TransportErrorCode::NO_ERROR => CloseCause::Finished,
            code if is_alert(code, 120) => CloseCause::WrongProtocol,
            _ => CloseCause::Other,
        },
        _ => CloseCause::Other,
    }
}

async fn reliable(connection: quinn::Connection, limit: usize) -> BoxStream<'static, Arrival> {
    let opened = if connection.side().is_client() {
        connection.open_bi().await
    } else {
        connection.accept_bi().await
    };
    let (writer, reader) = match opened {
        Ok(halves) => halves,
        Err(error) => return stream::iter([Arrival::End(cause_of(error))]).boxed(),
    };
    _ = writer.set_priority(1);
    let messages =
        stream::unfold((connection, reader), move |(connection, mut reader)| async move {
            let arrival = match read_prefixed(&mut reader, limit).await {
                Ok(Some(message)) => Arrival::Message(message),
                // A peer with no more to say reliably may still listen.
                Ok(None) => Arrival::End(cause_of(connection.closed().await)),
                Err(cause) => Arrival::End(cause),
            };
            Some((arrival, (connection, reader)))
        });
    stream::iter([Arrival::Writer(writer)]).chain(messages).boxed()
}

/// The next message, or `None` at the end of the stream. Memory grows with what has arrived.
async fn read_prefixed(reader: &mut RecvStream, limit: usize) -> Result<Option<Bytes>, CloseCause> {
    let mut prefix = [0; 4];
    let length = match reader.read_exact(&mut prefix).await {
        Ok(()) => u32::from_be_bytes(prefix) as usize,
        Err(ReadExactError::FinishedEarly(0)) => return Ok(None),
        Err(ReadExactError::FinishedEarly(_)) => return Err(CloseCause::Other),
        Err(ReadExactError::ReadError(error)) => return Err(read_failure(error)),
    };
    if length > limit {
        return Err(CloseCause::TooLarge);
    }
    let mut message = Vec::new();
    while message.len() < length {
        let chunk = reader.read_chunk(length - message.len(), true).await.map_err(read_failure)?;
        message.extend_from_slice(&chunk.ok_or(CloseCause::Other)?.bytes);
    }
    Ok(Some(message.into()))
}

/// A stream that its sender gave up is a lost message, and no more.
async fn read_large(mut reader: RecvStream, limit: usize) -> Option<Arrival> {
    match reader.read_to_end(limit).await {
        Ok(message) => Some(Arrival::Message(message.into())),
        Err(ReadToEndError::TooLong) => Some(Arrival::End(CloseCause::TooLarge)),
        Err(ReadToEndError::Read(_)) => None,
    }
}

fn read_failure(error: ReadError) -> CloseCause {
    match error {
        ReadError::ConnectionLost(error) => cause_of(error),
        _ => CloseCause::Reset,
    }
}
