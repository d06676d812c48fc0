//! A game in the simulator whose players resume, and keep copies of the scene from events alone.

use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use scene_sync::{
    Client, ClientConfig, ClientEvent, ClientId, EntityId, Kind, Redial, Schema, Server,
    ServerConfig, ServerEvent,
};
use tickwire_core::Solo;
use tickwire_sim::{Host, Sim};

use crate::support::*;

pub(crate) const GRACE: Duration = Duration::from_secs(60);

pub(crate) fn resuming() -> ServerConfig {
    ServerConfig::v2().resume(GRACE, [7; 32]).allow_evolution(true)
}

pub(crate) struct Game {
    pub(crate) sim: Sim,
    pub(crate) server: Host<Solo<Server>>,
    pub(crate) events: Vec<ServerEvent>,
    pub(crate) players: Vec<Roamer>,
}

pub(crate) struct Roamer {
    pub(crate) host: Host<Redial>,
    pub(crate) events: Vec<ClientEvent>,
    pub(crate) copy: Scene,
}

pub(crate) type Scene = BTreeMap<EntityId, Thing>;

#[derive(Debug, PartialEq)]
pub(crate) struct Thing {
    owner: ClientId,
    parent: Option<EntityId>,
    pub(crate) player: Option<Player>,
    prop: Option<Prop>,
    car: Option<Car>,
    /// Whether the viewer may write a player's pose.
    pub(crate) can_move: bool,
}

impl Game {
    pub(crate) fn new(mut sim: Sim, config: ServerConfig, players: usize) -> Self {
        let server = sim.listen(link().address(), Server::new(schema(), config));
        let mut game = Self { sim, server, events: Vec::new(), players: Vec::new() };
        (0..players).for_each(|_| game.join(ClientConfig::v2().resume(true)));
        game.run(8 * SECOND);
        game.forget();
        game
    }

    pub(crate) fn join(&mut self, config: ClientConfig) {
        let client = Client::new(self.sim.now(), schema(), config, "").unwrap();
        let ip = Ipv4Addr::new(198, 51, 100, self.players.len() as u8 + 1);
        let host = self.sim.add(ip.into(), Redial::new(link().address(), client));
        self.players.push(Roamer { host, events: Vec::new(), copy: Scene::new() });
    }

    pub(crate) fn server(&mut self) -> &mut Server {
        &mut self.sim[self.server]
    }

    pub(crate) fn client(&mut self, index: usize) -> &mut Client {
        &mut self.sim[self.players[index].host]
    }

    pub(crate) fn id(&self, index: usize) -> ClientId {
        self.sim[self.players[index].host].id().unwrap()
    }

    pub(crate) fn cut_off(&mut self, index: usize) {
        self.sim.partition(self.server.ip(), self.players[index].host.ip());
    }

    pub(crate) fn let_through(&mut self, index: usize) {
        self.sim.heal(self.server.ip(), self.players[index].host.ip());
    }

    /// Stops the server, and after a pause puts one with this schema in its place.
    pub(crate) fn restart(&mut self, schema: Schema, pause: Duration) {
        let now = self.sim.now();
        self.server().suspend_all(now);
        self.run(pause);
        let saved = self.server().save();
        *self.server() = Server::restore(self.sim.now(), schema, resuming(), &saved).unwrap();
    }

    pub(crate) fn run(&mut self, duration: Duration) {
        let end = self.sim.now() + duration;
        while let Some(event) = self.sim.next_event(self.server, end) {
            accept_all(self.server(), &event);
            self.events.push(event);
        }
        for player in &mut self.players {
            for event in self.sim.take_events(player.host) {
                follow(&mut player.copy, self.sim[player.host].id(), &event);
                player
                    .events
                    .extend(Some(event).filter(|it| !matches!(it, ClientEvent::RoundTrip(_))));
            }
        }
        assert_eq!(self.sim.violations(), []);
    }

    pub(crate) fn forget(&mut self) {
        self.events.clear();
        self.players.iter_mut().for_each(|player| player.events.clear());
    }

    /// Takes a player's events, as [`Table::story`] does.
    pub(crate) fn story(&mut self, index: usize) -> Vec<String> {
        self.players[index].events.drain(..).map(tell).collect()
    }

    /// What the server says that a player should see.
    pub(crate) fn expected(&self, index: usize) -> Scene {
        fn ids<K: Kind>(server: &Server) -> impl Iterator<Item = EntityId> {
            server.entities::<K>().into_iter().map(|(id, _)| id)
        }
        let (server, client) = (&self.sim[self.server], self.id(index));
        let all = ids::<Player>(server).chain(ids::<Prop>(server)).chain(ids::<Car>(server));
        let thing = |id| Thing {
            owner: server.owner(id).unwrap(),
            parent: server.parent(id),
            player: server.entity(id),
            prop: server.entity(id),
            car: server.entity(id),
            can_move: server.owner(id) == Some(client)
                && server.authority(id, Player::POSE) == Some(scene_sync::Authority::Owner),
        };
        all.filter(|&id| server.is_visible(id, client)).map(|id| (id, thing(id))).collect()
    }
}

/// Takes in an event, which must make sense after those before it.
fn follow(copy: &mut Scene, me: Option<ClientId>, event: &ClientEvent) {
    match event {
        ClientEvent::Spawned(it) => {
            assert!(it.parent().is_none_or(|parent| copy.contains_key(&parent)));
            let thing = Thing {
                owner: it.owner(),
                parent: it.parent(),
                player: it.get(),
                prop: it.get(),
                car: it.get(),
                can_move: Some(it.owner()) == me && it.get::<Player>().is_some(),
            };
            assert_eq!(copy.insert(it.entity(), thing), None);
        }
        ClientEvent::Despawned(it) => {
            assert!(copy.remove(&it.entity()).is_some());
            assert!(copy.values().all(|thing| thing.parent != Some(it.entity())));
        }
        ClientEvent::ParentChanged { entity, parent } => {
            let mut ancestors = std::iter::successors(*parent, |id| copy[id].parent);
            assert!(ancestors.all(|ancestor| ancestor != *entity));
            copy.get_mut(entity).unwrap().parent = *parent;
        }
        ClientEvent::OwnerChanged { entity, owner } => copy.get_mut(entity).unwrap().owner = *owner,
        ClientEvent::Changed(change)
        | ClientEvent::Corrected(change)
        | ClientEvent::Granted(change)
        | ClientEvent::Revoked(change) => {
            let thing = copy.get_mut(&change.entity()).unwrap();
            thing.player.iter_mut().for_each(|it| _ = change.apply(it));
            thing.prop.iter_mut().for_each(|it| _ = change.apply(it));
            thing.car.iter_mut().for_each(|it| _ = change.apply(it));
            match event {
                _ if change.get(Player::POSE).is_none() => {}
                ClientEvent::Granted(_) => thing.can_move = true,
                ClientEvent::Revoked(_) => thing.can_move = false,
                _ => {}
            }
        }
        _ => {}
    }
}
