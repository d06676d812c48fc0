//! Authority, corrections, inputs and streams.

use scene_sync::wire::{Packet, Update};
use scene_sync::{Authority, ClientId, SceneError, ServerEvent};
use tickwire_core::{Input, Machine};

use crate::support::*;

#[test]
fn a_write_without_authority_changes_nothing_and_is_reported() {
    let mut table = Table::new(2);
    let entity = table.give(0, Player::default());
    assert_eq!(table.client(1).set(entity, Player::WEAPON, 1), Err(SceneError::NotAuthority));
    assert_eq!(table.client(0).set(entity, Player::HEALTH, 1), Err(SceneError::NotAuthority));
    assert_eq!(table.server.set(entity, Player::WEAPON, 1), Err(SceneError::NotAuthority));
    assert_eq!(table.server.set(entity, Player::IS_BOT, true), Err(SceneError::Forbidden));
    assert_eq!(table.server.set(entity, Prop::POSITION, [0.0; 3]), Err(SceneError::WrongKind));

    // A stranger writes the weapon, and the owner writes its health and its spawn data.
    for (index, property) in [(1, 2), (0, 3), (0, 0)] {
        let mut updates = Vec::new();
        Update { entity, property, note: 0, value: &[1] }.encode(&mut updates);
        table.forge(index, Packet::OwnerChanges { stamp: 1, updates: &updates });
        let (forger, event) = (table.id(index), table.events.pop());
        assert!(
            matches!(event, Some(ServerEvent::Refused { client, error: SceneError::NotAuthority, .. }) if client == forger),
            "{event:?}"
        );
    }
    table.run(SECOND);
    assert_eq!(table.server.entity(entity), Some(Player::default()));
    assert_eq!((table.story(0), table.story(1)), (vec![], vec![]));
}

#[test]
fn the_game_corrects_a_write_before_anyone_sees_it() {
    let mut table = Table::new(2);
    let id = table.give(0, Player { pose: pose(0.0), ..Player::default() });
    table.game = |server, event| {
        if let ServerEvent::Changed { change, .. } = event
            && let (Some(old), Some(new)) =
                (change.previous(Player::POSE), change.get(Player::POSE))
            && new[0][0] - old[0][0] > 5.0
        {
            server.correct(change.entity(), Player::POSE, old).unwrap();
        }
    };
    table.client(0).set(id, Player::POSE, pose(100.0)).unwrap();
    assert_eq!(table.client(0).get(id, Player::POSE), Some(pose(100.0)), "the owner moves at once");
    table.run(SECOND);
    assert_eq!((table.story(0), table.story(1)), (vec!["corrected 1".to_owned()], vec![]));
    assert_eq!(table.client(0).get(id, Player::POSE), Some(pose(0.0)));
}

#[test]
fn a_write_that_the_game_has_not_polled_is_not_relayed() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    table.ends[0].up.hold(true);
    table.client(0).set(id, Player::WEAPON, 7).unwrap();
    table.flush();
    let (_, write) = table.ends[0].up.flight.pop_front().unwrap();
    table.server.handle(table.now, Input::data(peer(0), &write));
    assert_eq!(table.server.poll_transmit(table.now + SECOND, &mut Default::default()), None);
    assert_eq!(table.server.get(id, Player::WEAPON), Some(0));
}

#[test]
fn writes_in_flight_do_not_undo_a_correction() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    table.ends[0].up.hold(true);
    table.client(0).set(id, Player::POSE, pose(1.0)).unwrap();
    table.client(0).set(id, Player::WEAPON, 1).unwrap();
    table.run(SECOND);
    table.server.correct(id, Player::POSE, pose(50.0)).unwrap();
    table.server.correct(id, Player::WEAPON, 50).unwrap();
    table.ends[0].up.hold(false);
    table.run(SECOND);
    let corrected = Some(Player { pose: pose(50.0), weapon: 50, ..Player::default() });
    assert_eq!(table.server.entity(id), corrected);
    assert_eq!(
        [table.client(0).entity(id), table.client(1).entity(id)],
        [corrected.clone(), corrected]
    );

    table.client(0).set(id, Player::POSE, pose(51.0)).unwrap();
    table.run(4 * STEP);
    assert_eq!(table.client(1).get(id, Player::POSE), Some(pose(51.0)));
}

