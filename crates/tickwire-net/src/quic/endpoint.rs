//! Accepting and dialling.

use std::collections::BTreeMap;
use std::io;
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use futures_util::future::BoxFuture;
use futures_util::stream::{self, BoxStream};
use futures_util::{FutureExt, StreamExt};
use quinn::{EndpointConfig, Incoming, TokioRuntime};
use tickwire_core::{CloseCause, Endpoint};
use tokio::time::timeout;

use super::connection::Connection;
use super::incoming::cause_of;
use super::{ClientConfig, Fingerprint, ServerConfig};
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
    /// Each listener's socket: as QUIC uses it, and bare.
    pub(crate) listening: BTreeMap<Endpoint, (quinn::Endpoint, UdpSocket)>,
}

impl Configs {
    pub(crate) fn listen(
        &mut self,
        owner: Endpoint,
        address: SocketAddr,
    ) -> io::Result<(Listener, SocketAddr)> {
        let config =
            self.servers.get(&owner).ok_or_else(|| missing("listen_quic or set_quic_server"))?;
        let socket = UdpSocket::bind(address)?;
        let endpoint = quinn::Endpoint::new(
            EndpointConfig::default(),
            Some(config.quinn.clone()),
            socket.try_clone()?,
            Arc::new(TokioRuntime),
        )?;
        let local = endpoint.local_addr()?;
        self.listening.insert(owner, (endpoint.clone(), socket));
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
        let config = self.client(endpoint)?;
        Ok(Dial::first_of(addresses, move |address| connect(config.clone(), None, address)))
    }

    pub(crate) fn dial_from(
        &self,
        endpoint: Endpoint,
        listener: Endpoint,
        address: SocketAddr,
        fingerprint: Option<[u8; 32]>,
    ) -> io::Result<Dial> {
        let mut config = self.client(endpoint)?;
        if let Some(fingerprint) = fingerprint {
            config = config.repinned(Fingerprint(fingerprint)).map_err(io::Error::other)?;
        }
        let shared =
            self.listening.get(&listener).ok_or(io::ErrorKind::AddrNotAvailable)?.0.clone();
        Ok(Dial::first_of(vec![address], move |address| {
            connect(config.clone(), Some(shared.clone()), address)
        }))
    }

    /// One byte is too short to be QUIC, so the other end drops it without an answer.
    pub(crate) fn punch(&self, listener: Endpoint, address: SocketAddr) {
        if let Some((_, socket)) = self.listening.get(&listener)
            && let Err(error) = socket.send_to(&[0], address)
        {
            tracing::debug!(%error, %address, "cannot open the NAT");
        }
    }

    fn client(&self, endpoint: Endpoint) -> io::Result<ClientConfig> {
        let config = self.clients.get(&endpoint).cloned();
        config.ok_or_else(|| missing("connect_quic or set_quic_client"))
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

async fn connect(
    config: ClientConfig,
    shared: Option<quinn::Endpoint>,
    address: SocketAddr,
) -> Outcome {
    let is_own = shared.is_none();
    let endpoint = shared.map_or_else(|| quinn::Endpoint::client(any_port(address)), Ok);
    let endpoint = endpoint.map_err(|error| error.kind())?;
    let local = endpoint.local_addr().map_err(|error| error.kind())?;
    let connecting = endpoint.connect_with(config.quinn, address, &config.server_name);
    let connection = connecting.map_err(|_| CloseCause::Unreachable)?.await.map_err(cause_of)?;
    Ok(Box::new(Connection::new(
        connection,
        local,
        config.max_message_len,
        is_own.then_some(endpoint),
    )))
}

fn missing(methods: &str) -> io::Error {
    io::Error::new(
        io::ErrorKind::InvalidInput,
        format!("this machine runs over QUIC: use {methods}"),
    )
}
