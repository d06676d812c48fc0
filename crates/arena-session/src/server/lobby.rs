//! Seats players in the room, and tells everyone what happens there.
//!
//! The rules are `lobby-flow`'s. After each change, the room's events go to the game, and every
//! player is sent the whole list of players and then any new phase. One message in thus costs one
//! out to each player, so the changes of a player who makes too many are announced together a
//! little later. So are those of a crowd, if the config asks for that.

use alloc::collections::BTreeSet;
use alloc::vec::Vec;
use core::time::Duration;

use arena_packets::{Features, List, NO_COUNTDOWN, Packet, Player};
use bytes::Bytes;
use lobby_flow::room::{self, Phase};
use tickwire_core::Instant;
use tickwire_core::connections::Key;

use super::connection::{MatchSession, Seat};
use super::{Server, ServerDisconnectReason, ServerEvent};
use crate::outbox::{Outbox, shared};
use crate::values::phase_to_wire;
use crate::{ClientId, SendError};

/// How long changes that come too fast are gathered into one announcement.
const COALESCE_TIME: Duration = Duration::from_millis(250);
/// How long a player may go on sending inputs after a match. The news may need several resends.
const LATE_INPUT_GRACE: Duration = Duration::from_secs(10);

/// Changes to the room that came too fast, and wait to be announced together.
#[derive(Clone, Copy, Debug)]
pub(super) struct DeferredAnnouncement {
    pub(super) at: Instant,
    has_phase: bool,
}

/// Hands out client ids and entity ids.
#[derive(Debug, Default)]
pub(super) struct IdAllocator {
    last_client: u16,
    highest_entity: u32,
    freed_entities: BTreeSet<u32>,
}

impl Server {
    pub(super) fn join(&mut self, key: Key, features: Features, name: &str) {
        let id = self.free_client_id();
        if let Err(error) = self.room.join(self.now, id, name, ()) {
            return self.end(key, ServerDisconnectReason::Refused(error));
        }
        self.ids.last_client = id.0;
        let entity_id = self.ids.freed_entities.pop_first().unwrap_or_else(|| {
            self.ids.highest_entity += 1;
            self.ids.highest_entity
        });
        let connection = &mut self.connections[key];
        let mut seat = Seat::new(id, entity_id, features, connection.link());
        seat.play.is_streaming = self.is_streaming;
        connection.state.seat = Some(seat);
        let peer = connection.peer();
        self.events.push_back(ServerEvent::Joined {
            peer,
            client: id,
            entity_id,
            name: name.into(),
        });
        self.connections.admit(self.now, key);

        // The others are told first: the newcomer's answer already has the phase that results.
        let update = self.announce();
        self.by_client.insert(id, key);
        let players = self.players();
        let answer = [
            Packet::AssignClientId { client_id: id.0, entity_id },
            Packet::LobbyState { players: List::new(&players) },
            self.match_state(self.room.view().phase()),
        ];
        let talking = self.talking.iter().map(|&speaker| voice_state(speaker, true));
        let messages: Vec<_> = answer
            .into_iter()
            .map(encode_checked)
            .chain(update)
            .chain(talking.map(encode_checked))
            .collect();
        let outbox = &mut self.connections[key].state.outbox;
        if messages.into_iter().try_for_each(|it| outbox.push_reliable(it)).is_err() {
            self.overflowed.push(key);
        }
        self.connections.wake(key);
    }

    pub(super) fn unseat(&mut self, seat: &Seat) {
        self.by_client.remove(&seat.id);
        self.ids.freed_entities.insert(seat.entity_id);
        self.set_talking(seat.id, false);
        _ = self.room.leave(self.now, seat.id);
        self.announce();
        if self.by_client.is_empty() {
            self.set_recording(false);
        }
    }

    pub(super) fn set_talking(&mut self, speaker: ClientId, is_talking: bool) {
        let changed =
            if is_talking { self.talking.insert(speaker) } else { self.talking.remove(&speaker) };
        if changed {
            let message = encode_checked(voice_state(speaker, is_talking));
            self.for_all_but(speaker, |outbox, _| outbox.push_reliable(message.clone()));
        }
    }

    pub(super) fn set_recording(&mut self, is_recording: bool) {
        if core::mem::replace(&mut self.is_recording, is_recording) != is_recording {
            self.events.push_back(ServerEvent::Recording(is_recording));
        }
    }