#[test]
fn a_new_authority_is_heard_at_once_and_the_old_one_no_more() {
    let mut table = Table::new(3);
    let id = table.give(0, Player::default());
    for update in 0..3000 {
        table.client(0).set(id, Player::POSE, pose(update as f32)).unwrap();
        table.run(STEP);
    }
    table.ends[0].up.hold(true);
    table.client(0).set(id, Player::POSE, pose(9999.0)).unwrap();
    table.run(4 * STEP);
    table.forget();

    table.server.set_owner(id, table.id(1)).unwrap();
    table.flush();
    assert_eq!(table.story(0), ["owner 1", "revoked 1", "revoked 1"]);
    assert_eq!(table.story(1), ["owner 1", "granted 1", "granted 1"]);
    table.client(1).set(id, Player::POSE, pose(-1.0)).unwrap();
    table.run(5 * STEP);
    assert_eq!(table.client(2).get(id, Player::POSE), Some(pose(-1.0)));

    table.ends[0].up.hold(false);
    table.run(SECOND);
    (0..3)
        .for_each(|index| assert_eq!(table.client(index).get(id, Player::POSE), Some(pose(-1.0))));
}

#[test]
fn one_property_passes_between_server_and_owner() {
    let mut table = Table::new(1);
    let id = table.give(0, Player::default());
    table.server.set_authority(id, Player::POSE, Authority::Server).unwrap();
    table.server.set_authority(id, Player::HEALTH, Authority::Owner).unwrap();
    table.server.set(id, Player::POSE, pose(3.0)).unwrap();
    table.run(4 * STEP);
    assert_eq!(table.story(0), ["revoked 1", "granted 1", "changed 1"]);

    // The handover holds when the entity comes back into view.
    for is_visible in [false, true] {
        table.server.set_visible_by_default(id, is_visible).unwrap();
        table.flush();
    }
    assert!(!table.client(0).has_authority(id, Player::POSE));
    table.client(0).set(id, Player::HEALTH, 9).unwrap();
    table.flush();
    assert_eq!(table.server.get(id, Player::HEALTH), Some(9));
}

#[test]
fn a_value_at_rest_arrives_though_its_packets_were_lost_and_then_costs_nothing() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    (table.ends[0].up.holds_unreliable, table.ends[1].down.holds_unreliable) = (true, true);
    table.client(0).set(id, Player::POSE, pose(5.0)).unwrap();
    table.run(SECOND);
    assert_eq!(table.client(1).get(id, Player::POSE), Some(pose(5.0)));

    table.forget();
    for _ in 0..100 {
        table.client(0).set(id, Player::POSE, pose(5.0)).unwrap();
        table.run(STEP);
    }
    for message in [table.ends[0].up.take(), table.ends[1].down.take()].concat() {
        let packet = Packet::decode(&message).unwrap();
        assert!(matches!(packet, Packet::Ping { .. } | Packet::Pong { .. }), "{packet:?}");
    }
}

#[test]
fn the_newest_streamed_value_wins_in_both_directions_and_past_the_wrap() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    let write = |table: &mut Table, stamp, x: f32| {
        let value: Vec<_> = pose(x).as_flattened().iter().flat_map(|it| it.to_le_bytes()).collect();
        let mut updates = Vec::new();
        Update { entity: id, property: 1, note: 0, value: &value }.encode(&mut updates);
        table.forge(0, Packet::OwnerStream { stamp, updates: &updates });
        table.run(4 * STEP);
        table.server.get(id, Player::POSE).unwrap()[0][0]
    };
    table.ends[1].down.holds_unreliable = true;
    let writes = [(30_000, 1.0), (60_000, 2.0), (65_534, 3.0), (1, 5.0), (65_535, 4.0), (1, 6.0)];
    assert_eq!(
        writes.map(|(stamp, x)| write(&mut table, stamp, x)),
        [1.0, 2.0, 3.0, 5.0, 5.0, 5.0]
    );

    table.ends[1].down.flight.make_contiguous().reverse();
    table.ends[1].down.hold(false);
    table.flush();
    assert_eq!(table.story(1), ["changed 1"]);
    assert_eq!(table.client(1).get(id, Player::POSE), Some(pose(5.0)));
}

