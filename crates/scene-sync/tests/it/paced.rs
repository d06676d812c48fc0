//! Inputs that the library paces.

use scene_sync::wire::{PacedInput, Packet};
use scene_sync::{ClientConfig, EntityId, Instant, SceneError, ServerConfig, Spawn, Step};
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Input, Machine};

use crate::timed::*;

pub(crate) fn walk(step: &mut Step<'_>, input: Option<i8>) -> Result<(), SceneError> {
    let x = step.get(step.entity(), Pawn::X)?;
    step.set(step.entity(), Pawn::X, x + f32::from(input.unwrap_or(0)))
}

/// Runs the server's steps that are due, and gives each one's number, input and view.
fn serve(game: &mut Game, id: EntityId) -> Vec<(u64, Option<i8>, Instant)> {
    let (now, mut played) = (game.now(), Vec::new());
    while game.server().poll_step(now) {
        let step = |step: &mut Step<'_>, input| {
            played.push((step.number(), input, step.view()));
            walk(step, input)
        };
        game.server().play(id, Pawn::X, step).unwrap();
    }
    played
}

/// A frame in which the first client holds a key.
fn hold_key(game: &mut Game, id: EntityId) -> Vec<(u64, Option<i8>, Instant)> {
    let now = game.frame();
    while game.client(0).poll_step(now) {
        game.client(0).play(id, Pawn::X, 1, walk).unwrap();
    }
    serve(game, id)
}

/// Hands the server inputs that our client would not send.
fn forge(game: &mut Game, entity: EntityId, newest: u64, count: usize, view: Instant) {
    let mut bytes = Vec::new();
    let view = view.as_micros();
    Packet::Inputs { entity, property: 0, epoch: 0, step: newest, view, inputs: &[] }
        .encode(&mut bytes);
    (0..count).for_each(|_| PacedInput { earlier: 0, value: Some(&[1]) }.encode(&mut bytes));
    let (now, client) = (game.now(), game.client(0).id().unwrap());
    let peer = game.server().peer(client).unwrap();
    game.server().handle(now, Input::data(peer, &bytes));
}

#[test]
fn each_step_is_played_once_with_its_input_and_others_see_an_even_speed() {
    let mut game = Game::stepping(poor(), 2);
    let id = game.give(Pawn::default());
    let (mut played, mut drawn) = (Vec::new(), Vec::new());
    for frame in 0..900 {
        played.extend(hold_key(&mut game, id));
        let now = game.now();
        drawn.extend(game.client(1).draw(now, id, Pawn::X, mix).filter(|_| frame > 60));
    }
    assert!(played.windows(2).all(|it| it[1].0 == it[0].0 + 1));
    assert!(played[30..].iter().all(|it| it.1 == Some(1)));
    assert!(judder(&drawn, 1.0) < 0.02, "{}", judder(&drawn, 1.0));

    let client = game.client(0).id().unwrap();
    let stats = game.server().stats(client).unwrap();
    assert!(stats.late_inputs < 45 && stats.lost_inputs == 0, "{stats:?}");
    assert!((millis(75)..millis(135)).contains(&stats.input_delay), "{stats:?}");
    assert_eq!(game.client(0).stats().mispredictions, 0);
}

#[test]
fn late_inputs_are_waited_for_and_cause_no_misprediction() {
    let mut game = Game::stepping(clean(20), 1);
    let id = game.give(Pawn::default());
    game.sim.outage(game.now() + 120 * FRAME, millis(120));
    let played: Vec<_> = (0..200).flat_map(|_| hold_key(&mut game, id)).collect();
    assert!(played[30..].iter().all(|it| it.1 == Some(1)));
    let client = game.client(0).id().unwrap();
    assert!((5..=9).contains(&game.server().stats(client).unwrap().late_inputs));
    assert_eq!(game.client(0).stats().mispredictions, 0);
}

#[test]
fn on_a_clean_link_an_input_waits_for_no_more_than_a_frame_or_two() {
    let mut game = Game::stepping(clean(5), 1);
    let id = game.give(Pawn::default());
    (0..180).for_each(|_| _ = hold_key(&mut game, id));
    let delay = game.client(0).stats().input_delay;
    assert!((millis(5)..millis(40)).contains(&delay), "{delay:?}");
}

#[test]
fn a_slow_games_input_is_repeated_in_packets_of_their_own() {
    let config = ServerConfig::v2().step_interval(millis(50));
    let mut game = Game::with(clean(20), config, ClientConfig::v2(), 1);
    let id = game.give(Pawn::default());
    let start = game.now();
    let client = game.client(0);
    while client.poll_step(start) {
        client.play(id, Pawn::X, 1, walk).unwrap();
    }
    let (mut sent_after, mut buf) = (Vec::new(), BytesMut::new());
    for elapsed in 0..50 {
        while client.poll_transmit(start + millis(elapsed), &mut buf).is_some() {
            if matches!(Packet::decode(&buf.split()), Ok(Packet::Inputs { .. })) {
                sent_after.push(elapsed);
            }
        }
    }
    assert_eq!(sent_after, [0, 13, 26]);
}

