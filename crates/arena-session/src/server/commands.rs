//! What the game asks of the server.

use core::net::SocketAddr;

use arena_packets::{EncodeError, List, Packet, PacketType};
use lobby_flow::room::View;
use tickwire_core::connections::Key;
use tickwire_core::{Delivery, Instant, Seq};

use super::{Pose, Server, ServerDisconnectReason};
use crate::discovery::Status;
use crate::outbox::shared;
use crate::values::MAX_GAME_BYTES;
use crate::{ClientId, Kill, Particle, SendError, ShotReport, VoiceFrame};

impl Server {
    /// The players and the phase.
    pub fn room(&self) -> &View<ClientId> {
        self.room.view()
    }

    /// What a [`Responder`](crate::discovery::Responder) should say of this server.
    pub fn status(&self) -> Status {
        let players = self.by_client.len() as u16;
        let capacity = self.room.capacity() as u16;
        Status { players, capacity, phase: self.room().phase() }
    }

    /// Where a player connects from.
    pub fn address(&self, client: ClientId) -> Option<SocketAddr> {
        Some(self.connections[self.key(client).ok()?].link().address())
    }

    /// Whether the host player has diagnostics running.
    pub fn is_recording(&self) -> bool {
        self.is_recording
    }

    /// Makes this the snapshot that every player gets next, during a match.
    ///
    /// Ticks may skip and wrap, but never go back, even from one match to the next. Nothing is
    /// encoded until it is transmitted, so a player who was blocked gets only the newest.
    pub fn send_snapshot(&mut self, tick: u32, snapshot: &[u8]) -> Result<(), SendError> {
        self.check_playing()?;
        self.sender.push(tick, snapshot).map_err(|error| match error {
            delta_rle::SendError::TooLarge { len, limit } => {
                EncodeError::TooLong { len, limit }.into()
            }
            _ => SendError::OutOfOrder(tick),
        })?;
        self.newest_tick = Some(tick);
        self.is_streaming = true;
        self.offer_snapshot();
        Ok(())
    }

    /// Remembers a player's pose in the snapshot of this tick, for shots to look back at.
    pub fn record_pose(
        &mut self,
        client: ClientId,
        tick: u32,
        pose: Pose,
    ) -> Result<(), SendError> {
        self.check_playing()?;
        let key = self.key(client)?;
        let seat =
            self.connections[key].state.seat.as_mut().ok_or(SendError::UnknownClient(client))?;
        let is_new = seat.play.poses.record(Seq(tick), pose, self.config.max_rewind);
        is_new.then_some(()).ok_or(SendError::OutOfOrder(tick))
    }

    /// Holds a client's `view_tick` to between the newest snapshot and
    /// [`max_rewind`](crate::ServerConfig::max_rewind) ticks before it.
    pub fn rewind(&self, view_tick: u32) -> u32 {
        let newest = self.newest_tick.unwrap_or(view_tick);
        let behind = Seq(newest).since(Seq(view_tick)).clamp(0, self.config.max_rewind.into());
        newest.wrapping_sub(behind as u32)
    }

    /// The last pose recorded for a player at or before this tick, if it is still remembered.
    pub fn pose_at(&self, client: ClientId, tick: u32) -> Option<Pose> {
        self.connections[self.key(client).ok()?].state.seat.as_ref()?.play.poses.at(Seq(tick))
    }

    /// Every player that has a [`pose_at`](Self::pose_at) this tick, in order of id.
    pub fn poses_at(&self, tick: u32) -> impl Iterator<Item = (ClientId, Pose)> {
        self.by_client.iter().filter_map(move |(&client, &key)| {
            Some((client, self.connections[key].state.seat.as_ref()?.play.poses.at(Seq(tick))?))
        })
    }

    /// Shows a shooter how its shot was judged. It may be lost.
    pub fn send_shot_report(&mut self, to: ClientId, report: &ShotReport) -> Result<(), SendError> {
        let packet = Packet::ShotDebugReport {
            shot_input_tick: report.input_tick,
            origin: report.origin,
            direction: report.direction,
            hit: report.hit.is_some().into(),
            hit_point: report.hit.unwrap_or_default(),
            capsules: List::new(&report.capsules),
        };
        self.send(to, Delivery::Unreliable, packet)
    }

    /// Tells everyone of a death, during a match.
    pub fn send_kill(&mut self, Kill { killer, victim, cause }: Kill) -> Result<(), SendError> {
        self.check_playing()?;
        let packet = Packet::KillEvent { killer: killer.0, victim: victim.0, cause };
        self.send_to_all(Delivery::Reliable, packet)
    }

    /// Shows everyone an effect. It may be lost.
    pub fn send_particle(&mut self, particle: &Particle) -> Result<(), SendError> {
        let &Particle { kind, position, direction, ref extra } = particle;
        SendError::check_len(extra.len(), MAX_GAME_BYTES)?;
        let packet = Packet::ParticleSpawn { kind, position, direction, extra };
        self.send_to_all(Delivery::Unreliable, packet)
    }

