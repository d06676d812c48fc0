use core::time::Duration;

use crate::wire::{VERSION, VERSION_2};

/// The settings of a [`Client`](super::Client). Start from [`ClientConfig::v2`].
#[derive(Clone, Debug)]
pub struct ClientConfig {
    pub(super) version: u8,
    pub(super) send_interval: Duration,
    pub(super) interpolation_delay: Option<Duration>,
    pub(super) extrapolation: Duration,
    pub(super) smoothing: Duration,
    pub(super) delays_events: bool,
    pub(super) max_backlog: usize,
    pub(super) handshake_timeout: Duration,
    pub(super) idle_timeout: Duration,
    pub(super) resumes: bool,
}

impl Default for ClientConfig {
    /// The defaults for wire version 1. A new game should use [`ClientConfig::v2`].
    fn default() -> Self {
        Self {
            version: VERSION,
            send_interval: Duration::from_secs(1) / 60,
            interpolation_delay: Some(Duration::from_millis(100)),
            extrapolation: Duration::ZERO,
            smoothing: Duration::from_millis(120),
            delays_events: false,
            max_backlog: 1 << 20,
            handshake_timeout: Duration::from_secs(10),
            idle_timeout: Duration::from_secs(10),
            resumes: false,
        }
    }
}

impl ClientConfig {
    /// The defaults for wire version 2. A server that speaks only version 1 refuses the client with
    /// [`WrongVersion`](crate::DisconnectReason::WrongVersion).
    pub fn v2() -> Self {
        Self { version: VERSION_2, interpolation_delay: None, ..Self::default() }
    }

    /// How often streamed properties and inputs go out, from 1 ms to 60 s. Default 1/60 s.
    #[must_use]
    pub fn send_interval(self, send_interval: Duration) -> Self {
        Self { send_interval, ..self }
    }

    /// How far [`interpolate`](super::Client::interpolate) stays behind the updates that arrive.
    ///
    /// In wire version 2 the delay adapts to the link unless this sets it. In version 1 the default
    /// is 100 ms, which at the server's default rate covers two lost packets.
    #[must_use]
    pub fn interpolation_delay(self, interpolation_delay: Duration) -> Self {
        Self { interpolation_delay: Some(interpolation_delay), ..self }
    }

    /// For how long a moving value is drawn going on as it did, when its next update is late. The
    /// blend is then given a fraction above 1. By default it stops.
    #[must_use]
    pub fn extrapolation(self, extrapolation: Duration) -> Self {
        Self { extrapolation, ..self }
    }

    /// Over how long [`draw`](super::Client::draw) fades out the error of a misprediction. Default
    /// 120 ms. With zero, a correction is a jump.
    #[must_use]
    pub fn smoothing(self, smoothing: Duration) -> Self {
        Self { smoothing, ..self }
    }

    /// Whether each event waits until the [drawn time](super::Client::drawn_time) reaches it, so that
    /// a bullet's despawn or an explosion's call comes as the bullet is drawn hitting. Default false.
    ///
    /// Events keep their order. Those about predictions do not wait, and neither do the getters.
    #[must_use]
    pub fn delay_events(self, delays_events: bool) -> Self {
        Self { delays_events, ..self }
    }

    /// With this many bytes waiting to be sent, methods that would add more fail. Default 1 MiB.
    #[must_use]
    pub fn max_backlog(self, bytes: usize) -> Self {
        Self { max_backlog: bytes, ..self }
    }

    /// How long to wait to be accepted, dialling included. Default 10 s.
    #[must_use]
    pub fn handshake_timeout(self, handshake_timeout: Duration) -> Self {
        Self { handshake_timeout, ..self }
    }

    /// How long the server may be silent. It answers four pings a second. Default 10 s.
    #[must_use]
    pub fn idle_timeout(self, idle_timeout: Duration) -> Self {
        Self { idle_timeout, ..self }
    }

    /// Whether to come back after a broken connection, where the server
    /// [offers that](crate::ServerConfig::resume). Default false.
    ///
    /// Its host must then dial when it asks, as a [`Redial`](crate::Redial) does.
    #[must_use]
    pub fn resume(self, resumes: bool) -> Self {
        Self { resumes, ..self }
    }
}