#[test]
fn with_a_longer_send_interval_inputs_leave_with_every_second_step() {
    let config = ServerConfig::v2().step_interval(FRAME);
    let mut game = Game::with(clean(20), config, ClientConfig::v2().send_interval(2 * FRAME), 1);
    let id = game.give(Pawn::default());
    let start = game.now();
    let client = game.client(0);
    let (mut steps, mut sends, mut buf) = (Vec::new(), Vec::new(), BytesMut::new());
    for now in (0..400).map(|elapsed| start + millis(elapsed)) {
        while steps.len() < 10 && client.poll_step(now) {
            client.play(id, Pawn::X, 1, walk).unwrap();
            steps.push(now);
        }
        while client.poll_transmit(now, &mut buf).is_some() {
            if matches!(Packet::decode(&buf.split()), Ok(Packet::Inputs { .. })) {
                sends.push(now);
            }
        }
    }
    let last = sends.pop().unwrap();
    assert_eq!(sends, [0, 2, 4, 6, 8].map(|step| steps[step]));
    assert!(last > steps[9], "the last input leaves although no step follows it");
}

#[test]
fn the_first_input_outlasts_three_lost_packets_at_any_send_interval() {
    for send_interval in [FRAME, 2 * FRAME] {
        let server = ServerConfig::v2().step_interval(FRAME);
        let mut game =
            Game::with(clean(20), server, ClientConfig::v2().send_interval(send_interval), 1);
        let id = game.give(Pawn::default());
        let start = game.frame();
        serve(&mut game, id);
        game.sim.outage(start, send_interval * 5 / 2);
        let mut first = None;
        while game.client(0).poll_step(start) {
            let step = |step: &mut Step<'_>, input| {
                first.get_or_insert(step.number());
                walk(step, input)
            };
            game.client(0).play(id, Pawn::X, 1, step).unwrap();
        }
        let played: Vec<_> = (0..30).flat_map(|_| hold_key(&mut game, id)).collect();
        let first_played = played.iter().find(|(_, input, _)| input.is_some());
        assert_eq!(first_played.map(|it| it.0), Some(first.unwrap()), "{send_interval:?}");
    }
}

#[test]
fn an_outage_just_within_the_patience_loses_no_input_at_any_send_interval() {
    for send_interval in [FRAME, 2 * FRAME] {
        let server = ServerConfig::v2().step_interval(FRAME).input_patience(millis(200));
        let mut game =
            Game::with(clean(20), server, ClientConfig::v2().send_interval(send_interval), 1);
        let id = game.give(Pawn::default());
        game.sim.outage(game.now() + 120 * FRAME, millis(190));
        let played: Vec<_> = (0..200).flat_map(|_| hold_key(&mut game, id)).collect();
        assert!(played[30..].iter().all(|it| it.1 == Some(1)), "{send_interval:?}");
    }
}

#[test]
fn the_delay_comes_back_down_after_an_outage() {
    let mut game = Game::stepping(poor(), 1);
    let id = game.give(Pawn::default());
    game.sim.outage(game.now() + 120 * FRAME, millis(1000));
    let played: Vec<_> = (0..300).flat_map(|_| hold_key(&mut game, id)).collect();
    assert!(played.windows(2).all(|it| it[1].0 == it[0].0 + 1));
    assert!((45..75).contains(&played[30..].iter().filter(|it| it.1.is_none()).count()));
    assert!(game.client(0).stats().input_delay < millis(135), "{:?}", game.client(0).stats());
    let ahead =
        game.client(0).predicted(id, Pawn::X).unwrap() - game.server().get(id, Pawn::X).unwrap();
    assert!((3.0..=9.0).contains(&ahead), "{ahead}");
}

#[test]
fn a_client_that_sends_at_twice_the_rate_is_no_faster() {
    for first in [0, 25] {
        let mut game = Game::stepping(clean(20), 1);
        let id = game.give(Pawn::default());
        let mut newest = serve(&mut game, id).last().unwrap().0 + first;
        for _ in 0..600 {
            let now = game.frame();
            newest += 2;
            forge(&mut game, id, newest, 200, now);
            forge(&mut game, id, newest, 200, now);
            serve(&mut game, id);
        }
        let x = game.server().get(id, Pawn::X).unwrap();
        assert!((200.0..=600.0).contains(&x), "{x}");
    }
}

