use std::marker::PhantomData;

use scene_sync::{EntityId, Kind, Property, Schema, Spawn};

use super::crowd::{Crowd, Wire};
use super::{Contender, Position};

pub trait Player: Kind + Default {
    const PLACE: Property<Self, Position>;
    const TOLERANCE: f32;
}

#[derive(Kind, Default)]
pub struct Exact {
    #[scene(stream)]
    position: [f32; 3],
}

#[derive(Kind, Default, PartialEq)]
pub struct Quantized {
    #[scene(stream, range = -500.0..=500.0, precision = 0.01)]
    pub position: [f32; 3],
}

impl Player for Exact {
    const PLACE: Property<Self, Position> = Self::POSITION;
    const TOLERANCE: f32 = 0.0;
}

impl Player for Quantized {
    const PLACE: Property<Self, Position> = Self::POSITION;
    const TOLERANCE: f32 = 0.0051;
}

pub struct Ours<P> {
    crowd: Crowd,
    players: Vec<EntityId>,
    kind: PhantomData<P>,
}

impl<P: Player> Ours<P> {
    pub fn new(wire: Wire, players: usize) -> Self {
        let mut crowd = Crowd::new(Schema::default().kind::<P>(), wire, players);
        let spawns = crowd.clients.iter().map(|&client| Spawn::new(P::default()).owner(client));
        let players = spawns.map(|spawn| crowd.server.spawn(spawn).unwrap()).collect();
        crowd.send::<true>();
        Self { crowd, players, kind: PhantomData }
    }

    fn play(&mut self, positions: &[Position]) {
        self.crowd.receive();
        for (&player, &position) in self.players.iter().zip(positions) {
            self.crowd.server.set(player, P::PLACE, position).unwrap();
        }
    }
}

impl<P: Player> Contender for Ours<P> {
    fn tick(&mut self, positions: &[Position]) -> usize {
        self.play(positions);
        self.crowd.send::<false>()
    }

    fn checked_tick(&mut self, positions: &[Position]) -> usize {
        self.play(positions);
        let bytes_sent = self.crowd.send::<true>();
        for (&player, position) in self.players.iter().zip(positions) {
            let seen = self.crowd.listener.get(player, P::PLACE).unwrap();
            assert!(seen.iter().zip(position).all(|(a, b)| (a - b).abs() <= P::TOLERANCE));
        }
        bytes_sent
    }
}
