//! How sessions begin, take in datagrams, and end.
//!
//! There are no connections: a LOGIN from an address with no seat takes one, and anything else from
//! it is ignored. A client that is dropped may be told so with the game's own messages, such as no
//! health and its ship's death, each sent once. Ending takes two steps. First the seats are freed,
//! and then their ships are killed for those who remain, so that players who go together are not
//! told of each other.

use alloc::vec::Vec;

use rand_chacha::rand_core::Rng;
use rtype_packets::{Message, Op, Packet, RejectReason, Username};
use tickwire_core::session::{Ending, SessionServer};
use tickwire_core::{Instant, Peer};

use super::feed::Change;
use super::seat::Seat;
use super::{Server, ServerDisconnectReason, ServerEvent};
use crate::PeerError;
use crate::wire::{SeqCounter, sound_header};

/// Beyond this, logins, steps and errors count as lost. A session's end is always reported.
const MAX_QUEUED_EVENTS: usize = 65_536;
/// A ship's on the original server.
const MAX_HEALTH: f32 = 100.0;

impl Server {
    pub(super) fn receive(&mut self, peer: Peer, datagram: &[u8]) {
        let decoded = Packet::decode(self.config.dialect, datagram);
        let config = &self.config;
        let now = self.now;
        let game = &self.game;
        let seated = self.roster.with(config, peer, |seat| {
            if sound_header(datagram).is_some() {
                seat.on_datagram(now, datagram.len());
            }
            let player_id = seat.player_id;
            let error = match decoded {
                Err(error) => PeerError::Malformed(error),
                Ok(Packet { seq, message }) => match message {
                    Message::Login { .. } => {
                        seat.on_login(config, now, seq, game);
                        return None;
                    }
                    Message::Ack { acked_sequence_id } => {
                        seat.on_ack(now, acked_sequence_id.unwrap_or(seq), game);
                        return None;
                    }
                    Message::Input { input_mask } => {
                        let input_mask = seat.on_input(config, now, seq, input_mask, game)?;
                        return Some(ServerEvent::Input { peer, player_id, input_mask });
                    }
                    Message::Disconnect if !seat.inbox.is_stale_goodbye(seq) => {
                        let reason = ServerDisconnectReason::Left;
                        return Some(ServerEvent::Disconnected { peer, player_id, reason });
                    }
                    Message::Disconnect | Message::StartGame => return None,
                    _ => PeerError::WrongDirection(message.op()),
                },
            };
            seat.may_report_error(now).then_some(ServerEvent::Error { peer, player_id, error })
        });
        match (seated, decoded) {
            (Some(Some(ServerEvent::Disconnected { reason, .. })), _) => {
                self.end_sessions([peer], reason);
            }
            (Some(Some(event)), _) if self.has_room_for_event() => self.events.push_back(event),
            (None, Ok(Packet { seq, message: Message::Login { username } })) => {
                self.admit(peer, seq, username);
            }
            _ => {}
        }
    }

    pub(super) fn on_timeout(&mut self) {
        let mut ended = Vec::new();
        while let Some(peer) = self.roster.pop_due(self.now) {
            let config = &self.config;
            let now = self.now;
            let game = &self.game;
            let outcome = self.roster.with(config, peer, |seat| seat.on_timeout(config, now, game));
            if let Some(Err(reason)) = outcome {
                ended.extend(self.unseat(peer, reason));
            }
        }
        self.clear_away(ended);
    }

    pub(super) fn end_sessions(
        &mut self,
        peers: impl IntoIterator<Item = Peer>,
        reason: ServerDisconnectReason,
    ) {
        let ended = peers.into_iter().filter_map(|peer| self.unseat(peer, reason)).collect();
        self.clear_away(ended);
    }

