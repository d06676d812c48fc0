//! Runs any game's server until a signal comes.

use std::future::pending;
use std::io::Write;
use std::time::Duration;

use anyhow::{Context, Result};
use tickwire_core::{Endpoint, Solo};
use tickwire_games::{Server, ServerEvent};
use tickwire_net::Driver;
use tokio::time::{sleep_until, timeout};

use super::certificate::{Certificate, Current};
use super::hosted::Hosted;
use super::metrics::{Monitor, Reading};
use super::{Args, state};
use crate::escape::terminal;
use crate::output::Output;
use crate::recording::Labels;
use crate::runtime::interruption;

/// How long the game runs on after its goodbye, for protocols that must resend one.
const FAREWELL: Duration = Duration::from_millis(300);
/// How often a drain looks for matches that have ended.
const DRAIN_CHECK: Duration = Duration::from_millis(50);

/// Prints the last of the start-up lines. `play` runs the driver until it is dropped: [`log_events`],
/// unless the game has other work beside it.
pub(super) async fn host<S: Hosted>(
    args: &Args,
    mut driver: Driver<Solo<S>>,
    mut certificate: Option<Certificate>,
    labels: Labels,
    mut play: impl AsyncFnMut(&mut Driver<Solo<S>>),
    mut out: &Output,
) -> Result<()> {
    let address = driver.local_addr().context("the server has no socket")?;
    if let Some(path) = &args.record {
        driver.record(labels.with("port", address.port()).create(path)?);
    }
    let mut monitor = Monitor::start(args.metrics_listen.as_deref(), out).await?;
    let mut signal = Box::pin(interruption()?);
    writeln!(out, "listening on {address}")?;
    out.flush()?;

    let mut drain: Option<Drain> = None;
    loop {
        tokio::select! {
            () = play(&mut driver) => break,
            () = &mut signal => match args.drain.filter(|_| drain.is_none()) {
                Some(time) => {
                    signal = Box::pin(interruption()?);
                    tracing::info!("draining for up to {time:?}; another signal stops it at once");
                    drain = Some(Drain::new(time));
                }
                None => break,
            },
            is_out_of_time = Drain::next_check(&mut drain) => {
                if is_out_of_time || driver.node().occupancy().matches == 0 {
                    break;
                }
                let now = driver.now();
                driver.node_mut().drain(now);
            }
            answer = monitor.asked() => {
                _ = answer.send(Reading::of(&**driver.node(), drain.is_some()));
            }
            Current { config, fingerprint } = renewed(&mut certificate) => {
                driver.set_quic_server(Endpoint(0), config);
                writeln!(out, "fingerprint {fingerprint}")?;
                out.flush()?;
            }
        }
    }
    drop(monitor);
    let now = driver.now();
    match args.state.state {
        Some(_) => driver.node_mut().suspend(now),
        None => driver.node_mut().shut_down(now),
    }
    _ = timeout(FAREWELL, play(&mut driver)).await;
    // While it still holds the port, so that the next server cannot start and read the old file.
    let saved = args.state.state.as_ref().map(|it| state::write(it, &driver.node().saved_rooms()));

    let (totals, activity) = (driver.node().totals(), driver.node().activity());
    let closed = driver.close().await;
    let resumed = args.state.grace().map(|_| ("resumed", totals.resumed));
    let totals = [
        ("ticks", totals.ticks),
        ("late_ticks", totals.late_ticks),
        ("joined", totals.joined),
        ("messages_received", totals.messages_received),
    ];
    let activity = activity.iter().map(|it| (it.name, it.count));
    for (name, count) in totals.into_iter().chain(resumed).chain(activity) {
        writeln!(out, "{:<20}{count:>10}", name.replace(' ', "_"))?;
    }
    saved.transpose()?;
    closed.context("the recording is incomplete")
}

/// The time between the signal and the stop.
struct Drain {
    next_check: tokio::time::Instant,
    end: tokio::time::Instant,
}

impl Drain {
    fn new(time: Duration) -> Self {
        let now = tokio::time::Instant::now();
        Self { next_check: now, end: now + time }
    }

    /// Waits until it is time to look at the matches, and says whether their time is up.
    async fn next_check(drain: &mut Option<Self>) -> bool {
        let Some(drain) = drain else { return pending().await };
        sleep_until(drain.next_check).await;
        let now = tokio::time::Instant::now();
        drain.next_check = drain.end.min(now + DRAIN_CHECK);
        now >= drain.end
    }
}

async fn renewed(certificate: &mut Option<Certificate>) -> Current {
    match certificate {
        Some(certificate) => certificate.renewed().await,
        None => pending().await,
    }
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
            ServerEvent::Suspended { peer, reason } => {
                tracing::info!("{peer} is suspended: {}", terminal(&reason))
            }
            ServerEvent::Resumed(peer) => tracing::info!("{peer} resumed"),
            ServerEvent::Violation(what) => {
                tracing::error!("a bug in tickwire: {}", terminal(&what))
            }
            _ => {}
        }
    }
}
