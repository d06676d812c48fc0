use std::time::Duration;

use bevy::prelude::*;
use bevy_replicon::prelude::*;
use bevy_replicon::shared::backend::channels::ServerChannel;
use bevy_replicon::shared::server_entity_map::ServerEntityMap;
use bevy_replicon::test_app::{ServerTestAppExt, TestClientEntity};
use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::Contender;
use super::link::Lane;
use super::trace::{State, Subject, Trace};
use crate::scene::replicon::app;

// Its integers are varints, which take more than these bytes for most of these numbers.
#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Position([[u8; 2]; 3]);

#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Angles([[u8; 2]; 2]);

/// A cube's 79 bits.
#[derive(Component, PartialEq, Serialize, Deserialize)]
struct Body([u8; 10]);

/// The width of each of a cube's fields, and the number that makes it positive.
const FIELDS: [(u32, i32); 7] =
    [(18, 1 << 17), (18, 1 << 17), (14, 0), (2, 0), (9, 0), (9, 0), (9, 0)];

pub struct Theirs {
    subject: Subject,
    server: App,
    client: App,
    entities: Vec<Entity>,
    now: Duration,
    /// Each message with its channel.
    down: Lane<(usize, Bytes)>,
    up: Lane<(usize, Bytes)>,
}

impl Theirs {
    pub fn new(trace: &Trace, loss: f64) -> Self {
        let [mut server, mut client] = [(); 2].map(|()| {
            app(|app| app.replicate::<Position>().replicate::<Angles>().replicate::<Body>())
        });
        let world = server.world_mut();
        let spawn = |&state: &State| match trace.subject {
            Subject::Cubes => world.spawn((Replicated, body(state))).id(),
            Subject::Players => world.spawn((Replicated, player(state))).id(),
        };
        let entities = trace.start.iter().map(spawn).collect();
        server.connect_client(&mut client);
        let (subject, down, up) = (trace.subject, Lane::new(loss, 1), Lane::new(loss, 2));
        Self { subject, server, client, entities, now: Duration::ZERO, down, up }
    }
}

impl Contender for Theirs {
    fn tick(&mut self, changes: &[(usize, State)]) -> usize {
        self.now += self.subject.interval();
        let world = self.client.world_mut();
        let id = **world.resource::<TestClientEntity>();
        while let Some((arrival, (channel, message))) = self.down.receive(self.now) {
            world.resource_mut::<ClientMessages>().insert_received(channel, message);
            world.run_schedule(PreUpdate);
            // Its acknowledgements go reliably.
            let mut messages = world.resource_mut::<ClientMessages>();
            messages.drain_sent().for_each(|message| self.up.send(arrival, true, message));
        }

        let world = self.server.world_mut();
        while let Some((_, (channel, message))) = self.up.receive(self.now) {
            world.resource_mut::<ServerMessages>().insert_received(id, channel, message);
        }
        world.run_schedule(PreUpdate);
        for &(entity, state) in changes {
            let mut entity = world.entity_mut(self.entities[entity]);
            if self.subject == Subject::Cubes {
                entity.get_mut::<Body>().unwrap().set_if_neq(body(state));
            } else {
                let (position, angles) = player(state);
                entity.get_mut::<Position>().unwrap().set_if_neq(position);
                entity.get_mut::<Angles>().unwrap().set_if_neq(angles);
            }
        }
        world.run_schedule(PostUpdate);

        let mut sent = 0;
        for (_, channel, message) in world.resource_mut::<ServerMessages>().drain_sent() {
            sent += message.len();
            let is_reliable = channel != usize::from(ServerChannel::Mutations);
            self.down.send(self.now, is_reliable, (channel, message));
        }
        sent
    }

    fn seen(&mut self) -> Vec<State> {
        let world = self.client.world();
        let replicas = world.resource::<ServerEntityMap>().to_client();
        let state = |entity: EntityRef<'_>| {
            let Some(Body(bytes)) = entity.get() else {
                let (Position([x, y, z]), Angles([pitch, yaw])) = (entity.get()?, entity.get()?);
                let fields = [x, y, z, pitch, yaw, &[0; 2], &[0; 2]];
                return Some(fields.map(|&bytes| i16::from_le_bytes(bytes).into()));
            };
            let mut bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u128::from(byte));
            Some(FIELDS.map(|(width, offset)| {
                let field = (bits & ((1 << width) - 1)) as i32 - offset;
                bits >>= width;
                field
            }))
        };
        self.entities.iter().filter_map(|it| state(world.entity(replicas[it]))).collect()
    }
}

fn body(state: State) -> Body {
    let fields = state.into_iter().zip(FIELDS).rev();
    let bits =
        fields.fold(0, |bits, (field, (width, offset))| bits << width | (field + offset) as u128);
    Body(*bits.to_le_bytes().first_chunk().unwrap())
}

fn player(state: State) -> (Position, Angles) {
    let [x, y, z, pitch, yaw, ..] = state.map(|field| (field as i16).to_le_bytes());
    (Position([x, y, z]), Angles([pitch, yaw]))
}
