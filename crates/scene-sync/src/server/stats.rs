//! The server's figures.

use core::time::Duration;

use super::Server;
use crate::wire::Packet;
use crate::{ClientId, PropertyTraffic, Stats};

impl Server {
    /// How a client's session is going.
    pub fn stats(&self, client: ClientId) -> Option<Stats> {
        self.seats.find(client).ok().map(|id| self.seats[id].stats)
    }

    /// The bytes that all clients together have been due, for each property that has been updated.
    /// Fewer leave on a link that is full.
    pub fn traffic(&self) -> impl Iterator<Item = PropertyTraffic<'_>> {
        self.seats.traffic.list(&self.schema)
    }
}

impl Stats {
    /// Takes in what a client says of itself.
    pub(super) fn add_report(&mut self, report: Packet<'_>) {
        if let Packet::Report {
            round_trip,
            jitter,
            view_delay,
            input_delay,
            mispredictions,
            loss,
        } = report
        {
            self.round_trip = Duration::from_micros(round_trip);
            self.jitter = Duration::from_micros(jitter);
            self.view_delay = Duration::from_micros(view_delay);
            self.input_delay = Duration::from_micros(input_delay);
            self.mispredictions = mispredictions;
            self.loss = f32::from(loss.min(100)) / 100.0;
        }
    }
}
