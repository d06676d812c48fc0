//! What the client does with each packet.
//!
//! A packet that is malformed, out of place, or of an extension that was not asked for becomes an
//! error event, and the session goes on. The server sends the whole list of players each time, and
//! the view turns that into events. Once too many events are unpolled, packets are no longer read:
//! an unreliable one is dropped, and one that may be reliable ends the session.

use core::time::Duration;

use arena_packets::{Features, List, Packet, PacketType};
use bytes::Bytes;
use delta_rle::Received;
use lobby_flow::room::{self, Phase};

use super::{Client, ClientDisconnectReason, ClientEvent, ClientState};
use crate::values::{MAX_GAME_BYTES, may_be_reliable, phase_from_wire};
use crate::{ClientId, Kill, Particle, PeerError, ShotReport, VoiceFrame};

/// How many events may wait to be polled. Each 256 bytes count as one more.
const MAX_UNPOLLED: usize = 65_536;

impl Client {
    pub(super) fn receive(&mut self, bytes: &[u8]) {
        if self.state() == ClientState::Disconnected {
            return;
        }
        self.heard_at = self.now;
        if self.unpolled >= MAX_UNPOLLED {
            if may_be_reliable(bytes) {
                self.end(ClientDisconnectReason::Backlog);
            }
            return;
        }
        let before = self.events.len();
        let outcome =
            Packet::decode(bytes).map_err(PeerError::from).and_then(|packet| match self.state() {
                ClientState::Joining => self.receive_while_joining(packet),
                _ => self.receive_in_room(packet, bytes),
            });
        self.events.extend(outcome.err().map(ClientEvent::Error));
        if self.events.len() > before {
            let is_snapshot = delta_rle::Packet::has_type(bytes.first().copied().unwrap_or(0));
            self.unpolled +=
                self.events.len() - before + if is_snapshot { 0 } else { bytes.len() / 256 };
        }
    }

    fn receive_while_joining(&mut self, packet: Packet<'_>) -> Result<(), PeerError> {
        match packet {
            Packet::AssignClientId { client_id, entity_id } => {
                let client = ClientId(client_id);
                self.id = Some(client);
                self.events.push_back(ClientEvent::Joined { client, entity_id });
                self.ping();
            }
            Packet::JoinFailed { reason, message } => {
                self.end(ClientDisconnectReason::Refused { reason, message: message.into() });
            }
            // A server answers pings before the join too, and an observer sees those answers.
            Packet::Pong { .. } => {}
            _ => return Err(PeerError::NotJoined(packet.packet_type())),
        }
        Ok(())
    }

