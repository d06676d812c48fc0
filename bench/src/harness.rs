//! Times two contenders in alternation, so that a noisy machine slows both alike.

use std::hint::black_box;
use std::time::Duration;

use serde::Serialize;

use crate::allocations;

/// Far above the clock's cost and step, and short enough that both sides meet the same noise.
const TURN: Duration = Duration::from_millis(1);
/// The time for one comparison, unless its fewest rounds take longer.
const BUDGET: Duration = Duration::from_millis(300);
const MIN_ROUNDS: usize = 11;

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

/// Gives each side's time when least disturbed: the first decile of its turns. One call of `ours`
/// or `theirs` is a pass over all the inputs, which is `operations` operations.
pub fn compare<A, B>(
    peer: &'static str,
    operations: usize,
    mut ours: impl FnMut() -> A,
    mut theirs: impl FnMut() -> B,
) -> Outcome {
    let (our_pass, their_pass) = (warm_up(&mut ours), warm_up(&mut theirs));
    let allocations = allocations::count(|| drop(black_box(ours())));
    // Turns of one length, or the side with the shorter would slip between more disturbances.
    let turn = our_pass.max(their_pass).max(TURN.as_nanos() as f64);
    let [our_passes, their_passes] = [our_pass, their_pass].map(|ns| (turn / ns).round() as u32);
    let rounds = MIN_ROUNDS.max((BUDGET.as_nanos() as f64 / (2.0 * turn)) as usize);
    let (our_times, their_times) = (0..rounds)
        .map(|_| (time_pass(&mut ours, our_passes), time_pass(&mut theirs, their_passes)))
        .unzip();
    let operations = operations as f64;
    let [ours_ns, peer_ns] = [our_times, their_times].map(|times| first_decile(times) / operations);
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

/// Brings the contender's buffers to their steady size, and gives the rough nanoseconds of a pass.
fn warm_up<T>(pass: &mut impl FnMut() -> T) -> f64 {
    time_pass(pass, 3);
    let fills_a_turn = |passes: u32| {
        let ns = time_pass(pass, passes);
        (ns * f64::from(passes) >= TURN.as_nanos() as f64).then_some(ns)
    };
    (0..20).map(|power| 1 << power).find_map(fills_a_turn).unwrap_or(1.0)
}

/// The mean nanoseconds of a pass.
fn time_pass<T>(pass: &mut impl FnMut() -> T, passes: u32) -> f64 {
    let start = clock();
    for _ in 0..passes {
        black_box(pass());
    }
    (clock() - start).as_nanos() as f64 / f64::from(passes)
}

/// The processor time used so far. A wall clock would also count other programs' time slices,
/// which fall most often on the side with the longer pass: the peer.
#[cfg(unix)]
pub fn clock() -> Duration {
    // SAFETY: C's `clock` takes nothing and touches no memory of ours. POSIX has it in microseconds.
    unsafe extern "C" {
        safe fn clock() -> std::ffi::c_long;
    }
    Duration::from_micros(clock().try_into().expect("the system counts processor time"))
}

#[cfg(not(unix))]
pub fn clock() -> Duration {
    static START: std::sync::OnceLock<std::time::Instant> = std::sync::OnceLock::new();
    START.get_or_init(std::time::Instant::now).elapsed()
}

fn first_decile(mut times: Vec<f64>) -> f64 {
    times.sort_by(f64::total_cmp);
    times[times.len() / 10]
}

#[cfg(test)]
mod tests {
    #[test]
    fn neither_disturbed_turns_nor_a_freak_one_decide_the_time() {
        let times = [vec![50.0; 14], vec![10.0; 5], vec![1.0]].concat();
        assert_eq!(super::first_decile(times), 10.0);
    }

    #[test]
    fn counts_our_allocations_for_one_operation() {
        let boxes = || [Box::new(1), Box::new(2), Box::new(3)];
        assert_eq!(super::compare("peer", 2, boxes, || ()).allocations, 1.5);
        assert_eq!(super::compare("peer", 2, || (), boxes).allocations, 0.0);
    }
}