    fn admit(&mut self, peer: Peer, seq: u32, username: Username) {
        if !self.has_room_for_event() {
            return;
        }
        if self.is_shut_down || self.players.len() >= self.config.max_clients {
            let reason =
                if self.is_shut_down { RejectReason::UNKNOWN } else { RejectReason::SERVER_FULL };
            self.send_parting(peer, Message::LoginRejected { reason });
            return self.events.push_back(ServerEvent::Rejected { peer, reason });
        }
        let player_id = self.unused_player_id();
        let numbers = SeqCounter::starting_at(self.rng.next_u32());
        let seat = Seat::new(&self.config, self.now, player_id, seq, numbers);
        self.roster.insert(&self.config, peer, seat);
        self.players.insert(player_id, peer);
        self.events.push_back(ServerEvent::Joined { peer, player_id, username });
    }

    /// Frees a seat, and gives its player id for [`Self::clear_away`].
    fn unseat(&mut self, peer: Peer, reason: ServerDisconnectReason) -> Option<u32> {
        use ServerDisconnectReason::{HandshakeTimeout, IdleTimeout, Left};

        let seat = self.roster.remove(peer)?;
        let player_id = seat.player_id;
        let is_listening = !matches!(reason, Left | HandshakeTimeout | IdleTimeout);
        let has_ship = self.game.entities.contains_key(&player_id);
        // Nothing else ends the original client's game. It has no keep-alive, so it may still be
        // there after a silence.
        if has_ship && reason != Left && seat.is_proven() && !seat.blocked {
            let no_health = Message::HealthUpdate {
                entity_id: player_id,
                current_health: 0.0,
                max_health: MAX_HEALTH,
            };
            self.send_parting(peer, no_health);
        }
        if is_listening && seat.may_send(Op::EntityDead.size() + Op::LoginRejected.size()) {
            if has_ship {
                self.send_parting(peer, Message::EntityDead { entity_id: player_id });
            }
            self.send_parting(peer, Message::LoginRejected { reason: RejectReason::UNKNOWN });
        }
        self.players.remove(&player_id);
        self.events.push_back(ServerEvent::Disconnected { peer, player_id, reason });
        Some(player_id)
    }

    /// Kills the ships of players who have gone, which may put others past their backlog in turn.
    fn clear_away(&mut self, mut gone: Vec<u32>) {
        if gone.is_empty() {
            return;
        }
        while let Some(ship) = gone.pop() {
            if self.game.entities.remove(&ship).is_some() {
                self.live_ships -= 1;
                let change = Change::Killed(ship);
                for peer in self.roster.publish(&self.config, self.now, &self.game, change) {
                    gone.extend(self.unseat(peer, ServerDisconnectReason::Backlog));
                }
            }
        }
        self.roster.drop_stale_turns();
    }

    fn send_parting(&mut self, peer: Peer, message: Message) {
        if message.op().code(self.config.dialect).is_some() {
            // A full queue loses it, as the network may.
            _ = self.parting.push((peer, message), 1);
        }
    }

    fn has_room_for_event(&self) -> bool {
        self.events.len() < MAX_QUEUED_EVENTS
    }
}

impl SessionServer for Server {
    /// The player's id.
    type Member = u32;

    fn members(&self) -> impl Iterator<Item = (u32, Peer)> {
        self.players()
    }

    fn member_count(&self) -> usize {
        self.players.len()
    }

    fn kick_peer(&mut self, now: Instant, peer: Peer) -> bool {
        self.roster.player_id(peer).is_some_and(|player_id| self.kick(now, player_id).is_ok())
    }

    fn shut_down(&mut self, now: Instant) {
        Server::shut_down(self, now);
    }

    fn ended(event: &ServerEvent) -> Option<(Peer, Ending)> {
        use ServerDisconnectReason as Reason;

        Some(match *event {
            ServerEvent::Rejected { peer, reason: RejectReason::SERVER_FULL } => {
                (peer, Ending::Full)
            }
            ServerEvent::Rejected { peer, .. } => (peer, Ending::ShutDown),
            ServerEvent::Disconnected { peer, reason, .. } => match reason {
                Reason::Left => (peer, Ending::Left),
                Reason::HandshakeTimeout | Reason::IdleTimeout => (peer, Ending::TimedOut),
                Reason::Unacknowledged | Reason::Backlog => (peer, Ending::Backlog),
                Reason::Kicked => (peer, Ending::Kicked),
                Reason::ShutDown => (peer, Ending::ShutDown),
            },
            _ => return None,
        })
    }
}
