use crate::{EntityType, InputMask, Op, RejectReason, Username};

/// One datagram: a message and its number.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Packet {
    /// From a client, a count of its messages. From a server, 0, or a number to be acknowledged.
    pub seq: u32,
    /// The opcode, and the fields that follow the header.
    pub message: Message,
}

impl Packet {
    /// `message` under the number `seq`.
    pub const fn new(seq: u32, message: Message) -> Self {
        Self { seq, message }
    }

    /// The number that this packet acknowledges, if it is an ACK of either form.
    pub fn acked(&self) -> Option<u32> {
        match self.message {
            Message::Ack { acked_sequence_id } => Some(acked_sequence_id.unwrap_or(self.seq)),
            _ => None,
        }
    }
}

/// Every message of both dialects, with its fields in wire order.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Message {
    /// A client asks for a seat.
    Login {
        /// It need not be unique.
        username: Username,
    },
    /// A client asks for the game to start. Servers ignore it.
    StartGame,
    /// A client leaves. It is not answered.
    Disconnect,
    /// A client has received a numbered message. [`Packet::acked`] reads both forms.
    Ack {
        /// The number, in the long form (released only). The short form has it in the header.
        acked_sequence_id: Option<u32>,
    },
    /// One step of a client's ship.
    Input {
        /// The keys that are held for this step. With none, the message is a keep-alive.
        input_mask: InputMask,
    },
    /// The client has a seat.
    LoginOk {
        /// Also the entity id of its ship.
        player_id: u32,
        /// The width of the playing field, in pixels.
        map_width: u16,
        /// The height of the playing field, in pixels.
        map_height: u16,
    },
    /// An entity exists. It may be announced more than once.
    EntityNew {
        /// The id by which later messages name the entity. A ship has its player's id.
        entity_id: u32,
        /// Whether it is a ship, an enemy, a missile and so on. The numbers depend on the dialect.
        entity_type: EntityType,
        /// Pixels from the left.
        x: f32,
        /// Pixels from the top.
        y: f32,
    },
    /// Where an entity is, which may be outside the map.
    EntityPos {
        /// The id that the entity's `EntityNew` gave.
        entity_id: u32,
        /// Pixels from the left.
        x: f32,
        /// Pixels from the top.
        y: f32,
    },
    /// An entity is gone.
    EntityDead {
        /// The id that the entity's `EntityNew` gave.
        entity_id: u32,
    },
    /// Has no fields, and no release sends it.
    Map,
    /// The team's score.
    ScoreUpdate {
        /// The team's total so far, and not the points just won.
        score: u32,
    },
    /// A boss appears. No release sends it.
    BossSpawn {
        /// The id of the entity that is the boss.
        boss_entity_id: u32,
        /// Pixels from the left.
        x: f32,
        /// Pixels from the top.
        y: f32,
        /// 0 standard, 1 orbital, 2 classic.
        boss_type: u8,
    },
    /// How a boss is doing. No release sends it.
    BossState {
        /// The id of the entity that is the boss.
        boss_entity_id: u32,
        /// The health that it has left.
        current_hp: f32,
        /// The health that it has when it is unhurt.
        max_hp: f32,
        /// 0 entry, 1 first, 2 second, 3 enraged, 4 dying.
        phase: u8,
        /// 1 while the boss should be drawn flashing, and otherwise 0.
        is_flashing: u8,
    },
    /// A boss is beaten. No release sends it.
    BossDeath {
        /// The id of the entity that is the boss.
        boss_entity_id: u32,
        /// The score that comes with it.
        score: u32,
    },
    /// The health of a ship or a boss.
    HealthUpdate {
        /// The id that the entity's `EntityNew` gave.
        entity_id: u32,
        /// The health that it has left.
        current_health: f32,
        /// The health that it has when it is unhurt.
        max_health: f32,
    },
    /// Whether a ship has a shield.
    ShieldStatus {
        /// The player whose ship it is, which is also that ship's entity id.
        player_id: u32,
        /// 1 while the ship has a shield, and otherwise 0.
        has_shield: u8,
    },
    /// A wave starts or a level ends.
    GameEvent {
        /// 1 wave start, 2 level complete.
        event_type: u8,
        /// Counts from 1. Wave 0 of 0 announces the boss.
        wave_number: u8,
        /// The waves in this level.
        total_waves: u8,
        /// The server's number for the level that is being played.
        level_id: u8,
    },
    /// The client gets no seat.
    LoginRejected {
        /// The cause, of which only a full server has a number of its own.
        reason: RejectReason,
    },
}

impl Message {
    /// Its kind.
    pub const fn op(&self) -> Op {
        match self {
            Self::Login { .. } => Op::Login,
            Self::StartGame => Op::StartGame,
            Self::Disconnect => Op::Disconnect,
            Self::Ack { .. } => Op::Ack,
            Self::Input { .. } => Op::Input,
            Self::LoginOk { .. } => Op::LoginOk,
            Self::EntityNew { .. } => Op::EntityNew,
            Self::EntityPos { .. } => Op::EntityPos,
            Self::EntityDead { .. } => Op::EntityDead,
            Self::Map => Op::Map,
            Self::ScoreUpdate { .. } => Op::ScoreUpdate,
            Self::BossSpawn { .. } => Op::BossSpawn,
            Self::BossState { .. } => Op::BossState,
            Self::BossDeath { .. } => Op::BossDeath,
            Self::HealthUpdate { .. } => Op::HealthUpdate,
            Self::ShieldStatus { .. } => Op::ShieldStatus,
            Self::GameEvent { .. } => Op::GameEvent,
            Self::LoginRejected { .. } => Op::LoginRejected,
        }
    }
}
