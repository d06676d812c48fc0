//! What the server does with each packet.
//!
//! A packet first counts against its sender's rate, and against the limit on that sender's unpolled
//! events. Before the join, only a join or a ping is taken. A packet that is malformed or out of
//! place becomes an `Error` event, and the session goes on.

use core::time::Duration;

use arena_packets::{DecodeErrorKind, Features, List, MAX_NAME_LEN, Packet, PacketType, VERSION};
use bytes::Bytes;
use lobby_flow::room::{self, JoinError};
use smallvec::SmallVec;
use tickwire_core::connections::Key;
use tickwire_core::{Delivery, Rate, Seq};

use super::connection::Seat;
use super::lobby::encode_checked;
use super::shots::Intent;
use super::{Server, ServerDisconnectReason, ServerEvent, Shot};
use crate::values::{MAX_GAME_BYTES, may_be_reliable};
use crate::{ClientId, InputBytes, PeerError, VoiceFrame};

/// How many of one peer's events may wait to be polled. Each 256 bytes count as one more.
const MAX_UNPOLLED: usize = 4_096;
/// Twice what Opus makes with 10 ms frames.
const VOICE_RATE: Rate = Rate::new(Duration::from_millis(5), 200);
/// Faster than a person can click.
const ANNOUNCEMENT_RATE: Rate = Rate::new(Duration::from_millis(100), 32);
/// More than the longest game packet.
const POOL_CHUNK: usize = 64 << 10;

impl Server {
    #[inline]
    pub(super) fn receive(&mut self, key: Key, bytes: &[u8]) {
        if !self.is_within_rate(key, bytes) {
            return self.end(key, ServerDisconnectReason::Flooding);
        }
        let session = &mut self.connections[key].state;
        if session.polled_after <= self.events_polled {
            session.unpolled = 0;
        } else if session.unpolled >= MAX_UNPOLLED {
            if may_be_reliable(bytes) {
                self.end(key, ServerDisconnectReason::Flooding);
            }
            return;
        }

        let before = self.events.len();
        let outcome = match session.seat.as_ref().map(|seat| seat.id) {
            Some(client) => self.receive_from_player(key, client, bytes),
            None => self.receive_from_stranger(key, bytes),
        };
        if let Err(error) = outcome {
            let peer = self.connections[key].peer();
            self.events.push_back(ServerEvent::Error { peer, error });
        }
        if self.events.len() > before {
            let session = &mut self.connections[key].state;
            session.unpolled += self.events.len() - before + bytes.len() / 256;
            session.polled_after = self.events_polled + self.events.len() as u64;
        }
    }

    /// The server sets the pace of the answers to its snapshots, so those that are due are free.
    #[inline]
    fn is_within_rate(&mut self, key: Key, bytes: &[u8]) -> bool {
        let packet_type = bytes.first().copied().map(PacketType);
        if let Some(PacketType::SNAPSHOT_ACK | PacketType::PART_REPORT) = packet_type
            && let due @ 1.. = &mut self.connections[key].state.answers_due
        {
            *due -= 1;
            return true;
        }
        self.connections.allow(self.now, key, 1)
    }

    fn receive_from_stranger(&mut self, key: Key, bytes: &[u8]) -> Result<(), PeerError> {
        const JOIN: u8 = PacketType::JOIN_LOBBY.0;
        match (bytes, Packet::decode(bytes)) {
            // Another version may lay the rest out differently.
            (&[JOIN, version, ..], _) if version != VERSION => {
                self.end(key, ServerDisconnectReason::WrongVersion(version));
            }
            ([JOIN, ..], Err(error)) if error.kind() == DecodeErrorKind::NotUtf8 => {
                let error = JoinError::NameInvalid { max: MAX_NAME_LEN };
                self.end(key, ServerDisconnectReason::Refused(error));
            }
            (_, Ok(Packet::JoinLobby { features, name, .. })) => self.join(key, features, name),
            (_, Ok(Packet::Ping { timestamp })) => self.pong(key, timestamp),
            (_, packet) => return Err(PeerError::NotJoined(packet?.packet_type())),
        }
        Ok(())
    }

