//! A server's table of connections: admission, idle time, rate limits, blocking and goodbyes.
//!
//! A connection begins in its handshake. The server [admits](Table::admit) it or
//! [closes](Table::close) it, and a closed one stays until its last messages have gone or its time
//! is up. The table sends nothing and raises no event. It says what has happened, and the server
//! answers in its own protocol's words.
//!
//! ```
//! use std::time::Duration;
//!
//! use tickwire_core::connections::{Config, Expiry, Notice, Table};
//! use tickwire_core::{Input, Instant, Link, Peer, Transmit};
//!
//! let mut table = Table::new(Config::new(Duration::from_secs(5), Duration::from_secs(30)));
//! let (peer, link) = (Peer::connection(1), Link::new("192.0.2.1:4000".parse()?));
//! if let Some(Notice::Opened(peer, link)) = table.handle(Instant::ZERO, Input::Opened(peer, link)) {
//!     let (_key, refusal) = table.open(Instant::ZERO, peer, link, "the protocol's own state");
//!     assert_eq!(refusal, None);
//! }
//!
//! // The peer never speaks.
//! let now = table.poll_timeout(Instant::ZERO).unwrap();
//! let (key, expiry) = table.pop_expired(now).unwrap();
//! assert_eq!(expiry, Expiry::Handshake);
//! table.close(now, key);
//!
//! // `poll_transmit` serves those that are awake. This one has no last message.
//! assert_eq!(table.first_awake(), Some(key));
//! assert_eq!(table.poll_close(now, key, true), Some(Transmit::close(peer)));
//! # Ok::<(), std::net::AddrParseError>(())
//! ```
//!
//! Only [`Table::keys`] and [`Table::shut_down`] look at every connection. A message costs one
//! lookup, and moves no timer: an idle timer is left to fire, and then set again.

mod addresses;
mod config;
mod connection;
mod directory;

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::ops::{Index, IndexMut};

use slotmap::{DefaultKey, SlotMap};

use self::addresses::AddressCounts;
pub use self::config::Config;
pub use self::connection::Connection;
use self::connection::Stage;
use self::directory::Directory;
use crate::{CloseCause, Input, Instant, Link, Payload, Peer, RateLimiter, Timers, Transmit};

/// A server's connections, each with a `T` of the protocol's own.
///
/// The times that it is given must not go back. Indexing panics on the key of a connection that has
/// gone, and the methods do nothing for one.
#[derive(Clone, Debug)]
pub struct Table<T> {
    config: Config,
    connections: SlotMap<DefaultKey, Connection<T>>,
    by_peer: Directory,
    handshakes: usize,
    handshakes_by_address: AddressCounts,
    sessions_by_address: AddressCounts,
    timers: Timers<Key>,
    /// Those that may have something to transmit, each once, in turn.
    awake: VecDeque<Key>,
    is_shut_down: bool,
}

/// Finds a connection in its [`Table`] with no search. It does not find a later one in the same place.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Key(DefaultKey);

/// What an [`Input`] leaves for the server to do.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice<'a> {
    /// A new connection. Give it to [`Table::open`].
    Opened(Peer, Link),
    /// Bytes from a connection that is not closing.
    Data(Key, Payload<'a>),
    /// The connection's [`link`](Connection::link) is a new one.
    LinkChanged(Key),
    /// The connection was blocked and no longer is. It has been woken.
    Writable(Key),
    /// The transport is gone. End the session, if it has not ended, and then [`Table::remove`] it.
    Closed(Key, CloseCause),
    /// Time has passed. Call [`Table::pop_expired`] until it gives `None`.
    Timeout,
}

/// Why a new connection may not stay.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Refusal {
    /// The server has shut down.
    ShutDown,
    /// Its IP address has all the connections that it may.
    TooManyFromAddress,
    /// Too many connections await admission.
    TooManyHandshakes,
}

/// Which time a connection has run out of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expiry {
    /// It was not admitted in time.
    Handshake,
    /// It was silent for too long.
    Idle,
}

impl<T> Table<T> {
    /// A table with no connections.
    pub fn new(config: Config) -> Self {
        Self {
            connections: SlotMap::new(),
            by_peer: Directory::default(),
            handshakes: 0,
            handshakes_by_address: AddressCounts::new(config.max_handshakes_per_address),
            sessions_by_address: AddressCounts::new(config.max_per_address),
            timers: Timers::default(),
            awake: VecDeque::new(),
            is_shut_down: false,
            config,
        }
    }

