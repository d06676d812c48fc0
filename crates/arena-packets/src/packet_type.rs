use core::fmt;

/// A packet's first byte.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PacketType(pub u8);

macro_rules! packet_types {
    ($($name:ident = $number:literal,)*) => {
        impl PacketType {
            $(
                #[doc = concat!("Type ", $number, ".")]
                pub const $name: Self = Self($number);
            )*

            /// Its name in the protocol, unless it is unknown or the game's own.
            pub const fn name(self) -> Option<&'static str> {
                match self.0 {
                    $($number => Some(stringify!($name)),)*
                    _ => None,
                }
            }
        }
    };
}

packet_types! {
    INPUT = 0,
    ASSIGN_CLIENT_ID = 1,
    UPDATE_REGISTRY = 2,
    PARTICLE_SPAWN = 3,
    PING = 4,
    PONG = 5,
    MATCH_STATE = 6,
    KILL_EVENT = 7,
    UPDATE_REGISTRY_DELTA = 8,
    SHOT_DEBUG_REPORT = 9,
    SHOT_INTENT = 10,
    JOIN_LOBBY = 11,
    JOIN_FAILED = 12,
    PLAYER_READY = 13,
    PLAYER_UNREADY = 14,
    LOBBY_UPDATE = 15,
    LOBBY_STATE = 16,
    HOST_READY = 17,
    START_MATCH = 18,
    TEXT_CHAT = 19,
    VOICE_FRAME = 20,
    VOICE_STATE = 21,
    PHYSICS_DIAG_RECORDING = 22,
    LOCAL_SERVER_DISCOVERY_REQUEST = 23,
    LOCAL_SERVER_DISCOVERY_RESPONSE = 24,
    COMPACT_DELTA = 128,
    SNAPSHOT_PART = 129,
    REPAIRED_PART = 130,
    SNAPSHOT_ACK = 131,
    PART_REPORT = 132,
    GOODBYE = 133,
}

impl PacketType {
    /// Whether it is one of the game's own: 192 to 255.
    pub const fn is_game(self) -> bool {
        self.0 >= 192
    }

    /// Whether the protocol sends it reliably. The game chooses for its own, so they give `None`,
    /// as unknown types do.
    pub const fn is_reliable(self) -> Option<bool> {
        match self.0 {
            1 | 6 | 7 | 11..=19 | 21 | 22 | 133 => Some(true),
            _ if self.name().is_some() => Some(false),
            _ => None,
        }
    }
}

impl fmt::Display for PacketType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.name() {
            Some(name) => f.pad(name),
            None => write!(f, "type {}", self.0),
        }
    }
}

impl fmt::Debug for PacketType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
