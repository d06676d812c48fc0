//! What one author does reliably, every viewer sees whole and in that order.

use std::collections::BTreeMap;

use proptest::prelude::*;
use scene_sync::{
    ClientEvent, ClientId, EntityId, Kind, RequestError, Rpc, Schema, Server, ServerConfig,
    ServerEvent,
};
use tickwire_core::{Input, Machine};

use crate::support::*;

fn weapons(table: &Table, index: usize) -> Vec<u8> {
    let weapon = |event: &_| match event {
        ClientEvent::Changed(change) => change.get(Player::WEAPON),
        _ => None,
    };
    table.ends[index].events.iter().filter_map(weapon).collect()
}

#[test]
fn an_owners_write_comes_before_its_next_call() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    table.client(0).set(id, Player::WEAPON, 1).unwrap();
    table.client(0).call(id, Wave(1)).unwrap();
    table.client(0).set(id, Player::WEAPON, 2).unwrap();
    table.run(SECOND);
    assert_eq!(table.story(1), ["changed 1", "call 1", "changed 1"]);
}

#[test]
fn every_reliable_change_of_an_owner_arrives() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    for weapon in 1..=200 {
        table.client(0).set(id, Player::WEAPON, weapon).unwrap();
        table.run(STEP);
    }
    table.run(SECOND);
    assert_eq!(weapons(&table, 1), Vec::from_iter(1..=200));
}

#[test]
fn a_write_is_corrected_before_the_call_behind_it_is_relayed() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    table.game = |server, event| {
        if let ServerEvent::Changed { change, .. } = event {
            server.call(change.entity(), Hit(0)).unwrap();
            server.correct(change.entity(), Player::WEAPON, 1).unwrap();
        }
    };
    table.client(0).set(id, Player::WEAPON, 99).unwrap();
    table.client(0).call(id, Wave(1)).unwrap();
    table.run(SECOND);
    assert_eq!(weapons(&table, 1), [1]);
    assert_eq!(table.story(1), ["changed 1", "call 1"]);
}

#[test]
fn a_despawn_has_the_last_streamed_value_though_its_datagram_was_lost_or_unsent() {
    for wait in [0, 4] {
        let mut table = Table::new(1);
        let id = table.give(0, Prop::default());
        table.ends[0].down.holds_unreliable = true;
        table.server.set(id, Prop::POSITION, [30.0; 3]).unwrap();
        table.run(wait * STEP);
        table.server.despawn(id).unwrap();
        table.flush();
        let Some(ClientEvent::Despawned(last)) = table.ends[0].events.last() else { panic!() };
        assert_eq!(last.get(), Some(Prop { position: [30.0; 3] }));
    }
}

#[test]
fn a_streamed_value_goes_once_ahead_of_many_calls() {
    let mut table = Table::new(2);
    let id = table.give(0, Player::default());
    table.client(0).set(id, Player::POSE, pose(1.0)).unwrap();
    (0..10).for_each(|_| table.client(0).call(id, Wave(1)).unwrap());
    table.ends[0].up.holds_unreliable = true;
    table.flush();
    assert_eq!(table.story(1)[..2], ["changed 1", "call 1"]);
    assert_eq!(table.ends[1].down.take().len(), 11);
}

#[test]
fn a_spawn_that_the_game_removes_or_hides_at_once_is_answered_with_a_failure() {
    let games: [fn(&mut Server, &ServerEvent); 2] = [
        |server, event| {
            if let ServerEvent::Spawned(it) = event {
                server.despawn(it.entity()).unwrap();
            }
        },
        |server, event| {
            if let ServerEvent::Spawned(it) = event {
                server.set_visible_by_default(it.entity(), false).unwrap();
            }
        },
    ];
    for game in games {
        let mut table = Table::new(1);
        table.game = game;
        table.client(0).spawn(Prop::default()).unwrap();
        table.flush();
        let [ClientEvent::Reply(reply)] = &table.ends[0].events[..] else { panic!() };
        assert_eq!(reply.spawned(), Some(Err(RequestError::UnknownEntity)));
    }
}

#[test]
fn a_spawn_keeps_its_place_and_can_still_be_hidden() {
    let mut table = Table::new(2);
    let (old, doomed) = (table.give(0, Player::default()), table.give(0, Prop::default()));
    let secret = table.server.spawn(Prop::default()).unwrap();
    table.server.set(old, Player::HEALTH, 1).unwrap();
    table.server.spawn(Prop::default()).unwrap();
    table.server.despawn(doomed).unwrap();
    table.server.set_visible(secret, table.id(1), false).unwrap();
    table.flush();
    assert_eq!(table.story(0), ["spawned 3", "changed 1", "spawned 4", "despawned 2"]);
    assert_eq!(table.story(1), ["changed 1", "spawned 4", "despawned 2"]);
}

