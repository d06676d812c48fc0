//! What is drawn, frame by frame, and rewinding to it.

use std::time::Duration;

use scene_sync::wire::Packet;
use scene_sync::{ClientConfig, ClientEvent, Instant, ServerConfig, ServerEvent, Spawn};
use tickwire_core::Machine;
use tickwire_core::bytes::BytesMut;

use crate::timed::*;

/// What a client draws in each frame of a game that moves by 1 a second, and knows nothing of time.
fn draw_steady_motion(mut game: Game, rate: u64, phase: u64, wobble: u64) -> Vec<f32> {
    let id = game.server().spawn(Mover::default()).unwrap();
    let (step, origin) = (1_000_000 / rate, 100 * 33_333 + phase);
    let (mut steps, mut next_frame, mut drawn) = (0, origin + 1_000_000, Vec::new());
    while steps < 12 * rate {
        let due = origin + steps * step + (steps * steps * 7919) % 1009 * wobble / 1009;
        game.until(Instant::from_micros(due.min(next_frame)));
        if due <= next_frame {
            game.server().set(id, Mover::X, (steps * step) as f32 / 1e6).unwrap();
            steps += 1;
        } else {
            let now = game.now();
            drawn.extend(game.client(0).interpolate(now, id, Mover::X, mix));
            next_frame += FRAME.as_micros() as u64;
        }
    }
    drawn
}

#[test]
fn steady_motion_is_smooth_whatever_the_games_rate() {
    for (rate, phase, wobble) in
        [(20, 0, 0), (50, 0, 0), (64, 0, 0), (60, 32_333, 2000), (30, 32_500, 2000)]
    {
        let drawn = draw_steady_motion(Game::new(clean(20), 1), rate, phase, wobble);
        let share = judder(&drawn, FRAME.as_secs_f32());
        assert!(share < 0.01, "{rate} Hz: {share}");
    }
    let old = Game::with(clean(20), ServerConfig::v2(), ClientConfig::default(), 1);
    assert!(judder(&draw_steady_motion(old, 20, 0, 0), FRAME.as_secs_f32()) > 0.4);
}

#[test]
fn an_owners_walk_is_smooth_for_others_even_while_it_calls() {
    let mut game = Game::new(clean(40).jitter(millis(10)), 2);
    let id = game.give(Walker::default());
    let mut drawn = Vec::new();
    for frame in 0..900 {
        let now = game.frame();
        game.client(0).set(id, Walker::X, frame as f32).unwrap();
        if frame % 7 == 0 {
            game.client(0).call(id, Wave).unwrap();
        }
        drawn.extend(game.client(1).interpolate(now, id, Walker::X, mix).filter(|_| frame > 60));
    }
    assert!(judder(&drawn, 1.0) < 0.02, "{}", judder(&drawn, 1.0));
}

#[test]
fn uneven_frames_all_send_if_the_interval_is_a_fifth_shorter() {
    let config = ClientConfig::v2().send_interval(millis(8));
    let mut game = Game::with(clean(20), ServerConfig::v2(), config, 1);
    let id = game.give(Walker::default());
    let first = game.now().as_micros() / 10_000 + 2;
    let client = game.client(0);
    let (mut sends, mut buf) = (0, BytesMut::new());
    for (frame, offset) in (first..first + 100).zip([300, -300, -300, 300].into_iter().cycle()) {
        let now = Instant::from_micros((frame * 10_000).saturating_add_signed(offset));
        client.set(id, Walker::X, frame as f32).unwrap();
        while client.poll_transmit(now, &mut buf).is_some() {
            let packet = buf.split();
            sends += usize::from(matches!(Packet::decode(&packet), Ok(Packet::OwnerPacked { .. })));
        }
    }
    assert_eq!(sends, 100);
}

#[test]
fn a_bullet_is_drawn_from_the_muzzle_to_the_wall() {
    let mut game = Game::new(clean(20), 1);
    for _ in 0..8 {
        game.frame();
        let id = game.server().spawn(Mover::default()).unwrap();
        let (mut drawn, mut interpolated) = (Vec::new(), None);
        for frame in 1..40 {
            let now = game.frame();
            match frame {
                ..=12 => game.server().set(id, Mover::X, frame as f32 * 0.5).unwrap(),
                13 => game.server().despawn(id).unwrap(),
                _ => {}
            }
            let client = game.client(0);
            let x = client.draw(now, id, Mover::X, mix);
            assert_eq!(client.drawn::<Mover>(now).len(), usize::from(x.is_some()));
            interpolated = client.interpolate(now, id, Mover::X, mix).or(interpolated);
            drawn.extend(x);
        }
        assert!(drawn[0] <= 0.51 && drawn.last() == Some(&6.0), "{drawn:?}");
        assert!(drawn[..12].windows(2).all(|it| (it[1] - it[0] - 0.5).abs() < 0.1), "{drawn:?}");
        assert_eq!(interpolated, Some(6.0));
        game.frame();
    }
}

