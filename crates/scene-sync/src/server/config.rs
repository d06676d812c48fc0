use alloc::sync::Arc;
use core::fmt;
use core::time::Duration;

use tickwire_core::Rate;

use crate::wire::{MAX_ROOM_LEN, VERSION, VERSION_2};

pub(super) const MAX_CLIENTS: usize = 1 << 14;

/// The settings of a [`Server`](super::Server). Start from [`ServerConfig::v2`].
#[derive(Clone, Debug)]
pub struct ServerConfig {
    pub(super) newest_version: u8,
    pub(super) allows_evolution: bool,
    pub(super) send_interval: Duration,
    pub(super) step_interval: Option<Duration>,
    pub(super) input_patience: Duration,
    pub(super) max_rewind: Duration,
    pub(super) budget: Option<u32>,
    pub(super) batch_from: usize,
    pub(super) max_clients: usize,
    pub(super) max_owned: usize,
    pub(super) max_backlog: usize,
    pub(super) call_rate: Rate,
    pub(super) message_rate: Rate,
    pub(super) handshake_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) resume: Option<Resume>,
    pub(super) room: Arc<str>,
}

#[derive(Clone)]
pub(super) struct Resume {
    pub(super) grace: Duration,
    pub(super) seed: [u8; 32],
}

impl fmt::Debug for Resume {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Resume").field("grace", &self.grace).finish_non_exhaustive()
    }
}

impl Default for ServerConfig {
    /// The defaults for wire version 1 alone. A new game should use [`ServerConfig::v2`].
    fn default() -> Self {
        Self {
            newest_version: VERSION,
            allows_evolution: false,
            send_interval: Duration::from_secs(1) / 30,
            step_interval: None,
            input_patience: Duration::from_millis(200),
            max_rewind: Duration::from_millis(500),
            budget: None,
            batch_from: usize::MAX,
            max_clients: 256,
            max_owned: 256,
            max_backlog: 4 << 20,
            call_rate: Rate::new(Duration::from_millis(2), 2_000),
            message_rate: Rate::new(Duration::from_micros(250), 10_000),
            handshake_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(10),
            resume: None,
            room: "".into(),
        }
    }
}

impl ServerConfig {
    /// The defaults for wire version 2. The server also takes version 1 clients that have the same
    /// schema, in the same game.
    pub fn v2() -> Self {
        Self { newest_version: VERSION_2, ..Self::default() }
    }

    /// Whether a version 2 client's schema may have more or fewer kinds, properties, RPCs and
    /// messages than the server's. Default false.
    ///
    /// Each side passes over what it lacks, and takes a property's declared `default` where the other
    /// lacks that. A client is refused all the same if a shape, a mode or a right has changed, or if
    /// a default that is needed is not declared.
    #[must_use]
    pub fn allow_evolution(self, allows_evolution: bool) -> Self {
        Self { allows_evolution, ..self }
    }

    /// How often streamed properties and clients' writes go out, from 1 ms to 60 s. Default 1/30 s.
    #[must_use]
    pub fn send_interval(self, send_interval: Duration) -> Self {
        Self { send_interval, ..self }
    }

    /// How long the game's fixed step is, from 1 ms to 1 s. By default it has none.
    ///
    /// [`poll_step`](super::Server::poll_step) and [`play`](super::Server::play) need it, and
    /// clients of wire version 2 are told it. Ticks then follow steps.
    #[must_use]
    pub fn step_interval(self, interval: Duration) -> Self {
        let micros = interval.as_micros().clamp(1_000, 1_000_000) as u64;
        Self { step_interval: Some(Duration::from_micros(micros)), ..self }
    }

    /// How long [`play`](super::Server::play) waits for a late input, up to 1 s. Default 200 ms.
    ///
    /// It is also the most by which a player can hold back its steps, and then take them at once.
    #[must_use]
    pub fn input_patience(self, patience: Duration) -> Self {
        Self { input_patience: patience.min(Duration::from_secs(1)), ..self }
    }

