//! Plays each game on a bad simulated link, and prints its digest.
//!
//! Built as wasm, it exports `digest`, which must give the same numbers.

use std::net::SocketAddr;
use std::time::Duration;

use tickwire_core::{Instant, Machine, Node, Solo};
use tickwire_games::{arena, bnet, ronin, rtype, scene};
use tickwire_sim::{Conditions, Sim};

const GAMES: u32 = 5;
const SEED: u64 = 7;
const START: Instant = Instant::ZERO;

fn main() {
    (0..GAMES).for_each(|game| println!("{:x}", digest(game)));
}

/// The digest of one game, by its number.
#[allow(unsafe_code, reason = "wasm exports a function by its plain name")]
#[unsafe(no_mangle)]
pub extern "C" fn digest(game: u32) -> u64 {
    let address = SocketAddr::from(([192, 0, 2, 1], 7000));
    let name = |number| format!("bot{number}");
    match game {
        0 => {
            let judge = |token: &str| token.parse().ok().map(bnet::Account::new);
            play(address, bnet::World::new(SEED, Default::default(), judge), |number| {
                Solo::dial(address, bnet::Bot::new(number, number.to_string()))
            })
        }
        1 => {
            let dialect = rtype_packets::Dialect::Released;
            let config = rtype_session::ServerConfig::new(dialect, [7; 32]);
            play(address, rtype::World::new(START, SEED, config), |number| {
                let config = rtype_session::ClientConfig::new(dialect);
                let name = name(number).parse().expect("the name is short");
                Solo::dial(address, rtype::Bot::new(START, number, config, address.into(), name))
            })
        }
        2 => {
            let length = arena::World::DEFAULT_MATCH_LENGTH;
            play(address, arena::World::new(START, SEED, Default::default(), length), |number| {
                let bot = arena::Bot::new(START, number, Default::default(), &name(number));
                Solo::dial(address, bot.expect("the name is short"))
            })
        }
        3 => {
            let config = ronin_session::ServerConfig::new([7; 32]);
            play(address, ronin::World::new(SEED, config), |number| {
                let credentials = ronin_session::Credentials::new(name(number), "open sesame");
                ronin::FlakyBot::new(START, number, address, credentials.register(true))
            })
        }
        _ => play(address, scene::World::new(START, SEED, Default::default()), |number| {
            Solo::dial(address, scene::Bot::new(START, number, Default::default(), &name(number)))
        }),
    }
}

fn play<P: Node + 'static>(
    address: SocketAddr,
    server: impl Machine + 'static,
    player: impl Fn(u64) -> P,
) -> u64 {
    let link = Conditions::default().loss(0.2).duplicate(0.05).jitter(Duration::from_millis(20));
    let mut sim = Sim::new(SEED, link.latency(Duration::from_millis(50)));
    let server = sim.listen(address, server);
    for number in 1..=4 {
        sim.add([198, 51, 100, number].into(), player(number.into()));
    }
    sim.run_for(Duration::from_secs(20));
    assert!(sim.violations().is_empty() && sim.traffic(server).sent > 1_000);
    sim.digest()
}
