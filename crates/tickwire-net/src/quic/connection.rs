use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use bytes::{Buf, BufMut, BytesMut};
use futures_util::future::BoxFuture;
use futures_util::stream::BoxStream;
use futures_util::{FutureExt, StreamExt};
use quinn::{SendStream, WriteError};
use tickwire_core::{CloseCause, Delivery, Link, Payload, Peer};
use tokio::time::{Instant, timeout_at};

use super::incoming::{ABORTED, Arrival, arrivals};
use super::unreliable::Unreliable;
use crate::socket::{Countdown, HIGH_WATER, LINGER, News, Socket, Turn};

pub(super) struct Connection {
    connection: quinn::Connection,
    /// A client's own socket.
    endpoint: Option<quinn::Endpoint>,
    local: SocketAddr,
    /// As last reported.
    link: Option<Link>,
    arrivals: BoxStream<'static, Arrival>,
    /// Absent on a server until the client has spoken.
    writer: Option<SendStream>,
    unsent: BytesMut,
    unreliable: Unreliable,
    is_blocked: bool,
    /// Runs while the peer takes none of the unsent bytes.
    stall: Countdown,
    closing: Option<BoxFuture<'static, ()>>,
}

impl Connection {
    pub(super) fn new(
        connection: quinn::Connection,
        local: SocketAddr,
        max_message_len: usize,
        endpoint: Option<quinn::Endpoint>,
    ) -> Self {
        Self {
            arrivals: arrivals(&connection, max_message_len),
            connection,
            endpoint,
            local,
            link: None,
            writer: None,
            unsent: BytesMut::new(),
            unreliable: Unreliable::default(),
            is_blocked: false,
            stall: Countdown::default(),
            closing: None,
        }
    }

    /// Writes what it can, and says whether the peer still takes reliable messages.
    fn write(&mut self, cx: &mut Context<'_>) -> bool {
        self.unreliable.poll(cx, &self.connection);
        while let Some(writer) = self.writer.as_mut().filter(|_| !self.unsent.is_empty()) {
            match Pin::new(writer).poll_write(cx, &self.unsent) {
                Poll::Pending => break,
                Poll::Ready(Ok(size)) => self.unsent.advance(size),
                Poll::Ready(Err(WriteError::Stopped(_))) => return false,
                // Reading reports this, after the peer's last messages.
                Poll::Ready(Err(_)) => self.unsent.clear(),
            }
            self.stall.stop();
        }
        true
    }

    fn is_backed_up(&self) -> bool {
        self.unsent.len() >= HIGH_WATER || self.unreliable.is_backed_up()
    }

    fn current_link(&self) -> Link {
        let link = Link::new(self.connection.remote_address());
        self.connection.max_datagram_size().map_or(link, |size| link.with_max_unreliable(size))
    }
}

impl Socket for Connection {
    fn poll<'a>(&mut self, cx: &mut Context<'_>, turn: Turn<'a>) -> Poll<News<'a>> {
        if let Some(closing) = &mut self.closing {
            return closing.poll_unpin(cx).map(|()| News::Gone);
        }
        let link = self.current_link();
        match self.link.replace(link) {
            None => return Poll::Ready(News::Opened { local: self.local, link }),
            Some(old) if old != link => return Poll::Ready(News::LinkChanged(link)),
            Some(_) => {}
        }
        let is_heard = self.write(cx);
        if !self.unsent.is_empty() && self.stall.has_expired(cx, turn.stall_timeout) {
            self.abort();
            return Poll::Ready(News::Closed(CloseCause::TimedOut));
        }
        if self.is_blocked && !self.is_backed_up() {
            self.is_blocked = false;
            return Poll::Ready(News::Writable);
        }
        let arrival = match self.arrivals.poll_next_unpin(cx) {
            Poll::Pending if !is_heard => None,
            polled => ready!(polled),
        };
        Poll::Ready(match arrival {
            Some(Arrival::Writer(writer)) => {
                self.writer = Some(writer);
                News::Nothing
            }
            Some(Arrival::Message(message)) => News::Data(message.into()),
            Some(Arrival::End(cause)) => News::Closed(cause),
            None => News::Closed(CloseCause::Reset),
        })
    }

    fn send(&mut self, _: Peer, delivery: Delivery, bytes: Payload<'_>) -> bool {
        if delivery == Delivery::Reliable {
            self.unsent.put_u32(bytes.len() as u32);
            self.unsent.extend_from_slice(&bytes);
        } else {
            self.unreliable.send(&self.connection, bytes.into_bytes());
        }
        let newly_blocked = !self.is_blocked && self.is_backed_up();
        self.is_blocked |= newly_blocked;
        newly_blocked
    }

    fn flush(&mut self, waker: &Waker) {
        self.write(&mut Context::from_waker(waker));
    }

    fn close(&mut self) {
        let (connection, endpoint) = (self.connection.clone(), self.endpoint.take());
        let (mut writer, unsent) = (self.writer.take(), self.unsent.split().freeze());
        let mut arrivals =
            std::mem::replace(&mut self.arrivals, futures_util::stream::empty().boxed());
        let deadline = Instant::now() + LINGER;
        let closing = async move {
            let deliver = async {
                while writer.is_none() && !unsent.is_empty() {
                    match arrivals.next().await? {
                        Arrival::Writer(arrived) => writer = Some(arrived),
                        Arrival::Message(_) => {}
                        Arrival::End(_) => return None,
                    }
                }
                let writer = writer.as_mut()?;
                writer.write_chunk(unsent).await.ok()?;
                writer.finish().ok()?;
                writer.stopped().await.ok()
            };
            _ = timeout_at(deadline, deliver).await;
            connection.close(0u8.into(), b"");
            if let Some(endpoint) = endpoint {
                _ = timeout_at(deadline, endpoint.wait_idle()).await;
            }
        };
        self.closing = Some(closing.boxed());
    }

    fn abort(&mut self) {
        self.connection.close(ABORTED.into(), b"");
    }
}
