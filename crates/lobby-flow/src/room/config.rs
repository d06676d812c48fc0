use core::time::Duration;

/// The rules of a [`Room`](super::Room).
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Config {
    pub(super) capacity: usize,
    pub(super) min_players: usize,
    pub(super) max_name_len: usize,
    pub(super) countdown: Duration,
    pub(super) match_length: Option<Duration>,
    pub(super) results_time: Duration,
    pub(super) start_rule: StartRule,
    pub(super) cancel_rule: CancelRule,
    pub(super) late_join: bool,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            capacity: 32,
            min_players: 1,
            max_name_len: 32,
            countdown: Duration::from_secs(3),
            match_length: None,
            results_time: Duration::from_secs(3),
            start_rule: StartRule::default(),
            cancel_rule: CancelRule::default(),
            late_join: false,
        }
    }
}

impl Config {
    /// The most players. Default 32.
    pub fn capacity(self, capacity: usize) -> Self {
        Self { capacity, ..self }
    }

    /// The fewest players that a match starts with. Default 1, and 0 counts as 1.
    pub fn min_players(self, players: usize) -> Self {
        Self { min_players: players.max(1), ..self }
    }

    /// The longest name, in bytes. Default 32.
    pub fn max_name_len(self, max_name_len: usize) -> Self {
        Self { max_name_len, ..self }
    }

    /// How long the countdown lasts. Default 3 s.
    pub fn countdown(self, countdown: Duration) -> Self {
        Self { countdown, ..self }
    }

    /// How long a match lasts. By default it runs until [`Room::end_match`](super::Room::end_match).
    pub fn match_length(self, length: impl Into<Option<Duration>>) -> Self {
        Self { match_length: length.into(), ..self }
    }

    /// How long [`Phase::Ended`](super::Phase::Ended) lasts. Default 3 s.
    pub fn results_time(self, results_time: Duration) -> Self {
        Self { results_time, ..self }
    }

    /// What starts the countdown.
    pub fn start_rule(self, start_rule: StartRule) -> Self {
        Self { start_rule, ..self }
    }

    /// What cancels it.
    pub fn cancel_rule(self, cancel_rule: CancelRule) -> Self {
        Self { cancel_rule, ..self }
    }

    /// Whether players may join a running match. Default no.
    pub fn late_join(self, late_join: bool) -> Self {
        Self { late_join, ..self }
    }
}

/// What starts the countdown. Each rule also needs [`Config::min_players`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum StartRule {
    /// The host does, once everyone is ready.
    #[default]
    HostWhenAllReady,
    /// The host does, whoever is ready.
    HostAnyTime,
    /// It starts by itself when everyone is ready.
    AllReady,
}

/// What cancels the countdown. Under each rule, so does having too few players left.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CancelRule {
    /// An unready, a join or a leave.
    #[default]
    AnyChange,
    /// A player who stops being ready cancels it. A join or a leave does not.
    Unready,
    /// It runs on unless fewer than `min_players` remain.
    TooFewPlayers,
}
