//! A change of parent.

use scene_sync::{Client, ClientConfig, SceneError, Schema, Server, ServerConfig, Spawn};

use crate::packed::{bodies, table};
use crate::support::*;

#[test]
fn an_entity_moves_with_its_children_and_goes_with_its_new_parent() {
    let mut table = table(ServerConfig::v2(), &[2, 1]);
    let shelf = table.server.spawn(Prop::default()).unwrap();
    let bag = table.server.spawn(Spawn::new(Prop::default()).parent(shelf)).unwrap();
    let coin = table.server.spawn(Spawn::new(Prop::default()).parent(bag)).unwrap();
    table.flush();
    table.forget();

    let cart = table.server.spawn(Prop::default()).unwrap();
    table.server.set_parent(bag, cart).unwrap();
    table.server.despawn(shelf).unwrap();
    table.flush();
    let moved = "ParentChanged { entity: entity 2, parent: Some(entity 4) }";
    assert_eq!(table.story(0), ["spawned 4", moved, "despawned 1"]);
    let again =
        ["spawned 4", "despawned 3", "despawned 2", "spawned 2", "spawned 3", "despawned 1"];
    assert_eq!(table.story(1), again);
    assert_eq!([0, 1].map(|end| table.client(end).parent(bag)), [Some(cart); 2]);

    assert_eq!(table.server.set_parent(cart, coin), Err(SceneError::Forbidden));
    assert_eq!(table.server.set_parent(cart, cart), Err(SceneError::Forbidden));
    assert_eq!(table.server.set_parent(cart, shelf), Err(SceneError::UnknownEntity));
    table.server.despawn(cart).unwrap();
    table.flush();
    assert_eq!(table.story(0), ["despawned 3", "despawned 2", "despawned 4"]);
}

#[test]
fn under_a_hidden_parent_an_entity_is_hidden_until_it_is_taken_out() {
    let mut table = table(ServerConfig::v2(), &[2]);
    let chest = table.server.spawn(Spawn::new(Prop::default()).hidden()).unwrap();
    let seen = table.give(0, Prop::default());
    let unseen = table.server.spawn(Prop::default()).unwrap();
    table.server.set_parent(unseen, chest).unwrap();
    table.server.set_parent(seen, chest).unwrap();
    table.flush();
    assert_eq!(table.story(0), ["despawned 2"]);

    table.server.set_parent(unseen, None).unwrap();
    let late = table.dial(bodies(), "");
    table.flush();
    assert_eq!(table.story(0), ["spawned 3"]);
    assert_eq!(table.client(late).entities::<Prop>(), [(unseen, Prop::default())]);
}

#[test]
fn a_client_that_lacks_the_moved_kind_moves_what_is_below_it() {
    let mut table = Table::serving(Server::new(schema(), ServerConfig::v2().allow_evolution(true)));
    let props_only = Schema::default().kind::<Prop>();
    table.connect(Client::new(table.now, props_only, ClientConfig::v2(), "").unwrap());
    let [dock, ferry] = [(); 2].map(|()| table.server.spawn(Prop::default()).unwrap());
    let car = table.server.spawn(Spawn::new(Car::default()).parent(dock)).unwrap();
    let cargo = table.server.spawn(Spawn::new(Prop::default()).parent(car)).unwrap();
    table.flush();
    table.server.set_parent(car, ferry).unwrap();
    table.server.despawn(dock).unwrap();
    table.flush();
    assert_eq!(table.client(0).parent(cargo), Some(ferry));
    assert_eq!(table.reasons(0), [None, None]);
}
