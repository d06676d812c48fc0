use arena_packets::Reason;
use tickwire_core::Instant;
use tickwire_core::session::{Ending, SessionClient};

use super::{Client, ClientDisconnectReason, ClientEvent, ClientState};

impl SessionClient for Client {
    fn is_member(&self) -> bool {
        self.state() == ClientState::Joined
    }

    fn disconnect(&mut self, now: Instant) {
        Client::disconnect(self, now);
    }

    fn ended(event: &ClientEvent) -> Option<Ending> {
        let ClientEvent::Disconnected { reason } = event else { return None };
        Some(match *reason {
            ClientDisconnectReason::Left => Ending::Left,
            ClientDisconnectReason::Refused { reason: Reason::FULL, .. } => Ending::Full,
            ClientDisconnectReason::Refused { .. } => Ending::Refused,
            ClientDisconnectReason::Dismissed { reason, .. } => match reason {
                Reason::KICKED => Ending::Kicked,
                Reason::SHUT_DOWN => Ending::ShutDown,
                Reason::IDLE => Ending::TimedOut,
                Reason::FLOODING => Ending::Flooding,
                _ => Ending::Other,
            },
            ClientDisconnectReason::Transport(cause) => Ending::Transport(cause),
            ClientDisconnectReason::HandshakeTimeout | ClientDisconnectReason::IdleTimeout => {
                Ending::TimedOut
            }
            ClientDisconnectReason::Backlog => Ending::Backlog,
        })
    }
}