    /// Tells everyone what has changed in the room. Gives the LOBBY_UPDATE, if there was one.
    pub(super) fn announce(&mut self) -> Option<Bytes> {
        let changes = self.take_room_events();
        let is_due = self.deferred.is_some_and(|deferred| deferred.at <= self.now);
        let mut phases = changes.or(is_due.then(Vec::new))?;
        if !is_due && phases.is_empty() && self.by_client.len() >= self.config.batch_from {
            self.defer(false);
            return None;
        }
        if self.deferred.take().is_some_and(|deferred| deferred.has_phase) && phases.is_empty() {
            phases.push(self.room.view().phase());
        }
        if self.connections.is_shut_down() {
            return None;
        }
        let is_counting = self.room.view().phase() == Phase::Countdown;
        let countdown_ms = if is_counting { self.remaining_ms() } else { NO_COUNTDOWN };
        let update = encode_checked(Packet::LobbyUpdate {
            countdown_ms,
            players: List::new(&self.players()),
        });
        self.for_all_but(ClientId::NOBODY, |outbox, is_blocked| {
            outbox.push_lobby_update(update.clone(), is_blocked)
        });
        for phase in phases {
            self.broadcast(encode_checked(self.match_state(phase)));
        }
        Some(update)
    }

    /// As `announce`, but later and together, so that one player cannot fill the others' queues.
    pub(super) fn announce_later(&mut self) {
        if let Some(phases) = self.take_room_events() {
            self.defer(!phases.is_empty());
        }
    }

    fn defer(&mut self, has_phase: bool) {
        let first = DeferredAnnouncement { at: self.now + COALESCE_TIME, has_phase: false };
        self.deferred.get_or_insert(first).has_phase |= has_phase;
    }

    /// Queues a reliable message for every player.
    pub(super) fn broadcast(&mut self, message: Bytes) {
        self.for_all_but(ClientId::NOBODY, |outbox, _| outbox.push_reliable(message.clone()));
    }

    /// Gives `queue` each other player's outbox, and whether that player is blocked.
    pub(super) fn for_all_but(
        &mut self,
        except: ClientId,
        mut queue: impl FnMut(&mut Outbox, bool) -> Result<(), SendError>,
    ) {
        for (_, &key) in self.by_client.iter().filter(|(id, _)| **id != except) {
            let connection = &mut self.connections[key];
            let is_blocked = connection.is_blocked();
            if queue(&mut connection.state.outbox, is_blocked).is_err() {
                self.overflowed.push(key);
            }
            self.connections.wake(key);
        }
    }

    /// Passes the room's events to the game. Gives the phases among them, if there were any events.
    fn take_room_events(&mut self) -> Option<Vec<Phase>> {
        let mut changes: Option<Vec<Phase>> = None;
        while let Some(event) = self.room.poll_event() {
            let phases = changes.get_or_insert_default();
            if let room::Event::Phase(phase) = event {
                phases.push(phase);
                self.on_phase(phase);
            }
            self.events.push_back(ServerEvent::Room(event));
        }
        changes
    }

    fn on_phase(&mut self, phase: Phase) {
        self.is_streaming = false;
        if !matches!(phase, Phase::Playing | Phase::Ended) {
            return;
        }
        for &key in self.by_client.values() {
            let link = self.connections[key].link();
            match &mut self.connections[key].state.seat {
                Some(seat) if phase == Phase::Playing => {
                    seat.play = MatchSession::new(seat.features, link)
                }
                Some(seat) => seat.late_inputs_until = Some(self.now + LATE_INPUT_GRACE),
                None => {}
            }
        }
    }

    fn free_client_id(&self) -> ClientId {
        let last = self.ids.last_client;
        // 0xffff stays unused, as some clients take it for nobody.
        let mut ids = (last + 1..u16::MAX).chain(1..=last).map(ClientId);
        ids.find(|id| !self.by_client.contains_key(id)).expect("there are more ids than seats")
    }

    fn players(&self) -> Vec<Player<'_>> {
        let players = self.room.view().players().map(|player| Player {
            client_id: player.id.0,
            flags: u8::from(player.is_ready) * Player::READY
                + u8::from(player.is_host) * Player::HOST,
            name: &player.name,
        });
        players.collect()
    }

    pub(super) fn match_state(&self, phase: Phase) -> Packet<'static> {
        let remaining_ms = if phase == self.room.view().phase() { self.remaining_ms() } else { 0 };
        Packet::MatchState { phase: phase_to_wire(phase), remaining_ms }
    }

    fn remaining_ms(&self) -> u32 {
        let remaining = self.room.view().remaining(self.now).unwrap_or_default();
        remaining.as_millis().min((NO_COUNTDOWN - 1).into()) as u32
    }
}

fn voice_state(speaker: ClientId, is_talking: bool) -> Packet<'static> {
    Packet::VoiceState { speaker: speaker.0, talking: is_talking.into() }
}

/// Encodes a packet whose fields the server has already held to their limits.
pub(super) fn encode_checked(packet: Packet<'_>) -> Bytes {
    shared(packet).expect("names and chat are checked as they come in")
}
