use crate::{Dialect, EntityType, InputMask, Message, Op, Packet, RejectReason, Username};

/// The first seven bytes of a datagram, which are laid out alike in both dialects.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// [`Op::from_code`] says what it means.
    pub opcode: u8,
    /// The stated length of the whole datagram.
    pub size: u16,
    /// The datagram's number, as in [`Packet::seq`].
    pub seq: u32,
}

impl Header {
    /// Its length in bytes.
    pub const SIZE: usize = 7;

    /// Reads the header, and checks nothing but that it is all there.
    pub fn peek(datagram: &[u8]) -> Result<Self, DecodeError> {
        let Some(&[opcode, low, high, seq @ ..]) = datagram.first_chunk::<{ Self::SIZE }>() else {
            return Err(DecodeError::ShortHeader { len: datagram.len() });
        };
        Ok(Self { opcode, size: u16::from_le_bytes([low, high]), seq: u32::from_le_bytes(seq) })
    }
}

impl Packet {
    /// Reads one whole datagram, from either side.
    ///
    /// Its length must be both the stated size and the size of its opcode: the protocol has no magic
    /// number or checksum, so nothing else tells a message from junk or from the other dialect.
    pub fn decode(dialect: Dialect, datagram: &[u8]) -> Result<Self, DecodeError> {
        let Header { opcode, size, seq } = Header::peek(datagram)?;
        let len = datagram.len();
        if usize::from(size) != len {
            return Err(DecodeError::SizeMismatch { stated: size, len });
        }
        let op = Op::from_code(dialect, opcode);
        let op = op.ok_or(DecodeError::UnknownOpcode { opcode, dialect })?;
        let long_ack = op == Op::Ack && dialect == Dialect::Released && len > op.size();
        let expected = op.size() + if long_ack { size_of::<u32>() } else { 0 };

        let mut body = Body(&datagram[Header::SIZE..]);
        match body.message(op, long_ack) {
            None => Err(DecodeError::ShortBody { op, expected, len }),
            Some(_) if len > expected => Err(DecodeError::LongBody { op, expected, len }),
            Some(message) => Ok(Self { seq, message }),
        }
    }
}

/// Why a datagram is not a message. Every `len` is the length of the whole datagram.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DecodeError {
    /// It ends inside the header.
    #[error("the datagram has {len} of the header's 7 bytes")]
    ShortHeader {
        /// How many bytes the datagram has.
        len: usize,
    },
    /// The size field is not its length.
    #[error("the size field says {stated} bytes, but the datagram has {len}")]
    SizeMismatch {
        /// The length that the header claims.
        stated: u16,
        /// How many bytes the datagram has.
        len: usize,
    },
    /// The dialect has no such message.
    #[error("opcode {opcode} is unknown in the {dialect} dialect")]
    UnknownOpcode {
        /// The datagram's first byte, which may mean something in the other dialect.
        opcode: u8,
        /// The dialect that it was read in.
        dialect: Dialect,
    },
    /// It ends inside the message's fields.
    #[error("{op} needs {expected} bytes, but the datagram has only {len}")]
    ShortBody {
        /// What the opcode says it is.
        op: Op,
        /// The size of that message.
        expected: usize,
        /// How many bytes the datagram has.
        len: usize,
    },
    /// Bytes follow the message's fields.
    #[error("{op} ends after {expected} bytes, but the datagram has {len}")]
    LongBody {
        /// What the opcode says it is.
        op: Op,
        /// The size of that message.
        expected: usize,
        /// How many bytes the datagram has.
        len: usize,
    },
}

/// The unread part of a datagram.
struct Body<'a>(&'a [u8]);

impl Body<'_> {
    /// Fields are read in the order in which they are written here.
    fn message(&mut self, op: Op, long_ack: bool) -> Option<Message> {
        Some(match op {
            Op::Login => Message::Login { username: Username::from_field(self.take()?) },
            Op::StartGame => Message::StartGame,
            Op::Disconnect => Message::Disconnect,
            Op::Ack if long_ack => Message::Ack { acked_sequence_id: Some(self.u32()?) },
            Op::Ack => Message::Ack { acked_sequence_id: None },
            Op::Input => Message::Input { input_mask: InputMask(self.u8()?) },
            Op::LoginOk => Message::LoginOk {
                player_id: self.u32()?,
                map_width: self.u16()?,
                map_height: self.u16()?,
            },
            Op::EntityNew => Message::EntityNew {
                entity_id: self.u32()?,
                entity_type: EntityType(self.u8()?),
                x: self.f32()?,
                y: self.f32()?,
            },
            Op::EntityPos => {
                Message::EntityPos { entity_id: self.u32()?, x: self.f32()?, y: self.f32()? }
            }
            Op::EntityDead => Message::EntityDead { entity_id: self.u32()? },
            Op::Map => Message::Map,
            Op::ScoreUpdate => Message::ScoreUpdate { score: self.u32()? },
            Op::BossSpawn => Message::BossSpawn {
                boss_entity_id: self.u32()?,
                x: self.f32()?,
                y: self.f32()?,
                boss_type: self.u8()?,
            },
            Op::BossState => Message::BossState {
                boss_entity_id: self.u32()?,
                current_hp: self.f32()?,
                max_hp: self.f32()?,
                phase: self.u8()?,
                is_flashing: self.u8()?,
            },
            Op::BossDeath => Message::BossDeath { boss_entity_id: self.u32()?, score: self.u32()? },
            Op::HealthUpdate => Message::HealthUpdate {
                entity_id: self.u32()?,
                current_health: self.f32()?,
                max_health: self.f32()?,
            },
            Op::ShieldStatus => {
                Message::ShieldStatus { player_id: self.u32()?, has_shield: self.u8()? }
            }
            Op::GameEvent => {
                let [event_type, wave_number, total_waves, level_id] = self.take()?;
                Message::GameEvent { event_type, wave_number, total_waves, level_id }
            }
            Op::LoginRejected => Message::LoginRejected { reason: RejectReason(self.u8()?) },
        })
    }

    fn take<const N: usize>(&mut self) -> Option<[u8; N]> {
        let (field, rest) = self.0.split_first_chunk()?;
        self.0 = rest;
        Some(*field)
    }

    fn u8(&mut self) -> Option<u8> {
        self.take().map(u8::from_le_bytes)
    }

    fn u16(&mut self) -> Option<u16> {
        self.take().map(u16::from_le_bytes)
    }

    fn u32(&mut self) -> Option<u32> {
        self.take().map(u32::from_le_bytes)
    }

    fn f32(&mut self) -> Option<f32> {
        self.take().map(f32::from_le_bytes)
    }
}
