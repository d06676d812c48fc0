//! Both machines under any order of inputs, and the two together on a hostile link.

use arena_packets::Features;
use arena_session::{
    Client, ClientConfig, ClientId, ClientState, Server, ServerConfig, ServerEvent,
};
use proptest::prelude::*;
use tickwire_core::{CloseCause, Input, Instant, Machine};
use tickwire_sim::contract::Harness;
use tickwire_sim::{Conditions, Sim};

use crate::support::*;

#[derive(Clone, Debug)]
enum Step {
    Data(u16, Vec<u8>),
    Block(u16, bool),
    Close(u16),
    Call(u8),
    Wait(u64),
    ClockBack,
    Drain,
}

/// Each type, with a body of zeros and ones that is of a length that some type has.
fn step() -> impl Strategy<Value = Step> {
    let n = || 0..4u16;
    let types = prop_oneof![3 => 0..25u8, 1 => 128..134u8, 1 => Just(192)];
    let lengths = prop::sample::select(&[0, 0, 1, 3, 4, 5, 6, 8, 10, 12, 24, 26][..]);
    let body = lengths.prop_flat_map(|len| prop::collection::vec(0..2u8, len));
    prop_oneof![
        20 => (n(), types, body).prop_map(|(n, first, body)| Step::Data(n, [vec![first], body].concat())),
        8 => (n(), prop::sample::select(&[13, 13, 14, 18][..])).prop_map(|(n, first)| Step::Data(n, vec![first])),
        3 => (n(), any::<bool>()).prop_map(|(n, is_blocked)| Step::Block(n, is_blocked)),
        1 => (1..8u16).prop_map(Step::Close),
        6 => any::<u8>().prop_map(Step::Call),
        6 => (0..2_000u64).prop_map(Step::Wait),
        1 => Just(Step::ClockBack),
        8 => Just(Step::Drain),
    ]
}

fn run<M: Machine<Event: std::fmt::Debug>>(
    mut harness: Harness<M>,
    steps: Vec<Step>,
    call: fn(&mut M, Instant, u8, u32),
) -> Result<(), TestCaseError> {
    for (tick, step) in (1..).zip(steps) {
        match step {
            Step::Data(n, bytes) => _ = harness.handle(Input::data(peer(n), &bytes)),
            Step::Block(n, true) => _ = harness.handle(Input::Blocked(peer(n))),
            Step::Block(n, false) => _ = harness.handle(Input::Writable(peer(n))),
            Step::Close(n) => _ = harness.handle(Input::Closed(peer(n), CloseCause::Reset)),
            Step::Call(which) => harness.call(|machine, now| call(machine, now, which, tick)),
            Step::Wait(millis) => {
                harness.advance(ms(millis));
                harness.handle(Input::Timeout);
            }
            Step::ClockBack => harness.set_now(Instant::ZERO),
            Step::Drain => {
                harness.drain().transmits.iter().for_each(|it| _ = describe(it.1, &it.2));
            }
        }
    }
    prop_assert_eq!(harness.finish(), []);
    Ok(())
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 128, ..ProptestConfig::default() })]

    #[test]
    fn the_server_keeps_the_contract(is_playing: bool, steps in prop::collection::vec(step(), 0..150)) {
        let mut table = Table::new(ServerConfig::default().countdown(ms(1)).idle_timeout(ms(9_000)), 1);
        table.join(2, Features(7));
        table.join(3, Features::ACKNOWLEDGEMENTS);
        table.open(0);
        if is_playing {
            table.start(3);
        }
        run(table.server, steps, |server, now, which, tick| match which {
            0 => server.shut_down(now),
            1..10 => _ = server.kick(now, ClientId(which.into()), ""),
            10..30 => _ = server.end_match(now),
            30..60 => _ = server.send_chat("hi"),
            _ => _ = server.send_snapshot(tick, &vec![which; usize::from(which % 4) * 900]),
        })?;
    }

    #[test]
    fn the_client_keeps_the_contract(features in 0..8u8, steps in prop::collection::vec(step(), 0..150)) {
        let mut client = client_harness(ClientConfig::default().features(Features(features)));
        client.handle(Input::data(peer(0), b"\x01\x01\0\x01\0\0\0"));
        client.handle(Input::data(peer(0), b"\x06\x02\0\0\0\0"));
        run(client, steps, |client, now, which, tick| match which {
            0..4 => client.disconnect(now),
            4..60 => _ = client.send_chat(now, "hi"),
            60..100 => _ = client.set_ready(true),
            _ => _ = client.send_input(tick, 0, &[which]),
        })?;
    }

    /// With every packet repeating all the inputs before it, the last to arrive completes them.
    #[test]
    fn the_game_gets_each_input_once_and_in_order(seed: u64, first_tick: u32, count in 1..60u32) {
        let mut sim = Sim::new(seed, Conditions::default());
        let server = sim.listen(address(), Server::new(ServerConfig::default().countdown(ms(0))));
        let client = sim.dial(address(), Client::new(ClientConfig::default().input_redundancy(64)));
        sim[client].connect(Instant::ZERO, "Ada")?;
        sim.run_for(ms(10));
        sim[client].set_ready(true)?;
        sim[client].start_match()?;
        sim.run_for(ms(10));

        let bad = Conditions::default().loss(0.3).duplicate(0.3).latency(ms(100)).jitter(ms(100));
        for index in 0..count {
            sim.set_conditions(if index + 1 == count { bad.loss(0.0) } else { bad });
            sim[client].send_input(first_tick.wrapping_add(index), 0, &[index as u8])?;
            sim.run_for(ms(10));
        }
        sim.run_for(ms(300));
        let inputs = sim.take_events(server).into_iter().filter_map(|event| match event {
            ServerEvent::Input { tick, input, .. } => Some((tick.wrapping_sub(first_tick), input[0])),
            _ => None,
        });
        prop_assert!(inputs.eq((0..count).map(|index| (index, index as u8))));
        prop_assert_eq!((sim[client].state(), sim.violations()), (ClientState::Joined, &[][..]));
    }
}
