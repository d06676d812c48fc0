//! Interest by distance, and priority for each client.

use std::collections::BTreeSet;

use proptest::prelude::*;
use scene_sync::dynamic::Data;
use scene_sync::{ClientEvent, EntityId, Focus, SceneError, ServerConfig, Spawn};

use crate::packed::table;
use crate::support::*;

fn located(versions: &[u8]) -> Table {
    let mut table = table(ServerConfig::v2(), versions);
    table.server.locate(Prop::POSITION, |position| position).unwrap();
    table
}

fn at(x: f32) -> Prop {
    Prop { position: [x, 0.0, 0.0] }
}

fn seen(table: &mut Table, index: usize) -> BTreeSet<EntityId> {
    table.client(index).entities::<Prop>().into_iter().map(|(id, _)| id).collect()
}

#[test]
fn an_entity_comes_at_the_radius_and_goes_only_beyond_the_margin() {
    let mut table = located(&[2]);
    let me = table.give(0, at(0.0));
    table.server.set_focus(table.id(0), Focus::on(me, 100.0)).unwrap();
    let other = table.server.spawn(at(101.0)).unwrap();
    let mut story_at = |x: f32| {
        table.server.set(other, Prop::POSITION, at(x).position).unwrap();
        table.run(STEP);
        table.story(0)
    };
    assert_eq!(story_at(100.5), [""; 0]);
    assert_eq!(story_at(100.0), ["spawned 2"]);
    assert_eq!(story_at(109.0), ["changed 2"]);
    assert_eq!(story_at(111.0), ["despawned 2"]);
    assert_eq!(story_at(105.0), [""; 0]);
}

#[test]
fn owners_exceptions_and_parents_come_before_distance() {
    let mut table = located(&[2, 2]);
    let [client, other] = [0, 1].map(|index| table.id(index));
    let [far, flag, spy] = [900.0, 900.0, 1.0].map(|x| table.server.spawn(at(x)).unwrap());
    let mine = table.server.spawn(Spawn::new(at(900.0)).owner(client)).unwrap();
    let carried = table.server.spawn(Spawn::new(at(1.0)).parent(far)).unwrap();
    table.server.set_visible(flag, client, true).unwrap();
    table.server.set_visible(spy, client, false).unwrap();
    table.server.set_focus(client, Focus::at([0.0; 3], 10.0)).unwrap();
    table.run(STEP);
    assert_eq!([seen(&mut table, 0), seen(&mut table, 1)], [[flag, mine].into(), [].into()]);

    table.server.set_owner(mine, other).unwrap();
    table.server.set_parent(carried, None).unwrap();
    table.run(STEP);
    assert_eq!([seen(&mut table, 0), seen(&mut table, 1)], [[flag, carried].into(), [mine].into()]);

    // A passenger looks from its vehicle, and goes on doing so when both are gone.
    table.server.set_parent(carried, far).unwrap();
    table.server.set_focus(other, Focus::on(carried, 10.0)).unwrap();
    table.server.despawn(far).unwrap();
    table.run(STEP);
    assert_eq!(seen(&mut table, 1), [flag, mine].into());
}

#[test]
fn a_focus_on_an_entity_that_has_no_place_is_refused_and_the_old_one_stays() {
    let mut table = located(&[2]);
    let client = table.id(0);
    let prop = table.server.spawn(at(1.0)).unwrap();
    let player = table.server.spawn(Player::default()).unwrap();
    let carried = table.server.spawn(Spawn::new(at(0.0)).parent(player)).unwrap();
    table.server.set_focus(client, Focus::at([0.0; 3], 10.0)).unwrap();
    for entity in [player, carried] {
        let outcome = table.server.set_focus(client, Focus::on(entity, 10.0));
        assert_eq!(outcome, Err(SceneError::NotLocated));
    }
    table.run(STEP);
    assert_eq!(seen(&mut table, 0), [prop, carried].into());
}

