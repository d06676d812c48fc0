//! Predicting a group of entities, correcting it, and predicting spawns.

use scene_sync::dynamic::Data;
use scene_sync::{ClientConfig, ClientEvent, EntityId, SceneError, ServerConfig, Spawn, Step};

use crate::paced::walk;
use crate::timed::*;

const FIRE: i8 = 2;

/// One frame on both sides.
fn play(
    game: &mut Game,
    id: EntityId,
    input: i8,
    step: impl Fn(&mut Step<'_>, Option<i8>) -> Result<(), SceneError>,
) -> Vec<ClientEvent> {
    let now = game.frame();
    let mut input = Some(input);
    while game.client(0).poll_step(now) {
        // A shot is for one step, however many the frame has.
        let input = input.take_if(|it| *it == FIRE).or(input).unwrap_or(0);
        game.client(0).play(id, Pawn::X, input, &step).unwrap();
    }
    while game.server().poll_step(now) {
        game.server().play(id, Pawn::X, &step).unwrap();
    }
    let mut events = game.events(0);
    events.retain(|event| !matches!(event, ClientEvent::RoundTrip(_) | ClientEvent::Changed(_)));
    events
}

/// Fires a bullet, which flies for 60 steps. The server's pawn may be out of ammunition.
fn shoot(step: &mut Step<'_>, input: Option<i8>) -> Result<(), SceneError> {
    for bullet in step.children::<Mover>() {
        match step.get(bullet, Mover::X)? {
            60.0 => step.despawn(bullet)?,
            x => step.set(bullet, Mover::X, x + 1.0)?,
        }
    }
    let (me, ammo) = (step.entity(), step.get(step.entity(), Pawn::AMMO)?);
    if input == Some(FIRE) && ammo > 0 {
        step.set(me, Pawn::AMMO, ammo - 1)?;
        step.spawn(Spawn::new(Mover::default()).parent(me))?;
    }
    Ok(())
}

#[test]
fn a_player_and_the_crate_that_it_pushes_are_predicted_exactly() {
    let mut game = Game::stepping(poor(), 1);
    let cargo = game.server().spawn(Mover { x: 100.0, colour: 0 }).unwrap();
    let id = game.give(Pawn::default());
    let push = |step: &mut Step<'_>, input| {
        walk(step, input)?;
        let front = step.get(id, Pawn::X)? + 2.0;
        if step.get(cargo, Mover::X)? < front { step.set(cargo, Mover::X, front) } else { Ok(()) }
    };
    let mut drawn = Vec::new();
    for frame in 0..900 {
        let events = play(&mut game, id, i8::from(frame < 400 || frame / 20 % 2 == 0), push);
        assert!(events.is_empty(), "{events:?} in frame {frame}");
        let (now, client) = (game.now(), game.client(0));
        let (own, pushed) =
            (client.draw(now, id, Pawn::X, mix), client.draw(now, cargo, Mover::X, mix));
        assert!(pushed.unwrap() >= own.unwrap() + 1.99, "{own:?} is in {pushed:?}");
        drawn.extend(own.filter(|_| (60..400).contains(&frame)));
    }
    assert!(judder(&drawn, 1.0) < 0.02, "{}", judder(&drawn, 1.0));
    assert!(game.server().get(cargo, Mover::X) > Some(600.0));
}

#[test]
fn a_misprediction_is_an_event_and_fades_unless_it_is_a_teleport() {
    for (smoothing, is_teleport, least_frames) in [(100, false, 5), (0, false, 1), (100, true, 1)] {
        let config = ClientConfig::v2().smoothing(millis(smoothing));
        let mut game = Game::with(clean(50), ServerConfig::v2().step_interval(FRAME), config, 1);
        let id = game.give(Pawn::default());
        let (mut drawn, mut events) = (Vec::new(), Vec::new());
        for frame in 0..120 {
            events.extend(play(&mut game, id, 0, walk));
            match frame {
                60 if is_teleport => game.server().teleport(id, Pawn::X, 12.0).unwrap(),
                60 => game.server().set(id, Pawn::X, 12.0).unwrap(),
                _ => {}
            }
            let now = game.now();
            drawn.push(game.client(0).draw(now, id, Pawn::X, mix).unwrap());
        }
        let [ClientEvent::Mispredicted(change)] = &events[..] else { panic!("{events:?}") };
        assert_eq!((change.previous(Pawn::X), change.get(Pawn::X)), (Some(0.0), Some(12.0)));
        assert_eq!(game.client(0).stats().mispredictions, 1);
        let moves: Vec<_> =
            drawn.windows(2).map(|it| it[1] - it[0]).filter(|it| it.abs() > 0.01).collect();
        assert!((least_frames..=least_frames * 3 / 2).contains(&moves.len()), "{moves:?}");
        assert!(moves.iter().all(|&it| it > 0.0) && drawn.last() == Some(&12.0));
    }
}

