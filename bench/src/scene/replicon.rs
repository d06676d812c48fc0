use std::hint::black_box;

use bevy::prelude::*;
use bevy::state::app::StatesPlugin;
use bevy::time::TimePlugin;
use bevy_replicon::prelude::*;
use bevy_replicon::shared::backend::channels::{ClientChannel, ServerChannel};
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{Contender, MAX_DATAGRAM, Position};

#[derive(Component, Default, Serialize, Deserialize)]
struct Place(Position);

pub struct Theirs {
    server: App,
    client: App,
    /// The first is the real one.
    clients: Vec<Entity>,
    players: Vec<Entity>,
    /// Every message number twice over, so that any run of acknowledgements is a free slice.
    numbers: &'static [u8],
    /// What each client says of the last tick.
    acks: &'static [u8],
    next_number: u16,
}

impl Theirs {
    pub fn new(players: usize) -> Self {
        let [mut server, mut client] = [(); 2].map(|()| app(App::replicate::<Place>));
        // Spawned first, they get the shortest ids.
        let world = server.world_mut();
        let players: Vec<_> =
            (0..players).map(|_| world.spawn((Replicated, Place::default())).id()).collect();
        server.connect_client(&mut client);
        let mut clients = vec![**client.world().resource::<TestClientEntity>()];
        clients.resize_with(players.len(), || {
            server.world_mut().spawn(ConnectedClient { max_size: MAX_DATAGRAM }).id()
        });
        server.update();
        server.exchange_with_client(&mut client);
        client.update();
        server.world_mut().resource_mut::<ServerMessages>().retain_sent(|_| false);
        let numbers = (0..=u16::MAX).chain(0..=u16::MAX).flat_map(u16::to_le_bytes);
        let numbers = Vec::from_iter(numbers).leak();
        Self { server, client, clients, players, numbers, acks: &[], next_number: 0 }
    }

    /// Runs only the two schedules that replicon works in, and none of the rest of a frame.
    fn play(&mut self, positions: &[Position]) {
        let world = self.server.world_mut();
        let mut messages = world.resource_mut::<ServerMessages>();
        for &client in &self.clients {
            let acks = Bytes::from_static(self.acks);
            messages.insert_received(client, ClientChannel::MutationAcks, acks);
        }
        world.run_schedule(PreUpdate);
        for (&player, &position) in self.players.iter().zip(positions) {
            world.get_mut::<Place>(player).unwrap().0 = position;
        }
        world.run_schedule(PostUpdate);
    }

    fn send(&mut self) -> usize {
        let mut messages = self.server.world_mut().resource_mut::<ServerMessages>();
        let sent = messages.drain_sent();
        let each = sent.len() / self.clients.len();
        self.acks = &self.numbers[2 * usize::from(self.next_number)..][..2 * each];
        self.next_number = self.next_number.wrapping_add(each as u16);
        sent.map(|(_, _, message)| black_box(message).len()).sum()
    }
}

impl Contender for Theirs {
    fn tick(&mut self, positions: &[Position]) -> usize {
        self.play(positions);
        self.send()
    }

    fn checked_tick(&mut self, positions: &[Position]) -> usize {
        self.play(positions);
        let mut inbox = self.client.world_mut().resource_mut::<ClientMessages>();
        for (to, channel, message) in self.server.world().resource::<ServerMessages>().iter_sent() {
            assert_eq!(channel, usize::from(ServerChannel::Mutations));
            if to == self.clients[0] {
                inbox.insert_received(channel, message.clone());
            }
        }
        let bytes_sent = self.send();
        self.client.update();
        let world = self.client.world_mut();
        let acks: Vec<_> =
            world.resource_mut::<ClientMessages>().drain_sent().map(|(_, acks)| acks).collect();
        assert_eq!(acks, [self.acks]);
        for (player, position) in self.players.iter().zip(positions) {
            let replica = world.resource::<ServerEntityMap>().to_client()[player];
            assert_eq!(&world.get::<Place>(replica).unwrap().0, position);
        }
        bytes_sent
    }
}

pub fn app(register: fn(&mut App) -> &mut App) -> App {
    let replicon = RepliconPlugins
        .set(ServerPlugin::new(PostUpdate))
        .set(RepliconSharedPlugin { auth_method: AuthMethod::None });
    let mut app = App::new();
    register(app.add_plugins((TimePlugin, StatesPlugin, replicon))).finish();
    app
}
