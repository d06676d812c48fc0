//! Measuring how smoothly a game is drawn.
//!
//! Each frame is compared with the viewer's frame before it, which gives the speed at which an
//! entity was drawn. That is held against the true speed only where the true motion was steady, so
//! a turn or a stop is not taken for judder. The delay comes from how far along the true path the
//! entity was drawn, so it does not rest on the time that the viewer claims.

use std::collections::{BTreeMap, VecDeque};
use std::time::Duration;

use tickwire_core::{History, Instant};

type Position = [f32; 3];

/// An entity moves steadily if its velocity is the same from this long before until this long after.
/// Nearer to a turn, any stream of samples cuts the corner.
const STEADY_SPAN: Duration = Duration::from_millis(100);
/// True velocities that differ by less than this share are the same. It allows for rounding.
const STEADY_TOLERANCE: f32 = 0.05;
/// A drawn speed that is off by more than this share is judder.
const JUDDER_TOLERANCE: f32 = 0.2;
/// An entity need not be drawn in the frame in which it comes or goes.
const EDGE: Duration = Duration::from_millis(17);
/// The truth is kept for this long.
const MEMORY: Duration = Duration::from_secs(5);

/// Holds what players draw against where entities truly were. `K` names an entity.
///
/// Tell it the truth in each of the server's steps, and what each player draws in each frame. Times
/// are on one clock, as they are in the simulator. A frame is judged once the truth has gone 100 ms
/// past what it shows.
///
/// ```
/// use tickwire_sim::{Instant, MotionMeter};
///
/// let mut meter = MotionMeter::default();
/// for frame in 10..500 {
///     let (now, shown) = (frame * 10, frame * 10 - 80);
///     meter.moved("car", Instant::from_millis(now), [now as f32, 0.0, 0.0]);
///     // This game forgot to interpolate, and moves the car in every other frame.
///     let drawn = [("car", [(shown / 20 * 20) as f32, 0.0, 0.0])];
///     meter.drew(0, Instant::from_millis(now), Instant::from_millis(shown), drawn, |_| true);
/// }
/// assert_eq!(meter.judder(), Some(1.0));
/// assert!((84..=85).contains(&meter.view_delay().unwrap().as_millis()));
/// ```
#[derive(Debug)]
pub struct MotionMeter<K> {
    paths: BTreeMap<K, Path>,
    /// The time of the newest truth.
    now: Instant,
    /// By viewer: its last frame that was judged, and then those that wait.
    viewers: BTreeMap<u64, VecDeque<Frame<K>>>,
    frames: u64,
    bad_frames: u64,
    /// In seconds, summed over `aged_frames`.
    ages: f64,
    aged_frames: u64,
}

#[derive(Debug)]
struct Path {
    positions: History<Position>,
    start: Instant,
    end: Option<Instant>,
}

#[derive(Debug)]
struct Frame<K> {
    at: Instant,
    drawn_time: Instant,
    /// The entities to judge, and where each was drawn.
    entities: BTreeMap<K, Option<Position>>,
}

impl<K: Copy + Ord> MotionMeter<K> {
    /// Notes where an entity truly is at a time.
    pub fn moved(&mut self, entity: K, time: Instant, position: Position) {
        let new = || Path { positions: History::default(), start: time, end: None };
        let positions = &mut self.paths.entry(entity).or_insert_with(new).positions;
        positions.insert(time, position);
        positions.forget_before(time.saturating_sub(MEMORY));
        self.now = self.now.max(time);
    }

    /// Notes that an entity need not be drawn from this time on.
    pub fn gone(&mut self, entity: K, time: Instant) {
        self.paths.entry(entity).and_modify(|path| path.end = Some(time));
        self.paths.retain(|_, path| path.end.is_none_or(|end| self.now - end < MEMORY));
    }

    /// Notes one viewer's frame at `now`, which it says shows the scene as of `drawn_time`.
    ///
    /// `is_judged` says which entities it should draw from that time. Leave out those that it
    /// predicts, and those that it may not see.
    pub fn drew(
        &mut self,
        viewer: u64,
        now: Instant,
        drawn_time: Instant,
        drawn: impl IntoIterator<Item = (K, Position)>,
        is_judged: impl Fn(K) -> bool,
    ) {
        let drawn = BTreeMap::from_iter(drawn);
        let judged = self.paths.keys().filter(|&&entity| is_judged(entity));
        let entities = judged.map(|entity| (*entity, drawn.get(entity).copied())).collect();
        let mut frames = self.viewers.remove(&viewer).unwrap_or_default();
        frames.push_back(Frame { at: now, drawn_time, entities });
        while frames.get(1).is_some_and(|it| it.drawn_time.min(it.at) + STEADY_SPAN < self.now)
            && let Some(last) = frames.pop_front()
        {
            if last.at < frames[0].at {
                self.judge(&last, &frames[0]);
            }
        }
        self.viewers.insert(viewer, frames);
    }

