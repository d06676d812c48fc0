//! Spawning, parents and visibility.

use scene_sync::wire::Packet;
use scene_sync::{
    ClientEvent, ClientId, Kind, RequestError, SceneError, ServerConfig, ServerEvent, Spawn,
};

use crate::support::*;

#[test]
fn a_late_joiner_gets_the_parent_first_and_nothing_of_the_removed() {
    let mut table = Table::new(0);
    let parent = table.server.spawn(Player { is_bot: true, ..Player::default() }).unwrap();
    let child = |_| table.server.spawn(Spawn::new(Prop::default()).parent(parent)).unwrap();
    let children = [(); 3].map(child);
    table.server.despawn(children[1]).unwrap();
    table.server.set(children[2], Prop::POSITION, [7.0; 3]).unwrap();
    table.server.set(parent, Player::HEALTH, 40).unwrap();
    table.join();

    let ClientEvent::Spawned(first) = &table.ends[0].events[1] else { panic!() };
    assert_eq!(first.get(), Some(Player { is_bot: true, health: 40, ..Player::default() }));
    table.run(SECOND);
    assert_eq!(table.story(0)[1..], ["spawned 1", "spawned 2", "spawned 4"]);
    assert_eq!(table.client(0).get(children[2], Prop::POSITION), Some([7.0; 3]));
    assert_eq!(table.client(0).parent(children[2]), Some(parent));

    table.server.despawn(parent).unwrap();
    table.flush();
    assert_eq!(table.story(0), ["despawned 4", "despawned 2", "despawned 1"]);
}

#[test]
fn nothing_about_a_hidden_entity_or_its_children_reaches_the_peer() {
    let mut table = Table::new(2);
    let id = table.server.spawn(Spawn::new(Player::default()).owner(table.id(0))).unwrap();
    let child = table.server.spawn(Spawn::new(Prop::default()).parent(id)).unwrap();
    table.server.set_visible(id, table.id(1), false).unwrap();
    table.server.set_visible(child, table.id(1), true).unwrap();
    table.flush();
    table.client(0).set(id, Player::POSE, pose(1.0)).unwrap();
    table.client(0).call(id, Wave(1)).unwrap();
    table.server.set(id, Player::HEALTH, 5).unwrap();
    table.server.set(child, Prop::POSITION, [2.0; 3]).unwrap();
    table.server.call(id, Spark).unwrap();
    table.server.set_owner(child, table.id(0)).unwrap();
    assert_eq!(table.server.call_to(id, table.id(1), Whisper(1)), Err(SceneError::UnknownEntity));
    table.run(24 * STEP);
    assert_eq!(table.ends[1].down.take().len(), 0);

    table.server.set_visible(id, table.id(1), true).unwrap();
    table.flush();
    assert_eq!(table.story(1), ["spawned 1", "spawned 2"]);
    assert_eq!(table.client(1).entities::<Player>(), table.server.entities::<Player>());
    table.server.set_visible(id, table.id(1), false).unwrap();
    table.flush();
    assert_eq!(table.story(1), ["despawned 2", "despawned 1"]);
}

#[test]
fn an_update_that_overtakes_its_spawn_or_trails_its_despawn_lands_nowhere() {
    let mut table = Table::new(1);
    let old = table.give(0, Prop::default());
    table.ends[0].down.holds_unreliable = true;
    table.server.set(old, Prop::POSITION, [1.0; 3]).unwrap();
    table.run(4 * STEP);
    table.server.despawn(old).unwrap();
    let next = table.server.spawn(Prop::default()).unwrap();
    table.flush();
    (table.ends[0].down.holds_reliable, table.ends[0].down.holds_unreliable) = (true, false);
    table.server.despawn(next).unwrap();
    let last = table.server.spawn(Prop::default()).unwrap();
    table.flush();
    table.server.set(last, Prop::POSITION, [3.0; 3]).unwrap();
    table.run(4 * STEP);
    assert_eq!(table.story(0), ["changed 1", "despawned 1", "spawned 2"]);

    table.ends[0].down.hold(false);
    table.run(SECOND);
    assert_eq!(table.client(0).entities(), [(last, Prop { position: [3.0; 3] })]);
}

#[test]
fn an_update_from_before_an_entity_left_view_is_not_applied_when_it_returns() {
    let mut table = Table::new(1);
    let id = table.give(0, Prop::default());
    table.ends[0].down.holds_unreliable = true;
    table.server.set(id, Prop::POSITION, [1.0; 3]).unwrap();
    table.run(4 * STEP);
    table.server.set_visible_by_default(id, false).unwrap();
    table.server.set(id, Prop::POSITION, [2.0; 3]).unwrap();
    table.run(SECOND);
    table.server.set_visible_by_default(id, true).unwrap();
    table.flush();
    table.ends[0].down.hold(false);
    table.flush();
    assert_eq!(table.story(0), ["despawned 1", "spawned 1"]);
}

