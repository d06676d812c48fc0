use std::net::SocketAddr;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tickwire_core::CloseCause;
use tokio::time::timeout;

use super::{Socket, SocketEvent, Turn, tcp};

/// How long a handshake may take, for each address of a host.
const DIAL_TIMEOUT: Duration = Duration::from_secs(10);
/// How long one address has to itself, as RFC 8305 advises.
const HEAD_START: Duration = Duration::from_millis(250);

type Outcome = Result<Box<dyn Socket>, CloseCause>;

/// A TCP connection that is still being made, or upgraded. Closing it gives up at once.
pub(crate) struct Dial(Option<Pin<Box<dyn Future<Output = Outcome> + Send>>>);

impl Dial {
    pub(crate) fn of(making: impl Future<Output = Outcome> + Send + 'static) -> Self {
        Self(Some(Box::pin(making)))
    }

    /// Starts on each address in turn, as soon as the one before has failed or had its head start,
    /// and keeps the first to answer. A failure gives the cause that came first.
    pub(crate) fn race(addresses: Vec<SocketAddr>) -> Self {
        Self::of(async move {
            let (mut attempts, mut cause) = (FuturesUnordered::new(), None);
            let mut untried = addresses.into_iter();
            loop {
                attempts.extend(untried.next().map(attempt));
                let patience = if untried.len() > 0 { HEAD_START } else { DIAL_TIMEOUT };
                match timeout(patience, attempts.next()).await {
                    Ok(Some(Ok(socket))) => return Ok(socket),
                    Ok(Some(Err(failure))) => _ = cause.get_or_insert(failure),
                    Ok(None) => return Err(cause.unwrap_or(CloseCause::Unreachable)),
                    Err(_) => {}
                }
            }
        })
    }
}

impl Socket for Dial {
    fn poll<'a>(&mut self, cx: &mut Context<'_>, _: Turn<'a>) -> Poll<SocketEvent<'a>> {
        let Some(attempt) = &mut self.0 else { return Poll::Ready(SocketEvent::Gone) };
        Poll::Ready(
            ready!(attempt.as_mut().poll(cx)).map_or_else(SocketEvent::Closed, SocketEvent::Became),
        )
    }

    fn close(&mut self) {
        self.0 = None;
    }
}

async fn attempt(address: SocketAddr) -> Outcome {
    timeout(DIAL_TIMEOUT, tcp::connect(address)).await.unwrap_or(Err(CloseCause::TimedOut))
}
