//! The `scene/` cases: the server moves N players, and each of N clients sees them all. An operation
//! is the server's tick, with what its clients send it: our pings, and replicon's acknowledgements.
//!
//! A position is three `f32`. In `scene/quantized/` ours is in centimetres and the peer's is not.
//! During the warm-up one real client on each side checks every position; no client is timed.

mod ours;
mod replicon;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use self::ours::{Exact, Ours, Player, Quantized};
use self::replicon::Theirs;
use crate::harness::{Case, Outcome, compare};

type Position = [f32; 3];

const MAX_DATAGRAM: usize = 1_200;
const WARM_UP_TICKS: usize = 300;

pub fn cases() -> Vec<Case> {
    let exact = [24, 200].map(|n| Case::new(format!("scene/{n}"), move || vec![run::<Exact>(n)]));
    let quantized = [24, 200]
        .map(|n| Case::new(format!("scene/quantized/{n}"), move || vec![run::<Quantized>(n)]));
    exact.into_iter().chain(quantized).collect()
}

fn run<P: Player>(players: usize) -> Outcome {
    let ticks = walks(players);
    let (mut ours, mut theirs) = (Ours::<P>::new(players), Theirs::new(players));
    let (mut our_bytes, mut their_bytes) = (0, 0);
    for positions in &ticks {
        our_bytes += ours.checked_tick(positions);
        their_bytes += theirs.checked_tick(positions);
    }
    let (mut our_run, mut their_run) = (ticks.iter().cycle(), ticks.iter().cycle());
    let mean = |bytes| bytes as f64 / WARM_UP_TICKS as f64;
    let outcome = compare(
        "bevy_replicon",
        1,
        || ours.tick(our_run.next().unwrap()),
        || theirs.tick(their_run.next().unwrap()),
    );
    // A side that had dropped its clients would be quick.
    assert!(ours.tick(our_run.next().unwrap()) as f64 > 0.9 * mean(our_bytes));
    assert!(theirs.tick(their_run.next().unwrap()) as f64 > 0.9 * mean(their_bytes));
    outcome.with_bytes(mean(our_bytes), mean(their_bytes))
}

/// Everyone's position in each tick. All move in every one, even when rounded.
fn walks(players: usize) -> Vec<Vec<Position>> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut positions: Vec<Position> =
        (0..players).map(|_| [(); 3].map(|()| rng.random_range(-400.0..400.0))).collect();
    let step = |_| {
        positions.as_flattened_mut().iter_mut().for_each(|x| *x += rng.random_range(0.02..0.2));
        positions.clone()
    };
    (0..WARM_UP_TICKS).map(step).collect()
}