    fn receive_in_room(&mut self, packet: Packet<'_>, bytes: &[u8]) -> Result<(), PeerError> {
        let packet_type = packet.packet_type();
        if !self.config.features.contains(extension_of(packet_type)) {
            return Err(PeerError::Unexpected(packet_type));
        }
        let event = match packet {
            Packet::UpdateRegistry { .. }
            | Packet::UpdateRegistryDelta { .. }
            | Packet::CompactDelta { .. }
            | Packet::SnapshotPart { .. }
            | Packet::RepairedPart { .. } => return self.snapshot_packet(bytes),
            Packet::LobbyState { players } => return self.lobby(players, None),
            Packet::LobbyUpdate { countdown_ms, players } => {
                return self.lobby(players, Some(countdown_ms));
            }
            Packet::MatchState { phase, remaining_ms } => {
                let phase = phase_from_wire(phase).ok_or(PeerError::UnknownPhase(phase.0))?;
                let remaining = (remaining_ms > 0).then(|| millis(remaining_ms));
                let Some(event) = self.room.set_phase(self.now, phase, remaining) else {
                    return Ok(());
                };
                self.last_input = None;
                ClientEvent::Room(event)
            }
            Packet::Pong { timestamp } => {
                // A repeat, or an answer to no ping, measures nothing.
                let place = self.pings.iter().position(|sent| sent.as_micros() == timestamp);
                let Some(sent) = place.and_then(|place| self.pings.remove(place)) else {
                    return Ok(());
                };
                self.round_trip.update(self.now - sent);
                ClientEvent::RoundTrip(self.now - sent)
            }
            Packet::KillEvent { killer, victim, cause } => ClientEvent::Kill(Kill {
                killer: ClientId(killer),
                victim: ClientId(victim),
                cause,
            }),
            Packet::ParticleSpawn { extra: body, .. } | Packet::Game { body, .. }
                if body.len() > MAX_GAME_BYTES =>
            {
                return Err(PeerError::TooLong(packet_type));
            }
            Packet::ParticleSpawn { kind, position, direction, extra } => {
                let extra = Bytes::copy_from_slice(extra);
                ClientEvent::Particle(Particle { kind, position, direction, extra })
            }
            Packet::ShotDebugReport {
                shot_input_tick,
                origin,
                direction,
                hit,
                hit_point,
                capsules,
            } => ClientEvent::ShotReport(ShotReport {
                input_tick: shot_input_tick,
                origin,
                direction,
                hit: (hit != 0).then_some(hit_point),
                capsules: capsules.iter().collect(),
            }),
            Packet::TextChat { sender, text } => {
                ClientEvent::Chat { sender: ClientId(sender), text: text.into() }
            }
            Packet::VoiceFrame { speaker, sequence, opus } => {
                let speaker = ClientId(speaker);
                let opus = Bytes::copy_from_slice(opus);
                ClientEvent::Voice(VoiceFrame { speaker, sequence, opus })
            }
            Packet::VoiceState { speaker, talking } => {
                ClientEvent::Talking { speaker: ClientId(speaker), is_talking: talking != 0 }
            }
            Packet::Game { body, .. } => {
                ClientEvent::Game { packet_type, body: Bytes::copy_from_slice(body) }
            }
            Packet::Goodbye { reason, message } => {
                self.end(ClientDisconnectReason::Dismissed { reason, message: message.into() });
                return Ok(());
            }
            Packet::AssignClientId { .. } | Packet::JoinFailed { .. } => {
                return Err(PeerError::AlreadyJoined(packet_type));
            }
            _ => return Err(PeerError::Unexpected(packet_type)),
        };
        self.events.push_back(event);
        Ok(())
    }

    fn snapshot_packet(&mut self, bytes: &[u8]) -> Result<(), PeerError> {
        let received = self.receiver.handle(bytes)?;
        self.may_have_answers = true;
        if let Received::Snapshot(tick) = received
            && !self.has_snapshot_event
        {
            self.has_snapshot_event = true;
            self.events.push_back(ClientEvent::Snapshot(tick));
        }
        Ok(())
    }

    fn lobby(
        &mut self,
        players: List<'_, arena_packets::Player<'_>>,
        countdown_ms: Option<u32>,
    ) -> Result<(), PeerError> {
        // Ids are unique, so a longer list only repeats itself.
        let players = players.iter().take(1 << 16).map(|listed| {
            room::Player::new(ClientId(listed.client_id), listed.name, ())
                .ready(listed.flags & arena_packets::Player::READY != 0)
                .host(listed.flags & arena_packets::Player::HOST != 0)
        });
        self.events.extend(self.room.set_players(players).into_iter().map(ClientEvent::Room));
        if let Some(left) = countdown_ms.filter(|&left| left != arena_packets::NO_COUNTDOWN)
            && self.room.phase() == Phase::Countdown
        {
            self.room.set_phase(self.now, Phase::Countdown, Some(millis(left)));
        }
        Ok(())
    }
}

/// What a client must have asked for to be sent this type.
fn extension_of(packet_type: PacketType) -> Features {
    match packet_type {
        PacketType::COMPACT_DELTA => Features::COMPACT_DELTAS,
        PacketType::SNAPSHOT_PART | PacketType::REPAIRED_PART => Features::ACKNOWLEDGEMENTS,
        PacketType::GOODBYE => Features::GOODBYE,
        _ => Features::NONE,
    }
}

fn millis(millis: u32) -> Duration {
    Duration::from_millis(millis.into())
}
