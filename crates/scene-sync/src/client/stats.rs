//! The client's figures, and its report of them to the server.

use core::time::Duration;

use super::Client;
use crate::wire::Packet;
use crate::{PropertyTraffic, Stats};

impl Client {
    /// How the session is going, for a HUD.
    pub fn stats(&self) -> Stats {
        let Some(session) = &self.session else { return self.stats };
        let clock = &session.clock;
        let drawn_time = self.drawn_time(self.now).unwrap_or_default();
        Stats {
            round_trip: clock.round_trip,
            jitter: clock.jitter,
            loss: clock.loss(),
            view_delay: clock.server_time(self.now) - drawn_time,
            ..self.stats
        }
    }

    /// The bytes that it has received, for each property that has been updated.
    pub fn traffic(&self) -> impl Iterator<Item = PropertyTraffic<'_>> {
        self.traffic.list(&self.schema)
    }

    pub(super) fn report(&self) -> Packet<'static> {
        let stats = self.stats();
        let micros = |span: Duration| span.as_micros() as u64;
        Packet::Report {
            round_trip: micros(stats.round_trip),
            jitter: micros(stats.jitter),
            view_delay: micros(stats.view_delay),
            input_delay: micros(stats.input_delay),
            mispredictions: stats.mispredictions,
            loss: (stats.loss * 100.0 + 0.5) as u8,
        }
    }
}