#[test]
fn an_entity_that_comes_into_view_is_already_moving() {
    let mut game = Game::new(clean(20), 1);
    let id = game.server().spawn(Spawn::new(Mover::default()).hidden()).unwrap();
    let viewer = game.client(0).id().unwrap();
    let mut drawn = Vec::new();
    for frame in 0..120 {
        let now = game.frame();
        game.server().set(id, Mover::X, frame as f32).unwrap();
        if frame == 41 {
            game.run(millis(5));
            game.server().set_visible(id, viewer, true).unwrap();
            game.until(now + FRAME / 2);
        }
        drawn.extend(game.client(0).draw(now, id, Mover::X, mix));
    }
    assert!(judder(&drawn, 1.0) < 0.03, "{drawn:?}");
}

#[test]
fn motion_is_smooth_two_seconds_after_the_latency_changes_in_either_version() {
    for config in [ClientConfig::default(), ClientConfig::v2()] {
        for (before, after) in [(20, 150), (150, 20)] {
            let mut game = Game::with(clean(before), ServerConfig::v2(), config.clone(), 1);
            let id = game.server().spawn(Mover::default()).unwrap();
            game.run(millis(5));
            let mut drawn = Vec::new();
            for frame in 0..360 {
                let now = game.frame();
                if frame == 120 {
                    game.sim.set_conditions(clean(after));
                }
                game.server().set(id, Mover::X, frame as f32).unwrap();
                let x = game.client(0).interpolate(now, id, Mover::X, mix).filter(|_| frame >= 240);
                let age = x.map_or(0.0, |x| (frame as f32 - x) * 16.667);
                assert!(age < after as f32 + 135.0, "{age} ms old, {before} to {after}");
                drawn.extend(x);
            }
            assert_eq!(judder(&drawn, 1.0), 0.0, "{before} to {after}");
        }
    }
}

#[test]
fn the_delay_grows_with_loss_and_a_slow_send_rate_unless_it_is_set() {
    let delay = |link, server, client| {
        let mut game = Game::with(link, server, client, 1);
        let id = game.server().spawn(Mover::default()).unwrap();
        for frame in 0..900 {
            game.frame();
            game.server().set(id, Mover::X, frame as f32).unwrap();
        }
        let now = game.now();
        let delay = now - game.client(0).drawn_time(now).unwrap();
        assert!(game.client(0).stats().view_delay.abs_diff(delay) < millis(5));
        delay.as_millis()
    };
    let (server, client) = (ServerConfig::v2, ClientConfig::v2);
    assert!((53..80).contains(&delay(clean(20), server(), client())));
    assert!((86..150).contains(&delay(clean(20).loss(0.1), server(), client())));
    assert!((120..150).contains(&delay(clean(20), server().send_interval(millis(100)), client())));
    assert!((268..272).contains(&delay(
        clean(20),
        server(),
        client().interpolation_delay(millis(250))
    )));
}

#[test]
fn a_short_gap_is_bridged_only_if_the_game_asks() {
    let frozen_frames = |config| {
        let mut game = Game::with(clean(20), ServerConfig::v2(), config, 1);
        let id = game.server().spawn(Mover::default()).unwrap();
        game.sim.outage(game.now() + 120 * FRAME, millis(130));
        let mut drawn = Vec::new();
        for frame in 0..180 {
            let now = game.frame();
            game.server().set(id, Mover::X, frame as f32).unwrap();
            drawn.extend(game.client(0).draw(now, id, Mover::X, mix).filter(|_| frame > 60));
        }
        // It comes back to where it really stopped.
        game.run(millis(1000));
        let now = game.now();
        assert_eq!(game.client(0).draw(now, id, Mover::X, mix), Some(179.0));
        drawn.windows(2).filter(|it| it[0] == it[1]).count()
    };
    assert!(frozen_frames(ClientConfig::v2()) >= 3);
    assert_eq!(frozen_frames(ClientConfig::v2().extrapolation(millis(200))), 0);
}

