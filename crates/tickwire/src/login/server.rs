//! The REST login server.
//!
//! A login passes the throttle, waits for one of the `hashers`, and gets a signed token for the
//! zone if its password is right. The hash runs on those threads, so it never blocks the async
//! runtime. One deadline covers reading the body and the wait. A refusal by the throttle or for
//! overload says when to try again. With no accounts, any name gets a token at once.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::net::IpAddr;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, SystemTime};

use anyhow::Result;
use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, FromRequest, Request, State};
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response as Reply};
use axum::routing::post;
use axum::{Extension, Router};
use bnet_login::{Account, Issuer};
use bnet_session::login::{self, Credentials, Response};
use tickwire_core::Instant;
use tokio::net::TcpListener;
use tokio::sync::oneshot;
use tokio::time::timeout_at;

use super::accounts::Accounts;
use super::hashers::{Hashers, Turn};
use super::names::valid_name;
use super::throttle::Throttle;
use crate::http::{self, Caller};

/// The longest wait for a hash. Under overload a login waits half of this.
const MAX_HASH_WAIT: Duration = Duration::from_secs(4);

pub(crate) struct Login {
    /// Without accounts, any name gets in.
    accounts: Option<Accounts>,
    issuer: Issuer,
    throttle: Mutex<Throttle>,
    hashers: Hashers,
    start: std::time::Instant,
}

impl Login {
    pub(crate) fn new(accounts: Option<Accounts>, issuer: Issuer) -> Result<Self> {
        Ok(Self {
            accounts,
            issuer,
            throttle: Mutex::default(),
            hashers: Hashers::start(MAX_HASH_WAIT)?,
            start: std::time::Instant::now(),
        })
    }

    pub(crate) async fn serve(self, listener: TcpListener) {
        let router = Router::new()
            .route(login::PATH, post(answer))
            .layer(DefaultBodyLimit::max(login::MAX_BODY_LEN))
            .with_state(Arc::new(self));
        http::serve(listener, router, login::MAX_BODY_LEN).await;
    }

    async fn log_in(self: Arc<Self>, from: IpAddr, credentials: Credentials) -> Result<Reply> {
        if self.accounts.is_none() {
            return Ok(self.grant(&guest(credentials.username())));
        }
        // Asked before the queue, so that a guesser takes no place in it.
        if let Some(refusal) = self.throttled(from, credentials.username()) {
            return Ok(refusal);
        }
        let (sender, outcome) = oneshot::channel();
        let login = self.clone();
        self.hashers.submit(move |turn| {
            _ = sender.send(match turn {
                Turn::Granted => login.check(from, &credentials),
                Turn::Busy | Turn::Closed => Ok(busy()),
            });
        });
        outcome.await?
    }

    /// Blocks for a hash.
    fn check(&self, from: IpAddr, credentials: &Credentials) -> Result<Reply> {
        let (name, password) = (credentials.username(), credentials.secret().expose());
        // Asked again after the wait, so that requests sent at once cannot all slip past it.
        if let Some(refusal) = self.throttled(from, name) {
            return Ok(refusal);
        }
        let found = self.accounts.as_ref().map(|accounts| accounts.check(name, password));
        if let Some(account) = found.transpose()?.flatten() {
            return Ok(self.grant(&Account::new(account.id).with_name(account.name)));
        }
        // Not the name: people type their password there by mistake.
        tracing::info!(%from, "a login failed");
        self.throttle().count_failure(self.now(), from, name);
        Ok(reply(Response::denied()))
    }

    fn throttled(&self, from: IpAddr, name: &str) -> Option<Reply> {
        let wait = self.throttle().wait(self.now(), from, name)?;
        Some(try_later(Response::error(429, "Too many failed logins; try again later"), wait))
    }

    fn grant(&self, account: &Account) -> Reply {
        reply(Response::granted(&self.issuer.issue(SystemTime::now(), account)))
    }

    fn now(&self) -> Instant {
        Instant::ZERO + self.start.elapsed()
    }

    fn throttle(&self) -> MutexGuard<'_, Throttle> {
        self.throttle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

async fn answer(
    State(login): State<Arc<Login>>,
    Extension(caller): Extension<Caller>,
    request: Request,
) -> Reply {
    let body = match timeout_at(caller.deadline, Bytes::from_request(request, &())).await {
        Ok(Ok(body)) => body,
        Ok(Err(rejection)) => return rejection.into_response(),
        Err(_) => return reply(Response::error(408, "The request's body did not come in time")),
    };
    let credentials = match Credentials::from_json(&body) {
        Ok(credentials) => credentials,
        Err(error) => return reply(Response::error(400, &error.to_string())),
    };
    match timeout_at(caller.deadline, login.log_in(caller.address, credentials)).await {
        Ok(Ok(reply)) => reply,
        Ok(Err(error)) => {
            tracing::error!("cannot check a login: {error:#}");
            reply(Response::error(500, "The login could not be checked"))
        }
        Err(_) => busy(),
    }
}

fn busy() -> Reply {
    // By then the logins that are waiting now have been checked.
    try_later(Response::error(503, "Too many logins at once; try again later"), MAX_HASH_WAIT / 2)
}

fn try_later(response: Response, wait: Duration) -> Reply {
    ([(header::RETRY_AFTER, wait.as_secs())], reply(response)).into_response()
}

fn reply(response: Response) -> Reply {
    let status =
        StatusCode::from_u16(response.status()).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    let headers = [(header::CONTENT_TYPE, "application/json"), (header::CACHE_CONTROL, "no-store")];
    (status, headers, response.body().to_owned()).into_response()
}

/// The same name gives the same account. The id fits 52 bits, which any language's numbers hold.
fn guest(name: &str) -> Account {
    let mut hasher = DefaultHasher::new();
    name.to_ascii_lowercase().hash(&mut hasher);
    Account::new(hasher.finish() >> 12).with_name(valid_name(name).unwrap_or_default())
}
