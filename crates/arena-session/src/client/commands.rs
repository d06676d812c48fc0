//! What the game asks of the client.

use arena_packets::{Clips, List, Packet, PacketType};
use lobby_flow::room::Phase;
use smallvec::SmallVec;
use tickwire_core::{Delivery, Instant, Seq};

use super::{Client, ClientState};
use crate::values::MAX_GAME_BYTES;
use crate::{ClientId, InputBytes, SendError};

/// The bytes of an INPUT before its entries.
const INPUT_HEADER: usize = 10;

impl Client {
    /// Says whether the player is ready, in the lobby or the countdown.
    pub fn set_ready(&mut self, is_ready: bool) -> Result<(), SendError> {
        self.check_phase(&[Phase::Lobby, Phase::Countdown])?;
        let packet = if is_ready { Packet::PlayerReady } else { Packet::PlayerUnready };
        self.send(Delivery::Reliable, packet)
    }

    /// Asks for the countdown, as the host. If the server's rules do not allow it, nothing happens.
    pub fn start_match(&mut self) -> Result<(), SendError> {
        self.check_phase(&[Phase::Lobby])?;
        self.check_host()?;
        self.send(Delivery::Reliable, Packet::StartMatch)
    }

    /// Sends the input for a tick, of up to 255 bytes, along with those of the ticks just before.
    ///
    /// Ticks are the client's own count, and must rise within a match. `view_tick` is the snapshot
    /// being shown, which the server rewinds to for a shot.
    pub fn send_input(&mut self, tick: u32, view_tick: u32, input: &[u8]) -> Result<(), SendError> {
        self.check_phase(&[Phase::Playing])?;
        SendError::check_len(input.len(), u8::MAX.into())?;
        match self.last_input.map(|last| Seq(tick).since(last)) {
            Some(..=0) => return Err(SendError::OutOfOrder(tick)),
            Some(1) => self.inputs.truncate(self.config.input_redundancy - 1),
            _ => self.inputs.clear(),
        }
        self.last_input = Some(Seq(tick));
        self.inputs.push_front(InputBytes::new(input));

        let room = self.server.and_then(|(_, link)| link.max_unreliable()).unwrap_or(usize::MAX);
        let (mut inputs, mut len) = (SmallVec::<[&[u8]; 16]>::new(), INPUT_HEADER);
        for input in &self.inputs {
            len += 1 + input.len();
            if len <= room || inputs.is_empty() {
                inputs.push(input);
            }
        }
        let packet = Packet::Input { tick, view_tick, inputs: List::new(&inputs) };
        self.outbox.push(Delivery::Unreliable, packet, self.is_blocked)
    }

    /// Says whom the input of this tick fires at, and how that player looked. It may be lost, and
    /// sending it again is harmless.
    pub fn send_shot(
        &mut self,
        tick: u32,
        target: ClientId,
        clips: Clips,
    ) -> Result<(), SendError> {
        self.check_phase(&[Phase::Playing])?;
        let packet =
            Packet::ShotIntent { shot_input_tick: tick, target_client_id: target.0, clips };
        self.send(Delivery::Unreliable, packet)
    }

    /// Sends everyone a message of up to 512 bytes.
    pub fn send_chat(&mut self, now: Instant, text: &str) -> Result<(), SendError> {
        self.check_joined()?;
        let mut chat = self.chat;
        if !chat.allow(self.now.max(now), self.config.chat_rate) {
            return Err(SendError::RateLimited);
        }
        self.send(Delivery::Reliable, Packet::TextChat { sender: 0, text })?;
        self.chat = chat;
        Ok(())
    }

    /// Sends the next Opus frame, of up to 1,275 bytes. It may be lost, and on a narrow link it
    /// gives way to everything else.
    pub fn send_voice(&mut self, opus: &[u8]) -> Result<(), SendError> {
        self.check_joined()?;
        let packet = Packet::VoiceFrame { speaker: 0, sequence: self.voice_sequence, opus };
        self.outbox.push_voice(self.now, 0, packet, self.is_blocked)?;
        self.voice_sequence = self.voice_sequence.wrapping_add(1);
        Ok(())
    }

    /// Tells the others whether the player is talking.
    pub fn set_talking(&mut self, is_talking: bool) -> Result<(), SendError> {
        self.check_joined()?;
        let packet = Packet::VoiceState { speaker: 0, talking: is_talking.into() };
        self.send(Delivery::Reliable, packet)
    }

    /// Starts or stops the server's diagnostics, as the host, if the server allows them.
    pub fn set_recording(&mut self, is_recording: bool) -> Result<(), SendError> {
        self.check_host()?;
        let packet = Packet::PhysicsDiagRecording { recording: is_recording.into() };
        self.send(Delivery::Reliable, packet)
    }

    /// Sends a packet of the game's own: type 192 to 255, and up to 60,000 bytes.
    pub fn send_game(
        &mut self,
        delivery: Delivery,
        packet_type: PacketType,
        body: &[u8],
    ) -> Result<(), SendError> {
        self.check_joined()?;
        SendError::check_len(body.len(), MAX_GAME_BYTES)?;
        self.send(delivery, Packet::Game { packet_type, body })
    }

    pub(super) fn send(&mut self, delivery: Delivery, packet: Packet<'_>) -> Result<(), SendError> {
        self.outbox.push(delivery, packet, self.is_blocked)
    }

    fn check_joined(&self) -> Result<(), SendError> {
        let is_joined = self.state() == ClientState::Joined && !self.is_observer;
        is_joined.then_some(()).ok_or(SendError::NotJoined)
    }

    fn check_phase(&self, allowed: &[Phase]) -> Result<(), SendError> {
        self.check_joined()?;
        let phase = self.room.phase();
        allowed.contains(&phase).then_some(()).ok_or(SendError::WrongPhase(phase))
    }

    fn check_host(&self) -> Result<(), SendError> {
        self.check_joined()?;
        (self.room.host() == self.id).then_some(()).ok_or(SendError::NotHost)
    }
}