#[test]
fn inputs_that_are_held_back_buy_no_more_than_the_patience() {
    let mut game = Game::stepping(clean(20), 1);
    let id = game.give(Pawn::default());
    let first = serve(&mut game, id).last().unwrap().0;
    let mut most_at_once = 0;
    for (pause, step) in [5, 11, 12, 13, 30, 100].into_iter().scan(first, |at, it| {
        *at += it;
        Some((it, *at))
    }) {
        (1..pause).for_each(|_| _ = (game.frame(), serve(&mut game, id)));
        let now = game.frame();
        forge(&mut game, id, step, 150, now);
        most_at_once =
            serve(&mut game, id).iter().filter(|it| it.1.is_some()).count().max(most_at_once);
    }
    assert!((11..=13).contains(&most_at_once), "{most_at_once}");
}

#[test]
fn a_view_from_long_ago_or_from_the_future_is_not_believed() {
    let mut game = Game::stepping(clean(20), 1);
    game.run(millis(10_000));
    let id = game.give(Pawn::default());
    let mut step = serve(&mut game, id).last().unwrap().0;
    let mut age_of = |claim: fn(Instant) -> Instant| {
        let now = game.frame();
        step += 1;
        forge(&mut game, id, step, 1, claim(now));
        (now - serve(&mut game, id)[0].2).as_millis()
    };
    assert_eq!(age_of(|now| now.saturating_sub(millis(10_000))), 500);
    assert_eq!(age_of(|now| now.saturating_sub(millis(100))), 100);
    // Nor can it go back from what it has claimed.
    assert_eq!(age_of(|now| now.saturating_sub(millis(10_000))), 116);
    assert_eq!(age_of(|now| now + millis(10_000)), 0);
}

#[test]
fn an_old_client_and_the_servers_own_bot_get_one_input_a_step() {
    let config = ServerConfig::v2().step_interval(FRAME);
    let mut game = Game::with(clean(20), config, ClientConfig::default(), 1);
    let (id, bot) = (game.give(Pawn::default()), game.server().spawn(Pawn::default()).unwrap());
    serve(&mut game, id);
    assert_eq!(game.server().send_input(id, Pawn::X, 1), Err(SceneError::NotAuthority));
    for _ in 0..60 {
        let now = game.frame();
        assert!(!game.client(0).poll_step(now));
        for _ in 0..2 {
            game.client(0).send_input(id, Pawn::X, 1).unwrap();
            game.server().send_input(bot, Pawn::X, 1).unwrap();
        }
        while game.server().poll_step(now) {
            [id, bot].into_iter().for_each(|it| game.server().play(it, Pawn::X, walk).unwrap());
        }
    }
    assert_eq!(game.server().get(bot, Pawn::X), Some(60.0));
    assert!((55.0..60.0).contains(&game.server().get(id, Pawn::X).unwrap()));
    assert_eq!(game.client(0).predict(id, Pawn::X, |x, it| *x += f32::from(it)), Some(120.0));
}

#[test]
fn playing_outside_a_step_or_for_another_is_an_error() {
    let mut game = Game::stepping(clean(20), 1);
    let other = game.server().spawn(Spawn::new(Pawn::default())).unwrap();
    let (id, now) = (game.give(Pawn::default()), game.now());
    assert_eq!(game.server().play(id, Pawn::X, walk), Err(SceneError::NotInStep));
    let client = game.client(0);
    assert_eq!(client.play(id, Pawn::X, 1, walk), Err(SceneError::NotInStep));
    assert!(client.poll_step(now));
    assert_eq!(client.play(other, Pawn::X, 1, walk), Err(SceneError::NotAuthority));
    assert_eq!(client.play(id, Pawn::X, 1, walk), Ok(()));
    assert_eq!(client.play(id, Pawn::X, 1, walk), Err(SceneError::NotInStep));
}

#[test]
fn large_inputs_keep_up_paced_or_not() {
    let step = millis(1000) / 90;
    for is_paced in [false, true] {
        let client = if is_paced { ClientConfig::v2() } else { ClientConfig::default() };
        let mut game = Game::with(clean(60), ServerConfig::v2().step_interval(step), client, 1);
        let id = game.give(Puppet::default());
        let count = |step: &mut Step<'_>, input: Option<[f32; 21]>| {
            let moves = step.get(id, Puppet::MOVES)?;
            step.set(id, Puppet::MOVES, moves + u32::from(input.is_some()))
        };
        for frame in 0..900 {
            game.run(step);
            let (now, input) = (game.now(), [frame as f32; 21]);
            while game.client(0).poll_step(now) {
                game.client(0).play(id, Puppet::MOVES, input, count).unwrap();
            }
            if !is_paced {
                game.client(0).send_input(id, Puppet::MOVES, input).unwrap();
            }
            while game.server().poll_step(now) {
                game.server().play(id, Puppet::MOVES, count).unwrap();
            }
        }
        assert!(game.client(0).unconfirmed_inputs(id, Puppet::MOVES).count() < 22);
        assert!(game.server().get(id, Puppet::MOVES).unwrap() > 885);
    }
}
