//! What the application can send.

use bnet_proto::Sender;
use bnet_proto::v2::*;
use tickwire_core::Instant;

use super::Client;
use crate::SendError;
use crate::outbox::Outgoing;

impl Client {
    /// Sends any message that a client may. Nothing can be sent before
    /// [`ClientEvent::Authenticated`](crate::ClientEvent::Authenticated).
    pub fn send(&mut self, message: impl Into<Message>) -> Result<(), SendError> {
        let message = message.into();
        let case = message.case();
        if case.sender() != Sender::Client || case == Case::Authentication {
            return Err(SendError::WrongCase(case));
        }
        self.push(Outgoing::Message(&message), Some(case), None)
    }

    /// Sends an encoded envelope as it is, such as one from [`encode_raw`] or a newer schema.
    pub fn send_raw(&mut self, envelope: &[u8]) -> Result<(), SendError> {
        self.push(Outgoing::Raw(envelope), Case::of(envelope), None)
    }

    /// Pings now, besides the regular pings. One ping is timed at a time.
    pub fn ping(&mut self, now: Instant) -> Result<(), SendError> {
        self.now = self.now.max(now);
        self.push(Outgoing::Message(&Ping {}.into()), Some(Case::Ping), Some(self.now))
    }

    /// Starts the logout countdown, which a move cancels. When the entity that `get_self` named
    /// then vanishes, the client closes with [`Logout`](crate::DisconnectReason::Logout).
    pub fn request_logout(&mut self) -> Result<(), SendError> {
        self.send(RequestLogoutCmsg {})
    }

    /// Walks along `tiles`, the first of which is next to the entity.
    pub fn walk(&mut self, tiles: impl IntoIterator<Item = Vec3>) -> Result<(), SendError> {
        self.send_path(tiles, false)
    }

    /// Adds `tiles` to the end of the current walk.
    pub fn extend_walk(&mut self, tiles: impl IntoIterator<Item = Vec3>) -> Result<(), SendError> {
        self.send_path(tiles, true)
    }

    /// Stops walking.
    pub fn stop(&mut self) -> Result<(), SendError> {
        self.send(MoveActiveEntity::default())
    }

    /// Attacks an entity.
    pub fn attack(&mut self, entity_id: u64, attack_id: u64, level: u32) -> Result<(), SendError> {
        self.send(AttackEntityCmsg { entity_id, used_attack_id: attack_id, skill_level: level })
    }

    /// Uses a skill on an entity.
    pub fn use_skill_on(
        &mut self,
        entity_id: u64,
        skill_id: u64,
        level: u32,
    ) -> Result<(), SendError> {
        self.send(ActivateSkillCmsg { target_entity_id: entity_id, ..skill(skill_id, level) })
    }

    /// Uses a skill on a tile.
    pub fn use_skill_at(&mut self, tile: Vec3, skill_id: u64, level: u32) -> Result<(), SendError> {
        self.send(ActivateSkillCmsg { target_position: Some(tile), ..skill(skill_id, level) })
    }

    /// Uses an item that needs no arguments.
    pub fn use_item(&mut self, item_id: u64) -> Result<(), SendError> {
        self.send(UseItemCmsg { item_id, args: None })
    }

    /// Puts an item in an equipment slot.
    pub fn equip(&mut self, item_id: u64, unique_id: u64, slot: u32) -> Result<(), SendError> {
        self.send(EquipItemCmsg { item_id, unique_id, slot })
    }

    /// Empties an equipment slot.
    pub fn unequip(&mut self, slot: u32) -> Result<(), SendError> {
        self.send(UnequipItemCmsg { slot })
    }

    /// Says something to all who are near.
    pub fn say(&mut self, text: &str) -> Result<(), SendError> {
        self.send(ChatCmsg {
            text: text.into(),
            mode: Mode::Public.into(),
            target_player_name: None,
        })
    }

    /// Says something to one player.
    pub fn whisper(&mut self, player_name: &str, text: &str) -> Result<(), SendError> {
        let target_player_name = Some(player_name.into());
        self.send(ChatCmsg { text: text.into(), mode: Mode::Whisper.into(), target_player_name })
    }

    fn send_path(
        &mut self,
        tiles: impl IntoIterator<Item = Vec3>,
        append: bool,
    ) -> Result<(), SendError> {
        let path = DeltaPath::from_tiles(tiles).ok_or(SendError::InvalidPath)?;
        self.send(MoveActiveEntity { append, path: Some(path) })
    }

    fn push(
        &mut self,
        envelope: Outgoing<'_>,
        case: Option<Case>,
        timed_from: Option<Instant>,
    ) -> Result<(), SendError> {
        let max_backlog = self.config.max_backlog;
        let connection = self.connection().filter(|connection| connection.next_ping.is_some());
        let connection = connection.ok_or(SendError::NotAuthenticated)?;
        connection.outbox.push(envelope, max_backlog)?;
        match case {
            Some(Case::Ping) => connection.pings.sent(timed_from),
            Some(Case::RequestLogout) => connection.is_logging_out = true,
            _ => {}
        }
        Ok(())
    }
}

fn skill(attack_id: u64, skill_level: u32) -> ActivateSkillCmsg {
    ActivateSkillCmsg { attack_id, skill_level, ..Default::default() }
}
