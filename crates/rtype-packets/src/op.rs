use core::fmt;

use crate::Dialect;

macro_rules! ops {
    ($($op:ident $name:literal $released:literal $documented:expr, $size:literal;)*) => {
        /// A kind of message, whatever its opcode is in a dialect.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum Op {
            $(#[doc = concat!("[`Message::", stringify!($op), "`](crate::Message::", stringify!($op), ").")]
            $op,)*
        }

        impl Op {
            /// Every kind, in the order of the released opcodes.
            pub const ALL: &[Self] = &[$(Self::$op),*];

            /// The protocol's name for it, such as `ENTITY_NEW`.
            pub const fn name(self) -> &'static str {
                match self { $(Self::$op => $name,)* }
            }

            /// Its opcode, if the dialect has this message.
            pub const fn code(self, dialect: Dialect) -> Option<u8> {
                match dialect {
                    Dialect::Released => match self { $(Self::$op => Some($released),)* },
                    Dialect::Documented => match self { $(Self::$op => $documented,)* },
                }
            }

            /// The length of its datagram. For an ACK, that of the short form.
            pub const fn size(self) -> usize {
                match self { $(Self::$op => $size,)* }
            }
        }
    };
}

ops! {
    // Kind       Name             Released Documented Size
    Login         "LOGIN"          1        Some(1),   15;
    StartGame     "START_GAME"     2        None,      7;
    Disconnect    "DISCONNECT"     3        Some(3),   7;
    Ack           "ACK"            4        Some(2),   7;
    Input         "INPUT"          5        Some(4),   8;
    LoginOk       "LOGIN_OK"       10       Some(10),  15;
    EntityNew     "ENTITY_NEW"     11       Some(11),  20;
    EntityPos     "ENTITY_POS"     12       Some(12),  19;
    EntityDead    "ENTITY_DEAD"    13       Some(13),  11;
    Map           "MAP"            14       None,      7;
    ScoreUpdate   "SCORE_UPDATE"   15       Some(14),  11;
    BossSpawn     "BOSS_SPAWN"     16       None,      20;
    BossState     "BOSS_STATE"     17       None,      21;
    BossDeath     "BOSS_DEATH"     18       None,      15;
    HealthUpdate  "HEALTH_UPDATE"  19       None,      19;
    ShieldStatus  "SHIELD_STATUS"  20       None,      12;
    GameEvent     "GAME_EVENT"     21       None,      11;
    LoginRejected "LOGIN_REJECTED" 22       None,      8;
}

impl Op {
    /// What `opcode` means in the dialect.
    pub fn from_code(dialect: Dialect, opcode: u8) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.code(dialect) == Some(opcode))
    }

    /// The kind with this [name](Self::name).
    pub fn from_name(name: &str) -> Option<Self> {
        Self::ALL.iter().copied().find(|op| op.name() == name)
    }

    /// Whether clients send it. Servers send all the others.
    pub const fn is_from_client(self) -> bool {
        matches!(self, Self::Login | Self::StartGame | Self::Disconnect | Self::Ack | Self::Input)
    }
}

impl fmt::Display for Op {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
