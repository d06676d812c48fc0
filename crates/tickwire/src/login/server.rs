//! The REST login server.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, State};
use axum::http::{StatusCode, header};
use axum::response::IntoResponse;
use axum::routing::post;
use axum::{Extension, Router};
use bnet_session::login::{self, Credentials, Response};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tickwire_core::Instant;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tower_layer::Layer;

use super::MAX_HASHES;
use super::accounts::{Account, Accounts, valid_name};
use super::throttle::Throttle;
use super::token::Issuer;

/// A connection carries one request, and must be done in this time.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
/// More wait to be accepted, so that logins cannot use up the zone's file table.
const MAX_CONNECTIONS: usize = 1024;
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

pub(crate) struct Login {
    /// Without accounts, any name gets in.
    accounts: Option<Accounts>,
    issuer: Issuer,
    throttle: Mutex<Throttle>,
    hashes: Arc<Semaphore>,
    start: std::time::Instant,
}

impl Login {
    pub(crate) fn new(accounts: Option<Accounts>, issuer: Issuer) -> Self {
        let (hashes, start) = (Arc::new(Semaphore::new(MAX_HASHES)), std::time::Instant::now());
        Self { accounts, issuer, throttle: Mutex::default(), hashes, start }
    }

    /// Accepts for itself, since `axum::serve` would wait on a silent client for ever.
    pub(crate) async fn serve(self, listener: TcpListener) {
        let router = Router::new()
            .route(login::PATH, post(answer))
            .layer(DefaultBodyLimit::max(login::MAX_BODY_LEN))
            .with_state(Arc::new(self));
        let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
        while let Ok(permit) = connections.clone().acquire_owned().await {
            let Ok((stream, from)) = listener.accept().await else {
                sleep(ACCEPT_PAUSE).await;
                continue;
            };
            let service = TowerToHyperService::new(Extension(from.ip()).layer(router.clone()));
            let mut http = http1::Builder::new();
            let connection = http
                .keep_alive(false)
                .half_close(true)
                .max_buf_size(login::MAX_BODY_LEN)
                .serve_connection(TokioIo::new(stream), service);
            tokio::spawn(async move {
                _ = timeout(CONNECTION_TIMEOUT, connection).await;
                drop(permit);
            });
        }
    }

    async fn log_in(self: Arc<Self>, from: IpAddr, credentials: Credentials) -> Result<Response> {
        if self.accounts.is_none() {
            return self.grant(&guest(credentials.username()));
        }
        // The throttle is asked after the wait, so requests sent at once cannot all slip past it.
        let permit = self.hashes.clone().acquire_owned().await?;
        spawn_blocking(move || {
            let _permit = permit;
            self.check(from, &credentials)
        })
        .await?
    }

    fn check(&self, from: IpAddr, credentials: &Credentials) -> Result<Response> {
        let (name, now) = (credentials.username(), Instant::ZERO + self.start.elapsed());
        if !self.throttle().may_try(now, from, name) {
            return Ok(Response::error(429, "Too many failed logins; try again later"));
        }
        let found = self
            .accounts
            .as_ref()
            .map(|accounts| accounts.check(name, credentials.secret().expose()));
        if let Some(account) = found.transpose()?.flatten() {
            return self.grant(&account);
        }
        // Not the name: people type their password there by mistake.
        tracing::info!(%from, "a login failed");
        self.throttle().count_failure(now, from, name);
        Ok(Response::denied())
    }

    fn grant(&self, account: &Account) -> Result<Response> {
        Ok(Response::granted(&self.issuer.issue(jsonwebtoken::get_current_timestamp(), account)?))
    }

    fn throttle(&self) -> MutexGuard<'_, Throttle> {
        self.throttle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn answer(
    State(login): State<Arc<Login>>,
    Extension(from): Extension<IpAddr>,
    body: Bytes,
) -> impl IntoResponse {
    let response = match Credentials::from_json(&body) {
        Err(error) => Response::error(400, &error.to_string()),
        Ok(credentials) => login.log_in(from, credentials).await.unwrap_or_else(|error| {
            tracing::error!("cannot check a login: {error:#}");
            Response::error(500, "The login could not be checked")
        }),
    };
    let status =
        StatusCode::from_u16(response.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    (status, headers, response.body().to_owned())
}

/// The same name gives the same account. The id fits 52 bits, which any language's numbers hold.
fn guest(name: &str) -> Account {
    let mut hasher = DefaultHasher::new();
    name.to_ascii_lowercase().hash(&mut hasher);
    Account { id: hasher.finish() >> 12, name: valid_name(name).unwrap_or_default() }
}
