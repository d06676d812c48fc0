use std::io;
use std::net::SocketAddr;

use bytes::BytesMut;
use tickwire_core::{CloseCause, Input, Instant, Machine, Transmit, Transport};
use tokio::net::ToSocketAddrs;

use super::ClientConfig;
use crate::Driver;

/// Races a host's addresses as [`Driver::connect_quic`] does, and gives the one that answered.
///
/// It is for a node that must be given a single address, such as scene's `Redial` or Ronin's
/// `Participant`. The server sees a connection that closes at once. If none answers, the error
/// wraps a [`CloseCause`].
pub async fn first_to_answer(
    address: impl ToSocketAddrs,
    config: ClientConfig,
) -> io::Result<SocketAddr> {
    let mut driver = Driver::connect_quic(address, config, Scout(None)).await?;
    driver.next_event().await.unwrap_or(Err(CloseCause::Other)).map_err(io::Error::other)
}

/// Says how its dial ended, and nothing more.
struct Scout(Option<Result<SocketAddr, CloseCause>>);

impl Machine for Scout {
    type Event = Result<SocketAddr, CloseCause>;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, _: Instant, input: Input<'_>) {
        match input {
            Input::Opened(_, link) => self.0 = Some(Ok(link.address())),
            Input::Closed(_, cause) => self.0 = Some(Err(cause)),
            _ => {}
        }
    }

    fn poll_transmit(&mut self, _: Instant, _: &mut BytesMut) -> Option<Transmit> {
        None
    }

    fn poll_event(&mut self) -> Option<Self::Event> {
        self.0.take()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.0.map(|_| Instant::ZERO)
    }
}
