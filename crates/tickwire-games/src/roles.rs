//! What a host needs from any game, whatever its protocol.

use std::ops::Add;
use std::time::Duration;

use scene_sync::Redial;
use tickwire_core::{CloseCause, Instant, Machine, Peer, Solo};

/// A game's reference server.
pub trait Server: Machine<Event = ServerEvent> {
    /// Stops the world from changing. The protocol runs on, so that the players catch up.
    fn freeze(&mut self);

    /// Says goodbye to every peer, and admits no more.
    fn shut_down(&mut self, now: Instant);

    /// The counts so far.
    fn totals(&self) -> Totals;

    /// What has happened in the game so far.
    fn activity(&self) -> Vec<Activity>;

    /// Who is in the game now.
    fn occupancy(&self) -> Occupancy {
        Occupancy::default()
    }

    /// As [`shut_down`](Self::shut_down), but players who can resume keep their seats, to be saved.
    fn suspend(&mut self, now: Instant) {
        self.shut_down(now);
    }

    /// What a later server can go on from, if this game can be saved.
    fn save(&self) -> Option<Vec<u8>> {
        None
    }
}

/// A scripted player: a machine or a node, whose events are [`PlayerEvent`]s.
pub trait Player {
    /// The server that it plays against.
    type Server: Server;

    /// Stops playing. The session stays up.
    fn freeze(&mut self);

    /// Leaves the game in order. [`PlayerEvent::Left`] follows, unless the session is already over.
    fn leave(&mut self, now: Instant);

    /// How many messages the server has sent it.
    fn messages_received(&self) -> u64;

    /// One way in which its view, built from its events alone, differs from the server's.
    fn difference_from(&self, server: &Self::Server) -> Option<String>;

    /// Whether it has seen the game being played, which takes more than a welcome and pongs.
    fn has_played(&self) -> bool {
        false
    }

    /// Why it [failed](PlayerEvent::Failed), if the cause was the transport's.
    fn close_cause(&self) -> Option<CloseCause> {
        None
    }
}

/// For the nodes that dereference to one machine.
macro_rules! impl_player {
    ($node:ident) => {
        impl<P: Player> Player for $node<P> {
            type Server = P::Server;

            fn freeze(&mut self) {
                P::freeze(self);
            }

            fn leave(&mut self, now: Instant) {
                P::leave(self, now);
            }

            fn messages_received(&self) -> u64 {
                P::messages_received(self)
            }

            fn difference_from(&self, server: &Self::Server) -> Option<String> {
                P::difference_from(self, server)
            }

            fn has_played(&self) -> bool {
                P::has_played(self)
            }

            fn close_cause(&self) -> Option<CloseCause> {
                P::close_cause(self)
            }
        }
    };
}

impl_player!(Solo);
impl_player!(Redial);

/// What a [`Server`] reports.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ServerEvent {
    /// A player got in.
    Joined {
        /// The player's connection, or on plain datagrams its address.
        peer: Peer,
        /// The player's own text: escape it before showing it.
        name: String,
    },
    /// A peer is gone, or was refused.
    Left {
        /// The connection that has ended, or on plain datagrams the address.
        peer: Peer,
        /// What ended it, in words for a log.
        reason: String,
    },
    /// The session machine broke a promise of its protocol.
    Violation(String),
    /// A player's connection has broken, and its seat is kept for it.
    Suspended {
        /// The connection that has ended.
        peer: Peer,
        /// What broke the connection, in words for a log.
        reason: String,
    },
    /// A suspended player is back, on this connection.
    Resumed(Peer),
}

/// What a [`Player`] reports. Its last event is `Left` or `Failed`.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlayerEvent {
    /// It is in the game.
    Joined,
    /// It measured a round trip.
    RoundTrip(Duration),
    /// It left, as it was told to, or its game came to an ordinary end.
    Left,
    /// It did not get in, or lost its session. The reason may hold the server's text.
    Failed(String),
    /// The session machine or the server broke a promise of the protocol.
    Violation(String),
    /// Its connection has broken, for this reason, and it is trying to come back.
    Suspended(String),
    /// It is back in the game.
    Resumed,
}

/// A server's counts since it started.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Totals {
    /// How many times the game has ticked since the server started.
    pub ticks: u64,
    /// Ticks that ran more than a period late.
    pub late_ticks: u64,
    /// Players who got in.
    pub joined: u64,
    /// Messages from players that reached the game.
    pub messages_received: u64,
    /// Times that a suspended player came back.
    pub resumed: u64,
}

impl Add for Totals {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            ticks: self.ticks + other.ticks,
            late_ticks: self.late_ticks + other.late_ticks,
            joined: self.joined + other.joined,
            messages_received: self.messages_received + other.messages_received,
            resumed: self.resumed + other.resumed,
        }
    }
}

/// Who is in a server's game.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Occupancy {
    /// Players who are connected.
    pub players: usize,
    /// Players who have lost their connections, and may come back.
    pub suspended: usize,
    /// Matches under way, which stopping now would cut short.
    pub matches: usize,
}

impl Occupancy {
    /// For a game with no end, whose one match lasts while anyone is in it.
    pub(crate) fn endless(players: usize, suspended: usize) -> Self {
        Self { players, suspended, matches: (players + suspended).min(1) }
    }
}

impl Add for Occupancy {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            players: self.players + other.players,
            suspended: self.suspended + other.suspended,
            matches: self.matches + other.matches,
        }
    }
}

/// How often one kind of thing has happened in a game.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Activity {
    /// What is counted, such as `moves`.
    pub name: &'static str,
    /// How many so far.
    pub count: u64,
    /// The fewest that a working game shows for the time and the players that it has had.
    pub least: u64,
}
