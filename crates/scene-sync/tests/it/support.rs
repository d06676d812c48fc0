//! A schema, and a server and clients joined by queues that a test can hold back or empty.

use std::collections::VecDeque;
use std::mem;
use std::time::Duration;

use bytes::BytesMut;
use scene_sync::{
    Call, Client, ClientConfig, ClientEvent, ClientId, DisconnectReason, EntityId, Kind, Rpc,
    Schema, Server, ServerConfig, ServerEvent, Spawn, Value,
};
use tickwire_core::{Action, Delivery, Input, Instant, Link, Machine, Peer};

#[derive(Kind, Clone, Debug, Default, PartialEq)]
#[scene(rpcs(Shoot, Hit, Wave, Shout, Whisper, Spark, Buy, Confirm))]
pub(crate) struct Player {
    #[scene(spawn)]
    pub(crate) is_bot: bool,
    #[scene(stream, owner)]
    pub(crate) pose: [[f32; 3]; 2],
    #[scene(owner)]
    pub(crate) weapon: u8,
    pub(crate) health: u8,
}

#[derive(Kind, Clone, Debug, Default, PartialEq)]
#[scene(client_spawn, outlives_owner)]
pub(crate) struct Prop {
    #[scene(stream)]
    pub(crate) position: [f32; 3],
}

#[derive(Kind, Clone, Debug, Default, PartialEq)]
pub(crate) struct Car {
    #[scene(input = i8, range = -1000.0..=1000.0, precision = 0.25)]
    pub(crate) distance: f32,
}

#[derive(Rpc, Debug, PartialEq)]
#[scene(from = owner, to = server)]
pub(crate) struct Shoot(pub(crate) u8);

#[derive(Rpc, Debug, PartialEq)]
#[scene(from = anyone, to = owner)]
pub(crate) struct Hit(pub(crate) u8);

#[derive(Rpc, Debug, PartialEq)]
#[scene(from = owner, to = others)]
pub(crate) struct Wave(pub(crate) u8);

#[derive(Rpc, Debug, PartialEq)]
#[scene(from = anyone, to = everyone)]
pub(crate) struct Shout(pub(crate) Option<EntityId>);

#[derive(Rpc, Debug, PartialEq)]
#[scene(from = anyone, to = one)]
pub(crate) struct Whisper(pub(crate) u8);

#[derive(Rpc, Debug, PartialEq)]
#[scene(from = server, to = everyone, unreliable)]
pub(crate) struct Spark;

#[derive(Rpc, Debug, PartialEq)]
#[scene(from = owner, to = server, reply = u16)]
pub(crate) struct Buy(pub(crate) u8);

#[derive(Rpc, Debug, PartialEq)]
#[scene(from = server, to = owner, reply = bool)]
pub(crate) struct Confirm;

#[derive(Value, Debug, PartialEq)]
pub(crate) struct Chat(pub(crate) String);

pub(crate) const SECOND: Duration = Duration::from_secs(1);
pub(crate) const STEP: Duration = Duration::from_millis(10);

pub(crate) fn schema() -> Schema {
    Schema::default().kind::<Player>().kind::<Prop>().kind::<Car>().message::<Chat>()
}

pub(crate) fn link() -> Link {
    Link::new("192.0.2.1:7000".parse().unwrap()).with_max_unreliable(1200)
}

pub(crate) fn pose(x: f32) -> [[f32; 3]; 2] {
    [[x, 1.0, 2.0], [0.0, 0.0, 1.0]]
}

pub(crate) fn drive(distance: &mut f32, speed: i8) {
    *distance += f32::from(speed) * 0.3;
}

/// What one side has sent: in flight, and in all.
#[derive(Default)]
pub(crate) struct Wire {
    pub(crate) flight: VecDeque<(Delivery, Vec<u8>)>,
    pub(crate) log: Vec<(Action, Vec<u8>)>,
    pub(crate) holds_reliable: bool,
    pub(crate) holds_unreliable: bool,
}

impl Wire {
    pub(crate) fn hold(&mut self, holds: bool) {
        (self.holds_reliable, self.holds_unreliable) = (holds, holds);
    }

