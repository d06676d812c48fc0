//! The connections that have no room yet.
//!
//! What a newcomer sends is held, and the game is asked about the first of it. The connection then
//! leaves here with all that it has sent, or is closed.

use alloc::collections::VecDeque;
use alloc::vec::Vec;

use tickwire_core::bytes::{Bytes, BytesMut};
use tickwire_core::connections::{Key, Notice, Table};
use tickwire_core::{Delivery, Input, Instant, Link, Peer, Transmit, Transport};

use crate::{RoomsConfig, RoomsError};

/// What a message costs beyond its bytes, so that empty ones are limited too.
const MESSAGE_WEIGHT: usize = 64;

#[derive(Debug)]
pub(crate) struct Doorstep {
    table: Table<Waiting>,
    is_stream: bool,
    max_held: usize,
    /// Those that the game is yet to be asked about.
    unasked: VecDeque<Key>,
}

#[derive(Debug, Default)]
struct Waiting {
    messages: VecDeque<Bytes>,
    /// Of all that it has sent, held or dropped.
    weight: usize,
    /// Whether the game has been asked about the first of `messages`.
    was_shown: bool,
    /// Whether it is in `unasked`, or the game owes an answer.
    is_in_question: bool,
    goodbye: Option<Bytes>,
}

/// A connection on its way into a room.
pub(crate) struct Newcomer {
    pub(crate) link: Link,
    pub(crate) is_blocked: bool,
    pub(crate) messages: VecDeque<Bytes>,
}

impl Doorstep {
    pub(crate) fn new(transport: Transport, config: RoomsConfig) -> Self {
        Self {
            table: Table::new(config.table()),
            is_stream: transport == Transport::Stream,
            max_held: config.max_held,
            unasked: VecDeque::new(),
        }
    }

    pub(crate) fn handle(&mut self, now: Instant, input: Input<'_>) {
        match self.table.handle(now, input) {
            Some(Notice::Opened(peer, link)) => {
                if let (key, Some(_)) = self.table.open(now, peer, link, Waiting::default()) {
                    self.close(now, key, None);
                }
            }
            Some(Notice::Data(key, bytes)) => {
                let waiting = &mut self.table[key].state;
                waiting.weight += bytes.len() + MESSAGE_WEIGHT;
                if waiting.weight > self.max_held {
                    return self.close(now, key, None);
                }
                // A copy, since a slice of the host's buffer would keep all of that alive.
                waiting.messages.push_back(Bytes::copy_from_slice(&bytes));
                self.ask(key);
            }
            Some(Notice::Closed(key, _)) => self.table.remove(key),
            Some(Notice::Timeout) => {
                while let Some((key, _)) = self.table.pop_expired(now) {
                    self.close(now, key, None);
                }
            }
            _ => {}
        }
    }

    /// The next newcomer to ask the game about, with its first message or its stream so far.
    pub(crate) fn poll_question(&mut self) -> Option<(Peer, Bytes)> {
        loop {
            let Some(connection) = self.table.get_mut(self.unasked.pop_front()?) else { continue };
            let waiting = &mut connection.state;
            if self.is_stream && waiting.messages.len() > 1 {
                let pieces: Vec<_> = waiting.messages.drain(..).collect();
                waiting.messages.push_back(pieces.concat().into());
            }
            waiting.was_shown = true;
            if let Some(first) = waiting.messages.front().cloned() {
                return Some((connection.peer(), first));
            }
        }
    }

    pub(crate) fn wait_for_more(&mut self, peer: Peer) -> Result<(), RoomsError> {
        let key = self.find(peer)?;
        let waiting = &mut self.table[key].state;
        if waiting.was_shown {
            if !self.is_stream {
                waiting.messages.pop_front();
            }
            let has_more = waiting.messages.len() > usize::from(self.is_stream);
            waiting.is_in_question = false;
            waiting.was_shown = false;
            if has_more {
                self.ask(key);
            }
        }
        Ok(())
    }

    pub(crate) fn replace_message(&mut self, peer: Peer, message: Bytes) -> Result<(), RoomsError> {
        let key = self.find(peer)?;
        let messages = &mut self.table[key].state.messages;
        messages.pop_front();
        messages.push_front(message);
        Ok(())
    }

    pub(crate) fn take(&mut self, peer: Peer) -> Result<Newcomer, RoomsError> {
        let key = self.find(peer)?;
        let connection = &mut self.table[key];
        let newcomer = Newcomer {
            link: connection.link(),
            is_blocked: connection.is_blocked(),
            messages: core::mem::take(&mut connection.state.messages),
        };
        self.table.remove(key);
        Ok(newcomer)
    }

    pub(crate) fn refuse(
        &mut self,
        now: Instant,
        peer: Peer,
        goodbye: &[u8],
    ) -> Result<(), RoomsError> {
        let goodbye = (!goodbye.is_empty()).then(|| Bytes::copy_from_slice(goodbye));
        self.close(now, self.find(peer)?, goodbye);
        Ok(())
    }

    pub(crate) fn link(&self, peer: Peer) -> Option<Link> {
        Some(self.table[self.find(peer).ok()?].link())
    }

    pub(crate) fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        loop {
            let key = self.table.first_awake()?;
            let connection = &mut self.table[key];
            if !connection.is_blocked()
                && let Some(goodbye) = connection.state.goodbye.take()
            {
                buf.extend_from_slice(&goodbye);
                return Some(Transmit::send(connection.peer(), Delivery::Reliable));
            }
            let is_flushed = connection.state.goodbye.is_none();
            self.table.rest_first();
            if let Some(close) = self.table.poll_close(now, key, is_flushed) {
                return Some(close);
            }
        }
    }

    pub(crate) fn poll_timeout(&self, now: Instant) -> Option<Instant> {
        if self.unasked.is_empty() { self.table.poll_timeout(now) } else { Some(now) }
    }

    fn find(&self, peer: Peer) -> Result<Key, RoomsError> {
        let key = self.table.key(peer).filter(|&key| !self.table[key].is_closing());
        key.ok_or(RoomsError::NotWaiting)
    }

    fn ask(&mut self, key: Key) {
        if !core::mem::replace(&mut self.table[key].state.is_in_question, true) {
            self.unasked.push_back(key);
        }
    }

    fn close(&mut self, now: Instant, key: Key, goodbye: Option<Bytes>) {
        self.table.close(now, key);
        self.table[key].state = Waiting { goodbye, ..Waiting::default() };
    }
}
