//! Ronin in the simulator, with players who drop at random and come back.

use std::net::SocketAddr;

use anyhow::Result;
use ronin_session::{Credentials, ServerConfig};
use tickwire_games::ronin::{FlakyBot, World};
use tickwire_sim::Sim;

use super::files::Wanted;
use super::play::{Cast, player_ip};
use super::{Carrier, Outcome, Scenario};
use crate::output::Output;
use crate::recording::Labels;

pub(super) fn play(
    scenario: &Scenario,
    seed: u64,
    address: SocketAddr,
    labels: Labels,
    wanted: Wanted<'_>,
    out: &Output,
) -> Result<Outcome> {
    let mut secret = [0; 32];
    secret[..8].copy_from_slice(&seed.to_le_bytes());
    let server = World::new(seed, ServerConfig::new(secret).max_handshakes(usize::MAX));
    let player = |now, index: u64| {
        let credentials = Credentials::new(format!("bot{}", index + 1), "open sesame");
        let fingerprint = match scenario.transport {
            Carrier::Ideal => [0; 32],
            Carrier::Quic => Sim::fingerprint(seed, player_ip(index)),
        };
        let seed = seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(index);
        FlakyBot::with_fingerprint(now, seed, address, credentials.register(true), fingerprint)
    };
    Cast { address, labels, server, player: &player, has_turnover: false }
        .play(scenario, seed, wanted, out)
}