#[test]
fn once_an_exception_is_taken_back_the_distance_decides_again() {
    let mut table = located(&[2]);
    let client = table.id(0);
    let [near, far] = [1.0, 900.0].map(|x| table.server.spawn(at(x)).unwrap());
    let secret = table.server.spawn(Spawn::new(at(1.0)).hidden()).unwrap();
    table.server.set_focus(client, Focus::at([0.0; 3], 10.0)).unwrap();
    for id in [near, far, secret] {
        table.server.set_visible(id, client, id != near).unwrap();
    }
    table.run(STEP);
    assert_eq!(seen(&mut table, 0), [far, secret].into());

    for id in [near, far, secret] {
        table.server.reset_visible(id, client).unwrap();
    }
    table.flush();
    assert_eq!(seen(&mut table, 0), [near].into());
    table.server.set(near, Prop::POSITION, at(900.0).position).unwrap();
    table.run(STEP);
    assert_eq!(seen(&mut table, 0), [].into());
}

#[test]
fn a_kind_can_be_located_by_name_and_late_and_by_an_on_change_property() {
    let mut table = table(ServerConfig::v2(), &[1]);
    let id = table.server.spawn(Player { health: 50, ..Player::default() }).unwrap();
    table.server.set_focus(table.id(0), Focus::at([0.0; 3], 20.0)).unwrap();
    table.run(STEP);
    let height = |data| if let Data::Integer(y) = data { [0.0, y as f32, 0.0] } else { [0.0; 3] };
    table.server.locate_by_name("Player", "health", height).unwrap();
    table.run(STEP);
    table.server.set(id, Player::HEALTH, 10).unwrap();
    table.run(STEP);
    assert_eq!(table.story(0), ["spawned 1", "despawned 1", "spawned 1"]);
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(24))]

    #[test]
    fn what_a_client_sees_is_what_measuring_every_distance_gives(
        moves in prop::collection::vec((0..30_usize, prop::array::uniform3(-60.0_f32..60.0)), 150),
        radii in prop::collection::vec(prop::sample::select(&[0.0, 3.0, 25.0, 40.0, 1e30, f32::INFINITY]), 6),
    ) {
        let mut table = located(&[2]);
        let mut ids: Vec<_> = (0..30).map(|_| table.server.spawn(at(0.0)).unwrap()).collect();
        for (step, (index, position)) in moves.into_iter().enumerate() {
            let radius = radii[step / 25];
            table.server.set_focus(table.id(0), Focus::on(ids[0], radius).margin(0.0)).unwrap();
            if index % 7 == 6 {
                table.server.despawn(ids[index]).unwrap();
                ids[index] = table.server.spawn(Prop { position }).unwrap();
            }
            table.server.set(ids[index], Prop::POSITION, position).unwrap();
            table.run(STEP);

            let center = table.server.get(ids[0], Prop::POSITION).unwrap();
            let mut near = table.server.entities::<Prop>();
            near.retain(|(_, prop)| {
                let squares = prop.position.iter().zip(center).map(|(a, b)| (a - b) * (a - b));
                squares.sum::<f32>() <= radius * radius
            });
            prop_assert_eq!(table.client(0).entities::<Prop>(), near);
        }
    }
}

#[test]
fn under_a_budget_each_client_has_its_own_priorities() {
    let mut table = table(ServerConfig::v2().budget(3_000), &[2, 2]);
    let ids: Vec<_> = (0..40).map(|_| table.server.spawn(Prop::default()).unwrap()).collect();
    table.server.set_priority(ids[0], 10).unwrap();
    table.server.set_priority_for(ids[0], table.id(1), 1).unwrap();
    table.server.set_priority_for(ids[1], table.id(1), 10).unwrap();
    table.run(SECOND);
    table.forget();
    for step in 1..=500 {
        let position = [(step as f32).sin(); 3];
        ids.iter().for_each(|&id| table.server.set(id, Prop::POSITION, position).unwrap());
        table.run(STEP);
    }
    let count = |end: usize, id: EntityId| {
        let is_its = |event: &&_| matches!(event, ClientEvent::Changed(it) if it.entity() == id);
        table.ends[end].events.iter().filter(is_its).count()
    };
    assert!(count(0, ids[0]) > 5 * count(0, ids[1]) && count(0, ids[1]) > 10);
    assert!(count(1, ids[1]) > 5 * count(1, ids[0]) && count(1, ids[0]) > 10);
    let sent = table.ends[0].down.take().concat().len();
    assert!((14_000..15_200).contains(&sent), "{sent}");
}
