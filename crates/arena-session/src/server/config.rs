use core::time::Duration;

use lobby_flow::room::{self, CancelRule, StartRule};
use tickwire_core::Rate;

/// The largest lobby whose list fits a send queue with room to spare.
const MOST_CLIENTS: usize = 16_384;

/// The settings of a [`Server`](crate::Server).
#[derive(Clone, Debug)]
#[must_use]
pub struct ServerConfig {
    pub(super) room: room::Config,
    pub(super) snapshots: delta_rle::Config,
    pub(super) handshake_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) message_rate: Rate,
    pub(super) batch_from: usize,
    pub(super) chat_rate: Rate,
    pub(super) max_rewind: u16,
    pub(super) pose_epsilon: f32,
    pub(super) intent_lifetime: Duration,
    pub(super) diagnostics: bool,
}

impl Default for ServerConfig {
    fn default() -> Self {
        Self {
            room: room::Config::default().capacity(256).max_name_len(arena_packets::MAX_NAME_LEN),
            snapshots: delta_rle::Config::default(),
            handshake_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(120),
            message_rate: Rate::new(Duration::from_micros(200), 20_000),
            batch_from: usize::MAX,
            chat_rate: Rate::new(Duration::from_millis(500), 8),
            max_rewind: 15,
            pose_epsilon: 0.1,
            intent_lifetime: Duration::from_millis(500),
            diagnostics: false,
        }
    }
}

impl ServerConfig {
    /// The most players. Default 256, and at most 16,384.
    pub fn max_clients(self, clients: usize) -> Self {
        Self { room: self.room.capacity(clients.min(MOST_CLIENTS)), ..self }
    }

    /// The fewest players that a match starts with. Default 1.
    pub fn min_players(self, players: usize) -> Self {
        Self { room: self.room.min_players(players), ..self }
    }

    /// How long the countdown lasts. Default 3 s.
    pub fn countdown(self, countdown: Duration) -> Self {
        Self { room: self.room.countdown(countdown), ..self }
    }

    /// How long a match lasts. By default it runs until [`end_match`](crate::Server::end_match).
    pub fn match_length(self, length: impl Into<Option<Duration>>) -> Self {
        Self { room: self.room.match_length(length), ..self }
    }

    /// How long after a match the lobby returns. Default 3 s.
    pub fn results_time(self, time: Duration) -> Self {
        Self { room: self.room.results_time(time), ..self }
    }

    /// What starts the countdown. By default the host does, once everyone is ready.
    pub fn start_rule(self, rule: StartRule) -> Self {
        Self { room: self.room.start_rule(rule), ..self }
    }

    /// What cancels the countdown. By default an unready, a join or a leave.
    pub fn cancel_rule(self, rule: CancelRule) -> Self {
        Self { room: self.room.cancel_rule(rule), ..self }
    }

    /// Whether players may join a running match. Default no.
    pub fn late_join(self, late_join: bool) -> Self {
        Self { room: self.room.late_join(late_join), ..self }
    }

    /// The limits on snapshots, and the keyframe interval. The default suits 30 snapshots a second.
    pub fn snapshots(self, snapshots: delta_rle::Config) -> Self {
        Self { snapshots, ..self }
    }

    /// How long a new connection has to join. Default 10 s.
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long a player may be silent. Default 120 s, as a client need not speak in the lobby.
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// A connection that sends packets faster is ended. The answers that its snapshots call for do
    /// not count. Default 5,000 a second, and 20,000 at once.
    pub fn message_rate(self, message_rate: Rate) -> Self {
        Self { message_rate, ..self }
    }

    /// From this many players on, arrivals, departures and changes of readiness are announced
    /// together every 250 ms. By default they never wait, and a new phase does not in any case.
    ///
    /// Each announcement sends everyone the whole list, so a large game should set this to about 48.
    /// A client may then hear of a player, such as by its chat, just before that player is listed.
    pub fn batch_from(self, players: usize) -> Self {
        Self { batch_from: players, ..self }
    }

    /// How fast each player may chat. Default two messages a second, and eight at once.
    pub fn chat_rate(self, chat_rate: Rate) -> Self {
        Self { chat_rate, ..self }
    }

    /// How many ticks a shot may look back. Default 15: half a second at 30 a second.
    pub fn max_rewind(self, ticks: u16) -> Self {
        Self { max_rewind: ticks, ..self }
    }

    /// The largest [`Shot::distance`](crate::Shot::distance) that counts as agreement. Default 0.1.
    pub fn pose_epsilon(self, pose_epsilon: f32) -> Self {
        Self { pose_epsilon, ..self }
    }

    /// How long a shot's intent and its input wait for each other. Default 500 ms.
    pub fn intent_lifetime(self, intent_lifetime: Duration) -> Self {
        Self { intent_lifetime, ..self }
    }

    /// Whether the host player may start diagnostics. Default no.
    pub fn diagnostics(self, allowed: bool) -> Self {
        Self { diagnostics: allowed, ..self }
    }
}
