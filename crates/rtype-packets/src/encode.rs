use core::fmt;
use core::ops::Deref;

use crate::{Dialect, Message, Op, Packet};

impl Packet {
    /// The datagram for this packet, if the dialect has its message.
    pub fn encode(&self, dialect: Dialect) -> Result<Datagram, EncodeError> {
        let op = self.message.op();
        let opcode = op.code(dialect).ok_or(EncodeError::NotInDialect { op, dialect })?;
        if dialect == Dialect::Documented
            && matches!(self.message, Message::Ack { acked_sequence_id: Some(_) })
        {
            return Err(EncodeError::LongAck);
        }

        let mut datagram = Datagram { bytes: [0; LONGEST], len: 0 };
        datagram.put([opcode, 0, 0]).u32(self.seq).body(self.message);
        // Every size fits in the field's low byte.
        datagram.bytes[1] = datagram.len;
        Ok(datagram)
    }
}

/// An encoded packet, held inline. It dereferences to its bytes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Datagram {
    bytes: [u8; LONGEST],
    len: u8,
}

const LONGEST: usize = Op::BossState.size();

impl Deref for Datagram {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.bytes[..self.len.into()]
    }
}

impl AsRef<[u8]> for Datagram {
    fn as_ref(&self) -> &[u8] {
        self
    }
}

impl fmt::Debug for Datagram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:02x?}", &**self)
    }
}

/// Why a dialect cannot carry a message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EncodeError {
    /// The dialect has no opcode for it.
    #[error("the {dialect} dialect has no {op}")]
    NotInDialect {
        /// The kind of message that has no opcode in this dialect.
        op: Op,
        /// The dialect that lacks it.
        dialect: Dialect,
    },
    /// Only the released dialect has the long ACK.
    #[error("the documented dialect's ACK has no acked_sequence_id: put the number in seq")]
    LongAck,
}

impl Datagram {
    fn body(&mut self, message: Message) -> &mut Self {
        match message {
            Message::StartGame
            | Message::Disconnect
            | Message::Map
            | Message::Ack { acked_sequence_id: None } => self,
            Message::Login { username } => self.put(username.field()),
            Message::Ack { acked_sequence_id: Some(seq) } => self.u32(seq),
            Message::Input { input_mask } => self.put([input_mask.0]),
            Message::LoginOk { player_id, map_width, map_height } => {
                self.u32(player_id).put(map_width.to_le_bytes()).put(map_height.to_le_bytes())
            }
            Message::EntityNew { entity_id, entity_type, x, y } => {
                self.u32(entity_id).put([entity_type.0]).f32(x).f32(y)
            }
            Message::EntityPos { entity_id, x, y } => self.u32(entity_id).f32(x).f32(y),
            Message::EntityDead { entity_id } => self.u32(entity_id),
            Message::ScoreUpdate { score } => self.u32(score),
            Message::BossSpawn { boss_entity_id, x, y, boss_type } => {
                self.u32(boss_entity_id).f32(x).f32(y).put([boss_type])
            }
            Message::BossState { boss_entity_id, current_hp, max_hp, phase, is_flashing } => {
                self.u32(boss_entity_id).f32(current_hp).f32(max_hp).put([phase, is_flashing])
            }
            Message::BossDeath { boss_entity_id, score } => self.u32(boss_entity_id).u32(score),
            Message::HealthUpdate { entity_id, current_health, max_health } => {
                self.u32(entity_id).f32(current_health).f32(max_health)
            }
            Message::ShieldStatus { player_id, has_shield } => {
                self.u32(player_id).put([has_shield])
            }
            Message::GameEvent { event_type, wave_number, total_waves, level_id } => {
                self.put([event_type, wave_number, total_waves, level_id])
            }
            Message::LoginRejected { reason } => self.put([reason.0]),
        }
    }

    fn put<const N: usize>(&mut self, field: [u8; N]) -> &mut Self {
        self.bytes[self.len.into()..][..N].copy_from_slice(&field);
        self.len += N as u8;
        self
    }

    fn u32(&mut self, value: u32) -> &mut Self {
        self.put(value.to_le_bytes())
    }

    fn f32(&mut self, value: f32) -> &mut Self {
        self.put(value.to_le_bytes())
    }
}
