//! One WebSocket, as a carrier of messages. Each is a binary message, reliable or not.
//!
//! TCP delivers all that it is given, however stale. So messages go to it a few at a time, and once
//! it takes no more the socket is backed up: the machine is blocked, and unreliable messages are
//! dropped.

use std::collections::VecDeque;
use std::mem;
use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, Waker, ready};

use bytes::Bytes;
use futures_util::{SinkExt, StreamExt};
use hyper::upgrade::Upgraded;
use hyper_util::rt::TokioIo;
use tickwire_core::{CloseCause, Delivery, Link, Peer};
use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};
use tokio_tungstenite::WebSocketStream;
use tokio_tungstenite::tungstenite::error::ProtocolError;
use tokio_tungstenite::tungstenite::protocol::frame::coding::CloseCode;
use tokio_tungstenite::tungstenite::protocol::{CloseFrame, Role, WebSocketConfig};
use tokio_tungstenite::tungstenite::{Error, Message};

use crate::socket::{Countdown, HIGH_WATER, LINGER, Socket, SocketEvent, Turn};

/// How much the system may hold unsent, and how much it is given at a time.
pub(super) const UNSENT_LOW_WATER: usize = 16 * 1024;
/// As on QUIC, so that a machine cuts its state alike for every peer.
const MAX_UNRELIABLE: usize = 1150;
/// The library's default would cost each player 128 KiB.
const READ_BUFFER: usize = 4096;

pub(super) struct WebSocket {
    stream: WebSocketStream<TokioIo<Upgraded>>,
    phase: Phase,
    unsent: VecDeque<Message>,
    unsent_bytes: usize,
    is_backed_up: bool,
    is_blocked: bool,
    /// Whether a ping has been read since the socket last took everything.
    owes_pong: bool,
    /// Runs while the socket is backed up.
    stall: Countdown,
    /// What the closing frame will say.
    close_code: CloseCode,
}

enum Phase {
    New { local: SocketAddr, remote: SocketAddr },
    Open,
    Closing { linger: Countdown },
}

impl WebSocket {
    pub(super) async fn new(
        upgraded: Upgraded,
        local: SocketAddr,
        remote: SocketAddr,
        max_message_len: usize,
    ) -> Self {
        let config = WebSocketConfig::default()
            .read_buffer_size(READ_BUFFER)
            .max_frame_size(Some(max_message_len))
            .max_message_size(Some(max_message_len));
        let stream = TokioIo::new(upgraded);
        Self {
            stream: WebSocketStream::from_raw_socket(stream, Role::Server, Some(config)).await,
            phase: Phase::New { local, remote },
            unsent: VecDeque::new(),
            unsent_bytes: 0,
            is_backed_up: false,
            is_blocked: false,
            owes_pong: false,
            stall: Countdown::default(),
            close_code: CloseCode::Normal,
        }
    }

    /// A failure to write is left for reading to find, since the peer's goodbye may still be unread.
    fn write(&mut self, cx: &mut Context<'_>) {
        loop {
            self.is_backed_up = self.stream.poll_flush_unpin(cx).is_pending();
            if self.is_backed_up {
                return;
            }
            self.stall.stop();
            self.owes_pong = false;
            if self.unsent.is_empty() {
                return;
            }
            let mut given = 0;
            while given < UNSENT_LOW_WATER
                && let Some(message) = self.unsent.pop_front()
            {
                given += weight(&message);
                _ = self.stream.start_send_unpin(message);
            }
            self.unsent_bytes -= given;
        }
    }

    fn queue(&mut self, message: Message) {
        self.unsent_bytes += weight(&message);
        self.unsent.push_back(message);
    }