#[test]
fn a_predicted_spawn_flies_on_as_the_servers_own_whatever_is_lost() {
    let mut game = Game::stepping(poor(), 1);
    let id = game.give(Pawn { x: 0.0, ammo: 60 });
    (0..90).for_each(|_| _ = play(&mut game, id, 0, shoot));
    let mut matched = 0;
    for _ in 0..50 {
        let (mut flight, mut ids) = (Vec::new(), Vec::new());
        for frame in 0..100 {
            for event in play(&mut game, id, if frame == 0 { FIRE } else { 0 }, shoot) {
                match event {
                    ClientEvent::Matched { predicted, entity } => {
                        assert!(predicted.is_predicted() && ids.first() == Some(&predicted));
                        assert_eq!(game.client(0).parent(entity), Some(id));
                        matched += 1;
                    }
                    ClientEvent::Spawned(_) | ClientEvent::Despawned(_) => {}
                    event => panic!("{event:?} in frame {frame}"),
                }
            }
            let (now, client) = (game.now(), game.client(0));
            let bullets = client.drawn::<Mover>(now);
            assert!(bullets.len() <= 1, "{bullets:?}");
            for &(bullet, _) in &bullets {
                assert_eq!(scene_sync::EntityId::from_number(bullet.number()), Some(bullet));
                assert_eq!(client.kind(bullet).map(|kind| kind.name()), Some("Mover"));
            }
            ids.extend(bullets.first().map(|it| it.0));
            flight.push(bullets.first().and_then(|it| client.draw(now, it.0, Mover::X, mix)));
        }
        // A frame may have no step, and then no shot.
        let length = flight.iter().take_while(|it| it.is_some()).count();
        assert!(length == 0 || length > 50, "{flight:?}");
        assert!(
            flight[..length].is_sorted() && flight[length..].iter().all(Option::is_none),
            "{flight:?}"
        );
    }
    assert!(matched >= 45);
    assert_eq!(game.client(0).get(id, Pawn::AMMO), Some(60 - matched));
}

#[test]
fn a_spawn_that_the_server_does_not_make_is_withdrawn() {
    for is_told in [true, false] {
        let mut game = Game::stepping(clean(50), 1);
        let id = game.give(Pawn { x: 0.0, ammo: 1 });
        (0..60).for_each(|_| _ = play(&mut game, id, 0, shoot));
        if is_told {
            game.server().set(id, Pawn::AMMO, 0).unwrap();
        }
        // Unless the client is told why, the server's rules simply differ.
        let rules = |step: &mut Step<'_>, input| match step.server() {
            Some(_) => Ok(()),
            None => shoot(step, input),
        };
        play(&mut game, id, FIRE, rules);
        let now = game.now();
        let ghost = game.client(0).drawn::<Mover>(now)[0].0;
        assert_eq!(game.client(0).predicted(id, Pawn::AMMO), Some(0));
        assert_eq!(game.client(0).call(ghost, Fire(0.0)), Err(SceneError::UnknownEntity));

        let events: Vec<_> = (0..40).flat_map(|_| play(&mut game, id, 0, rules)).collect();
        let withdrawn =
            events.iter().filter(|it| matches!(it, ClientEvent::Withdrawn(it) if *it == ghost));
        assert_eq!(withdrawn.count(), 1, "{events:?}");
        let now = game.now();
        assert_eq!(game.client(0).drawn::<Mover>(now), []);
        assert_eq!(game.client(0).predicted(id, Pawn::AMMO), Some(u8::from(!is_told)));
    }
}

#[test]
fn a_handover_ends_a_prediction_and_the_new_owner_plays_by_name() {
    let mut game = Game::stepping(clean(30), 2);
    let id = game.give(Pawn::default());
    (0..60).for_each(|_| _ = play(&mut game, id, 1, walk));
    let (heir, before) = (game.client(1).id().unwrap(), game.server().get(id, Pawn::X).unwrap());
    game.server().set_owner(id, heir).unwrap();
    let by_name = |step: &mut Step<'_>, input: Option<Data>| {
        let (Data::Float(x), Some(Data::Integer(way))) = (step.get_by_name(id, "x")?, input) else {
            return Ok(());
        };
        step.set_by_name(id, "x", x + way as f64)
    };
    for frame in 0..120 {
        let now = game.frame();
        while game.client(1).poll_step(now) {
            let outcome =
                game.client(1).play_by_name(id, "x", -i8::from((30..50).contains(&frame)), by_name);
            assert!(outcome.is_ok() || frame < 5);
        }
        while game.server().poll_step(now) {
            game.server().play_by_name(id, "x", by_name).unwrap();
        }
    }
    let (now, x) = (game.now(), game.server().get(id, Pawn::X).unwrap());
    assert!((18.0..=22.0).contains(&(before - x)), "{before} to {x}");
    for client in 0..2 {
        assert_eq!(game.client(client).draw_by_name(now, id, "x"), Some(Data::Float(x.into())));
    }
}
