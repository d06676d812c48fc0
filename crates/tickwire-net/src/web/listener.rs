//! Accepts on the TCP port, and keeps the browsers' certificate fresh.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use super::places::{Place, Visits};
use super::{Site, visit};
use crate::socket::tcp::Acceptor;
use crate::socket::{Countdown, Socket, SocketEvent, Turn};

const RENEWAL_INTERVAL: Duration = Duration::from_secs(60);

pub(super) struct Listener {
    acceptor: Acceptor,
    site: Arc<Site>,
    visits: Arc<Mutex<Visits>>,
    renewal: Countdown,
}

impl Listener {
    pub(super) fn new(acceptor: Acceptor, site: Arc<Site>) -> Self {
        Self { acceptor, site, visits: Arc::default(), renewal: Countdown::default() }
    }
}

impl Socket for Listener {
    fn poll<'a>(&mut self, cx: &mut Context<'_>, _: Turn<'a>) -> Poll<SocketEvent<'a>> {
        if self.renewal.has_expired(cx, RENEWAL_INTERVAL) {
            self.renewal.stop();
            self.site.renew_fingerprints();
            return Poll::Ready(SocketEvent::Nothing);
        }
        self.acceptor.poll(cx, |stream, remote| {
            let place = Place::take(&self.visits, remote.ip())?;
            Some(visit::start(stream, remote, self.site.clone(), place))
        })
    }

    fn close(&mut self) {
        self.acceptor.close();
    }
}
