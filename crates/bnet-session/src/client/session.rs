use tickwire_core::Instant;
use tickwire_core::session::{Ending, SessionClient};

use super::{Client, ClientEvent, ClientState};

impl SessionClient for Client {
    fn is_member(&self) -> bool {
        self.state() == ClientState::ConnectedAuthed
    }

    fn disconnect(&mut self, now: Instant) {
        Client::disconnect(self, now);
    }

    fn ended(event: &ClientEvent) -> Option<Ending> {
        let ClientEvent::Disconnected { reason } = event else { return None };
        Some(reason.ending())
    }
}
