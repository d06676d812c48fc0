//! Accepting and dialling.

use std::collections::BTreeMap;
use std::io;
use std::net::SocketAddr;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use quinn::Incoming;
use tickwire_core::{CloseCause, Endpoint};
use tokio::time::timeout;

use super::connection::Connection;
use super::incoming::cause_of;
use super::{ClientConfig, ServerConfig};
use crate::socket::dial::{Dial, Outcome};
use crate::socket::{LINGER, News, Socket, Turn, any_port};

/// With more handshakes under way, a client must first prove its address, which costs a round trip.
const CALM_HANDSHAKES: usize = 64;
/// With more, newcomers are refused.
const MAX_HANDSHAKES: usize = 1024;

#[derive(Default)]
pub(crate) struct Configs {
    pub(super) servers: BTreeMap<Endpoint, ServerConfig>,
    pub(super) clients: BTreeMap<Endpoint, ClientConfig>,
}

impl Configs {
    pub(crate) fn listen(
        &self,
        endpoint: Endpoint,
        address: SocketAddr,
    ) -> io::Result<(Listener, SocketAddr)> {
        let config =
            self.servers.get(&endpoint).ok_or_else(|| missing("listen_quic or set_quic_server"))?;
        let endpoint = quinn::Endpoint::server(config.quinn.clone(), address)?;
        let local = endpoint.local_addr()?;
        let incoming = stream::unfold(endpoint.clone(), async |it| Some((it.accept().await?, it)));
        let listener = Listener {
            endpoint,
            local,
            max_message_len: config.max_message_len,
            incoming: incoming.boxed(),
            handshakes: Arc::new(()),
            closing: None,
        };
        Ok((listener, local))
    }

    pub(crate) fn dial(&self, endpoint: Endpoint, addresses: Vec<SocketAddr>) -> io::Result<Dial> {
        let config = self
            .clients
            .get(&endpoint)
            .ok_or_else(|| missing("connect_quic or set_quic_client"))?;
        let config = config.clone();
        Ok(Dial::first_of(addresses, move |address| connect(config.clone(), address)))
    }
}

pub(crate) struct Listener {
    endpoint: quinn::Endpoint,
    local: SocketAddr,
    max_message_len: usize,
    incoming: BoxStream<'static, Incoming>,
    /// Each handshake under way holds a clone.
    handshakes: Arc<()>,
    closing: Option<BoxFuture<'static, ()>>,
}

impl Socket for Listener {
    fn poll<'a>(&mut self, cx: &mut Context<'_>, _: Turn<'a>) -> Poll<News<'a>> {
        if let Some(closing) = &mut self.closing {
            return closing.poll_unpin(cx).map(|()| News::Gone);
        }
        let Some(incoming) = ready!(self.incoming.poll_next_unpin(cx)) else {
            return Poll::Ready(News::Gone);
        };
        match Arc::strong_count(&self.handshakes) {
            MAX_HANDSHAKES.. => incoming.refuse(),
            CALM_HANDSHAKES.. if !incoming.remote_address_validated() => _ = incoming.retry(),
            _ => {
                let (local, limit) = (self.local, self.max_message_len);
                let target = (incoming, self.handshakes.clone());
                let accept = move |(incoming, counted): (Incoming, Arc<()>)| async move {
                    let connection = incoming.await.map_err(cause_of)?;
                    drop(counted);
                    Outcome::Ok(Box::new(Connection::new(connection, local, limit, None)))
                };
                return Poll::Ready(News::Accepted(Box::new(Dial::first_of(vec![target], accept))));
            }
        }
        Poll::Ready(News::Nothing)
    }

    /// Waits for the connections, whose last packets would be lost if the program ended first.
    fn close(&mut self) {
        let endpoint = self.endpoint.clone();
        endpoint.set_server_config(None);
        self.closing = Some(async move { _ = timeout(LINGER, endpoint.wait_idle()).await }.boxed());
    }
}

async fn connect(config: ClientConfig, address: SocketAddr) -> Outcome {
    let endpoint = quinn::Endpoint::client(any_port(address)).map_err(|error| error.kind())?;
    let local = endpoint.local_addr().map_err(|error| error.kind())?;
    let connecting = endpoint.connect_with(config.quinn, address, &config.server_name);
    let connection = connecting.map_err(|_| CloseCause::Unreachable)?.await.map_err(cause_of)?;
    Ok(Box::new(Connection::new(connection, local, config.max_message_len, Some(endpoint))))
}

fn missing(methods: &str) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("this machine runs over QUIC: use {methods}"),
    )
}