#[test]
fn a_teleport_is_never_drawn_half_way() {
    let mut game = Game::new(clean(30).jitter(millis(5)), 2);
    let (walker, mover) = (game.give(Walker::default()), game.give(Mover::default()));
    let mut furthest = 0.0;
    for frame in 0..600 {
        let now = game.frame();
        let x = (frame / 37 * 1000 + frame % 37) as f32;
        if frame % 37 == 0 {
            game.server().teleport(mover, Mover::X, x).unwrap();
            game.client(0).teleport(walker, Walker::X, x).unwrap();
        } else {
            game.server().set(mover, Mover::X, x).unwrap();
            game.client(0).set(walker, Walker::X, x).unwrap();
        }
        let viewer = game.client(1);
        for drawn in
            [viewer.draw(now, mover, Mover::X, mix), viewer.draw(now, walker, Walker::X, mix)]
        {
            assert!(drawn.unwrap() % 1000.0 < 37.0, "{drawn:?} in frame {frame}");
            furthest = drawn.unwrap();
        }
    }
    assert!(furthest > 15_000.0);
}

#[test]
fn events_and_changes_can_be_taken_at_the_drawn_time() {
    let config = ClientConfig::v2().delay_events(true).interpolation_delay(millis(200));
    let mut game = Game::with(clean(20), ServerConfig::v2(), config, 1);
    let start = game.now();
    let id = game.server().spawn(Mover::default()).unwrap();
    let mut story = Vec::new();
    for tick in 1..100 {
        game.run(millis(10));
        match tick {
            5 => game.server().set(id, Mover::COLOUR, 7).unwrap(),
            10 => game.server().call(id, Bang).unwrap(),
            15 => game.server().despawn(id).unwrap(),
            _ => {}
        }
        let now = game.now();
        let shown = (game.client(0).drawn_time(now).unwrap() - start).as_millis();
        let colour = game.client(0).drawn::<Mover>(now).first().map(|it| it.1.colour);
        match shown {
            1..49 => assert_eq!(colour, Some(0)),
            51..149 => assert_eq!(colour, Some(7)),
            151.. => assert_eq!(colour, None),
            _ => {}
        }
        story.extend(game.events(0).into_iter().filter_map(|event| match event {
            ClientEvent::Spawned(_) => Some(("spawned", tick)),
            ClientEvent::Changed(_) => Some(("changed", tick)),
            ClientEvent::Call(_) => Some(("called", tick)),
            ClientEvent::Despawned(_) => Some(("despawned", tick)),
            _ => None,
        }));
    }
    assert_eq!(story, [("spawned", 22), ("changed", 27), ("called", 32), ("despawned", 37)]);
}

#[test]
fn a_rewind_to_a_calls_view_finds_what_the_caller_drew() {
    let mut game = Game::new(poor(), 1);
    game.server().keep_history(Mover::X).unwrap();
    let id = game.server().spawn(Mover::default()).unwrap();
    let mut errors = Vec::new();
    for frame in 0..900 {
        for event in game.run(FRAME) {
            let ServerEvent::Call(call) = event else { continue };
            let (Fire(aim), view) = (call.get().unwrap(), call.view().unwrap());
            errors.push((game.server().rewind(view, id, Mover::X, mix).unwrap() - aim).abs());
        }
        let now = game.now();
        game.server().set(id, Mover::X, frame as f32).unwrap();
        if let Some(x) = game.client(0).draw(now, id, Mover::X, mix).filter(|_| frame % 9 == 0) {
            game.client(0).call(id, Fire(x)).unwrap();
        }
    }
    // A shot whose resend takes it past the limit misses.
    let hits = errors.iter().filter(|&&error| error < 0.1).count();
    assert!(errors.len() > 90 && hits * 100 >= errors.len() * 93, "{errors:?}");
}