#[test]
fn an_entity_that_is_hidden_and_shown_behind_a_spawn_goes_and_comes_in_order() {
    let mut table = Table::new(1);
    let (id, viewer) = (table.give(0, Player::default()), table.id(0));
    table.server.set_visible(id, viewer, true).unwrap();
    table.server.set_visible_by_default(id, false).unwrap();
    table.server.set_visible_by_default(id, true).unwrap();
    table.server.set(id, Player::HEALTH, 1).unwrap();
    table.server.send(viewer, &Chat("after the write".into())).unwrap();
    table.server.set_visible(id, viewer, false).unwrap();
    table.server.set_visible(id, viewer, true).unwrap();
    table.flush();
    let story = table.story(0);
    assert_eq!([&story[0], &story[2], &story[3]], ["changed 1", "despawned 1", "spawned 1"]);
}

/// Each value is the serial number of the action that made it.
#[derive(Kind, Clone, Default)]
#[scene(client_spawn, rpcs(Ring))]
struct Token {
    #[scene(spawn)]
    birth: u32,
    #[scene(owner)]
    label: u32,
    #[scene(stream, owner)]
    place: u32,
}

/// `place` is the last that its caller wrote.
#[derive(Rpc)]
#[scene(from = owner, to = everyone)]
struct Ring {
    serial: u32,
    place: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Deed {
    Spawn(u32),
    Write(u32),
    Call(u32),
    Despawn(EntityId),
    /// The nth handover of an entity.
    Handover(EntityId, usize),
}

const SERVER: usize = 3;
const WATCHERS: [usize; 2] = [3, 4];

/// Three clients and the server act, and two more clients only watch.
struct Game {
    table: Table,
    serial: u32,
    /// What each author did, in its order.
    deeds: [Vec<Deed>; 4],
    /// The place that the despawn of an entity by an author must show.
    last_places: BTreeMap<(usize, EntityId), u32>,
}

impl Game {
    fn act(&mut self, (action, who, which, flags): (u8, usize, usize, u8)) {
        self.serial += 1;
        let deed = match action {
            0..=9 if who == SERVER => self.act_as_server(action, which),
            0..=9 => self.act_as_client(who, action, which),
            10 => self.hand_over(who, which),
            11 | 12 => {
                let end = &mut self.table.ends[which % 5];
                let wire = if action == 11 { &mut end.up } else { &mut end.down };
                wire.holds_reliable = flags & 3 == 0;
                wire.holds_unreliable = flags & 4 == 0;
                wire.lose_unreliable();
                None
            }
            13 => {
                let input = if flags & 1 == 0 { Input::Blocked } else { Input::Writable };
                self.table.server.handle(self.table.now, input(peer(which % 5)));
                None
            }
            _ => {
                self.table.run(STEP * u32::from(flags % 8 + 1));
                None
            }
        };
        self.deeds[if action == 10 { SERVER } else { who }].extend(deed);
    }

    fn act_as_client(&mut self, who: usize, action: u8, which: usize) -> Option<Deed> {
        let (serial, client) = (self.serial, self.table.client(who));
        if action < 2 {
            client.spawn(Token { birth: serial, ..Token::default() }).ok()?;
            return Some(Deed::Spawn(serial));
        }
        let id = client.owned::<Token>().nth(which % client.owned::<Token>().count().max(1))?;
        let place = client.get(id, Token::PLACE)?;
        match action {
            2..=4 => client.set(id, Token::LABEL, serial).ok().map(|()| Deed::Write(serial)),
            5 | 6 => client.set(id, Token::PLACE, serial).ok().and(None),
            7 | 8 => client.call(id, Ring { serial, place }).ok().map(|()| Deed::Call(serial)),
            _ => {
                client.despawn(id).ok()?;
                self.last_places.entry((who, id)).or_insert(place);
                Some(Deed::Despawn(id))
            }
        }
    }

    fn act_as_server(&mut self, action: u8, which: usize) -> Option<Deed> {
        let serial = self.serial;
        if action < 2 {
            self.table.server.spawn(Token { birth: serial, ..Token::default() }).unwrap();
            return Some(Deed::Spawn(serial));
        }
        let (id, Token { place, .. }) = self.published(which)?;
        let server = &mut self.table.server;
        match action {
            2..=4 => server.set(id, Token::LABEL, serial).ok().map(|()| Deed::Write(serial)),
            5 | 6 => server.set(id, Token::PLACE, serial).ok().and(None),
            7 | 8 => server.call(id, Ring { serial, place }).ok().map(|()| Deed::Call(serial)),
            _ => {
                server.despawn(id).unwrap();
                self.last_places.insert((SERVER, id), place);
                Some(Deed::Despawn(id))
            }
        }
    }

    fn hand_over(&mut self, to: usize, which: usize) -> Option<Deed> {
        let (id, _) = self.published(which)?;
        let owner = if to == SERVER { ClientId::SERVER } else { self.table.id(to) };
        if self.table.server.owner(id) == Some(owner) {
            return None;
        }
        self.table.server.set_owner(id, owner).unwrap();
        Some(Deed::Handover(id, handovers(&self.deeds[SERVER], id)))
    }

    /// An entity whose spawn has left. What the server does to one before then is part of its spawn.
    fn published(&self, which: usize) -> Option<(EntityId, Token)> {
        let mut all = self.table.server.entities::<Token>();
        all.retain(|(id, _)| {
            self.table.ends[..3].iter().any(|end| end.client.owner(*id).is_some())
        });
        all.get(which % all.len().max(1)).cloned()
    }

