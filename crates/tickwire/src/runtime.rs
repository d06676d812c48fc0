//! What the commands that use real sockets share: the runtime, the log, signals and randomness.

use std::time::Duration;

use anyhow::{Context, Result};
use tokio::runtime::Builder;

use crate::log;
pub(crate) use crate::signals::interruption;

/// Runs `task` on this thread, with the log on and as many open files as the system allows.
pub(crate) fn run<T>(task: impl Future<Output = Result<T>>) -> Result<T> {
    run_on(Builder::new_current_thread(), task)
}

/// As [`run`], with the tasks that it spawns spread over every core.
pub(crate) fn run_on_all_cores<T>(task: impl Future<Output = Result<T>>) -> Result<T> {
    run_on(Builder::new_multi_thread(), task)
}

fn run_on<T>(mut runtime: Builder, task: impl Future<Output = Result<T>>) -> Result<T> {
    log::start()?;
    if let Err(error) = rlimit::increase_nofile_limit(u64::MAX) {
        tracing::debug!(%error, "cannot raise the limit on open files");
    }
    let runtime = runtime.enable_all().build()?;
    let result = runtime.block_on(task);
    runtime.shutdown_background();
    // On a terminal the log comes before the results.
    log::drain();
    result
}

pub(crate) fn random<const N: usize>() -> Result<[u8; N]> {
    let mut bytes = [0; N];
    getrandom::fill(&mut bytes).context("the system gives no random numbers")?;
    Ok(bytes)
}

/// Parses a flag's value: seconds above zero, with any fraction.
pub(crate) fn seconds(text: &str) -> Result<Duration, &'static str> {
    let seconds = text.parse().ok().filter(|seconds| (1e-6..=1e9).contains(seconds));
    seconds
        .map(Duration::from_secs_f64)
        .ok_or("expected seconds above zero and up to 1e9, such as 30 or 0.5")
}

pub(crate) fn seconds_or_zero(text: &str) -> Result<Duration, &'static str> {
    if text.parse() == Ok(0.0) {
        return Ok(Duration::ZERO);
    }
    seconds(text).map_err(|_| "expected seconds from zero to 1e9, such as 3 or 0.5")
}