    pub(crate) fn lose_unreliable(&mut self) {
        self.flight.retain(|(delivery, _)| *delivery == Delivery::Reliable);
    }

    /// Takes the log, and gives its payloads.
    pub(crate) fn take(&mut self) -> Vec<Vec<u8>> {
        mem::take(&mut self.log).into_iter().map(|(_, bytes)| bytes).collect()
    }

    fn put(&mut self, action: Action, bytes: &[u8]) {
        self.log.push((action, bytes.into()));
        if let Action::Send(delivery) = action {
            self.flight.push_back((delivery, bytes.into()));
        }
    }

    fn arrivals(&mut self) -> VecDeque<(Delivery, Vec<u8>)> {
        let (held, arrived) = mem::take(&mut self.flight).into_iter().partition(|(how, _)| {
            if *how == Delivery::Reliable { self.holds_reliable } else { self.holds_unreliable }
        });
        self.flight = held;
        arrived
    }
}

pub(crate) struct End {
    pub(crate) client: Client,
    pub(crate) events: Vec<ClientEvent>,
    pub(crate) up: Wire,
    pub(crate) down: Wire,
}

pub(crate) struct Table {
    pub(crate) now: Instant,
    pub(crate) server: Server,
    pub(crate) events: Vec<ServerEvent>,
    pub(crate) ends: Vec<End>,
    /// The server's game. By default it accepts everyone.
    pub(crate) game: fn(&mut Server, &ServerEvent),
}

pub(crate) fn accept_all(server: &mut Server, event: &ServerEvent) {
    if let ServerEvent::Hello { client, .. } = event {
        server.accept(*client).unwrap();
    }
}

pub(crate) fn peer(index: usize) -> Peer {
    Peer::connection(index as u64)
}

impl Table {
    pub(crate) fn new(clients: usize) -> Self {
        Self::with(ServerConfig::default(), clients)
    }

    pub(crate) fn with(config: ServerConfig, clients: usize) -> Self {
        let mut table = Self::serving(Server::new(schema(), config));
        (0..clients).for_each(|_| _ = table.dial(schema(), ""));
        table.flush();
        table.forget();
        table
    }

    pub(crate) fn serving(server: Server) -> Self {
        let now = Instant::from_secs(1);
        Self { now, server, events: Vec::new(), ends: Vec::new(), game: accept_all }
    }

    pub(crate) fn dial(&mut self, schema: Schema, data: &str) -> usize {
        let config = ClientConfig::default().send_interval(STEP);
        self.connect(Client::new(self.now, schema, config, data).unwrap())
    }

    pub(crate) fn connect(&mut self, mut client: Client) -> usize {
        let index = self.ends.len();
        client.handle(self.now, Input::Opened(peer(index), link()));
        self.server.handle(self.now, Input::Opened(peer(index), link()));
        self.ends.push(End {
            client,
            events: Vec::new(),
            up: Wire::default(),
            down: Wire::default(),
        });
        index
    }

    pub(crate) fn join(&mut self) -> usize {
        let index = self.dial(schema(), "");
        self.flush();
        index
    }

    pub(crate) fn id(&self, index: usize) -> ClientId {
        self.ends[index].client.id().unwrap()
    }

    pub(crate) fn disconnect(&mut self, index: usize) {
        self.ends[index].client.disconnect(self.now);
    }

    pub(crate) fn client(&mut self, index: usize) -> &mut Client {
        &mut self.ends[index].client
    }

    /// Spawns an entity for a client, lets everyone hear of it, and forgets that.
    pub(crate) fn give(&mut self, index: usize, entity: impl Kind) -> EntityId {
        let id = self.server.spawn(Spawn::new(entity).owner(self.id(index))).unwrap();
        self.flush();
        self.forget();
        id
    }

    /// Empties the logs and the lists of events.
    pub(crate) fn forget(&mut self) {
        self.events.clear();
        for end in &mut self.ends {
            end.events.clear();
            end.up.log.clear();
            end.down.log.clear();
        }
    }