    /// How far back [`rewind`](super::Server::rewind) goes, whatever a client claims. Default 500 ms.
    ///
    /// An honest client needs its round trip and about 150 ms. It is also how long after reaching
    /// cover a player can still be hit.
    #[must_use]
    pub fn max_rewind(self, max_rewind: Duration) -> Self {
        Self { max_rewind, ..self }
    }

    /// The bytes a second that each client may be sent. By default there is no limit.
    ///
    /// When more is owed, [priority](super::Server::set_priority) decides which streamed properties
    /// go first. They keep a quarter of the budget while reliable messages wait.
    #[must_use]
    pub fn budget(self, bytes_per_second: impl Into<Option<u32>>) -> Self {
        Self { budget: bytes_per_second.into(), ..self }
    }

    /// From this many clients on, changes and calls wait for the next tick and share its packets.
    /// By default they never wait. Replies and messages do not in any case.
    ///
    /// Sent at once, each costs a packet to every viewer. With 200 players that can be nearly half of
    /// the server's time, so a large game should set this to about 48.
    #[must_use]
    pub fn batch_from(self, clients: usize) -> Self {
        Self { batch_from: clients, ..self }
    }

    /// The most clients that have said hello, accepted or not, up to 16,384. More are refused.
    /// Default 256.
    ///
    /// Connections that are not yet accepted have a limit of their own: 256 more than this from one
    /// IP address, and twice that in all.
    #[must_use]
    pub fn max_clients(self, clients: usize) -> Self {
        Self { max_clients: clients.min(MAX_CLIENTS), ..self }
    }

    /// A client that owns this many entities may spawn no more. Default 256.
    #[must_use]
    pub fn max_owned(self, entities: usize) -> Self {
        Self { max_owned: entities, ..self }
    }

    /// The reliable bytes that may wait for one client, beyond one copy of the scene at its
    /// largest. A client that falls further behind is dropped. Default 4 MiB.
    #[must_use]
    pub fn max_backlog(self, bytes: usize) -> Self {
        Self { max_backlog: bytes, ..self }
    }

    /// How fast a client may send calls, requests, spawns and messages, each counted once more for
    /// every 128 bytes. A faster one is dropped. Default 500 a second, and 2,000 at once.
    #[must_use]
    pub fn call_rate(self, call_rate: Rate) -> Self {
        Self { call_rate, ..self }
    }

    /// How fast a client may send all else: pings, answers, writes and inputs. A message counts once,
    /// and once more for every 32 bytes that it writes to on-change properties, since each viewer is
    /// sent those. A faster client is dropped. Default 4,000 a second, and 10,000 at once.
    #[must_use]
    pub fn message_rate(self, message_rate: Rate) -> Self {
        Self { message_rate, ..self }
    }

    /// How long a connection may last without being accepted. Default 10 s.
    #[must_use]
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long a client may be silent. It pings four times a second. Default 10 s.
    #[must_use]
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// Lets a client whose connection breaks keep its id and its entities for `grace`, and come back.
    /// It is off by default. It holds for version 2 clients that [ask](crate::ClientConfig::resume).
    ///
    /// The clients' tickets are made from `seed`. Draw it from the system's secure randomness at each
    /// start, and show it to nobody.
    #[must_use]
    pub fn resume(self, grace: Duration, seed: [u8; 32]) -> Self {
        Self { resume: Some(Resume { grace, seed }), ..self }
    }

    /// The name of this server's room, where many share a port. A client that resumes gives it in
    /// its [first message](crate::wire::Packet::Resume), so that it can be routed. Default empty.
    ///
    /// # Panics
    ///
    /// If it is over 255 bytes.
    #[must_use]
    pub fn room(self, name: &str) -> Self {
        assert!(name.len() <= MAX_ROOM_LEN, "a room's name is at most {MAX_ROOM_LEN} bytes");
        Self { room: name.into(), ..self }
    }
}