    /// What the server's game heard of the clients. The rest crossed a handover or a despawn.
    fn accepted(&self) -> Vec<Deed> {
        let deed = |event: &_| match event {
            ServerEvent::Spawned(it) => Some(Deed::Spawn(it.get::<Token>()?.birth)),
            ServerEvent::Changed { change, .. } => change.get(Token::LABEL).map(Deed::Write),
            ServerEvent::Call(call) => Some(Deed::Call(call.get::<Ring>()?.serial)),
            _ => None,
        };
        self.table.events.iter().filter_map(deed).collect()
    }

    /// What a watcher saw. It checks on the way that nothing overtook a streamed value.
    fn seen_by(&self, watcher: usize) -> Vec<Deed> {
        let (mut seen, mut places) = (Vec::new(), BTreeMap::new());
        let is_contested = |id| handovers(&self.deeds[SERVER], id) > 0;
        for event in &self.table.ends[watcher].events {
            match event {
                ClientEvent::Spawned(it) => {
                    let token: Token = it.get().unwrap();
                    places.insert(it.entity(), token.place);
                    seen.push(Deed::Spawn(token.birth));
                }
                ClientEvent::Changed(change) => {
                    places.extend(change.get(Token::PLACE).map(|place| (change.entity(), place)));
                    seen.extend(change.get(Token::LABEL).map(Deed::Write));
                }
                ClientEvent::Call(call) => {
                    let Ring { serial, place } = call.get().unwrap();
                    assert!(places[&call.entity()] >= place || is_contested(call.entity()));
                    seen.push(Deed::Call(serial));
                }
                ClientEvent::Despawned(it) => {
                    let id = it.entity();
                    if let Some(&place) = self.last_places.get(&(self.despawner(id), id)) {
                        assert!(places[&id] >= place || is_contested(id));
                    }
                    seen.push(Deed::Despawn(id));
                }
                &ClientEvent::OwnerChanged { entity, .. } => {
                    seen.push(Deed::Handover(entity, handovers(&seen, entity)));
                }
                event => panic!("{event:?}"),
            }
        }
        seen
    }

    /// Whose despawn took effect.
    fn despawner(&self, id: EntityId) -> usize {
        let owner = self.table.events.iter().find_map(|event| match event {
            ServerEvent::Despawned(it) if it.entity() == id => Some(it.owner()),
            _ => None,
        });
        (0..3).find(|&who| Some(self.table.id(who)) == owner).unwrap_or(SERVER)
    }

    fn check(mut self) {
        for (index, end) in self.table.ends.iter_mut().enumerate() {
            end.up.hold(false);
            end.down.hold(false);
            self.table.server.handle(self.table.now, Input::Writable(peer(index)));
        }
        self.table.run(2 * SECOND);
        let accepted = self.accepted();
        for seen in WATCHERS.map(|watcher| self.seen_by(watcher)) {
            for (who, deeds) in self.deeds.iter().enumerate() {
                let mut done = Vec::new();
                for &deed in deeds.iter().rev() {
                    let took_effect = match deed {
                        Deed::Despawn(id) => self.despawner(id) == who && seen.contains(&deed),
                        _ => who == SERVER || accepted.contains(&deed),
                    };
                    if took_effect {
                        done.insert(0, deed);
                    }
                }
                let own: Vec<_> = seen.iter().filter(|deed| done.contains(deed)).collect();
                // A client may ask twice for one despawn, and either may be the one that counts.
                let mut rest = done.iter();
                assert!(own.iter().all(|&deed| rest.any(|it| it == deed)), "{own:?} {done:?}");
                assert!(done.iter().all(|deed| own.contains(&deed)), "{own:?} {done:?}");
            }
        }
        for watcher in WATCHERS {
            let ids = |all: Vec<(EntityId, Token)>| all.into_iter().map(|(id, _)| id);
            let copy = self.table.client(watcher).entities();
            assert!(ids(copy).eq(ids(self.table.server.entities())));
        }
    }
}

fn handovers(deeds: &[Deed], id: EntityId) -> usize {
    deeds.iter().filter(|deed| matches!(deed, Deed::Handover(of, _) if *of == id)).count()
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(96))]

    #[test]
    fn each_viewer_sees_each_authors_deeds_whole_and_in_order_on_a_lossy_link(
        budget in prop::option::of(3_000..6_000u32),
        actions in prop::collection::vec((0..17u8, 0..4usize, 0..60usize, any::<u8>()), 0..250),
    ) {
        let schema = Schema::default().kind::<Token>();
        let mut table = Table::serving(Server::new(schema.clone(), ServerConfig::default().budget(budget)));
        (0..5).for_each(|_| _ = table.dial(schema.clone(), ""));
        table.flush();
        table.forget();
        let mut game = Game { table, serial: 0, deeds: Default::default(), last_places: BTreeMap::new() };
        actions.into_iter().for_each(|action| game.act(action));
        game.check();
    }
}
