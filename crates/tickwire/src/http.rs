//! The small HTTP servers beside a game: bnet's login, and the metrics.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Duration;

use axum::{Extension, Router};
use hyper::server::conn::http1;
use hyper_util::rt::TokioIo;
use hyper_util::service::TowerToHyperService;
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::time::{Instant, sleep, timeout};
use tower_layer::Layer;

/// A connection carries one request, and must be done in this time.
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
/// A request that has no answer by now should be given a status, while there is time to send it.
const ANSWER_TIMEOUT: Duration = Duration::from_secs(9);
/// More wait to be accepted, so that they cannot use up the game's file table.
const MAX_CONNECTIONS: usize = 1024;
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// The connection that a request came on. Each request has it as an extension.
#[derive(Clone, Copy)]
pub(crate) struct Caller {
    pub(crate) address: IpAddr,
    pub(crate) deadline: Instant,
}

/// Accepts for itself, since `axum::serve` would wait on a silent client for ever.
pub(crate) async fn serve(listener: TcpListener, router: Router, max_buffer_len: usize) {
    let connections = Arc::new(Semaphore::new(MAX_CONNECTIONS));
    while let Ok(permit) = connections.clone().acquire_owned().await {
        let Ok((stream, from)) = listener.accept().await else {
            sleep(ACCEPT_PAUSE).await;
            continue;
        };
        let deadline = Instant::now() + ANSWER_TIMEOUT;
        let caller = Extension(Caller { address: from.ip(), deadline });
        let service = TowerToHyperService::new(caller.layer(router.clone()));
        let mut http = http1::Builder::new();
        let connection = http
            .keep_alive(false)
            .half_close(true)
            .max_buf_size(max_buffer_len)
            .serve_connection(TokioIo::new(stream), service);
        tokio::spawn(async move {
            _ = timeout(CONNECTION_TIMEOUT, connection).await;
            drop(permit);
        });
    }
}