    /// Sends everyone a chat message from [`ClientId::NOBODY`].
    pub fn send_chat(&mut self, text: &str) -> Result<(), SendError> {
        self.send_to_all(Delivery::Reliable, Packet::TextChat { sender: 0, text })
    }

    /// Passes a frame on to these listeners, leaving out its speaker and any who have gone.
    ///
    /// It is refused if the speaker has gone. On a narrow link, voice gets the room that all else
    /// leaves, and a frame that has waited 100 ms for it is dropped.
    pub fn relay_voice(
        &mut self,
        frame: &VoiceFrame,
        listeners: impl IntoIterator<Item = ClientId>,
    ) -> Result<(), SendError> {
        let &VoiceFrame { speaker, sequence, ref opus } = frame;
        let packet = Packet::VoiceFrame { speaker: speaker.0, sequence, opus };
        self.key(speaker)?;
        packet.encoded_len()?;
        for listener in listeners.into_iter().filter(|&listener| listener != speaker) {
            if let Ok(key) = self.key(listener) {
                let connection = &mut self.connections[key];
                let is_blocked = connection.is_blocked();
                connection.state.outbox.push_voice(self.now, speaker.0, packet, is_blocked)?;
                self.connections.wake(key);
            }
        }
        Ok(())
    }

    /// Sends one player a packet of the game's own: type 192 to 255, and up to 60,000 bytes.
    pub fn send_game(
        &mut self,
        to: ClientId,
        delivery: Delivery,
        packet_type: PacketType,
        body: &[u8],
    ) -> Result<(), SendError> {
        SendError::check_len(body.len(), MAX_GAME_BYTES)?;
        self.send(to, delivery, Packet::Game { packet_type, body })
    }

    /// As [`send_game`](Self::send_game), to everyone. As with any reliable broadcast, a player
    /// whose queue is full is disconnected.
    pub fn broadcast_game(
        &mut self,
        delivery: Delivery,
        packet_type: PacketType,
        body: &[u8],
    ) -> Result<(), SendError> {
        SendError::check_len(body.len(), MAX_GAME_BYTES)?;
        self.send_to_all(delivery, Packet::Game { packet_type, body })
    }

    /// Ends the running match. Its last snapshot still goes out, and may arrive after the news.
    pub fn end_match(&mut self, now: Instant) -> Result<(), SendError> {
        let phase = self.room().phase();
        self.now = self.now.max(now);
        self.room.end_match(self.now).map_err(|_| SendError::WrongPhase(phase))?;
        self.announce();
        self.end_overflowed();
        Ok(())
    }

    /// Takes the time limit off the running match, as for overtime, and tells everyone. It then runs
    /// until [`end_match`](Self::end_match).
    pub fn hold_match(&mut self) -> Result<(), SendError> {
        let phase = self.room().phase();
        let is_timed = self.room.poll_timeout().is_some();
        self.room.hold_match().map_err(|_| SendError::WrongPhase(phase))?;
        if is_timed {
            self.send_to_all(Delivery::Reliable, self.match_state(phase))?;
        }
        Ok(())
    }

    /// Removes a player. One who asked for [`Features::GOODBYE`](crate::Features::GOODBYE) is sent
    /// the message, of up to 255 bytes.
    pub fn kick(&mut self, now: Instant, client: ClientId, message: &str) -> Result<(), SendError> {
        let key = self.key(client)?;
        SendError::check_len(message.len(), u8::MAX.into())?;
        self.now = self.now.max(now);
        self.end_saying(key, ServerDisconnectReason::Kicked, message);
        self.end_overflowed();
        Ok(())
    }

    /// Ends every session, and admits no more. Keep polling until there is no deadline.
    pub fn shut_down(&mut self, now: Instant) {
        self.now = self.now.max(now);
        self.talking.clear();
        for key in self.connections.shut_down() {
            self.end(key, ServerDisconnectReason::ShutDown);
        }
    }

    fn send(
        &mut self,
        to: ClientId,
        delivery: Delivery,
        packet: Packet<'_>,
    ) -> Result<(), SendError> {
        self.send_on(self.key(to)?, delivery, packet)
    }

    fn send_to_all(&mut self, delivery: Delivery, packet: Packet<'_>) -> Result<(), SendError> {
        if delivery == Delivery::Unreliable {
            packet.encoded_len()?;
            self.for_all_but(ClientId::NOBODY, |outbox, is_blocked| {
                outbox.push(delivery, packet, is_blocked)
            });
        } else {
            self.broadcast(shared(packet)?);
            self.end_overflowed();
        }
        Ok(())
    }

    fn key(&self, client: ClientId) -> Result<Key, SendError> {
        self.by_client.get(&client).copied().ok_or(SendError::UnknownClient(client))
    }

    fn check_playing(&self) -> Result<(), SendError> {
        if self.is_playing() { Ok(()) } else { Err(SendError::WrongPhase(self.room().phase())) }
    }
}
