//! A connection to the TCP port, from its first byte to its one request's answer. If that is an
//! upgrade, the visit becomes a WebSocket. The machine hears of it only then.

use std::convert::Infallible;
use std::error::Error;
use std::net::SocketAddr;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::upgrade::Upgraded;
use hyper::{StatusCode, header};
use hyper_util::rt::TokioIo;
use tickwire_core::CloseCause;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio::time::timeout;

use super::places::Place;
use super::site::{self, Response, Site};
use super::websocket::{UNSENT_LOW_WATER, WebSocket};
use crate::socket::Socket;
use crate::socket::dial::Dial;
use crate::socket::tcp::keep_fresh;

const VISIT_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_REQUEST_LEN: usize = 32 * 1024;
/// The first byte of a TLS handshake.
const TLS_HANDSHAKE: u8 = 0x16;

type Failure = Box<dyn Error + Send + Sync>;

pub(super) fn start(
    stream: TcpStream,
    remote: SocketAddr,
    site: Arc<Site>,
    place: Place,
) -> Box<dyn Socket> {
    Box::new(Dial::of(async move {
        let _place = place;
        match timeout(VISIT_TIMEOUT, visit(stream, remote, &site)).await {
            Ok(Ok(socket)) => socket.ok_or(CloseCause::Finished),
            Ok(Err(error)) => {
                tracing::debug!(%error, %remote, "an HTTP request failed");
                Err(CloseCause::Other)
            }
            Err(_) => Err(CloseCause::TimedOut),
        }
    }))
}

async fn visit(
    stream: TcpStream,
    remote: SocketAddr,
    site: &Site,
) -> Result<Option<Box<dyn Socket>>, Failure> {
    keep_fresh(&stream, UNSENT_LOW_WATER)?;
    let (local, terms) = (stream.local_addr()?, site.terms());
    let answer = |request: &_| site.answer(request, &terms);
    let upgraded = match &terms.tls {
        None => serve(stream, answer).await?,
        Some(tls) if begins_tls(&stream).await? => serve(tls.accept(stream).await?, answer).await?,
        Some(_) => {
            let advice = "This port speaks TLS. Begin the address with https:// or wss://.";
            serve(stream, |_| site::text(StatusCode::BAD_REQUEST, advice)).await?
        }
    };
    let Some(upgraded) = upgraded else { return Ok(None) };
    Ok(Some(Box::new(WebSocket::new(upgraded, local, remote, terms.max_message_len).await)))
}

async fn begins_tls(stream: &TcpStream) -> std::io::Result<bool> {
    let mut first = [0];
    stream.peek(&mut first).await.map(|_| first == [TLS_HANDSHAKE])
}

/// Answers one request, and gives the connection back if the answer was an upgrade.
async fn serve(
    stream: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
    answer: impl Fn(&hyper::Request<hyper::body::Incoming>) -> Response,
) -> Result<Option<Upgraded>, Failure> {
    let upgrade = OnceLock::new();
    let service = service_fn(|request| {
        let mut response = answer(&request);
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            _ = upgrade.set(hyper::upgrade::on(request));
        } else {
            // hyper's own setting for this would spoil the `Connection` header of an upgrade.
            let close = header::HeaderValue::from_static("close");
            response.headers_mut().insert(header::CONNECTION, close);
        }
        std::future::ready(Ok::<_, Infallible>(response))
    });
    let mut http = http1::Builder::new();
    http.half_close(true).max_buf_size(MAX_REQUEST_LEN);
    http.serve_connection(TokioIo::new(stream), service).with_upgrades().await?;
    match upgrade.into_inner() {
        Some(upgrade) => Ok(Some(upgrade.await?)),
        None => Ok(None),
    }
}
