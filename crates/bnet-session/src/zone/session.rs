use tickwire_core::session::{Ending, SessionServer};
use tickwire_core::{CloseCause, Instant, Peer};

use super::{Zone, ZoneEvent};
use crate::{DisconnectReason, Reason};

impl SessionServer for Zone {
    /// The account's id.
    type Member = u64;

    fn members(&self) -> impl Iterator<Item = (u64, Peer)> {
        self.accounts.iter().map(|(&account_id, &key)| (account_id, self.connections[key].peer()))
    }

    fn member_count(&self) -> usize {
        self.client_count()
    }

    fn kick_peer(&mut self, now: Instant, peer: Peer) -> bool {
        self.kick(now, peer, Reason::GmKick).is_ok()
    }

    fn shut_down(&mut self, now: Instant) {
        Zone::shut_down(self, now);
    }

    fn ended(event: &ZoneEvent) -> Option<(Peer, Ending)> {
        let ZoneEvent::Disconnected { peer, reason } = event else { return None };
        // A client has no goodbye but to close.
        let has_left = *reason == DisconnectReason::Transport(CloseCause::Finished);
        Some((*peer, if has_left { Ending::Left } else { reason.ending() }))
    }
}
