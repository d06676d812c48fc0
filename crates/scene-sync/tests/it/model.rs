//! Random games on a bad network, against a simple model of who should see what.

use std::collections::BTreeMap;

use proptest::prelude::*;
use scene_sync::{Authority, ClientEvent, ClientId, EntityId, ServerConfig, Spawn};
use tickwire_core::{Input, Machine};

use crate::support::*;

#[derive(Clone, Debug)]
struct Thing {
    owner: ClientId,
    parent: Option<EntityId>,
    is_public: bool,
    exceptions: BTreeMap<ClientId, bool>,
    health: u8,
}

#[derive(Default)]
struct Model(BTreeMap<EntityId, Thing>);

impl Model {
    fn sees(&self, client: ClientId, id: EntityId) -> bool {
        let thing = &self.0[&id];
        *thing.exceptions.get(&client).unwrap_or(&thing.is_public)
            && thing.parent.is_none_or(|parent| self.sees(client, parent))
    }

    fn remove(&mut self, is_doomed: impl Fn(EntityId, &Thing) -> bool) {
        // A parent has a lower id than its children.
        for (id, thing) in self.0.clone() {
            if is_doomed(id, &thing) || thing.parent.is_some_and(|it| !self.0.contains_key(&it)) {
                self.0.remove(&id);
            }
        }
    }
}

struct Game {
    table: Table,
    model: Model,
    present: Vec<usize>,
    /// Each client's scene, from its events and its own writes.
    views: BTreeMap<usize, BTreeMap<EntityId, Player>>,
}

impl Game {
    fn act(&mut self, (action, a, b, flag): (u8, u8, u8, bool)) {
        let Self { table, model, present, views } = self;
        let index = present[usize::from(b) % present.len()];
        let (client, now) = (table.id(index), table.now);
        let entity = model.0.keys().copied().nth(usize::from(a) % model.0.len().max(1));
        let owner = if b % 4 == 0 { ClientId::SERVER } else { client };
        match (action, entity) {
            (0..=2, _) => {
                let (parent, is_public) = (entity.filter(|_| flag), action != 0);
                let spawn = Spawn::new(Player::default()).owner(owner);
                let spawn = parent.into_iter().fold(spawn, Spawn::parent);
                let id =
                    table.server.spawn(if is_public { spawn } else { spawn.hidden() }).unwrap();
                let exceptions = BTreeMap::new();
                model.0.insert(id, Thing { owner, parent, is_public, exceptions, health: 0 });
            }
            (3, Some(id)) => {
                table.server.despawn(id).unwrap();
                model.remove(|other, _| other == id);
            }
            (4 | 5, Some(id)) => {
                table.server.set_visible(id, client, flag).unwrap();
                model.0.get_mut(&id).unwrap().exceptions.insert(client, flag);
            }
            (6, Some(id)) => {
                table.server.set_visible_by_default(id, flag).unwrap();
                model.0.get_mut(&id).unwrap().is_public = flag;
            }
            (7, Some(id)) => {
                table.server.set_owner(id, owner).unwrap();
                model.0.get_mut(&id).unwrap().owner = owner;
            }
            (8, Some(id)) => {
                table.server.set(id, Player::HEALTH, b).unwrap();
                model.0.get_mut(&id).unwrap().health = b;
            }
            (9, Some(id)) => {
                let authority = if flag { Authority::Owner } else { Authority::Server };
                table.server.set_authority(id, Player::POSE, authority).unwrap();
            }
            (10, Some(id)) => table.server.correct(id, Player::POSE, pose(b.into())).unwrap(),
            (11, Some(id)) => table.server.correct(id, Player::WEAPON, b).unwrap(),
            (12..=14, _) => {
                for (&id, copy) in views.entry(index).or_default() {
                    if table.client(index).set(id, Player::POSE, pose(a.into())).is_ok() {
                        copy.pose = pose(a.into());
                    }
                    if flag && table.client(index).set(id, Player::WEAPON, a).is_ok() {
                        copy.weapon = a;
                    }
                }
            }
            (15, _) if present.len() < 5 => present.push(table.join()),
            (16, _) if present.len() > 1 && flag => {
                table.server.kick(table.now, client, "").unwrap();
                table.flush();
                present.retain(|&other| other != index);
                model.remove(|_, thing| thing.owner == client);
            }
            (17..=19, _) => {
                let end = &mut table.ends[index];
                let wire = if flag { &mut end.up } else { &mut end.down };
                (wire.holds_reliable, wire.holds_unreliable) = (a & 1 == 0, a & 2 == 0);
                if a & 4 == 0 {
                    wire.lose_unreliable();
                }
            }
            (20, _) if flag => table.server.handle(now, Input::Blocked(peer(index))),
            (20, _) => table.server.handle(now, Input::Writable(peer(index))),
            _ => table.run(STEP * u32::from(a % 12 + 1)),
        }
        self.follow_events();
    }

    fn follow_events(&mut self) {
        for &index in &self.present {
            let view = self.views.entry(index).or_default();
            for event in self.table.ends[index].events.drain(..) {
                match event {
                    ClientEvent::Spawned(it) => {
                        assert!(it.parent().is_none_or(|parent| view.contains_key(&parent)));
                        assert_eq!(view.insert(it.entity(), it.get().unwrap()), None);
                    }
                    ClientEvent::Despawned(it) => assert_eq!(view.remove(&it.entity()), it.get()),
                    ClientEvent::Changed(it)
                    | ClientEvent::Corrected(it)
                    | ClientEvent::Granted(it)
                    | ClientEvent::Revoked(it) => {
                        assert!(it.apply(view.get_mut(&it.entity()).unwrap()))
                    }
                    ClientEvent::Disconnected { reason } => panic!("{reason}"),
                    _ => {}
                }
            }
        }
    }

    fn check(mut self) {
        for &index in &self.present {
            self.table.ends[index].up.hold(false);
            self.table.ends[index].down.hold(false);
            self.table.server.handle(self.table.now, Input::Writable(peer(index)));
        }
        self.table.run(3 * SECOND);
        self.follow_events();
        let Self { table, model, present, views } = self;
        assert!(table.server.entities::<Player>().iter().map(|it| &it.0).eq(model.0.keys()));
        for index in present {
            let (id, client, view) = (table.id(index), &table.ends[index].client, &views[&index]);
            assert!(view.keys().eq(model.0.keys().filter(|&&entity| model.sees(id, entity))));
            for (&entity, player) in view {
                let thing = &model.0[&entity];
                assert_eq!(
                    (client.owner(entity), player.health),
                    (Some(thing.owner), thing.health)
                );
                assert_eq!(Some(player), table.server.entity(entity).as_ref());
                let is_owners =
                    table.server.authority(entity, Player::POSE) == Some(Authority::Owner);
                assert_eq!(
                    client.has_authority(entity, Player::POSE),
                    is_owners && thing.owner == id
                );
            }
        }
    }
}

proptest! {
    #[test]
    fn each_client_ends_with_what_the_model_says_it_sees(
        budget in prop::option::of(1_500..5_000u32),
        actions in prop::collection::vec((0..27u8, any::<u8>(), any::<u8>(), any::<bool>()), 0..200),
    ) {
        let table = Table::with(ServerConfig::default().budget(budget), 2);
        let (model, views) = (Model::default(), BTreeMap::new());
        let mut game = Game { table, model, present: vec![0, 1], views };
        actions.into_iter().for_each(|action| game.act(action));
        game.check();
    }
}
