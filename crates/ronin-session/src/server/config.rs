use core::fmt;
use core::time::Duration;

use lobby_flow::invitations;
use tickwire_core::Rate;

/// The limits of a lobby [`Server`](crate::Server).
#[derive(Clone, Debug)]
#[must_use]
pub struct ServerConfig {
    pub(super) seed: Seed,
    pub(super) handshake_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) reach_timeout: Duration,
    pub(super) max_clients: usize,
    pub(super) max_handshakes: usize,
    pub(super) message_rate: Rate,
    pub(super) invitations: invitations::Config,
}

impl ServerConfig {
    /// The defaults. Tickets come from `seed`: draw it from the system's random numbers at each start.
    pub fn new(seed: [u8; 32]) -> Self {
        Self {
            seed: Seed(seed),
            handshake_timeout: Duration::from_secs(15),
            idle_timeout: Duration::from_secs(20),
            reach_timeout: Duration::from_secs(8),
            max_clients: 10_000,
            max_handshakes: 1024,
            message_rate: Rate::new(Duration::from_millis(10), 256),
            invitations: invitations::Config::default(),
        }
    }

    /// How long a connection has until it is logged in, the store's answers included. 15 s by default.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long a player may be silent, 20 s by default. Clients are told to ping four times as often.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// How long a guest has to reach its host. The default, 8 s, fits three resends of QUIC's first packet.
    pub fn reach_timeout(self, reach_timeout: Duration) -> Self {
        Self { reach_timeout, ..self }
    }

    /// How many players may be checked out, 10,000 by default. Further logins are refused.
    pub fn max_clients(self, max_clients: usize) -> Self {
        Self { max_clients, ..self }
    }

    /// How many connections may be logging in, 1,024 by default, and a quarter as many from one
    /// address. Further ones are closed. It also limits the credentials that await their check.
    pub fn max_handshakes(self, max_handshakes: usize) -> Self {
        Self { max_handshakes, ..self }
    }

    /// A client that sends faster is closed. The default, 100 a second and 256 at once, lets a host
    /// report every character of a battle together.
    pub fn message_rate(self, message_rate: Rate) -> Self {
        Self { message_rate, ..self }
    }

    /// How long invitations last, and how many a player may have.
    pub fn invitations(self, invitations: invitations::Config) -> Self {
        Self { invitations, ..self }
    }
}

#[derive(Clone)]
pub(super) struct Seed(pub(super) [u8; 32]);

impl fmt::Debug for Seed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<secret>")
    }
}
