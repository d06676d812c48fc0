//! The `motion/` cases: one client follows a trace, over a round trip of 90 ms. An operation is one
//! tick of server and client together, and its bytes are all that the server sends.
//!
//! Both sides carry the same integers. The bytes are counted over the whole trace, from the tick
//! after the spawns, and the client's scene is then checked against the trace's end.

mod link;
mod ours;
#[cfg(feature = "replicon")]
mod replicon;
mod trace;

use std::rc::Rc;

use scene_sync::ClientConfig;

use self::ours::Ours;
use self::trace::State;
pub use self::trace::Trace;
use crate::harness::{Case, Outcome, compare};

/// Long enough for a join, or for the last values to arrive.
const QUIET_TICKS: usize = 60;

/// A server and its client.
trait Contender {
    /// Gives the bytes that the server sent.
    fn tick(&mut self, changes: &[(usize, State)]) -> usize;

    /// What the client has of each entity.
    fn seen(&mut self) -> Vec<State>;
}

pub fn cases(given: Option<Trace>) -> Vec<Case> {
    let given = given.map(Rc::new);
    let cubes = || Trace::parse(include_bytes!("../../data/cubes.csv.xz")).unwrap();
    let mut cases = Vec::new();
    for (ending, loss) in [("clean", 0.0), ("lossy", 0.05)] {
        cases.push(Case::new(format!("motion/cubes/{ending}"), move || run(&cubes(), loss)));
        if let Some(trace) = given.clone() {
            cases.push(Case::new(format!("motion/trace/{ending}"), move || run(&trace, loss)));
        }
    }
    cases
}

fn run(trace: &Trace, loss: f64) -> Vec<Outcome> {
    let ours = || Ours::new(trace, ClientConfig::v2(), loss);
    vec![
        against("scene wire 1", trace, ours(), Ours::new(trace, ClientConfig::default(), loss)),
        #[cfg(feature = "replicon")]
        against("bevy_replicon", trace, ours(), replicon::Theirs::new(trace, loss)),
    ]
}

fn against(
    peer: &'static str,
    trace: &Trace,
    mut ours: impl Contender,
    mut theirs: impl Contender,
) -> Outcome {
    let (our_bytes, their_bytes) =
        (checked_bytes(trace, &mut ours), checked_bytes(trace, &mut theirs));
    // Ticks differ so much that each pass takes the same stretch, out of the middle.
    let stretch = &trace.ticks[trace.ticks.len() / 2..];
    let stretch = &stretch[..stretch.len().min(600)];
    let outcome =
        compare(peer, stretch.len(), || play(stretch, &mut ours), || play(stretch, &mut theirs));
    outcome.with_bytes(our_bytes, their_bytes)
}

/// The mean bytes of a tick.
fn checked_bytes(trace: &Trace, contender: &mut impl Contender) -> f64 {
    let quiet = vec![Vec::new(); QUIET_TICKS];
    play(&quiet, contender);
    assert!(contender.seen() == trace.start);
    let bytes = play(&trace.ticks, contender);
    play(&quiet, contender);

    let mut end = trace.start.clone();
    trace.ticks.iter().flatten().for_each(|&(entity, state)| end[entity] = state);
    assert!(contender.seen() == end);
    bytes as f64 / trace.ticks.len() as f64
}

fn play(ticks: &[Vec<(usize, State)>], contender: &mut impl Contender) -> usize {
    ticks.iter().map(|changes| contender.tick(changes)).sum()
}