    pub(crate) fn run(&mut self, duration: Duration) {
        let end = self.now + duration;
        while self.now < end {
            self.now += STEP;
            self.server.handle(self.now, Input::Timeout);
            self.ends.iter_mut().for_each(|end| end.client.handle(self.now, Input::Timeout));
            self.flush();
        }
    }

    /// Delivers all that is not held back, with no time passing.
    pub(crate) fn flush(&mut self) {
        let (now, mut buf, mut is_busy) = (self.now, BytesMut::new(), true);
        while mem::take(&mut is_busy) {
            for (index, end) in self.ends.iter_mut().enumerate() {
                while let Some(transmit) = end.client.poll_transmit(now, &mut buf) {
                    end.up.put(transmit.action(), &buf.split());
                }
                for (_, bytes) in end.up.arrivals() {
                    self.server.handle(now, Input::data(peer(index), &bytes));
                }
            }
            while let Some(event) = self.server.poll_event() {
                (self.game)(&mut self.server, &event);
                self.events.push(event);
            }
            while let Some(transmit) = self.server.poll_transmit(now, &mut buf) {
                let index = (0..).find(|&index| peer(index) == transmit.peer()).unwrap();
                self.ends[index].down.put(transmit.action(), &buf.split());
                is_busy = true;
            }
            for (index, end) in self.ends.iter_mut().enumerate() {
                for (_, bytes) in end.down.arrivals() {
                    end.client.handle(now, Input::data(peer(index), &bytes));
                    is_busy = true;
                }
                let events = std::iter::from_fn(|| end.client.poll_event());
                end.events.extend(events.filter(|it| !matches!(it, ClientEvent::RoundTrip(_))));
            }
        }
    }

    /// Sends the server bytes that the client's own machine would not.
    pub(crate) fn forge(&mut self, index: usize, packet: scene_sync::wire::Packet<'_>) {
        let mut bytes = Vec::new();
        packet.encode(&mut bytes);
        self.server.handle(self.now, Input::data(peer(index), &bytes));
        self.flush();
    }

    /// Takes a client's events, as `tell` gives them.
    pub(crate) fn story(&mut self, index: usize) -> Vec<String> {
        mem::take(&mut self.ends[index].events).into_iter().map(tell).collect()
    }

    pub(crate) fn server_calls(&self) -> Vec<Call> {
        let call =
            |event: &_| if let ServerEvent::Call(call) = event { Some(call.clone()) } else { None };
        self.events.iter().filter_map(call).collect()
    }

    pub(crate) fn client_calls(&self, index: usize) -> Vec<Call> {
        let call =
            |event: &_| if let ClientEvent::Call(call) = event { Some(call.clone()) } else { None };
        self.ends[index].events.iter().filter_map(call).collect()
    }

    /// The reason in the server's last event and in the client's.
    pub(crate) fn reasons(&self, index: usize) -> [Option<DisconnectReason>; 2] {
        let server = self.events.last().and_then(|event| match event {
            ServerEvent::Disconnected { reason, .. } | ServerEvent::Rejected { reason, .. } => {
                Some(reason.clone())
            }
            _ => None,
        });
        let client = self.ends[index].events.last().and_then(|event| match event {
            ClientEvent::Disconnected { reason } => Some(reason.clone()),
            _ => None,
        });
        [server, client]
    }
}

/// An event as its variant's name and its entity's number.
pub(crate) fn tell(event: ClientEvent) -> String {
    let (what, entity) = match event {
        ClientEvent::Spawned(it) => ("spawned", it.entity()),
        ClientEvent::Despawned(it) => ("despawned", it.entity()),
        ClientEvent::Changed(it) => ("changed", it.entity()),
        ClientEvent::Corrected(it) => ("corrected", it.entity()),
        ClientEvent::Granted(it) => ("granted", it.entity()),
        ClientEvent::Revoked(it) => ("revoked", it.entity()),
        ClientEvent::Call(it) => ("call", it.entity()),
        ClientEvent::OwnerChanged { entity, .. } => ("owner", entity),
        event => return format!("{event:?}"),
    };
    format!("{what} {}", entity.number())
}
