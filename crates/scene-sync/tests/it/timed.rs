//! A server and clients in the simulator, for tests that follow a game frame by frame.

use std::time::Duration;

use scene_sync::{Client, ClientConfig, ClientEvent, EntityId, Instant, Kind, Rpc, Schema};
use scene_sync::{Server, ServerConfig, ServerEvent, Spawn};
use tickwire_core::Solo;
use tickwire_sim::{Conditions, Host, Sim};

const ADDRESS: ([u8; 4], u16) = ([192, 0, 2, 1], 7000);
pub(crate) const FRAME: Duration = Duration::from_micros(16_667);

#[derive(Kind, Clone, Debug, Default, PartialEq)]
#[scene(rpcs(Bang, Fire))]
pub(crate) struct Mover {
    #[scene(stream)]
    pub(crate) x: f32,
    pub(crate) colour: u8,
}

#[derive(Kind, Clone, Debug, Default, PartialEq)]
#[scene(rpcs(Wave))]
pub(crate) struct Walker {
    #[scene(stream, owner)]
    pub(crate) x: f32,
}

#[derive(Kind, Clone, Debug, Default, PartialEq)]
pub(crate) struct Pawn {
    #[scene(input = i8)]
    pub(crate) x: f32,
    pub(crate) ammo: u8,
}

#[derive(Kind, Clone, Debug, Default, PartialEq)]
pub(crate) struct Puppet {
    #[scene(input = [f32; 21])]
    pub(crate) moves: u32,
}

#[derive(Rpc)]
#[scene(from = server, to = others)]
pub(crate) struct Bang;

#[derive(Rpc)]
#[scene(from = anyone, to = server)]
pub(crate) struct Fire(pub(crate) f32);

#[derive(Rpc)]
#[scene(from = owner, to = others)]
pub(crate) struct Wave;

fn schema() -> Schema {
    Schema::default().kind::<Mover>().kind::<Walker>().kind::<Pawn>().kind::<Puppet>()
}

pub(crate) fn millis(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

pub(crate) fn clean(latency: u64) -> Conditions {
    Conditions::default().latency(millis(latency))
}

pub(crate) fn poor() -> Conditions {
    clean(75).jitter(millis(15)).loss(0.05)
}

pub(crate) fn mix(from: f32, to: f32, part: f32) -> f32 {
    from + (to - from) * part
}

/// Of the moves from one frame to the next, the share that are over 20 % off `expected`.
pub(crate) fn judder(drawn: &[f32], expected: f32) -> f32 {
    assert!(drawn.len() > 50);
    let bad = drawn.windows(2).filter(|it| ((it[1] - it[0]) / expected - 1.0).abs() > 0.2);
    bad.count() as f32 / (drawn.len() - 1) as f32
}

pub(crate) struct Game {
    pub(crate) sim: Sim,
    pub(crate) server: Host<Solo<Server>>,
    pub(crate) clients: Vec<Host<Solo<Client>>>,
}

impl Game {
    pub(crate) fn new(link: Conditions, clients: usize) -> Self {
        Self::with(link, ServerConfig::v2(), ClientConfig::v2(), clients)
    }

    /// One whose server steps once a frame.
    pub(crate) fn stepping(link: Conditions, clients: usize) -> Self {
        Self::with(link, ServerConfig::v2().step_interval(FRAME), ClientConfig::v2(), clients)
    }

    pub(crate) fn with(
        link: Conditions,
        server: ServerConfig,
        client: ClientConfig,
        clients: usize,
    ) -> Self {
        let mut sim = Sim::new(3, link);
        let server = sim.listen(ADDRESS.into(), Server::new(schema(), server));
        let mut game = Self { sim, server, clients: Vec::new() };
        (0..clients).for_each(|_| game.join(client.clone()));
        game.run(Duration::from_secs(3));
        game
    }

    pub(crate) fn join(&mut self, config: ClientConfig) {
        let client = Client::new(self.now(), schema(), config, "").unwrap();
        self.clients.push(self.sim.dial(ADDRESS.into(), client));
    }

    pub(crate) fn now(&self) -> Instant {
        self.sim.now()
    }

    pub(crate) fn until(&mut self, end: Instant) -> Vec<ServerEvent> {
        let mut events = Vec::new();
        while let Some(event) = self.sim.next_event(self.server, end) {
            match event {
                ServerEvent::Hello { client, .. } => self.server().accept(client).unwrap(),
                event => events.push(event),
            }
        }
        assert_eq!(self.sim.violations(), []);
        events
    }

    pub(crate) fn run(&mut self, time: Duration) -> Vec<ServerEvent> {
        self.until(self.now() + time)
    }

    /// Runs for a frame, and gives the time.
    pub(crate) fn frame(&mut self) -> Instant {
        self.run(FRAME);
        self.now()
    }

    pub(crate) fn server(&mut self) -> &mut Server {
        &mut self.sim[self.server]
    }

    pub(crate) fn client(&mut self, index: usize) -> &mut Client {
        &mut self.sim[self.clients[index]]
    }

    pub(crate) fn events(&mut self, index: usize) -> Vec<ClientEvent> {
        self.sim.take_events(self.clients[index])
    }

    /// Spawns an entity for the first client, and lets everyone hear of it.
    pub(crate) fn give(&mut self, entity: impl Kind) -> EntityId {
        let owner = self.client(0).id().unwrap();
        let id = self.server().spawn(Spawn::new(entity).owner(owner)).unwrap();
        self.run(Duration::from_secs(1));
        (0..self.clients.len()).for_each(|index| _ = self.events(index));
        id
    }
}
