//! Lists and maps send only what has changed.

use std::collections::BTreeMap;

use proptest::prelude::*;
use scene_sync::wire::{Packet, Update};
use scene_sync::{
    Authority, Client, ClientConfig, DisconnectReason, Kind, Schema, Server, ServerConfig, Spawn,
};

use crate::packed::{Body, cost, table};
use crate::support::*;

fn slots() -> Vec<u32> {
    (1..=200_u32).map(|slot| slot.wrapping_mul(0x9e37_79b9)).collect()
}

const EDITS: [fn(&mut Vec<u32>); 4] = [
    |list| list[77] = 5,
    |list| list.insert(3, 6),
    |list| _ = list.remove(150),
    |list| list.push(7),
];

#[test]
fn one_slot_of_200_costs_about_its_size_from_the_server_or_an_owner() {
    let mut table = table(ServerConfig::v2(), &[2, 2, 1]);
    let id = table.give(0, Body { bag: slots(), ..Body::default() });
    let mut bag = slots();
    for authority in [Authority::Owner, Authority::Server] {
        table.server.set_authority(id, Body::BAG, authority).unwrap();
        table.run(STEP);
        table.forget();
        for edit in EDITS {
            bag[77] = bag[77].wrapping_add(1);
            edit(&mut bag);
            match authority {
                Authority::Owner => table.client(0).set(id, Body::BAG, bag.clone()).unwrap(),
                Authority::Server => table.server.set(id, Body::BAG, bag.clone()).unwrap(),
            }
            table.run(STEP);
            assert!(cost(&mut table.ends[0].up) < 32 && cost(&mut table.ends[1].down) < 32);
            assert!(cost(&mut table.ends[2].down) > 800, "version 1 has no patches");
            (0..3).for_each(|end| assert_eq!(table.client(end).get(id, Body::BAG).unwrap(), bag));
        }
    }
}

#[test]
fn so_it_does_in_a_streamed_list_until_that_has_come_to_rest() {
    let mut table = table(ServerConfig::v2(), &[2]);
    let id = table.give(0, Body { trail: slots(), ..Body::default() });
    table.run(STEP);
    let mut trail = slots();
    for edit in EDITS {
        edit(&mut trail);
        table.server.set(id, Body::TRAIL, trail.clone()).unwrap();
        table.run(SECOND);
        let cost = cost(&mut table.ends[0].down);
        assert!(cost < 32, "{cost}");
        assert_eq!(table.client(0).get(id, Body::TRAIL).unwrap(), trail);
    }
}

#[derive(Kind, Default)]
struct Board {
    /// Its pairs are not whole bytes.
    scores: BTreeMap<String, (bool, u16)>,
}

fn board(scores: &BTreeMap<String, (bool, u16)>) -> (Table, scene_sync::EntityId) {
    let schema = Schema::default().kind::<Board>();
    let mut table = Table::serving(Server::new(schema.clone(), ServerConfig::v2()));
    table.connect(Client::new(table.now, schema, ClientConfig::v2(), "").unwrap());
    let id = table.server.spawn(Board { scores: scores.clone() }).unwrap();
    table.run(STEP);
    table.forget();
    (table, id)
}

#[test]
fn a_map_sends_only_the_pairs_that_came_went_or_changed() {
    let mut scores = slots().into_iter().map(|it| (format!("{it:x}"), (true, it as u16))).collect();
    let (mut table, id) = board(&scores);
    scores.pop_first();
    scores.insert("8-new".into(), (false, 1));
    scores.last_entry().unwrap().get_mut().1 += 1;
    table.server.set(id, Board::SCORES, scores.clone()).unwrap();
    table.run(STEP);
    assert_eq!(table.client(0).get(id, Board::SCORES), Some(scores));
    let cost = cost(&mut table.ends[0].down);
    assert!(cost < 48, "{cost}");
}

proptest! {
    #[test]
    fn any_map_can_follow_any_other(
        maps in prop::collection::vec(prop::collection::btree_map("a{0,9}b?", (any::<bool>(), 0..2_u16), 0..20), 4),
    ) {
        let (mut table, id) = board(&maps[0]);
        for scores in maps {
            table.server.set(id, Board::SCORES, scores.clone()).unwrap();
            table.flush();
            prop_assert_eq!(table.client(0).get(id, Board::SCORES), Some(scores));
        }
    }
}

#[test]
fn a_viewer_whose_spawn_has_the_new_value_is_not_patched_again() {
    #[derive(Kind)]
    struct Squad {
        members: Vec<scene_sync::EntityId>,
    }
    let schema = schema().kind::<Squad>();
    let mut table = Table::serving(Server::new(schema.clone(), ServerConfig::v2()));
    table.connect(Client::new(table.now, schema, ClientConfig::v2(), "").unwrap());
    table.flush();
    let mut members: Vec<_> =
        (0..40).map(|_| table.server.spawn(Prop::default()).unwrap()).collect();
    let id = table.server.spawn(Spawn::new(Squad { members: members.clone() })).unwrap();
    members.remove(0);
    table.server.set(id, Squad::MEMBERS, members.clone()).unwrap();
    table.flush();
    assert_eq!(table.client(0).get(id, Squad::MEMBERS), Some(members));
    assert_eq!(table.reasons(0), [None, None]);
}

#[test]
fn a_patch_that_makes_no_valid_value_ends_the_session_and_changes_nothing() {
    let mut table = table(ServerConfig::v2(), &[2]);
    let entity = table.give(0, Body { bag: slots(), ..Body::default() });
    let mut updates = Vec::new();
    // No new bits and no piece: a value of no bytes.
    Update { entity, property: 1, note: 0, value: &[0x11, 0x00] }.encode(&mut updates);
    table.forge(0, Packet::OwnerPatches { stamp: 1, updates: &updates });
    assert!(matches!(table.reasons(0)[0], Some(DisconnectReason::Protocol(_))));
    assert_eq!(table.server.get(entity, Body::BAG), Some(slots()));
}
