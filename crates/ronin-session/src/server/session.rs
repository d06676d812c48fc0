use tickwire_core::session::{Ending, SessionServer};
use tickwire_core::{Instant, Peer};

use super::{Server, ServerEvent};
use crate::{DisconnectReason, PlayerId, Reason};

impl SessionServer for Server {
    type Member = PlayerId;

    fn members(&self) -> impl Iterator<Item = (PlayerId, Peer)> {
        self.sessions.iter().map(|(&player, session)| (player, session.peer))
    }

    fn member_count(&self) -> usize {
        self.sessions.len()
    }

    fn kick_peer(&mut self, now: Instant, peer: Peer) -> bool {
        let has_session = self.connections.contains_key(&peer);
        if has_session {
            self.kick(now, peer, Reason::Kicked);
        }
        has_session
    }

    fn shut_down(&mut self, now: Instant) {
        Server::shut_down(self, now);
    }

    fn ended(event: &ServerEvent) -> Option<(Peer, Ending)> {
        match *event {
            // Whatever reason a client gives, it is the one that went.
            ServerEvent::Disconnected { peer, reason: DisconnectReason::Remote(_), .. } => {
                Some((peer, Ending::Left))
            }
            ServerEvent::Disconnected { peer, reason, .. } => Some((peer, reason.ending())),
            _ => None,
        }
    }
}