    #[inline]
    fn receive_from_player(
        &mut self,
        key: Key,
        client: ClientId,
        bytes: &[u8],
    ) -> Result<(), PeerError> {
        let (now, packet) = (self.now, Packet::decode(bytes)?);
        let packet_type = packet.packet_type();
        let refused = |error| PeerError::Refused(packet_type, error);
        let limited = Err(PeerError::RateLimited(packet_type));
        let is_host = self.room.view().host() == Some(client);
        match packet {
            Packet::Input { .. } | Packet::ShotIntent { .. } if !self.is_playing() => {
                if self.seat(key).late_inputs_until.is_none_or(|until| until < now) {
                    return Err(refused(room::Error::WrongPhase(self.room.view().phase())));
                }
            }
            Packet::Input { tick, view_tick, inputs } => self.input(key, tick, view_tick, inputs),
            Packet::ShotIntent { shot_input_tick: input_tick, target_client_id, clips } => {
                let intent = Intent { input_tick, target: ClientId(target_client_id), clips };
                let expires = now + self.config.intent_lifetime;
                if let Some(view_tick) = self.seat(key).play.pairing.intent(now, expires, intent) {
                    self.shot(client, intent, view_tick);
                }
            }
            Packet::SnapshotAck { .. } | Packet::PartReport { .. } => {
                let asked = |seat: &&mut Seat| seat.features.contains(Features::ACKNOWLEDGEMENTS);
                let seat = self.connections[key].state.seat.as_mut().filter(asked);
                let seat = seat.ok_or(PeerError::Unexpected(packet_type))?;
                if seat.play.is_streaming {
                    self.sender.handle(now, &mut seat.play.feed, bytes)?;
                    self.connections.wake(key);
                }
            }
            Packet::Ping { timestamp } => self.pong(key, timestamp),
            Packet::HostReady | Packet::PhysicsDiagRecording { .. } if !is_host => {
                return Err(refused(room::Error::NotHost));
            }
            Packet::PlayerReady | Packet::HostReady | Packet::PlayerUnready => {
                let is_ready = packet != Packet::PlayerUnready;
                self.room.set_ready(now, client, is_ready).map_err(refused)?;
                self.announce_for(key);
            }
            Packet::StartMatch => {
                self.room.start(now, client).map_err(refused)?;
                self.announce_for(key);
            }
            Packet::TextChat { text, .. } => {
                let rate = self.config.chat_rate;
                if !self.seat(key).chat.allow(now, rate) {
                    return limited;
                }
                self.broadcast(encode_checked(Packet::TextChat { sender: client.0, text }));
                self.events.push_back(ServerEvent::Chat { client, text: text.into() });
            }
            Packet::VoiceFrame { sequence, opus, .. } => {
                if !self.seat(key).voice.allow(now, VOICE_RATE) {
                    return limited;
                }
                let frame = VoiceFrame { speaker: client, sequence, opus: self.keep(opus) };
                self.events.push_back(ServerEvent::Voice(frame));
            }
            Packet::VoiceState { talking, .. } => {
                // Stopping is never refused, so nobody is shown talking for ever.
                if talking != 0 && !self.seat(key).announcements.allow(now, ANNOUNCEMENT_RATE) {
                    return limited;
                }
                self.set_talking(client, talking != 0);
            }
            Packet::PhysicsDiagRecording { .. } if !self.config.diagnostics => {
                return Err(PeerError::DiagnosticsOff);
            }
            Packet::PhysicsDiagRecording { recording } => self.set_recording(recording != 0),
            Packet::Game { body, .. } if body.len() > MAX_GAME_BYTES => {
                return Err(PeerError::TooLong(packet_type));
            }
            Packet::Game { body, .. } => {
                let body = self.keep(body);
                self.events.push_back(ServerEvent::Game { client, packet_type, body });
            }
            Packet::JoinLobby { .. } => return Err(PeerError::AlreadyJoined(packet_type)),
            _ => return Err(PeerError::Unexpected(packet_type)),
        }
        Ok(())
    }

    #[inline]
    fn input(&mut self, key: Key, tick: u32, view_tick: u32, inputs: List<'_, &[u8]>) {
        let now = self.now;
        let expires = self.now + self.config.intent_lifetime;
        let seat = self.seat(key);
        let client = seat.id;
        let fresh = seat.play.last_input.map_or(i32::MAX, |last| Seq(tick).since(last)).max(0);
        let fresh: SmallVec<[&[u8]; 16]> = inputs.iter().take(fresh as usize).collect();
        for (age, input) in fresh.iter().enumerate().rev() {
            let tick = tick.wrapping_sub(age as u32);
            let input = InputBytes::new(input);
            self.events.push_back(ServerEvent::Input { client, tick, view_tick, input });
            let play = &mut self.seat(key).play;
            play.last_input = Some(Seq(tick));
            if let Some(intent) = play.pairing.input(now, expires, tick, view_tick) {
                self.shot(client, intent, view_tick);
            }
        }
    }

    fn shot(&mut self, shooter: ClientId, intent: Intent, view_tick: u32) {
        let rewound_tick = self.rewind(view_tick);
        let pose = self.pose_at(intent.target, rewound_tick);
        let distance = pose.map(|pose| pose.distance(&intent.clips));
        self.events.push_back(ServerEvent::Shot(Shot {
            shooter,
            input_tick: intent.input_tick,
            target: intent.target,
            rewound_tick,
            pose,
            seen_clips: intent.clips,
            distance,
            is_within_epsilon: distance.is_some_and(|it| it <= self.config.pose_epsilon),
        }));
    }

    fn pong(&mut self, key: Key, timestamp: u64) {
        _ = self.send_on(key, Delivery::Unreliable, Packet::Pong { timestamp });
    }

    fn announce_for(&mut self, key: Key) {
        let now = self.now;
        if self.seat(key).announcements.allow(now, ANNOUNCEMENT_RATE) {
            self.announce();
        } else {
            self.announce_later();
        }
    }

    fn keep(&mut self, bytes: &[u8]) -> Bytes {
        // Starting over whenever the game holds none of it leaves a whole chunk for each batch.
        if !self.pool.try_reclaim(POOL_CHUNK) && self.pool.capacity() < bytes.len() {
            self.pool.reserve(POOL_CHUNK);
        }
        self.pool.extend_from_slice(bytes);
        self.pool.split().freeze()
    }

    fn seat(&mut self, key: Key) -> &mut Seat {
        let seat = self.connections[key].state.seat.as_mut();
        seat.expect("a player's packet does not end its session")
    }
}