#[test]
fn an_owners_entities_go_or_pass_to_the_server_as_declared() {
    let mut table = Table::new(2);
    let (player, prop) = (table.give(0, Player::default()), table.give(0, Prop::default()));
    table.client(0).set(player, Player::POSE, pose(4.0)).unwrap();
    table.disconnect(0);
    table.flush();
    let [_, ServerEvent::Despawned(last), ServerEvent::Disconnected { .. }] = &table.events[..]
    else {
        panic!("{:?}", table.events)
    };
    assert_eq!(last.get::<Player>().unwrap().pose, pose(4.0));
    assert_eq!(table.story(1), ["changed 1", "despawned 1", "owner 2"]);
    assert_eq!(table.client(1).owner(prop), Some(ClientId::SERVER));
}

#[test]
fn a_client_spawns_and_despawns_what_its_kind_allows() {
    let mut table = Table::with(ServerConfig::default().max_owned(2), 2);
    let player = table.give(0, Player::default());
    let prop = Spawn::new(Prop { position: [1.0; 3] }).parent(player);
    assert_eq!(table.client(1).spawn(prop.clone()), Err(SceneError::NotAuthority));
    let requests = [(); 2].map(|()| table.client(0).spawn(prop.clone()).unwrap());
    table.run(4 * STEP);

    let (id, _) = table.server.entities::<Prop>()[0];
    let outcome = |request| {
        table.ends[0].events.iter().find_map(|event| match event {
            ClientEvent::Reply(reply) if reply.request() == request => reply.spawned(),
            _ => None,
        })
    };
    assert_eq!(requests.map(outcome), [Some(Ok(id)), Some(Err(RequestError::Refused))]);
    assert!(matches!(&table.events[0], ServerEvent::Spawned(it) if it.owner() == table.id(0)));

    assert_eq!(table.client(1).despawn(id), Err(SceneError::Forbidden));
    table.forge(1, Packet::Despawn { entity: id });
    table.forge(0, Packet::Despawn { entity: player });
    assert_eq!(table.story(1), ["spawned 2"]);
    table.client(0).despawn(id).unwrap();
    table.flush();
    assert_eq!(table.story(1), ["despawned 2"]);
}

#[test]
fn kinds_off_the_list_are_refused_on_both_sides() {
    #[derive(Kind)]
    #[scene(client_spawn)]
    struct Stranger;

    let mut table = Table::new(2);
    assert_eq!(table.server.spawn(Stranger), Err(SceneError::NotInSchema));
    assert_eq!(table.client(0).spawn(Stranger), Err(SceneError::NotInSchema));
    assert_eq!(table.client(0).spawn(Car::default()), Err(SceneError::Forbidden));

    table.forge(0, Packet::Spawn { request: 1, kind: 2, parent: None, values: &[0, 0] });
    assert!(matches!(
        table.events[..],
        [ServerEvent::Refused { error: SceneError::Forbidden, .. }]
    ));
    table.forge(0, Packet::Spawn { request: 2, kind: 3, parent: None, values: &[] });
    let refusal = Some(scene_sync::DecodeError::NotInSchema.into());
    assert_eq!(table.reasons(0), [refusal.clone(), refusal.clone()]);

    // A spawn of kind 3, from a server that has gone wrong.
    table.ends[1]
        .down
        .flight
        .push_back((tickwire_core::Delivery::Reliable, vec![8, 0, 0x83, 1, 0]));
    table.flush();
    assert_eq!(table.reasons(1), [refusal.clone(), refusal]);
    assert_eq!(table.server.entities::<Car>(), []);
}

#[test]
fn a_joiner_gets_a_scene_larger_than_the_backlog_limit_and_a_chain_of_any_depth() {
    let mut table = Table::with(ServerConfig::default().max_backlog(1_000), 0);
    let root = table.server.spawn(Prop::default()).unwrap();
    let link = |parent, _| table.server.spawn(Spawn::new(Prop::default()).parent(parent)).unwrap();
    (1..20_000).fold(root, link);
    table.join();
    assert_eq!(table.client(0).entities::<Prop>().len(), 20_000);
    table.server.despawn(root).unwrap();
    table.flush();
    assert_eq!(table.client(0).entities::<Prop>(), []);
}

#[test]
fn entities_stay_in_order_of_id_when_long_stretches_of_them_go() {
    let mut server = Table::new(0).server;
    let mut ids: Vec<_> = (0..600).map(|_| server.spawn(Prop::default()).unwrap()).collect();
    let gone: Vec<_> = ids.drain(100..590).collect();
    gone.iter().for_each(|&id| server.despawn(id).unwrap());
    ids.push(server.spawn(Prop::default()).unwrap());
    assert!(server.entities::<Prop>().into_iter().map(|(id, _)| id).eq(ids));
    assert!(gone.iter().all(|&id| server.despawn(id).is_err()));
}
