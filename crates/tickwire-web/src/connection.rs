//! One link of the browser's, as a machine sees it: inputs from it, and messages to it.

use std::net::Ipv4Addr;
use std::time::Duration;

use tickwire_core::bytes::Bytes;
use tickwire_core::{CloseCause, Delivery, Endpoint, Input, Instant, Link, Peer};

use crate::conditions::Line;
use crate::{Carrier, Conditions, browser};

/// A browser does not say when a link has room again, so a blocked one is looked at this often.
const BLOCKED_CHECK: Duration = Duration::from_millis(10);

pub(crate) struct Connection {
    pub(crate) endpoint: Endpoint,
    pub(crate) peer: Peer,
    /// Absent until the machine has been told that it is open.
    pub(crate) carrier: Option<Carrier>,
    link: browser::Link,
    is_blocked: bool,
    arriving: Line<Vec<u8>>,
    leaving: Line<(Vec<u8>, bool)>,
}

impl Connection {
    pub(crate) fn new(endpoint: Endpoint, peer: Peer, link: browser::Link) -> Self {
        let (arriving, leaving) = (Line::new(), Line::new());
        Self { endpoint, peer, carrier: None, link, is_blocked: false, arriving, leaving }
    }

    pub(crate) fn poll_input(
        &mut self,
        now: Instant,
        conditions: Conditions,
    ) -> Option<Input<'static>> {
        if self.carrier.is_none()
            && let Some(name) = self.link.carrier()
        {
            self.carrier = Carrier::named(&name);
            // A page is not told the server's address.
            let link = Link::new((Ipv4Addr::UNSPECIFIED, 0).into());
            let link = link.with_max_unreliable(self.link.max_datagram_len());
            return Some(Input::Opened(self.peer, link));
        }
        while let Some(message) = self.link.receive() {
            self.arriving.push(now, conditions, browser::random, self.link.was_reliable(), message);
        }
        if let Some(message) = self.arriving.pop_due(now) {
            return Some(Input::data(self.peer, Bytes::from(message)));
        }
        if self.is_blocked && !self.link.is_backed_up() {
            self.is_blocked = false;
            return Some(Input::Writable(self.peer));
        }
        let cause = self.link.cause().filter(|_| self.arriving.next_due().is_none())?;
        Some(Input::Closed(self.peer, cause_named(&cause)))
    }

    /// Takes a message, and says whether it has left the peer blocked.
    pub(crate) fn send(
        &mut self,
        now: Instant,
        conditions: Conditions,
        delivery: Delivery,
        message: &[u8],
    ) -> bool {
        let is_reliable = delivery == Delivery::Reliable;
        let is_ordered = is_reliable || self.carrier == Some(Carrier::WebSocket);
        let message = (message.to_vec(), is_reliable);
        self.leaving.push(now, conditions, browser::random, is_ordered, message);
        self.flush(now);
        let is_newly_blocked = !self.is_blocked && self.link.is_backed_up();
        self.is_blocked |= is_newly_blocked;
        is_newly_blocked
    }

    pub(crate) fn flush(&mut self, now: Instant) {
        while let Some((message, is_reliable)) = self.leaving.pop_due(now) {
            self.link.send(&message, is_reliable);
        }
    }

    pub(crate) fn deadline(&self, now: Instant) -> Option<Instant> {
        let check = self.is_blocked.then_some(now + BLOCKED_CHECK);
        Instant::earliest([self.arriving.next_due(), self.leaving.next_due(), check])
    }

    pub(crate) fn explanation(&self) -> String {
        self.link.explanation()
    }

    /// Delivers what was sent, and closes. Dropping it closes at once.
    pub(crate) fn close(mut self) {
        while let Some((message, is_reliable)) = self.leaving.pop() {
            self.link.send(&message, is_reliable);
        }
        self.link.close(true);
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.link.close(false);
    }
}

fn cause_named(name: &str) -> CloseCause {
    match name {
        "finished" => CloseCause::Finished,
        "reset" => CloseCause::Reset,
        "refused" => CloseCause::Refused,
        "unreachable" => CloseCause::Unreachable,
        "timed out" => CloseCause::TimedOut,
        "protocol" => CloseCause::WrongProtocol,
        "too large" => CloseCause::TooLarge,
        _ => CloseCause::Other,
    }
}
