use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use tickwire_core::CloseCause;
use tokio::time::timeout;

use super::{News, Socket, Turn};

/// How long a handshake may take, for each address of a host.
const DIAL_TIMEOUT: Duration = Duration::from_secs(10);

pub(crate) type Outcome = Result<Box<dyn Socket>, CloseCause>;

/// A connection that is still being made. Closing it gives up at once.
pub(crate) struct Dial(Option<Pin<Box<dyn Future<Output = Outcome> + Send>>>);

impl Dial {
    /// Tries each target in turn until one answers. A failure gives the first one's cause.
    pub(crate) fn first_of<T: Send + 'static, F>(
        targets: Vec<T>,
        connect: impl Fn(T) -> F + Send + 'static,
    ) -> Self
    where
        F: Future<Output = Outcome> + Send,
    {
        Self(Some(Box::pin(async move {
            let mut cause = None;
            for target in targets {
                match timeout(DIAL_TIMEOUT, connect(target)).await {
                    Ok(Ok(socket)) => return Ok(socket),
                    Ok(Err(failure)) => cause.get_or_insert(failure),
                    Err(_) => cause.get_or_insert(CloseCause::TimedOut),
                };
            }
            Err(cause.unwrap_or(CloseCause::Unreachable))
        })))
    }
}

impl Socket for Dial {
    fn poll<'a>(&mut self, cx: &mut Context<'_>, _: Turn<'a>) -> Poll<News<'a>> {
        let Some(attempt) = &mut self.0 else { return Poll::Ready(News::Gone) };
        Poll::Ready(ready!(attempt.as_mut().poll(cx)).map_or_else(News::Closed, News::Became))
    }

    fn close(&mut self) {
        self.0 = None;
    }
}
