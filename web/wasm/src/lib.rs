//! The scene client as wasm. The TypeScript in `src/` is its only caller, and has the public API.
//!
//! Values cross as numbers on a tape, so that drawing an entity is one call. Times are in
//! milliseconds.

mod client;
mod events;
mod ids;
mod step;
mod tape;

use std::time::Duration;

/// What JavaScript passes for a duration. One that is negative or no number is zero.
fn duration(millis: f64) -> Duration {
    Duration::from_micros((millis.clamp(0.0, 1e12) * 1e3) as u64)
}

fn millis(duration: Duration) -> f64 {
    duration.as_micros() as f64 / 1e3
}
