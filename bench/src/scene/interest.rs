//! `scene/interest`: 200 players among 10,000 entities on a plain, of which 2,000 move. Each player
//! sees about 150. An operation is the server's tick, and the peer is the same on wire version 1.

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use scene_sync::{EntityId, Focus, Schema, Spawn};

use super::crowd::{Crowd, Wire};
use super::ours::Quantized;
use super::{Position, WARM_UP_TICKS};
use crate::harness::{Outcome, compare};

const PLAYERS: usize = 200;
const MOVERS: usize = 2_000;
const ENTITIES: usize = 10_000;
/// In metres, as are the next two.
const HALF_WIDTH: f32 = 500.0;
const RADIUS: f32 = 69.0;
/// Along each axis, in a tick: up to 9 metres a second.
const MAX_STEP: f32 = 0.3;

struct Plain {
    crowd: Crowd,
    /// Each with its position and its step. Every tenth is a player.
    movers: Vec<(EntityId, Position, Position)>,
}

pub fn run() -> Outcome {
    let [mut ours, mut theirs] = [Wire::Two, Wire::One].map(Plain::new);
    let [our_bytes, their_bytes] = [&mut ours, &mut theirs].map(Plain::checked_bytes);
    compare("scene wire 1", 1, || ours.tick::<false>(), || theirs.tick::<false>())
        .with_bytes(our_bytes, their_bytes)
}

impl Plain {
    fn new(wire: Wire) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
        let mut flat =
            |most: f32| [rng.random_range(-most..most), 0.0, rng.random_range(-most..most)];
        let mut crowd = Crowd::new(Schema::default().kind::<Quantized>(), wire, PLAYERS);
        crowd.server.locate(Quantized::POSITION, |position| position).unwrap();
        let mut movers = Vec::new();
        for number in 0..ENTITIES {
            let position = flat(HALF_WIDTH);
            let id = crowd.server.spawn(Spawn::new(Quantized { position })).unwrap();
            if let Some(&client) = crowd.clients.get(number / 50).filter(|_| number % 50 == 0) {
                crowd.server.set_owner(id, client).unwrap();
                crowd.server.set_focus(client, Focus::on(id, RADIUS)).unwrap();
            }
            if number % (ENTITIES / MOVERS) == 0 {
                movers.push((id, position, flat(MAX_STEP)));
            }
        }
        crowd.send::<true>();
        Self { crowd, movers }
    }

    /// The mean bytes of a tick, during which the listener must have all that it may see.
    fn checked_bytes(&mut self) -> f64 {
        let bytes: usize = (0..WARM_UP_TICKS).map(|_| self.tick::<true>()).sum();
        let Crowd { server, clients, listener, .. } = &self.crowd;
        let all = server.entities::<Quantized>();
        let seen_by = |client| all.iter().filter(move |(id, _)| server.is_visible(*id, client));
        assert!(seen_by(clients[0]).eq(&listener.entities()));
        let mean = clients.iter().map(|&client| seen_by(client).count()).sum::<usize>() / PLAYERS;
        assert!((145..160).contains(&mean), "each sees {mean}");
        bytes as f64 / WARM_UP_TICKS as f64
    }

    fn tick<const TO_LISTENER: bool>(&mut self) -> usize {
        self.crowd.receive();
        for (id, position, step) in &mut self.movers {
            for (along, step) in position.iter_mut().zip(step) {
                if (*along + *step).abs() > HALF_WIDTH {
                    *step = -*step;
                }
                *along += *step;
            }
            self.crowd.server.set(*id, Quantized::POSITION, *position).unwrap();
        }
        self.crowd.send::<TO_LISTENER>()
    }
}
