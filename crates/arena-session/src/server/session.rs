use lobby_flow::room::JoinError;
use tickwire_core::session::{Ending, SessionServer};
use tickwire_core::{CloseCause, Instant, Peer};

use super::{Server, ServerDisconnectReason as Reason, ServerEvent};
use crate::ClientId;

impl SessionServer for Server {
    type Member = ClientId;

    fn members(&self) -> impl Iterator<Item = (ClientId, Peer)> {
        self.by_client.iter().map(|(&client, &key)| (client, self.connections[key].peer()))
    }

    fn member_count(&self) -> usize {
        self.by_client.len()
    }

    fn kick_peer(&mut self, now: Instant, peer: Peer) -> bool {
        let key = self.connections.key(peer).filter(|&key| !self.connections[key].is_closing());
        let Some(key) = key else { return false };
        self.now = self.now.max(now);
        self.end(key, Reason::Kicked);
        self.end_overflowed();
        true
    }

    fn shut_down(&mut self, now: Instant) {
        Server::shut_down(self, now);
    }

    fn ended(event: &ServerEvent) -> Option<(Peer, Ending)> {
        let ServerEvent::Disconnected { peer, reason, .. } = *event else { return None };
        let ending = match reason {
            // A client has no goodbye but to close.
            Reason::Transport(CloseCause::Finished) => Ending::Left,
            Reason::Transport(cause) => Ending::Transport(cause),
            Reason::Refused(JoinError::Full) | Reason::Busy => Ending::Full,
            Reason::Refused(_) | Reason::WrongVersion(_) => Ending::Refused,
            Reason::HandshakeTimeout | Reason::IdleTimeout => Ending::TimedOut,
            Reason::Backlog => Ending::Backlog,
            Reason::Flooding => Ending::Flooding,
            Reason::Kicked => Ending::Kicked,
            Reason::ShutDown => Ending::ShutDown,
        };
        Some((peer, ending))
    }
}
