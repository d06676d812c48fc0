use bytes::BufMut;

use crate::list::Counted;
use crate::wire::{Field, Layout, Measure, Padding, Reader, Rest, Sink, layout};
use crate::{
    Capsule, Clips, DecodeError, DecodeErrorKind, EncodeError, Features, List, MAX_CHAT_LEN,
    MAX_VOICE_LEN, PacketType, Part, Phase, Player, Reason, Vec3,
};

impl<'a> Packet<'a> {
    /// Reads one whole packet.
    #[inline]
    pub fn decode(bytes: &'a [u8]) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(bytes);
        let packet = Self::read_body(PacketType(u8::read(&mut reader)?), &mut reader)?;
        match reader.rest {
            [] => Ok(packet),
            _ => Err(DecodeErrorKind::TrailingBytes.at(reader.offset)),
        }
    }

    /// Appends the packet to `out`, or nothing if a field is too long for the format.
    ///
    /// # Panics
    ///
    /// If `out` cannot grow, and has less room than [`encoded_len`](Self::encoded_len).
    pub fn encode(&self, mut out: &mut impl BufMut) -> Result<(), EncodeError> {
        self.encoded_len()?;
        self.packet_type().0.write(&mut out)?;
        self.write_body(&mut out)
    }

    /// How many bytes [`encode`](Self::encode) writes.
    pub fn encoded_len(&self) -> Result<usize, EncodeError> {
        let mut measure = Measure(1);
        self.write_body(&mut measure)?;
        Ok(measure.0)
    }
}

