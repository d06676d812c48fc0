//! Times two contenders in alternation, so that a noisy machine slows both alike.

use std::hint::black_box;
use std::time::{Duration, Instant};

use serde::Serialize;

use crate::allocations;

const ROUNDS: usize = 21;
/// Far above the clock's cost, and short enough that most turns are not interrupted.
const TURN: Duration = Duration::from_millis(2);

/// A named workload. It builds its inputs only if it is chosen.
pub struct Case {
    name: String,
    run: Box<dyn FnOnce() -> Vec<Outcome>>,
}

impl Case {
    /// `run` builds the inputs, asserts that every contender's output is right, and calls
    /// [`compare`] once for each peer.
    pub fn new(name: impl Into<String>, run: impl FnOnce() -> Vec<Outcome> + 'static) -> Self {
        Self { name: name.into(), run: Box::new(run) }
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn run(self) -> Vec<Outcome> {
        (self.run)()
    }
}

/// How we did against one peer. Each figure is for one operation.
#[derive(Serialize)]
pub struct Outcome {
    pub peer: &'static str,
    pub ours_ns: f64,
    pub peer_ns: f64,
    pub ratio: f64,
    pub allocations: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ours_bytes: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub peer_bytes: Option<f64>,
}

impl Outcome {
    /// Adds the mean size of each side's output.
    pub fn with_bytes(self, ours: f64, peer: f64) -> Self {
        Self { ours_bytes: Some(ours), peer_bytes: Some(peer), ..self }
    }
}

/// Gives each side's median time. One call of `ours` or `theirs` is a pass over all the inputs,
/// which is `operations` operations.
pub fn compare<A, B>(
    peer: &'static str,
    operations: usize,
    mut ours: impl FnMut() -> A,
    mut theirs: impl FnMut() -> B,
) -> Outcome {
    let (our_passes, their_passes) = (passes_per_turn(&mut ours), passes_per_turn(&mut theirs));
    let allocations = allocations::count(|| drop(black_box(ours())));
    let (our_times, their_times) = (0..ROUNDS)
        .map(|_| (time_pass(&mut ours, our_passes), time_pass(&mut theirs, their_passes)))
        .unzip();
    let operations = operations as f64;
    let (ours_ns, peer_ns) = (median(our_times) / operations, median(their_times) / operations);
    Outcome {
        peer,
        ours_ns,
        peer_ns,
        ratio: peer_ns / ours_ns,
        allocations: allocations as f64 / operations,
        ours_bytes: None,
        peer_bytes: None,
    }
}

/// Also brings the contender's buffers to their steady size.
fn passes_per_turn<T>(pass: &mut impl FnMut() -> T) -> u32 {
    let fastest = (0..3).map(|_| time_pass(pass, 1)).fold(f64::INFINITY, f64::min);
    (TURN.as_nanos() as f64 / fastest.max(1.0)).ceil() as u32
}

/// The mean nanoseconds of a pass.
fn time_pass<T>(pass: &mut impl FnMut() -> T, passes: u32) -> f64 {
    let start = Instant::now();
    for _ in 0..passes {
        black_box(pass());
    }
    start.elapsed().as_nanos() as f64 / f64::from(passes)
}

fn median(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 2]
}

#[cfg(test)]
mod tests {
    #[test]
    fn counts_our_allocations_for_one_operation() {
        let boxes = || [Box::new(1), Box::new(2), Box::new(3)];
        assert_eq!(super::compare("peer", 2, boxes, || ()).allocations, 1.5);
        assert_eq!(super::compare("peer", 2, || (), boxes).allocations, 0.0);
    }
}
