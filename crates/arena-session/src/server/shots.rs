//! Lag compensation: where the players were, and which input each shot belongs to.
//!
//! A shot comes in two unreliable packets, in either order. The input says which snapshot the
//! shooter was showing, and the intent says whom it aimed at. [`Pairing`] keeps each for a short
//! time until the other arrives. The server then looks up the target in its [`Poses`] at that
//! snapshot's tick, and the game decides the hit.

use alloc::collections::VecDeque;

use arena_packets::{Clip, Clips, Vec3};
use tickwire_core::{History, Instant, Seq};

use crate::ClientId;

/// Half a second of inputs at 60 a second, and far more shots than any weapon fires in that time.
const MAX_WAITING: usize = 32;

/// Where a player is at one tick, and how it is animated.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Pose {
    /// The player's place in the world, in the game's own units.
    pub position: Vec3,
    /// The clips that are blended to make the player's animation.
    pub clips: Clips,
}

/// A shot, with its target as it was in the snapshot that the shooter saw. The game decides the hit.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Shot {
    /// The player whose input and intent made this shot.
    pub shooter: ClientId,
    /// The tick of the input that fired.
    pub input_tick: u32,
    /// Whom the shooter says it aimed at.
    pub target: ClientId,
    /// The shooter's `view_tick`, after [`Server::rewind`](crate::Server::rewind).
    pub rewound_tick: u32,
    /// The target at that tick, if the game recorded it.
    pub pose: Option<Pose>,
    /// How the shooter says that the target was animated.
    pub seen_clips: Clips,
    /// The [`Pose::distance`] between those two.
    pub distance: Option<f32>,
    /// Whether the distance is within [`pose_epsilon`](crate::ServerConfig::pose_epsilon).
    pub is_within_epsilon: bool,
}

impl Shot {
    /// The pose to test the shot against, for a game that gives the shooter the benefit of the doubt.
    ///
    /// It has the shooter's animation if that is within epsilon, and otherwise the server's. The
    /// position is always the server's.
    pub fn accepted_pose(&self) -> Option<Pose> {
        let pose = self.pose?;
        Some(if self.is_within_epsilon { Pose { clips: self.seen_clips, ..pose } } else { pose })
    }
}

impl Pose {
    /// A pose from its parts.
    pub const fn new(position: Vec3, clips: Clips) -> Self {
        Self { position, clips }
    }

    /// How far its animation is from `other`; 0 if they look the same.
    ///
    /// Weights count from 0 to 1. A slot with the same clip adds the difference in weight, and the
    /// lesser weight times the difference in time, taken the short way round the loop. A slot with
    /// different clips adds both weights.
    pub fn distance(&self, other: &Clips) -> f32 {
        let slot = |(a, b): (&Clip, &Clip)| {
            if a.clip_id != b.clip_id {
                return f32::from(a.weight) + f32::from(b.weight);
            }
            let apart = (a.time_ratio.wrapping_sub(b.time_ratio) as i16).unsigned_abs();
            let shared = f32::from(a.weight.min(b.weight));
            f32::from(a.weight.abs_diff(b.weight)) + shared * f32::from(apart) / 65_536.0
        };
        self.clips.iter().zip(other).map(slot).sum::<f32>() / 255.0
    }
}

/// One player's recent poses. Ticks wrap, so the history's clock is a count of them that does not.
#[derive(Debug, Default)]
pub(super) struct Poses {
    history: History<Pose>,
    /// The last tick that was recorded, and its count.
    newest: Option<(Seq, u64)>,
}

impl Poses {
    /// Says whether the tick was after the last.
    pub(super) fn record(&mut self, tick: Seq, pose: Pose, max_rewind: u16) -> bool {
        if self.newest.is_some_and(|(last, _)| !tick.is_after(last)) {
            return false;
        }
        let count = self.count(tick).unwrap_or(0);
        self.newest = Some((tick, count));
        self.history.insert(Instant::from_micros(count), pose);
        // One more than the rewind spans, since a game may record a tick before it sends it.
        let oldest = self.history.iter().nth_back(usize::from(max_rewind) + 1).map(|it| it.0);
        self.history.forget_before(oldest.unwrap_or_default());
        true
    }

    pub(super) fn at(&self, tick: Seq) -> Option<Pose> {
        self.history.at(Instant::from_micros(self.count(tick)?)).copied()
    }

    fn count(&self, tick: Seq) -> Option<u64> {
        let (last, count) = self.newest?;
        count.checked_add_signed(tick.since(last).into())
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Intent {
    pub(super) input_tick: u32,
    pub(super) target: ClientId,
    pub(super) clips: Clips,
}

/// One player's inputs and intents that may still meet. Each input pairs at most once.
#[derive(Debug, Default)]
pub(super) struct Pairing {
    inputs: VecDeque<WaitingInput>,
    intents: VecDeque<(Intent, Instant)>,
}

#[derive(Clone, Copy, Debug)]
struct WaitingInput {
    tick: u32,
    view_tick: u32,
    expires: Instant,
}

impl Pairing {
    #[inline]
    pub(super) fn input(
        &mut self,
        now: Instant,
        expires: Instant,
        tick: u32,
        view_tick: u32,
    ) -> Option<Intent> {
        let place = self.intents.iter().position(|(it, end)| it.input_tick == tick && now <= *end);
        if place.is_none() {
            push_dropping_oldest(&mut self.inputs, WaitingInput { tick, view_tick, expires });
        }
        self.intents.remove(place?).map(|(intent, _)| intent)
    }

    /// Gives the `view_tick` of the intent's input, if that is here.
    pub(super) fn intent(&mut self, now: Instant, expires: Instant, intent: Intent) -> Option<u32> {
        let is_its = |input: &WaitingInput| input.tick == intent.input_tick && now <= input.expires;
        let place = self.inputs.iter().position(is_its);
        if place.is_none() {
            self.intents.retain(|(_, end)| now <= *end);
            push_dropping_oldest(&mut self.intents, (intent, expires));
        }
        self.inputs.remove(place?).map(|input| input.view_tick)
    }
}

fn push_dropping_oldest<T>(queue: &mut VecDeque<T>, item: T) {
    if queue.len() == MAX_WAITING {
        queue.pop_front();
    }
    queue.push_back(item);
}
