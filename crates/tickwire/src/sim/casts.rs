//! Each protocol's server and players, set up for the simulator.

use std::net::SocketAddr;

use anyhow::Result;
use tickwire_core::{Instant, Solo};
use tickwire_games::{arena, bnet, rtype, scene};

use super::files::Wanted;
use super::play::Cast;
use super::{Outcome, Scenario};
use crate::output::Output;
use crate::protocol::{self, Protocol};
use crate::recording::Labels;

pub(super) fn play(
    scenario: &Scenario,
    seed: u64,
    wanted: Wanted<'_>,
    out: &Output,
) -> Result<Outcome> {
    let (protocol, players) = (scenario.protocol, usize::from(scenario.players));
    let address = SocketAddr::from(([192, 0, 2, 1], protocol.default_port()));
    let labels = Labels::new(protocol).with("port", address.port());
    let seed_of = move |index| seed_of(seed, index);
    match protocol {
        Protocol::Bnet => {
            // A token is only the account's number: signatures need a calendar.
            let judge = |token: &str| token.parse().ok().map(bnet::Account::new);
            let config = bnet_session::ZoneConfig::default().max_handshakes(players);
            let server = bnet::World::new(seed, config, judge);
            let player = |_, index| {
                Solo::dial(address, bnet::Bot::new(seed_of(index), (index + 1).to_string()))
            };
            Cast { address, labels, server, player: &player, has_turnover: false }
                .play(scenario, seed, wanted, out)
        }
        Protocol::Rtype => {
            let dialect = scenario.dialect.get();
            let mut secret = [0; 32];
            secret[..8].copy_from_slice(&seed.to_le_bytes());
            // Our client acknowledges in either dialect.
            let config = rtype_session::ServerConfig::new(dialect, secret)
                .reliable(true)
                .max_clients(players);
            let server = rtype::World::new(Instant::ZERO, seed, config);
            let name = "bot".parse()?;
            let config = rtype_session::ClientConfig::new(dialect);
            let player = |now, index| {
                Solo::dial(
                    address,
                    rtype::Bot::new(now, seed_of(index), config.clone(), address.into(), name),
                )
            };
            let labels = labels.with("dialect", dialect);
            Cast { address, labels, server, player: &player, has_turnover: false }
                .play(scenario, seed, wanted, out)
        }
        Protocol::Arena => {
            let config = arena_session::ServerConfig::default().max_clients(players);
            let length = arena::World::DEFAULT_MATCH_LENGTH;
            let server = arena::World::new(Instant::ZERO, seed, config, length);
            let player = |now, index| {
                let bot = arena::Bot::new(now, seed_of(index), Default::default(), &name(index));
                Solo::dial(address, bot.expect("the name is short"))
            };
            Cast { address, labels, server, player: &player, has_turnover: false }
                .play(scenario, seed, wanted, out)
        }
        Protocol::Ronin => super::ronin::play(scenario, seed, address, labels, wanted, out),
        Protocol::Scene if scenario.game.is_skirmish() => {
            super::skirmish::play(scenario, seed, address, labels, wanted, out)
        }
        Protocol::Scene => {
            // One who leaves may hold a seat while the next one comes.
            let config = protocol::scene::server_config().max_clients(usize::MAX);
            let server = scene::World::new(Instant::ZERO, seed, config);
            let player = |now, index| {
                let config = scenario.version.config();
                let bot = scene::Bot::new(now, seed_of(index), config, &name(index));
                Solo::dial(address, bot)
            };
            let labels = labels.with("schema", protocol::scene::label());
            Cast { address, labels, server, player: &player, has_turnover: true }
                .play(scenario, seed, wanted, out)
        }
    }
}

/// The seed of the player with this number.
pub(super) fn seed_of(seed: u64, index: u64) -> u64 {
    seed.wrapping_mul(0x9e37_79b9_7f4a_7c15).wrapping_add(index)
}

pub(super) fn name(index: u64) -> String {
    format!("bot{}", index + 1)
}
