use std::pin::Pin;
use std::task::{Context, Poll, ready};

use tickwire_core::CloseCause;

use super::{News, Socket, Turn};

type Attempt = Pin<Box<dyn Future<Output = Result<Box<dyn Socket>, CloseCause>> + Send>>;

/// A connection that is still being made. Closing it gives up at once.
pub(crate) struct Dial(Option<Attempt>);

impl Dial {
    pub(crate) fn new(
        attempt: impl Future<Output = Result<Box<dyn Socket>, CloseCause>> + Send + 'static,
    ) -> Self {
        Self(Some(Box::pin(attempt)))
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
