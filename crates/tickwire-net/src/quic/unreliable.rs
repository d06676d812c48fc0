//! Sending unreliable messages without building up a backlog.

use std::collections::VecDeque;
use std::task::{Context, Poll};

use bytes::Bytes;
use futures_util::future::BoxFuture;
use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};

/// Large messages in flight at most: 30 a second at a round trip of 250 ms.
pub(super) const MAX_STREAMS: usize = 8;

#[derive(Default)]
pub(super) struct Unreliable {
    /// A datagram that waits for room. The peer is blocked meanwhile.
    datagram: Option<BoxFuture<'static, ()>>,
    /// Each ends, with its size, once the peer has acknowledged it.
    streams: FuturesUnordered<BoxFuture<'static, usize>>,
    stream_bytes: usize,
    /// At most one of each kind.
    waiting: VecDeque<Bytes>,
}

impl Unreliable {
    pub(super) fn is_backed_up(&self) -> bool {
        self.datagram.is_some()
    }

    pub(super) fn send(&mut self, connection: &quinn::Connection, message: Bytes) {
        match connection.send_datagram_wait(message.clone()).now_or_never() {
            Some(Ok(())) => {}
            None => {
                let connection = connection.clone();
                self.datagram =
                    Some(async move { _ = connection.send_datagram_wait(message).await }.boxed());
            }
            Some(Err(_)) => {
                match self.waiting.iter_mut().find(|old| old.first() == message.first()) {
                    Some(old) => *old = message,
                    None => self.waiting.push_back(message),
                }
            }
        }
    }

    pub(super) fn poll(&mut self, cx: &mut Context<'_>, connection: &quinn::Connection) {
        self.datagram.take_if(|datagram| datagram.poll_unpin(cx).is_ready());
        loop {
            while let Poll::Ready(Some(size)) = self.streams.poll_next_unpin(cx) {
                self.stream_bytes -= size;
            }
            if self.waiting.is_empty() || !self.has_room(connection) {
                return;
            }
            if let Some(message) = self.waiting.pop_front() {
                self.stream_bytes += message.len();
                self.streams.push(send_stream(connection.clone(), message).boxed());
            }
        }
    }

    /// A stream that starts beyond the congestion window would only wait, and grow stale.
    fn has_room(&self, connection: &quinn::Connection) -> bool {
        self.streams.len() < MAX_STREAMS
            && (self.stream_bytes as u64) < connection.stats().path.cwnd
    }
}

async fn send_stream(connection: quinn::Connection, message: Bytes) -> usize {
    let size = message.len();
    if let Ok(mut stream) = connection.open_uni().await
        && stream.write_chunk(message).await.is_ok()
        && stream.finish().is_ok()
    {
        _ = stream.stopped().await;
    }
    size
}