    fn poll_open<'a>(&mut self, cx: &mut Context<'_>, turn: Turn<'a>) -> Poll<SocketEvent<'a>> {
        if !self.is_backed_up && mem::take(&mut self.is_blocked) {
            return Poll::Ready(SocketEvent::Writable);
        }
        if self.is_backed_up && self.stall.has_expired(cx, turn.stall_timeout) {
            return Poll::Ready(SocketEvent::Closed(CloseCause::TimedOut));
        }
        // Or a peer that pings and never reads would pile up pongs.
        if self.is_backed_up && self.owes_pong {
            return Poll::Pending;
        }
        let (cause, close_code) = match ready!(self.stream.poll_next_unpin(cx)) {
            Some(Ok(Message::Binary(message))) => {
                return Poll::Ready(SocketEvent::Message(message));
            }
            Some(Ok(Message::Ping(_))) => {
                self.owes_pong = true;
                return Poll::Ready(SocketEvent::Nothing);
            }
            Some(Ok(Message::Pong(_) | Message::Frame(_))) => {
                return Poll::Ready(SocketEvent::Nothing);
            }
            Some(Ok(Message::Close(_))) | None => (CloseCause::Finished, CloseCode::Normal),
            Some(Ok(Message::Text(_))) => (CloseCause::WrongProtocol, CloseCode::Unsupported),
            Some(Err(Error::Capacity(_))) => (CloseCause::TooLarge, CloseCode::Size),
            Some(Err(Error::Io(error))) => (error.kind().into(), CloseCode::Error),
            Some(Err(Error::Protocol(ProtocolError::ResetWithoutClosingHandshake))) => {
                (CloseCause::Reset, CloseCode::Error)
            }
            Some(Err(_)) => (CloseCause::Other, CloseCode::Protocol),
        };
        self.close_code = close_code;
        Poll::Ready(SocketEvent::Closed(cause))
    }

    /// Closing with bytes unread sends a reset, which can destroy the goodbye on its way. So this
    /// half-closes, and reads on until the peer has closed too.
    fn poll_closed<'a>(&mut self, cx: &mut Context<'_>, turn: Turn<'a>) -> Poll<SocketEvent<'a>> {
        if self.is_backed_up {
            return Poll::Pending;
        }
        let mut stream = Pin::new(self.stream.get_mut());
        _ = ready!(stream.as_mut().poll_shutdown(cx));
        let mut read = ReadBuf::new(turn.buf);
        let is_over = ready!(stream.poll_read(cx, &mut read)).is_err() || read.filled().is_empty();
        Poll::Ready(if is_over { SocketEvent::Gone } else { SocketEvent::Nothing })
    }
}

impl Socket for WebSocket {
    fn poll<'a>(&mut self, cx: &mut Context<'_>, turn: Turn<'a>) -> Poll<SocketEvent<'a>> {
        self.write(cx);
        match &mut self.phase {
            &mut Phase::New { local, remote } => {
                self.phase = Phase::Open;
                let link = Link::new(remote).with_max_unreliable(MAX_UNRELIABLE);
                Poll::Ready(SocketEvent::Opened { local, link })
            }
            Phase::Open => self.poll_open(cx, turn),
            Phase::Closing { linger } => match linger.has_expired(cx, LINGER) {
                true => Poll::Ready(SocketEvent::Gone),
                false => self.poll_closed(cx, turn),
            },
        }
    }

    fn send(&mut self, _: Peer, delivery: Delivery, bytes: &[u8]) -> bool {
        if delivery == Delivery::Reliable || !self.is_backed_up {
            self.queue(Message::Binary(Bytes::copy_from_slice(bytes)));
        }
        let is_full = self.is_backed_up || self.unsent_bytes >= HIGH_WATER;
        is_full && !mem::replace(&mut self.is_blocked, true)
    }

    fn flush(&mut self) {
        // A socket that was just sent to has a turn coming, in which it sets its own waker again.
        if !self.is_backed_up && !self.unsent.is_empty() {
            self.write(&mut Context::from_waker(Waker::noop()));
        }
    }

    fn close(&mut self) {
        let frame = CloseFrame { code: self.close_code, reason: "".into() };
        self.queue(Message::Close(Some(frame)));
        self.phase = Phase::Closing { linger: Countdown::default() };
    }
}

/// Even an empty message takes room.
fn weight(message: &Message) -> usize {
    message.len() + size_of::<Message>()
}
