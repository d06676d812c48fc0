//! Our client and our server together, under any game and a hostile link.

use proptest::prelude::*;
use proptest::sample::Index;
use rtype_packets::{Dialect, InputMask};
use rtype_session::{Client, ClientConfig, ClientState, Server, ServerEvent};
use tickwire_sim::Sim;

use crate::support::*;

#[derive(Clone, Debug)]
enum Step {
    Spawn,
    SpawnShip(Index),
    Move(Index, i16),
    Kill(Index),
    Score(u8),
    Restart(Index),
    Wait(u64),
}

fn step() -> impl Strategy<Value = Step> {
    prop_oneof![
        6 => Just(Step::Spawn),
        3 => any::<Index>().prop_map(Step::SpawnShip),
        4 => any::<(Index, i16)>().prop_map(|(which, x)| Step::Move(which, x)),
        5 => any::<Index>().prop_map(Step::Kill),
        3 => any::<u8>().prop_map(Step::Score),
        1 => any::<Index>().prop_map(Step::Restart),
        8 => (0..400u64).prop_map(Step::Wait),
    ]
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, ..ProptestConfig::default() })]

    /// The jitter is far past the server's reorder window, so the client must order by itself.
    #[test]
    fn every_client_ends_with_the_servers_game(
        seed: u64,
        dialect in prop::sample::select(&[Dialect::Released, Dialect::Documented][..]),
        steps in prop::collection::vec(step(), 0..120),
    ) {
        let mut sim = Sim::new(seed, bad_link().duplicate(0.3).latency(ms(400)).jitter(ms(400)));
        let server = sim.listen(address(100), Server::new(server_config(dialect).reliable(true)));
        let start = |now| {
            let mut client = Client::new(ClientConfig::new(dialect));
            client.connect(now, server_peer(), name()).unwrap();
            client
        };
        let clients = [(); 2].map(|()| sim.dial(address(100), start(sim.now())));

        for step in steps {
            let ids: Vec<u32> = sim[server].entities().map(|entity| entity.id).collect();
            match step {
                Step::Spawn => _ = sim[server].spawn(ENEMY, 0.0, 0.0),
                Step::SpawnShip(which) => _ = sim[server].spawn_ship(*which.get(&[1, 2]), 0.0, 0.0),
                Step::Move(..) | Step::Kill(_) if ids.is_empty() => {}
                Step::Move(which, x) => sim[server].move_to(*which.get(&ids), x.into(), 0.0)?,
                Step::Kill(which) => sim[server].kill(*which.get(&ids))?,
                Step::Score(score) => sim[server].set_score(score.into()),
                Step::Restart(which) => {
                    // Down for a round trip: no client can tell an old LOGIN_OK from its own.
                    let client = *which.get(&clients);
                    *sim[client] = Client::new(ClientConfig::new(dialect));
                    sim.run_for(ms(1600));
                    *sim[client] = start(sim.now());
                }
                Step::Wait(millis) => sim.run_for(ms(millis)),
            }
        }
        sim.run_for(ms(25_000));

        for client in clients {
            prop_assert_eq!(sim[client].state(), ClientState::Playing);
            let seen: Vec<_> = sim[client].entities().collect();
            prop_assert_eq!(seen, sim[server].entities().collect::<Vec<_>>());
            prop_assert_eq!(sim[client].score(), sim[server].score());
        }
        prop_assert_eq!(sim.violations(), []);
    }

    #[test]
    fn every_input_counts_once(seed: u64, count in 1..300usize) {
        let mut sim = Sim::new(seed, bad_link().loss(0.0).duplicate(0.5));
        let server = sim.listen(address(100), Server::new(server_config(Dialect::Released)));
        let mut client = Client::new(ClientConfig::new(Dialect::Released));
        client.connect(sim.now(), server_peer(), name())?;
        let client = sim.dial(address(100), client);
        sim.run_for(ms(300));
        for _ in 0..count {
            let now = sim.now();
            sim[client].send_input(now, InputMask::UP)?;
            sim.run_for(ms(5));
        }
        sim.run_for(ms(300));
        let is_step = |event: &&ServerEvent| matches!(event, ServerEvent::Input { .. });
        prop_assert_eq!(sim.take_events(server).iter().filter(is_step).count(), count);
    }
}
