//! Runs any game's server until a signal comes.

use std::io::Write;
use std::pin::pin;
use std::time::Duration;

use anyhow::{Context, Result};
use tickwire_core::Solo;
use tickwire_games::{Server, ServerEvent};
use tickwire_net::Driver;
use tokio::time::timeout;

use super::Args;
use crate::escape::terminal;
use crate::output::Output;
use crate::recording::Labels;
use crate::runtime::interruption;

/// How long the game runs on after its goodbye, for protocols that must resend one.
const FAREWELL: Duration = Duration::from_millis(300);

/// Prints the last of the start-up lines. `play` runs the driver until it is dropped: [`log_events`],
/// unless the game has other work beside it.
pub(super) async fn host<S: Server>(
    args: &Args,
    mut driver: Driver<Solo<S>>,
    labels: Labels,
    mut play: impl AsyncFnMut(&mut Driver<Solo<S>>),
    mut out: &Output,
) -> Result<()> {
    let address = driver.local_addr().context("the server has no socket")?;
    if let Some(path) = &args.record {
        driver.record(labels.with("port", address.port()).create(path)?);
    }
    let mut interruption = pin!(interruption()?);
    writeln!(out, "listening on {address}")?;
    out.flush()?;

    tokio::select! {
        () = &mut interruption => {}
        () = play(&mut driver) => {}
    }
    let now = driver.now();
    driver.node_mut().shut_down(now);
    _ = timeout(FAREWELL, play(&mut driver)).await;

    let (totals, activity) = (driver.node().totals(), driver.node().activity());
    let closed = driver.close().await;
    let totals = [
        ("ticks", totals.ticks),
        ("late_ticks", totals.late_ticks),
        ("joined", totals.joined),
        ("messages_received", totals.messages_received),
    ];
    for (name, count) in totals.into_iter().chain(activity.iter().map(|it| (it.name, it.count))) {
        writeln!(out, "{:<20}{count:>10}", name.replace(' ', "_"))?;
    }
    closed.context("the recording is incomplete")
}

pub(super) async fn log_events<S: Server>(driver: &mut Driver<Solo<S>>) {
    while let Some(event) = driver.next_event().await {
        match event {
            ServerEvent::Joined { peer, name } => {
                tracing::info!("{peer} joined as {}", terminal(&name))
            }
            ServerEvent::Left { peer, reason } => {
                tracing::info!("{peer} left: {}", terminal(&reason))
            }
            ServerEvent::Violation(what) => {
                tracing::error!("a bug in tickwire: {}", terminal(&what))
            }
            _ => {}
        }
    }
}

pub(super) fn cannot_listen(address: std::net::SocketAddr, flag: &str) -> String {
    format!("cannot listen on {address} (see {flag})")
}
