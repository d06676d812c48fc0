//! What `serve` needs of a game beyond playing it.

use tickwire_core::Instant;
use tickwire_games::Server;

/// A game's server, or a [hall](super::hall) of them.
pub(super) trait Hosted: Server {
    fn open_rooms(&self) -> usize {
        1
    }

    /// Each room's name, and what its game [saves](Server::save).
    fn saved_rooms(&self) -> Vec<(&str, Vec<u8>)> {
        Vec::new()
    }

    /// Called again and again during a drain, to turn away whoever is not in a match.
    fn drain(&mut self, _now: Instant) {}
}

impl Hosted for tickwire_games::bnet::World {}
impl Hosted for tickwire_games::ronin::World {}
impl Hosted for tickwire_games::rtype::World {}