#[test]
fn a_blocked_client_gets_only_the_newest_value_when_it_can() {
    let mut table = Table::new(1);
    let id = table.give(0, Prop::default());
    table.server.handle(table.now, Input::Blocked(peer(0)));
    for step in 1..=100 {
        table.server.set(id, Prop::POSITION, [step as f32; 3]).unwrap();
        table.run(STEP);
    }
    assert_eq!(table.ends[0].down.take().len(), 0);
    table.server.handle(table.now, Input::Writable(peer(0)));
    table.flush();
    assert_eq!(table.story(0), ["changed 1"]);
    assert_eq!(table.client(0).get(id, Prop::POSITION), Some([100.0; 3]));
}

#[test]
fn inputs_survive_loss_and_replay_on_the_servers_state() {
    let mut table = Table::new(2);
    let id = table.give(0, Car::default());
    assert_eq!(table.client(1).send_input(id, Car::DISTANCE, 1), Err(SceneError::NotAuthority));
    table.ends[0].up.hold(true);
    for speed in 1..=5 {
        table.ends[0].up.lose_unreliable();
        table.client(0).send_input(id, Car::DISTANCE, speed).unwrap();
        table.run(STEP);
    }
    let predicted = table.client(0).predict(id, Car::DISTANCE, drive);
    assert_eq!(predicted, Some(4.5));
    table.ends[0].up.hold(false);
    table.run(5 * STEP);

    for _ in 0..2 {
        assert_eq!(table.server.apply_input(id, Car::DISTANCE, drive), Ok(true));
    }
    table.run(4 * STEP);
    assert_eq!(table.client(0).get(id, Car::DISTANCE), Some(0.75));
    assert!(table.client(0).unconfirmed_inputs(id, Car::DISTANCE).eq([3, 4, 5]));
    assert_eq!(table.client(0).predict(id, Car::DISTANCE, drive), predicted);

    // The server knocks it back, and the prediction follows.
    table.server.set(id, Car::DISTANCE, -10.0).unwrap();
    table.run(4 * STEP);
    let predicted = table.client(0).predict(id, Car::DISTANCE, drive);
    let mut applied = 0;
    while table.server.apply_input(id, Car::DISTANCE, drive).unwrap() {
        applied += 1;
    }
    table.run(SECOND);
    assert_eq!((applied, predicted), (3, Some(-6.25)));
    assert_eq!(table.client(1).get(id, Car::DISTANCE), predicted);
    assert_eq!(table.client(0).unconfirmed_inputs(id, Car::DISTANCE).count(), 0);
}

#[test]
fn an_input_that_changes_nothing_is_confirmed_to_its_owner_alone() {
    let mut table = Table::new(2);
    let id = table.give(0, Car::default());
    table.client(0).send_input(id, Car::DISTANCE, 0).unwrap();
    table.run(STEP);
    assert_eq!(table.server.apply_input(id, Car::DISTANCE, drive), Ok(true));
    table.run(20 * STEP);
    assert_eq!(table.client(0).unconfirmed_inputs(id, Car::DISTANCE).count(), 0);
    assert_eq!(table.ends[1].down.take().len(), 0);
}

#[test]
fn inputs_are_bounded_and_void_after_a_handover() {
    let mut table = Table::new(1);
    let id = table.give(0, Car::default());
    let sent = (0..200).take_while(|_| table.client(0).send_input(id, Car::DISTANCE, 1).is_ok());
    assert_eq!(sent.count(), 128);
    table.run(STEP);
    for owner in [ClientId::SERVER, table.id(0)] {
        table.server.set_owner(id, owner).unwrap();
    }
    table.run(SECOND);
    assert_eq!(table.server.apply_input(id, Car::DISTANCE, drive), Ok(false));
    table.client(0).send_input(id, Car::DISTANCE, 10).unwrap();
    table.run(STEP);
    assert_eq!(table.server.apply_input(id, Car::DISTANCE, drive), Ok(true));
    assert_eq!(table.server.get(id, Car::DISTANCE), Some(3.0));
}