#[test]
fn a_rewind_goes_no_further_than_the_limit_or_the_spawn() {
    let config = ServerConfig::v2().max_rewind(30 * FRAME);
    let mut game = Game::with(clean(20), config, ClientConfig::v2(), 1);
    let (id, before) = (game.server().spawn(Mover::default()).unwrap(), game.now());
    assert_eq!(game.server().rewind(before, id, Mover::X, mix), None, "it keeps no history");
    game.server().keep_history_by_name("Mover", "x").unwrap();
    for frame in 0..=700 {
        game.frame();
        game.server().set(id, Mover::X, frame as f32).unwrap();
    }
    let (now, newborn) = (game.now(), game.server().spawn(Mover::default()).unwrap());
    game.run(Duration::from_micros(1));
    let rewind =
        |game: &mut Game, id, ago| game.server().rewind(now.saturating_sub(ago), id, Mover::X, mix);
    assert_eq!(rewind(&mut game, id, 10 * FRAME).map(f32::round), Some(690.0));
    assert_eq!(rewind(&mut game, id, millis(10_000)).map(f32::round), Some(670.0));
    assert_eq!(rewind(&mut game, newborn, FRAME), None);
    assert_eq!(rewind(&mut game, newborn, Duration::ZERO), Some(0.0));
}

#[test]
fn both_ends_have_figures_for_a_hud() {
    let mut game = Game::new(poor(), 1);
    let id = game.server().spawn(Mover::default()).unwrap();
    for frame in 0..1200 {
        game.frame();
        game.server().set(id, Mover::X, frame as f32).unwrap();
        game.server().set(id, Mover::COLOUR, (frame / 100) as u8).unwrap();
    }
    let client = game.client(0).id().unwrap();
    let (ours, theirs) = (game.client(0).stats(), game.server().stats(client).unwrap());
    for stats in [ours, theirs] {
        assert!(stats.round_trip.abs_diff(millis(150)) < millis(20), "{stats:?}");
        assert!((millis(3)..millis(25)).contains(&stats.jitter), "{stats:?}");
        assert!((0.01..0.12).contains(&stats.loss), "{stats:?}");
        assert!((millis(120)..millis(200)).contains(&stats.view_delay), "{stats:?}");
    }
    for (sent, received) in
        [(ours.bytes_sent, theirs.bytes_received), (theirs.bytes_sent, ours.bytes_received)]
    {
        assert!((sent * 85 / 100..sent).contains(&received), "{received} of {sent}");
    }
    let list = |it: scene_sync::PropertyTraffic<'_>| {
        (format!("{}.{}", it.kind.name(), it.property.name()), it.bytes)
    };
    let received: Vec<_> = game.client(0).traffic().map(list).collect();
    let sent: Vec<_> = game.server().traffic().map(list).collect();
    assert_eq!((&*sent[0].0, &*received[0].0), ("Mover.x", "Mover.x"));
    assert!((sent[0].1 * 85 / 100..sent[0].1).contains(&received[0].1) && sent[0].1 > 300);
    assert_eq!([&sent[1], &received[1]], [&("Mover.colour".into(), 44); 2]);
}

#[test]
fn changes_outrun_a_resend_and_still_come_once_and_in_order() {
    let late_changes = |config| {
        let mut game = Game::with(poor(), ServerConfig::v2(), config, 1);
        let id = game.give(Mover::default());
        game.run(millis(10_000));
        let (mut sent, mut seen, mut late) = (Vec::new(), Vec::new(), 0);
        for frame in 1..1500 {
            game.frame();
            if frame < 1400 && frame % 3 == 0 {
                game.server().set(id, Mover::COLOUR, frame as u8).unwrap();
                sent.push((Some(frame as u8), frame));
            } else if frame < 1400 && frame % 100 == 1 {
                game.server().call(id, Bang).unwrap();
                sent.push((None, frame));
            }
            for event in game.events(0) {
                match event {
                    ClientEvent::Changed(change) => seen.push(change.get(Mover::COLOUR)),
                    ClientEvent::Call(_) => seen.push(None),
                    _ => continue,
                }
                late += u32::from(frame - sent[seen.len() - 1].1 > 10);
            }
        }
        assert!(sent.iter().map(|it| it.0).eq(seen));
        late
    };
    let (with_copies, without) =
        (late_changes(ClientConfig::v2()), late_changes(ClientConfig::default()));
    assert!(with_copies * 4 < without, "{with_copies} and {without}");
}

#[test]
fn a_joiner_draws_the_scene_from_its_first_frame() {
    let mut game = Game::new(clean(20), 0);
    game.server().spawn(Mover::default()).unwrap();
    game.run(millis(1000));
    game.join(ClientConfig::v2());
    while game.client(0).entities::<Mover>().is_empty() {
        game.run(millis(1));
    }
    let now = game.now();
    assert_eq!(game.client(0).drawn::<Mover>(now).len(), 1);
}
