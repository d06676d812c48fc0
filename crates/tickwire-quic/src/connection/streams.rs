//! Which of a connection's streams is the reliable one, and what each stream's events mean.

use std::time::Duration;

use quinn_proto::{Dir, StreamEvent, StreamId};
use tickwire_core::{CloseCause, Instant};

use super::settings::FINISHED;
use super::webtransport::Outcome;
use super::{Connection, Phase};

/// A browser drops what its page has not read when the connection closes. So a refusal or a
/// goodbye is given this long to be read.
const READING_TIME: Duration = Duration::from_millis(500);

impl Connection {
    pub(super) fn open_reliable_stream(&mut self) {
        if self.quic.side().is_client()
            && self.outgoing.stream.is_none()
            && let Some(stream) = self.quic.streams().open(Dir::Bi)
        {
            self.use_reliable_stream(stream);
        }
    }

    pub(super) fn on_stream_event(&mut self, now: Instant, event: StreamEvent) {
        match event {
            StreamEvent::Opened { dir } => {
                while let Some(stream) = self.quic.streams().accept(dir) {
                    if let Some(session) = &mut self.session {
                        session.on_opened(stream);
                    }
                    self.on_readable(now, stream);
                }
            }
            StreamEvent::Readable { id } => self.on_readable(now, id),
            StreamEvent::Available { dir: Dir::Bi } if self.phase == Phase::Open => {
                self.open_reliable_stream();
            }
            StreamEvent::Stopped { id, .. } if id.dir() == Dir::Uni => {
                self.outgoing.on_large_stopped(&mut self.quic, id);
            }
            StreamEvent::Stopped { .. } if self.phase == Phase::Open => self.is_unheard = true,
            StreamEvent::Stopped { .. } => self.end(now, FINISHED),
            StreamEvent::Finished { id } if Some(id) == self.outgoing.stream => {
                if let Phase::Closing { is_delivered, deadline } = &mut self.phase {
                    *is_delivered = true;
                    *deadline = (*deadline).min(now + READING_TIME);
                }
            }
            StreamEvent::Finished { .. }
            | StreamEvent::Writable { .. }
            | StreamEvent::Available { .. } => {}
        }
    }

    fn on_readable(&mut self, now: Instant, stream: StreamId) {
        let outcome = match &mut self.session {
            Some(session) => session.on_readable(&mut self.quic, stream),
            None => Outcome::Messages,
        };
        match (outcome, self.phase) {
            (Outcome::Messages, _) => self.on_messages(stream),
            (Outcome::Granted, _) => self.open(),
            (Outcome::Refused, Phase::Handshake { .. }) => {
                self.phase = Phase::Handshake { deadline: now + READING_TIME };
            }
            (Outcome::Ended, Phase::Open) => self.cause = Some(CloseCause::Finished),
            (Outcome::Ended, Phase::Closing { .. }) => self.end(now, FINISHED),
            // The handshake's deadline ends a session that was never granted.
            (Outcome::Nothing | Outcome::Refused | Outcome::Ended, _) => {}
        }
    }

    fn on_messages(&mut self, stream: StreamId) {
        match (stream.dir(), self.outgoing.stream) {
            // A server that takes browsers allows two, and a native client has no use for the second.
            (Dir::Bi, _) if self.session.is_none() && stream.index() > 0 => {
                _ = self.quic.recv_stream(stream).stop(FINISHED);
                return;
            }
            (Dir::Bi, None) => self.use_reliable_stream(stream),
            (Dir::Bi, Some(reliable)) if reliable != stream => return,
            _ => {}
        }
        self.incoming.on_readable(stream);
    }

    fn use_reliable_stream(&mut self, stream: StreamId) {
        // What was lost of it is sent again before what was lost of a large message.
        _ = self.quic.send_stream(stream).set_priority(1);
        self.outgoing.stream = Some(stream);
        // quinn would allow another once this one had ended.
        self.quic.set_max_concurrent_streams(Dir::Bi, 0u8.into());
    }
}
