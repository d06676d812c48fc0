use rtype_packets::RejectReason;
use tickwire_core::Instant;
use tickwire_core::session::{Ending, SessionClient};

use super::{Client, ClientDisconnectReason, ClientEvent, ClientState};

impl SessionClient for Client {
    fn is_member(&self) -> bool {
        self.state() == ClientState::Playing
    }

    fn disconnect(&mut self, now: Instant) {
        Client::disconnect(self, now);
    }

    fn ended(event: &ClientEvent) -> Option<Ending> {
        let ClientEvent::Disconnected { reason } = event else { return None };
        Some(match *reason {
            ClientDisconnectReason::Left => Ending::Left,
            ClientDisconnectReason::Rejected(RejectReason::SERVER_FULL) => Ending::Full,
            ClientDisconnectReason::Rejected(_) => Ending::Refused,
            ClientDisconnectReason::HandshakeTimeout | ClientDisconnectReason::IdleTimeout => {
                Ending::TimedOut
            }
            // A kick and a shutdown look the same on the wire.
            ClientDisconnectReason::ClosedByServer => Ending::Other,
        })
    }
}
