//! What a bot says of its own run.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use rtype_packets::Dialect::Released;
use tickwire_core::{CloseCause, Instant, Node, Solo};
use tickwire_games::{Player, Server, arena, bnet, ronin, rtype, scene};
use tickwire_sim::{Conditions, Sim};

const ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 7000);
const NOW: Instant = Instant::ZERO;

#[test]
fn bnet_bots_tell_play_from_a_welcome() {
    let judge = |token: &str| token.parse().ok().map(bnet::Account::new);
    let bot = |n: u64| Solo::dial(ADDRESS, bnet::Bot::new(n, n.to_string()));
    check(|| bnet::World::new(1, Default::default(), judge), bot, Some(CloseCause::Refused));
}

#[test]
fn rtype_bots_tell_play_from_a_welcome() {
    let world = || rtype::World::new(NOW, 1, rtype_session::ServerConfig::new(Released, [1; 32]));
    let bot = |n| {
        let (config, name) = (rtype_session::ClientConfig::new(Released), "bot".parse().unwrap());
        Solo::dial(ADDRESS, rtype::Bot::new(NOW, n, config, ADDRESS.into(), name))
    };
    check(world, bot, None);
}

#[test]
fn arena_bots_tell_play_from_a_welcome() {
    let world = || arena::World::new(NOW, 1, Default::default(), Duration::from_secs(12));
    let bot = |n: u64| {
        Solo::dial(ADDRESS, arena::Bot::new(NOW, n, Default::default(), &n.to_string()).unwrap())
    };
    check(world, bot, Some(CloseCause::Refused));
}

#[test]
fn ronin_bots_tell_play_from_a_welcome() {
    let bot = |n: u64| {
        let credentials = ronin_session::Credentials::new(n.to_string(), "secret").register(true);
        let node =
            ronin_session::Participant::new(NOW, Default::default(), ADDRESS, credentials, [0; 32]);
        ronin::Bot::new(n, node)
    };
    let world = || ronin::World::new(1, ronin_session::ServerConfig::new([1; 32]));
    check(world, bot, Some(CloseCause::Refused));
}

#[test]
fn scene_bots_tell_play_from_a_welcome() {
    let bot = |n| Solo::dial(ADDRESS, scene::Bot::new(NOW, n, Default::default(), "bot"));
    check(|| scene::World::new(NOW, 1, Default::default()), bot, Some(CloseCause::Refused));
}

/// Runs two bots in a game, in a frozen one, and with the server on another port.
fn check<P: Player<Server: 'static> + Node + 'static>(
    world: impl Fn() -> P::Server,
    bot: impl Fn(u64) -> P,
    cause_with_no_server: Option<CloseCause>,
) {
    let run = |port, is_frozen| {
        let mut sim = Sim::new(1, Conditions::default().latency(Duration::from_millis(10)));
        let world = sim.listen((ADDRESS.ip(), port).into(), world());
        let bots = [1, 2].map(|n| sim.add(Ipv4Addr::new(198, 18, 0, n).into(), bot(n.into())));
        if is_frozen {
            sim[world].freeze();
            bots.iter().for_each(|&bot| sim[bot].freeze());
        }
        sim.run_for(Duration::from_secs(10));
        bots.map(|bot| (sim[bot].has_played(), sim[bot].close_cause()))
    };
    assert_eq!(run(ADDRESS.port(), false), [(true, None); 2]);
    assert_eq!(run(ADDRESS.port(), true), [(false, None); 2]);
    assert_eq!(run(1, false), [(false, cause_with_no_server); 2]);
}