    /// Takes in what the host says. It gives `None` if that is all there is to do.
    #[inline]
    pub fn handle<'a>(&mut self, now: Instant, input: Input<'a>) -> Option<Notice<'a>> {
        match input {
            Input::Opened(peer, link) => {
                self.key(peer).is_none().then_some(Notice::Opened(peer, link))
            }
            Input::Data(peer, bytes) => {
                let key = self.key(peer)?;
                let connection = self.get_mut(key).filter(|it| !it.is_closing())?;
                connection.heard_at = now;
                Some(Notice::Data(key, bytes))
            }
            Input::LinkChanged(peer, link) => {
                let key = self.key(peer)?;
                self[key].link = link;
                Some(Notice::LinkChanged(key))
            }
            Input::Blocked(peer) => {
                let key = self.key(peer)?;
                self[key].is_blocked = true;
                None
            }
            Input::Writable(peer) => {
                let key = self.key(peer).filter(|&key| self[key].is_blocked)?;
                self[key].is_blocked = false;
                self.wake(key);
                Some(Notice::Writable(key))
            }
            Input::Closed(peer, cause) => Some(Notice::Closed(self.key(peer)?, cause)),
            Input::Timeout => Some(Notice::Timeout),
            Input::LinkStats(..) => None,
        }
    }

    /// Adds the connection of a [`Notice::Opened`], in its handshake.
    ///
    /// One that is refused is added too, so that it can be told why. [`close`](Self::close) it.
    #[must_use]
    #[inline]
    pub fn open(
        &mut self,
        now: Instant,
        peer: Peer,
        link: Link,
        state: T,
    ) -> (Key, Option<Refusal>) {
        let address = link.address().ip().to_canonical();
        let key = Key(self.connections.insert(Connection {
            state,
            peer,
            link,
            first_address: address,
            stage: Stage::Handshake { deadline: now + self.config.handshake_timeout },
            heard_at: now,
            limiter: RateLimiter::default(),
            is_blocked: false,
            is_awake: false,
        }));
        self.by_peer.insert(peer, key);
        self.set_timer(key);
        self.handshakes += 1;
        let may_begin = self.handshakes_by_address.add(address);
        let may_stay = self.sessions_by_address.add(address);
        let refusal = if self.is_shut_down {
            Some(Refusal::ShutDown)
        } else if !(may_begin && may_stay) {
            Some(Refusal::TooManyFromAddress)
        } else {
            (self.handshakes > self.config.max_handshakes).then_some(Refusal::TooManyHandshakes)
        };
        (key, refusal)
    }

    /// Ends a connection's handshake. From now on only silence times it out.
    pub fn admit(&mut self, now: Instant, key: Key) {
        if let Some(Connection { stage: Stage::Handshake { .. }, .. }) = self.get(key) {
            if !self.config.idles_in_handshake {
                self[key].heard_at = now;
            }
            self.enter(key, Stage::Admitted);
        }
    }

    /// Counts this many messages against a connection's rate if they fit, and says whether they did.
    #[must_use]
    #[inline]
    pub fn allow(&mut self, now: Instant, key: Key, messages: u32) -> bool {
        let rate = self.config.message_rate;
        self.get_mut(key).is_some_and(|it| it.limiter.allow_many(now, rate, messages))
    }

    /// Ends a session, and says whether this call did so: report the end only then.
    ///
    /// The connection counts against no limit any more, and its bytes are ignored. It is woken, for
    /// its last messages and [`poll_close`](Self::poll_close).
    pub fn close(&mut self, now: Instant, key: Key) -> bool {
        self.end(key, Stage::Closing { deadline: now + self.config.linger })
    }

    /// As [`close`](Self::close), for a connection that is to be cut off with no last messages.
    pub fn abort(&mut self, key: Key) -> bool {
        self.end(key, Stage::Aborting)
    }

    /// Refuses every later connection. It gives those that are left to close, in order of peer.
    #[must_use]
    pub fn shut_down(&mut self) -> Vec<Key> {
        self.is_shut_down = true;
        self.keys().filter(|&key| !self[key].is_closing()).collect()
    }

    /// Forgets a connection.
    pub fn remove(&mut self, key: Key) {
        self.uncount(key, true);
        if let Some(connection) = self.get(key) {
            self.by_peer.remove(connection.peer);
            self.connections.remove(key.0);
            self.timers.clear(key);
        }
    }

    /// Puts a connection at the end of the line for `poll_transmit`, unless it is in it.
    #[inline]
    pub fn wake(&mut self, key: Key) {
        if let Some(connection) = self.get_mut(key).filter(|it| !it.is_awake) {
            connection.is_awake = true;
            self.awake.push_back(key);
        }
    }

    /// The connection at the head of the line. It may be blocked, or have nothing to send.
    #[inline]
    pub fn first_awake(&mut self) -> Option<Key> {
        loop {
            let &key = self.awake.front()?;
            if self.connections.contains_key(key.0) {
                return Some(key);
            }
            self.awake.pop_front();
        }
    }

    /// Takes the connection that [`first_awake`](Self::first_awake) gave out of the line.
    #[inline]
    pub fn rest_first(&mut self) {
        if let Some(connection) = self.awake.pop_front().and_then(|key| self.get_mut(key)) {
            connection.is_awake = false;
        }
    }

    /// Forgets a closing connection if its time has come, and gives what to tell the host.
    ///
    /// Call it when a connection has sent all that it can. `is_flushed` says that nothing reliable
    /// is left. Until then it waits, and is aborted when its [`linger`](Config::linger) is over.
    #[must_use]
    #[inline]
    pub fn poll_close(&mut self, now: Instant, key: Key, is_flushed: bool) -> Option<Transmit> {
        let &Connection { peer, stage, .. } = self.get(key)?;
        let transmit = match stage {
            Stage::Closing { .. } if is_flushed => Transmit::close(peer),
            Stage::Closing { deadline } if deadline <= now => Transmit::abort(peer),
            Stage::Aborting => Transmit::abort(peer),
            _ => return None,
        };
        self.remove(key);
        Some(transmit)
    }

    /// Gives a connection that has run out of time, once. [`close`](Self::close) it.
    #[must_use]
    #[inline]
    pub fn pop_expired(&mut self, now: Instant) -> Option<(Key, Expiry)> {
        // Most timeouts are the game's own, and find nothing due here.
        if self.timers.earliest()? > now { None } else { self.fire_timers(now) }
    }

    /// `now` while any connection is awake, and otherwise the next deadline.
    #[must_use]
    pub fn poll_timeout(&self, now: Instant) -> Option<Instant> {
        if self.awake.is_empty() { self.timers.earliest() } else { Some(now) }
    }

    /// The key of a peer's connection, which may be closing.
    #[inline]
    pub fn key(&self, peer: Peer) -> Option<Key> {
        self.by_peer.get(peer)
    }

    /// Every connection's key, in order of peer.
    pub fn keys(&self) -> impl Iterator<Item = Key> {
        self.by_peer.keys()
    }

    /// A connection, unless it has gone.
    #[inline]
    pub fn get(&self, key: Key) -> Option<&Connection<T>> {
        self.connections.get(key.0)
    }

    /// A connection, unless it has gone.
    #[inline]
    pub fn get_mut(&mut self, key: Key) -> Option<&mut Connection<T>> {
        self.connections.get_mut(key.0)
    }

    /// How many connections await admission.
    pub fn handshakes(&self) -> usize {
        self.handshakes
    }

    /// Whether [`shut_down`](Self::shut_down) has been called.
    pub fn is_shut_down(&self) -> bool {
        self.is_shut_down
    }

    fn fire_timers(&mut self, now: Instant) -> Option<(Key, Expiry)> {
        loop {
            let key = self.timers.pop_due(now)?;
            match self[key].stage {
                _ if self[key].deadline(&self.config) > now => self.set_timer(key),
                Stage::Closing { .. } | Stage::Aborting => self.wake(key),
                Stage::Handshake { deadline } if deadline <= now => {
                    return Some((key, Expiry::Handshake));
                }
                Stage::Handshake { .. } | Stage::Admitted => return Some((key, Expiry::Idle)),
            }
        }
    }

    fn end(&mut self, key: Key, stage: Stage) -> bool {
        let is_live = self.get(key).is_some_and(|it| !it.is_closing());
        if is_live {
            self.enter(key, stage);
            self.wake(key);
        }
        is_live
    }

    fn enter(&mut self, key: Key, stage: Stage) {
        self.uncount(key, stage != Stage::Admitted);
        self[key].stage = stage;
        self.set_timer(key);
    }

    /// Takes a connection out of the counts of the stage that it is leaving.
    fn uncount(&mut self, key: Key, ends_session: bool) {
        let Some(connection) = self.connections.get(key.0) else { return };
        if let Stage::Handshake { .. } = connection.stage {
            self.handshakes -= 1;
            self.handshakes_by_address.remove(connection.first_address);
        }
        if ends_session && !connection.is_closing() {
            self.sessions_by_address.remove(connection.first_address);
        }
    }

    fn set_timer(&mut self, key: Key) {
        self.timers.set(key, self[key].deadline(&self.config));
    }
}

impl<T> Index<Key> for Table<T> {
    type Output = Connection<T>;

    #[inline]
    fn index(&self, key: Key) -> &Connection<T> {
        &self.connections[key.0]
    }
}

impl<T> IndexMut<Key> for Table<T> {
    #[inline]
    fn index_mut(&mut self, key: Key) -> &mut Connection<T> {
        &mut self.connections[key.0]
    }
}