    /// Of the [`frames`](Self::frames), the share in which the drawn speed was over 20 % off, or in
    /// which the entity was missing.
    pub fn judder(&self) -> Option<f64> {
        (self.frames > 0).then(|| self.bad_frames as f64 / self.frames as f64)
    }

    /// How many times an entity was judged in a frame: when it truly moved steadily, or was missing.
    pub fn frames(&self) -> u64 {
        self.frames
    }

    /// How long ago, on average, a steadily moving entity truly was where it is drawn.
    pub fn view_delay(&self) -> Option<Duration> {
        let mean = (self.aged_frames > 0).then(|| self.ages / self.aged_frames as f64)?;
        Some(Duration::try_from_secs_f64(mean).unwrap_or_default())
    }

    /// Where an entity truly was at a time in the last five seconds.
    pub fn true_position(&self, entity: K, time: Instant) -> Option<Position> {
        self.paths.get(&entity)?.at(time)
    }

    fn judge(&mut self, last: &Frame<K>, frame: &Frame<K>) {
        let time = frame.drawn_time;
        for (entity, drawn) in &frame.entities {
            let Some(path) = self.paths.get(entity).filter(|path| path.exists(time, EDGE)) else {
                continue;
            };
            let Some(drawn) = *drawn else {
                self.frames += 1;
                self.bad_frames += 1;
                continue;
            };
            let before = last.entities.get(entity).copied().flatten();
            let (Some(before), Some(velocity), Some(truth)) =
                (before, path.steady_velocity(time), path.at(time))
            else {
                continue;
            };
            let (speed, drawn_speed) =
                (length(velocity), length(rate(before, drawn, frame.at - last.at)));
            self.frames += 1;
            self.bad_frames += u64::from((drawn_speed - speed).abs() > JUDDER_TOLERANCE * speed);

            // The viewer's word for its time only finds the stretch of the path that it is on.
            let ahead = dot(difference(truth, drawn), velocity) / dot(velocity, velocity);
            self.ages += (frame.at - time).as_secs_f64() - f64::from(ahead);
            self.aged_frames += 1;
        }
    }
}

impl<K> Default for MotionMeter<K> {
    fn default() -> Self {
        Self {
            paths: BTreeMap::new(),
            now: Instant::ZERO,
            viewers: BTreeMap::new(),
            frames: 0,
            bad_frames: 0,
            ages: 0.0,
            aged_frames: 0,
        }
    }
}

impl Path {
    /// Whether it exists from `margin` before a time until as long after.
    fn exists(&self, time: Instant, margin: Duration) -> bool {
        self.start + margin <= time && self.end.is_none_or(|end| time + margin < end)
    }

    fn at(&self, time: Instant) -> Option<Position> {
        let (from, to, part) = self.positions.around(time)?;
        Some([0, 1, 2].map(|axis| from[axis] + (to[axis] - from[axis]) * part))
    }

    fn steady_velocity(&self, time: Instant) -> Option<Position> {
        let (start, end) = (time.saturating_sub(STEADY_SPAN), time + STEADY_SPAN);
        let velocity = rate(self.at(start)?, self.at(end)?, end - start);
        let mut last = self.positions.until(start).next_back()?;
        for next in self.positions.after(start) {
            let change = difference(velocity, rate(*last.1, *next.1, next.0 - last.0));
            if length(change) >= STEADY_TOLERANCE * length(velocity) {
                return None;
            } else if next.0 >= end {
                return Some(velocity);
            }
            last = next;
        }
        None
    }
}

fn difference(from: Position, to: Position) -> Position {
    [0, 1, 2].map(|axis| to[axis] - from[axis])
}

fn rate(from: Position, to: Position, span: Duration) -> Position {
    difference(from, to).map(|it| it / span.as_secs_f32())
}

fn dot(a: Position, b: Position) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

fn length(vector: Position) -> f32 {
    dot(vector, vector).sqrt()
}
