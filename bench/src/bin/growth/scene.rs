use scene_sync::wire::{Packet, Update, VERSION};
use scene_sync::{EntityId, Kind, Rpc, Schema, Server, ServerConfig, ServerEvent, Spawn};
use tickwire_core::Instant;

use crate::host::Host;
use crate::script::{IDLE_TIMEOUT, MAX_CLIENTS, Subject, opened};

/// Seen only by its owner, so that what it does concerns one peer.
#[derive(Kind)]
#[scene(rpcs(Wave))]
struct Player {
    #[scene(stream, owner)]
    position: [f32; 3],
}

#[derive(Rpc)]
#[scene(from = owner, to = server)]
struct Wave;

/// Seen by all.
#[derive(Kind)]
struct Ball {
    #[scene(stream)]
    position: [f32; 3],
}

impl Subject for Server {
    const ANNOUNCES: bool = false;

    fn create() -> Self {
        let config = ServerConfig::default().max_clients(MAX_CLIENTS).idle_timeout(IDLE_TIMEOUT);
        let mut server = Self::new(schema(), config);
        server.spawn(Ball { position: [0.0; 3] }).unwrap();
        server
    }

    fn play(&mut self, _: Instant, event: ServerEvent) {
        assert!(!matches!(event, ServerEvent::Refused { .. }), "{event:?}");
        if let ServerEvent::Hello { client, .. } = event {
            self.accept(client).unwrap();
            let player = Spawn::new(Player { position: [0.0; 3] }).owner(client).hidden();
            let player = self.spawn(player).unwrap();
            self.set_visible(player, client, true).unwrap();
        }
    }

    fn client_count(&self) -> usize {
        self.clients().count()
    }

    fn join(host: &mut Host<Self>, number: u64) {
        static FINGERPRINT: std::sync::LazyLock<u64> =
            std::sync::LazyLock::new(|| schema().fingerprint());
        host.give(opened(number));
        let hello = Packet::Hello { version: VERSION, schema: *FINGERPRINT, credentials: &[] };
        host.hear(number, &encode(hello));
    }

    fn ping() -> Vec<u8> {
        encode(Packet::Ping { number: 0 })
    }

    fn count_its_own(host: &mut Host<Self>, samples: &[u64], all: &[u64]) {
        // Ids rise with each spawn, so the players are in the order of their peers.
        let players = host.server.entities::<Player>();
        let packets = |packet: fn(EntityId) -> Vec<u8>| {
            let player = |number| players[all.binary_search(number).unwrap()].0;
            Vec::from_iter(samples.iter().map(|number| (*number, packet(player(number)))))
        };
        let calls =
            packets(|entity| encode(Packet::Call { entity, rpc: 0, to: None, arguments: &[] }));
        host.count("a call", &calls, |host, (number, call)| host.hear(*number, call));
        let writes = packets(|entity| {
            let mut updates = Vec::new();
            Update { entity, property: 0, note: 0, value: &[1; 12] }.encode(&mut updates);
            encode(Packet::OwnerStream { stamp: 1, updates: &updates })
        });
        host.count("a write, and a tick", &writes, |host, (number, write)| {
            host.hear(*number, write);
            host.wake();
        });
        let ball = host.server.entities::<Ball>()[0].0;
        host.count_broadcast("a move that all see", &[1.0, 2.0], |host, &x| {
            host.server.set(ball, Ball::POSITION, [x; 3]).unwrap();
            host.wake();
        });
    }
}

fn schema() -> Schema {
    Schema::default().kind::<Player>().kind::<Ball>()
}

fn encode(packet: Packet<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.encode(&mut bytes);
    bytes
}
