//! Running the game's step function ahead of the server.
//!
//! A [`Prediction`] keeps a log of one player's steps. The server's updates name the last step that
//! it has played, and carry that step's time. Whenever news has come, the next step begins with a
//! replay: an [`Overlay`] starts from the scene as it was at that time, and the steps that are not
//! confirmed run on it again. Whatever a step sets belongs to the predicted group.
//!
//! The news of one step comes in pieces. A spawn is reliable and may be a round trip late, and a
//! value may be in a packet that was lost. So a confirmed step stays in the log for a grace period, and
//! what it did is *assumed* for as long as the server has said nothing as recent. If the grace ends
//! with no word, the step did not do that on the server.
//!
//! If a replay ends somewhere else than the prediction did, that is a misprediction. The step goes on
//! from the right value, and drawing adds the error back and lets it fade.

mod group;
mod members;
mod overlay;
mod play;
mod replay;
mod send;

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::time::Duration;

use tickwire_core::Instant;

pub(super) use self::group::Predictions;
use self::overlay::Overlay;
use super::replica::Replica;
use crate::EntityId;
use crate::value::Blob;

/// An entity and one of its properties.
type Key = (EntityId, u8);

/// A property that no step has set for this long goes back to the timeline.
const MEMBERSHIP: Duration = Duration::from_millis(500);
/// The most steps in the log. Only an outage of some seconds fills it.
const MAX_LOG_LEN: usize = 512;

/// The steps of one property that has an input.
#[derive(Debug)]
struct Prediction {
    key: Key,
    epoch: u64,
    log: VecDeque<Logged>,
    /// The time of the last step that the server has played, unless that is not one of the log's.
    as_of: Option<Instant>,
    /// What the steps have done, on top of the scene at `as_of`.
    overlay: Overlay,
    members: BTreeMap<Key, Member>,
    ghosts: Vec<Ghost>,
    /// When its latest step began, on our own clock.
    played_at: Instant,
    /// Whether the server has said anything since the last replay.
    has_news: bool,
    /// How many more times its inputs are to be sent before the next step.
    sends_left: u8,
    sent_at: Instant,
    /// Whether the next send waits for one more step, so that it carries the freshest input.
    awaits_step: bool,
}

#[derive(Debug)]
struct Logged {
    number: u64,
    /// `None` for a step that the client skipped.
    input: Option<Blob>,
    view: Instant,
    played_at: Instant,
    /// What it did when it last ran.
    effects: Vec<Effect>,
    confirmed: Option<Confirmed>,
}

#[derive(Clone, Copy, Debug)]
struct Confirmed {
    /// On our own clock.
    heard_at: Instant,
    /// Whatever the step wrote on the server has this time or a later one.
    made_after: Instant,
}

#[derive(Debug)]
enum Effect {
    Changed(Key, Blob),
    Spawned(EntityId),
    Despawned(EntityId),
}

/// A property in the predicted group.
#[derive(Debug)]
struct Member {
    /// Before the latest step, and after it.
    previous: Blob,
    current: Blob,
    set_at: Instant,
}

/// An entity that a step has spawned.
#[derive(Debug)]
struct Ghost {
    /// A predicted id, and the server's once it has been matched.
    id: EntityId,
    step: u64,
    /// How many entities the step had spawned before.
    place: u8,
    /// With the values of its spawn.
    replica: Replica,
}

impl Prediction {
    fn new(key: Key, epoch: u64) -> Self {
        Self {
            key,
            epoch,
            log: VecDeque::new(),
            as_of: None,
            overlay: Overlay::default(),
            members: BTreeMap::new(),
            ghosts: Vec::new(),
            played_at: Instant::ZERO,
            has_news: false,
            sends_left: 0,
            sent_at: Instant::ZERO,
            awaits_step: false,
        }
    }

    fn last_step(&self) -> Option<u64> {
        self.log.back().map(|step| step.number)
    }

    /// Gives a predicted entity the server's id.
    fn rename(&mut self, from: EntityId, to: EntityId) {
        let rename = |id: &mut EntityId| *id = if *id == from { to } else { *id };
        for effect in self.log.iter_mut().flat_map(|step| &mut step.effects) {
            let (Effect::Changed((id, _), _) | Effect::Spawned(id) | Effect::Despawned(id)) =
                effect;
            rename(id);
        }
        for ghost in &mut self.ghosts {
            rename(&mut ghost.id);
            ghost.replica.parent.iter_mut().for_each(rename);
        }
        rename_keys(&mut self.members, from, to);
        self.overlay.rename(from, to);
    }
}

fn rename_keys<T>(map: &mut BTreeMap<Key, T>, from: EntityId, to: EntityId) {
    while let Some((&key, _)) = map.range((from, 0)..=(from, u8::MAX)).next() {
        let value = map.remove(&key).expect("it was just found");
        map.insert((to, key.1), value);
    }
}
