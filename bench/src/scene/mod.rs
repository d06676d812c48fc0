//! The `scene/` cases: the server moves N players, and each of N clients sees them all. An operation
//! is the server's tick, with what its clients send it: pings and acknowledgements.
//!
//! A position is three `f32`. In `scene/quantized/` ours is in centimetres and replicon's is not.
//! Ours is wire version 2, with round trips from 20 to 200 ms. The peers are wire version 1, and
//! replicon with a round trip of one tick. During the warm-up one real client on each side checks
//! every position; no client is timed.

mod crowd;
mod interest;
mod ours;
#[cfg(feature = "replicon")]
pub mod replicon;

use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use self::crowd::Wire;
use self::ours::{Exact, Ours, Player, Quantized};
use crate::harness::{Case, Outcome, compare};

type Position = [f32; 3];

pub const MAX_DATAGRAM: usize = 1_200;
const WARM_UP_TICKS: usize = 300;

/// A server. Each method gives the bytes that it sent.
trait Contender {
    fn tick(&mut self, positions: &[Position]) -> usize;

    /// Also checks that one client then has every position.
    fn checked_tick(&mut self, positions: &[Position]) -> usize;
}

pub fn cases() -> Vec<Case> {
    let exact = [24, 200].map(|n| Case::new(format!("scene/{n}"), move || run::<Exact>(n)));
    let quantized =
        [24, 200].map(|n| Case::new(format!("scene/quantized/{n}"), move || run::<Quantized>(n)));
    let interest = Case::new("scene/interest", || vec![interest::run()]);
    exact.into_iter().chain(quantized).chain([interest]).collect()
}

fn run<P: Player>(players: usize) -> Vec<Outcome> {
    let (ticks, ours) = (walks(players), |wire| Ours::<P>::new(wire, players));
    vec![
        against("scene wire 1", &ticks, ours(Wire::Two), ours(Wire::One)),
        #[cfg(feature = "replicon")]
        against("bevy_replicon", &ticks, ours(Wire::Two), replicon::Theirs::new(players)),
    ]
}

fn against(
    peer: &'static str,
    ticks: &[Vec<Position>],
    mut ours: impl Contender,
    mut theirs: impl Contender,
) -> Outcome {
    let (mut our_bytes, mut their_bytes) = (0, 0);
    for positions in ticks {
        our_bytes += ours.checked_tick(positions);
        their_bytes += theirs.checked_tick(positions);
    }
    // There and back, so that nobody jumps.
    let run = || ticks[1..].iter().rev().skip(1).chain(ticks).cycle();
    let (mut our_run, mut their_run) = (run(), run());
    let mean = |bytes| bytes as f64 / WARM_UP_TICKS as f64;
    let outcome = compare(
        peer,
        1,
        || ours.tick(our_run.next().unwrap()),
        || theirs.tick(their_run.next().unwrap()),
    );
    // A side that had dropped its clients would be quick.
    assert!(ours.tick(our_run.next().unwrap()) as f64 > 0.8 * mean(our_bytes));
    assert!(theirs.tick(their_run.next().unwrap()) as f64 > 0.8 * mean(their_bytes));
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
