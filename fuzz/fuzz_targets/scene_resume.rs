//! A client and a server whose connection breaks, and whose server is replaced, at any moment.
//!
//! Messages wait until a step delivers them, and neither game need poll its events in between. Nothing
//! is malformed, so the session must outlast it all, and the two scenes must end up alike.

#![no_main]

#[allow(dead_code)]
#[path = "scene_game/mod.rs"]
mod scene_game;

use std::collections::VecDeque;
use std::time::Duration;

use arbitrary::Arbitrary;
use scene_game::{Buy, Confirm, Hit, Prop, Thing, entity, schema};
use scene_sync::{Authority, Client, ClientConfig, ClientEvent, ClientId, ClientState, Instant};
use scene_sync::{Redials, Server, ServerConfig, ServerEvent, Spawn};
use tickwire_core::bytes::BytesMut;
use tickwire_core::{Action, CloseCause, Input, Link, Machine, Peer};

const MINUTE: Duration = Duration::from_secs(60);
const ME: ClientId = ClientId::new(1);

#[derive(Arbitrary, Debug)]
enum Step {
    Wait(u8),
    Upload(u8),
    Download(u8),
    PollServer,
    Connect,
    BreakForClient,
    BreakForServer,
    Restart { is_abrupt: bool },
    ServerActs(u8, u8, u8),
    ClientActs(u8, u8, u8),
}

struct Pair {
    now: Instant,
    server: Server,
    client: Client,
    /// The number of the client's latest connection, and whether that is yet to be made.
    connection: u64,
    is_dialling: bool,
    /// `None` stands for a close.
    up: VecDeque<(Peer, Option<Vec<u8>>)>,
    down: VecDeque<(Peer, Option<Vec<u8>>)>,
}

fn config() -> ServerConfig {
    ServerConfig::v2().resume(600 * MINUTE, [0; 32])
}

libfuzzer_sys::fuzz_target!(|steps: Vec<Step>| {
    let mut pair = Pair {
        now: Instant::ZERO,
        server: Server::new(schema(), config()),
        client: Client::new(Instant::ZERO, schema(), ClientConfig::v2().resume(true), "").unwrap(),
        connection: 0,
        is_dialling: true,
        up: VecDeque::new(),
        down: VecDeque::new(),
    };
    pair.run_calmly(2);
    steps.into_iter().take(200).for_each(|step| pair.take(step));
    pair.run_calmly(80);
    assert_eq!((pair.client.state(), pair.client.id()), (ClientState::Connected, Some(ME)));
    let mut visible = pair.server.entities::<Thing>();
    visible.retain(|(id, _)| pair.server.is_visible(*id, ME));
    assert_eq!(pair.client.entities::<Thing>(), visible);
});

impl Pair {
    fn run_calmly(&mut self, rounds: usize) {
        use Step::*;
        for _ in 0..rounds {
            for step in [Connect, Upload(255), PollServer, Download(255), Wait(10)] {
                self.take(step);
            }
        }
    }

    fn take(&mut self, step: Step) {
        let (now, peer) = (self.now, Peer::connection(self.connection));
        let broken = Input::Closed(peer, CloseCause::Reset);
        match step {
            Step::Wait(time) => {
                self.now += Duration::from_millis(50) * time.into();
                self.server.handle(self.now, Input::Timeout);
                self.client.handle(self.now, Input::Timeout);
            }
            Step::Upload(count) => deliver(now, &mut self.up, count, &mut self.server),
            Step::Download(count) => deliver(now, &mut self.down, count, &mut self.client),
            Step::PollServer => self.poll_server(),
            Step::Connect if std::mem::take(&mut self.is_dialling) => {
                let link = Link::new(([192, 0, 2, 1], 1).into()).with_max_unreliable(1200);
                self.server.handle(now, Input::Opened(peer, link));
                self.client.handle(now, Input::Opened(peer, link));
            }
            Step::Connect => {}
            Step::BreakForClient => self.client.handle(now, broken),
            Step::BreakForServer => self.server.handle(now, broken),
            Step::Restart { is_abrupt } => {
                if !is_abrupt {
                    self.server.suspend_all(now);
                    self.poll_server();
                }
                self.server =
                    Server::restore(now, schema(), config(), &self.server.save()).unwrap();
            }
            Step::ServerActs(what, which, value) => self.server_acts(what, which, value),
            Step::ClientActs(what, which, value) => self.client_acts(what, which, value),
        }
        if self.client.poll_dial() {
            self.connection += 1;
            self.is_dialling = true;
            self.down.clear();
        }
        while let Some(event) = self.client.poll_event() {
            assert!(!matches!(event, ClientEvent::Disconnected { .. }), "{event:?}");
        }
        collect(self.now, &mut self.client, &mut self.up);
        // A host tells the client nothing of a connection that it has dropped.
        self.down.retain(|(to, _)| *to == Peer::connection(self.connection));
    }

    fn poll_server(&mut self) {
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Hello { client, .. } => self.server.accept(client).unwrap(),
                ServerEvent::Disconnected { .. } => panic!("{event:?}"),
                _ => {}
            }
        }
        collect(self.now, &mut self.server, &mut self.down);
    }

    fn server_acts(&mut self, what: u8, which: u8, value: u8) {
        let (server, id, is_odd) = (&mut self.server, entity(which), value % 2 == 1);
        let owner = if is_odd { ME } else { ClientId::SERVER };
        let authority = if is_odd { Authority::Owner } else { Authority::Server };
        _ = match what % 11 {
            0 => server.spawn(Spawn::new(Thing::default()).owner(owner)).map(drop),
            1 => server.spawn(Spawn::new(Thing::default()).owner(owner).parent(id)).map(drop),
            2 => server.spawn(Spawn::new(Prop::default()).parent(id)).map(drop),
            3 => server.despawn(id),
            4 => server.set_owner(id, owner),
            5 => server.set_visible(id, ME, is_odd),
            6 => server.set_authority(id, Thing::POSE, authority),
            7 => server.correct(id, Thing::POSE, value),
            8 => server.set(id, Thing::HEALTH, value),
            9 => server.call(id, Hit(value)),
            _ => server.request(self.now, id, Confirm(value), MINUTE).map(drop),
        };
    }

    fn client_acts(&mut self, what: u8, which: u8, value: u8) {
        let (client, id) = (&mut self.client, entity(which));
        _ = match what % 6 {
            0 => client.set(id, Thing::POSE, value),
            1 => client.set(id, Thing::WEAPON, value),
            2 => client.send_input(id, Thing::DISTANCE, value),
            3 => client.spawn(Thing::default()).map(drop),
            4 => client.despawn(id),
            _ => client.request(self.now, id, Buy(value), MINUTE).map(drop),
        };
    }
}

fn collect(now: Instant, from: &mut impl Machine, wire: &mut VecDeque<(Peer, Option<Vec<u8>>)>) {
    let mut buf = BytesMut::new();
    while let Some(transmit) = from.poll_transmit(now, &mut buf) {
        let is_message = matches!(transmit.action(), Action::Send(_));
        wire.push_back((transmit.peer(), is_message.then(|| transmit.payload(&buf).into())));
        buf.clear();
    }
}

fn deliver(
    now: Instant,
    wire: &mut VecDeque<(Peer, Option<Vec<u8>>)>,
    count: u8,
    to: &mut impl Machine,
) {
    for (peer, message) in wire.drain(..wire.len().min(count.into())) {
        match &message {
            Some(message) => to.handle(now, Input::data(peer, message)),
            None => to.handle(now, Input::Closed(peer, CloseCause::Finished)),
        }
    }
}
