//! `--metrics-listen`: Prometheus metrics and health checks, over HTTP.
//!
//! Each request is passed to the game's own loop, which answers with a [`Reading`]. So nothing is
//! counted while nobody asks, and a game that is stuck fails its health check.

use std::future::pending;
use std::io::Write;

use anyhow::{Context, Result};
use axum::Router;
use axum::extract::State;
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::get;
use prometheus::{IntCounter, IntCounterVec, IntGauge, Opts, Registry, TEXT_FORMAT, TextEncoder};
use tickwire_games::{Activity, Occupancy, Totals};
use tokio::net::TcpListener;
use tokio::sync::{mpsc, oneshot};

use super::hosted::Hosted;
use crate::address::cannot_listen;
use crate::output::Output;
use crate::{address, http};

const DEFAULT_PORT: u16 = 9440;
const MAX_REQUEST_LEN: usize = 16 * 1024;

type Questions = mpsc::Sender<oneshot::Sender<Reading>>;

/// The game's end of the HTTP server, if there is one.
pub(super) struct Monitor(Option<mpsc::Receiver<oneshot::Sender<Reading>>>);

pub(super) struct Reading {
    totals: Totals,
    activity: Vec<Activity>,
    occupancy: Occupancy,
    rooms: usize,
    is_draining: bool,
}

impl Monitor {
    /// Binds the socket, and prints the `metrics on` line.
    pub(super) async fn start(address: Option<&str>, mut out: &Output) -> Result<Self> {
        let Some(address) = address else { return Ok(Self(None)) };
        let address = address::resolve(address, DEFAULT_PORT).await?;
        let listener = TcpListener::bind(address).await;
        let listener = listener.with_context(|| cannot_listen(address, "--metrics-listen"))?;
        writeln!(out, "metrics on {}", listener.local_addr()?)?;

        let (questions, asked) = mpsc::channel(16);
        let router = Router::new()
            .route("/metrics", get(metrics))
            .route("/healthz", get(health))
            .route("/readyz", get(readiness))
            .with_state(questions);
        tokio::spawn(http::serve(listener, router, MAX_REQUEST_LEN));
        Ok(Self(Some(asked)))
    }

    /// Waits until a request wants a reading.
    pub(super) async fn asked(&mut self) -> oneshot::Sender<Reading> {
        if let Some(asked) = &mut self.0
            && let Some(answer) = asked.recv().await
        {
            return answer;
        }
        pending().await
    }
}

impl Reading {
    pub(super) fn of(server: &impl Hosted, is_draining: bool) -> Self {
        Self {
            totals: server.totals(),
            activity: server.activity(),
            occupancy: server.occupancy(),
            rooms: server.open_rooms(),
            is_draining,
        }
    }

    fn to_text(&self) -> prometheus::Result<String> {
        let Self { totals, occupancy, .. } = self;
        let registry = Registry::new_custom(Some("tickwire".into()), None)?;
        for (name, help, value) in [
            ("players", "Players who are connected.", occupancy.players),
            ("suspended_players", "Players whose seats are kept for them.", occupancy.suspended),
            ("matches", "Matches under way, which a drain waits for.", occupancy.matches),
            ("rooms", "Rooms that are open.", self.rooms),
            ("draining", "1 once the server has been asked to stop.", self.is_draining.into()),
        ] {
            let gauge = IntGauge::new(name, help)?;
            gauge.set(value as i64);
            registry.register(Box::new(gauge))?;
        }
        for (name, help, value) in [
            ("ticks_total", "Ticks run, in all rooms.", totals.ticks),
            ("late_ticks_total", "Ticks that ran more than a period late.", totals.late_ticks),
            ("joins_total", "Players who got in.", totals.joined),
            ("resumes_total", "Times that a suspended player came back.", totals.resumed),
            (
                "messages_received_total",
                "Messages that reached the game.",
                totals.messages_received,
            ),
        ] {
            let counter = IntCounter::new(name, help)?;
            counter.inc_by(value);
            registry.register(Box::new(counter))?;
        }
        let options = Opts::new("activity_total", "What has happened in the game.");
        let activities = IntCounterVec::new(options, &["activity"])?;
        for Activity { name, count, .. } in &self.activity {
            activities.with_label_values(&[name.replace(' ', "_")]).inc_by(*count);
        }
        registry.register(Box::new(activities))?;
        TextEncoder::new().encode_to_string(&registry.gather())
    }
}

/// Fails once the game has stopped.
async fn ask(questions: &Questions) -> Result<Reading, StatusCode> {
    let (answer, reading) = oneshot::channel();
    _ = questions.send(answer).await;
    reading.await.map_err(|_| StatusCode::SERVICE_UNAVAILABLE)
}

async fn metrics(State(questions): State<Questions>) -> Result<impl IntoResponse, StatusCode> {
    let text = ask(&questions).await?.to_text().map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)?;
    Ok(([(header::CONTENT_TYPE, TEXT_FORMAT)], text))
}

async fn health(State(questions): State<Questions>) -> Result<&'static str, StatusCode> {
    ask(&questions).await.map(|_| "ok\n")
}

async fn readiness(State(questions): State<Questions>) -> Result<impl IntoResponse, StatusCode> {
    Ok(if ask(&questions).await?.is_draining {
        (StatusCode::SERVICE_UNAVAILABLE, "draining\n")
    } else {
        (StatusCode::OK, "ok\n")
    })
}