/// Makes the enum, its reader and its writer from one table. Fields are in the wire's order.
macro_rules! packets {
    ($(
        #[$doc:meta] $packet_type:ident => $name:ident
        $({ $(#[$field_doc:meta] $field:ident: $field_type:ty $(as $layout:ty)?,)* })?,
    )*) => {
        /// One message of the protocol.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Packet<'a> {
            $(#[$doc] $name $({ $(#[$field_doc] $field: $field_type,)* })?,)*
            /// One of the game's own.
            Game {
                /// Its first byte, from 192 to 255. The game gives these numbers their meanings.
                packet_type: PacketType,
                /// All that follows the first byte, in whatever format the game chooses.
                body: &'a [u8],
            },
        }

        impl<'a> Packet<'a> {
            /// Its first byte.
            pub const fn packet_type(&self) -> PacketType {
                match self {
                    $(Self::$name { .. } => PacketType::$packet_type,)*
                    Self::Game { packet_type, .. } => *packet_type,
                }
            }

            #[inline]
            fn read_body(
                packet_type: PacketType,
                reader: &mut Reader<'a>,
            ) -> Result<Self, DecodeError> {
                Ok(match packet_type {
                    $(PacketType::$packet_type => Self::$name $({
                        $($field: <layout!($($layout)?) as Layout<_>>::read(reader)?,)*
                    })?,)*
                    _ if packet_type.is_game() => {
                        Self::Game { packet_type, body: <Rest>::read(reader)? }
                    }
                    _ => return Err(DecodeErrorKind::UnknownType(packet_type.0).at(0)),
                })
            }

            fn write_body(&self, out: &mut impl Sink) -> Result<(), EncodeError> {
                match self {
                    $(Self::$name $({ $($field,)* })? => {
                        $($(<layout!($($layout)?) as Layout<_>>::write($field, out)?;)*)?
                    })*
                    Self::Game { packet_type, body } if packet_type.is_game() => out.put(body),
                    Self::Game { packet_type, .. } => {
                        return Err(EncodeError::NotAGameType(*packet_type));
                    }
                }
                Ok(())
            }
        }
    };
}

packets! {
    /// The client's latest inputs.
    INPUT => Input {
        /// The tick of the first input.
        tick: u32,
        /// The snapshot being shown.
        view_tick: u32,
        /// Entry `i` is the game's input for `tick - i`.
        inputs: List<'a, &'a [u8]> as Counted<1>,
    },
    /// The join succeeded.
    ASSIGN_CLIENT_ID => AssignClientId {
        /// The number by which all later packets name this player. It is never 0.
        client_id: u16,
        /// The player's entity in the snapshots.
        entity_id: u32,
    },
    /// A keyframe: a whole snapshot.
    UPDATE_REGISTRY => UpdateRegistry {
        /// The server's tick at which the snapshot was taken. Ticks wrap around.
        tick: u32,
        /// The state of the world, in whatever layout the game chooses.
        snapshot: &'a [u8] as Rest,
    },
    /// An effect to show.
    PARTICLE_SPAWN => ParticleSpawn {
        /// The game's number for it.
        kind: u16,
        /// The point in the world at which the effect appears.
        position: Vec3,
        /// The way that the effect faces. It need not have a length of one.
        direction: Vec3,
        /// Anything more that the game needs to draw the effect.
        extra: &'a [u8] as Rest,
    },
    /// Asks for a `Pong`.
    PING => Ping {
        /// A number for the server to echo, such as the client's time.
        timestamp: u64,
    },
    /// Answers a `Ping`.
    PONG => Pong {
        /// The number from the `Ping` that this answers, unchanged.
        timestamp: u64,
    },
    /// The phase of the match.
    MATCH_STATE => MatchState {
        /// The phase that the room is now in.
        phase: Phase,
        /// The time that it has left, or 0 if it is not timed.
        remaining_ms: u32,
    },
    /// A player died.
    KILL_EVENT => KillEvent {
        /// The client id of the player who made the kill.
        killer: u16,
        /// The client id of the player who died.
        victim: u16,
        /// The game's number for how.
        cause: u8,
    },
    /// A snapshot, as its changes since an earlier one.
    UPDATE_REGISTRY_DELTA => UpdateRegistryDelta {
        /// The tick of the snapshot that results from applying the delta.
        current_tick: u32,
        /// The tick of the baseline, which is the earlier snapshot that the delta applies to.
        from_tick: u32,
        /// The baseline's length in bytes. A client whose copy has another length drops the delta.
        baseline_size: u32,
        /// The changed runs of bytes. Decoding the packet does not check them.
        rle: &'a [u8] as Rest,
    },
    /// What the server saw when it judged a shot.
    SHOT_DEBUG_REPORT => ShotDebugReport {
        /// The input that fired.
        shot_input_tick: u32,
        /// Where the shot began.
        origin: Vec3,
        /// Which way it went.
        direction: Vec3,
        /// Not 0 if it hit.
        hit: u8,
        /// The point at which the shot struck. It means nothing if `hit` is 0.
        hit_point: Vec3,
        /// The players that the shot was tested against, as they were at the rewound tick.
        capsules: List<'a, Capsule> as Counted<1>,
    },
    /// How the target looked to the shooter.
    SHOT_INTENT => ShotIntent {
        /// The input that fired.
        shot_input_tick: u32,
        /// Who was aimed at.
        target_client_id: u16,
        /// The target's animation as the shooter drew it, for the server to compare with its own.
        clips: Clips,
    },
    /// A client's first packet.
    JOIN_LOBBY => JoinLobby {
        /// The version of the protocol that the client speaks. Ours is [`VERSION`](crate::VERSION).
        version: u8,
        /// The extensions that it asks for.
        features: Features,
        /// The player's name. The server judges its length.
        name: &'a str,
    },
    /// The join was refused.
    JOIN_FAILED => JoinFailed {
        /// The cause as a number, for the client's code to act on.
        reason: Reason,
        /// The same, for people.
        message: &'a str,
    },
    /// The player is ready.
    PLAYER_READY => PlayerReady,
    /// The player is no longer ready.
    PLAYER_UNREADY => PlayerUnready,
    /// The lobby after a change.
    LOBBY_UPDATE => LobbyUpdate {
        /// The time to the start, or [`NO_COUNTDOWN`](crate::NO_COUNTDOWN).
        countdown_ms: u32,
        /// Every player in the room, longest present first.
        players: List<'a, Player<'a>> as Counted<4>,
    },
    /// The lobby, for a newcomer.
    LOBBY_STATE => LobbyState {
        /// Every player in the room, longest present first.
        players: List<'a, Player<'a>> as Counted<4>,
    },
    /// The host is ready.
    HOST_READY => HostReady,
    /// The host asks for the countdown.
    START_MATCH => StartMatch,
    /// A message to everyone.
    TEXT_CHAT => TextChat {
        /// Who wrote it; 0 from a client.
        sender: u16,
        /// At most 512 bytes.
        text: &'a str as Rest<MAX_CHAT_LEN>,
    },
    /// A moment of speech.
    VOICE_FRAME => VoiceFrame {
        /// Who spoke; 0 from a client.
        speaker: u16,
        /// The speaker's count of frames.
        sequence: u16,
        /// At most 1,275 bytes, unchecked.
        opus: &'a [u8] as Rest<MAX_VOICE_LEN>,
    },
    /// A player starts or stops talking.
    VOICE_STATE => VoiceState {
        /// Who; 0 from a client.
        speaker: u16,
        /// Not 0 while talking.
        talking: u8,
    },
    /// The host starts or stops the server's diagnostics.
    PHYSICS_DIAG_RECORDING => PhysicsDiagRecording {
        /// Not 0 to start.
        recording: u8,
    },
    /// Asks the servers nearby to answer.
    LOCAL_SERVER_DISCOVERY_REQUEST => DiscoveryRequest {
        /// A random number that answers must echo, so that the seeker can tell which are for it.
        nonce: u32,
        /// How many zeros follow: at least 72.
        padding: u16 as Padding,
    },
    /// A server describes itself.
    LOCAL_SERVER_DISCOVERY_RESPONSE => DiscoveryResponse {
        /// The number from the request that this answers, unchanged.
        nonce: u32,
        /// The UDP port at which to join, on the host that sent this answer.
        port: u16,
        /// How many have joined.
        players: u16,
        /// The most players that the server admits.
        capacity: u16,
        /// The phase of its match.
        phase: Phase,
        /// The SHA-256 of its certificate.
        fingerprint: [u8; 32],
        /// The server's name, to show in a list.
        name: &'a str,
    },
    /// Extension: as `UpdateRegistryDelta`, in the compact format.
    COMPACT_DELTA => CompactDelta {
        /// The tick of the snapshot that results from applying the delta.
        current_tick: u32,
        /// The tick of the baseline, which is the earlier snapshot that the delta applies to.
        from_tick: u32,
        /// The baseline's length in bytes. A client whose copy has another length drops the delta.
        baseline_size: u32,
        /// The masks and the changed bytes. Decoding the packet does not check them.
        delta: &'a [u8] as Rest,
    },
    /// Extension: a piece that is sent once.
    SNAPSHOT_PART => SnapshotPart {
        /// A piece of a keyframe or delta, with the fields that say where it belongs.
        part: Part<'a>,
    },
    /// Extension: a piece that is sent until it is reported.
    REPAIRED_PART => RepairedPart {
        /// A piece of a keyframe or delta, with the fields that say where it belongs.
        part: Part<'a>,
    },
    /// Extension: the client's newest snapshot.
    SNAPSHOT_ACK => SnapshotAck {
        /// The tick of the newest snapshot that the client holds, which may now be a baseline.
        tick: u32,
    },
    /// Extension: which repaired parts the client has.
    PART_REPORT => PartReport {
        /// The tick of the split packet whose parts are being reported.
        tick: u32,
        /// It has every part before this one.
        first_missing: u32,
        /// Bit `i` is set if it has part `first_missing + i`.
        held: u128,
    },
    /// Extension: the server ends the session.
    GOODBYE => Goodbye {
        /// The cause as a number from 128 up, for the client's code to act on.
        reason: Reason,
        /// The same, for people.
        message: &'a str,
    },
}
