//! Scene: QUIC hides it on the wire, so it is read from recordings, as frames in a TCP stream.
//!
//! Values cannot be read without the game's schema. It comes from the recording's label, or from
//! the server in wire version 2. With neither, a version 1 hello is tried against the small game's
//! fingerprint, and if that fails the values are shown as hex. This file also has the flags by
//! which the other commands pick scene's game and wire version.

mod data;
mod from_json;
mod names;
mod replay;
mod to_value;
mod values;

use std::rc::Rc;

use anyhow::{Context, Result, ensure};
use scene_sync::wire::{Packet, VERSION, take_prefix};
use scene_sync::{ClientConfig, DecodeError, MAX_VALUE_LEN, Schema};

pub(crate) use self::data::Allowance;
use self::names::Names;
use super::{Codec, Decoder, Labels, Message, Protocol, Replay};
use crate::capture::Side;
use crate::exit::Usage;
use crate::json::Json;

/// The largest value, with ample room for what goes around it.
const MAX_MESSAGE_LEN: usize = 2 * MAX_VALUE_LEN;

#[derive(Default)]
pub(super) struct Scene {
    /// What a recording's label says of its game.
    schema: Option<Rc<Schema>>,
    /// The same schema, as a version 1 HELLO gives it.
    fingerprint: Option<u64>,
}

impl Scene {
    fn with_schema(text: &str) -> Result<Self> {
        let schema: Schema = text.parse()?;
        Ok(Self { fingerprint: Some(schema.fingerprint()), schema: Some(Rc::new(schema)) })
    }
}

/// Which version the players of `bot` and `sim` speak.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(crate) struct VersionArg {
    /// scene: the wire version that the small game's players speak [default: 1]
    #[arg(long, value_name = "VERSION", value_parser = clap::value_parser!(u8).range(1..=2))]
    pub(crate) wire: Option<u8>,
}

impl VersionArg {
    pub(crate) fn config(self) -> ClientConfig {
        if self.wire == Some(2) { ClientConfig::v2() } else { ClientConfig::default() }
    }

    pub(crate) fn check(self, protocol: Protocol) -> Result<(), Usage> {
        protocol.check_flags(&[Protocol::Scene], &[("--wire", self.wire.is_some())])
    }
}

/// Which of scene's games `serve`, `bot` and `sim` play.
#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(crate) struct GameArg {
    /// scene: the game to play [default: small]
    #[arg(long, value_enum)]
    pub(crate) game: Option<Game>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Game {
    /// Players who move themselves, with drones, shields and a limited view
    Small,
    /// A shooter in which the server has all authority, with prediction and lag compensation
    Skirmish,
}

impl GameArg {
    pub(crate) fn is_skirmish(self) -> bool {
        self.game == Some(Game::Skirmish)
    }

    pub(crate) fn check(self, protocol: Protocol, version: VersionArg) -> Result<(), Usage> {
        if self.is_skirmish() && version.wire == Some(1) {
            return Err(Usage("skirmish needs wire version 2, so leave out --wire".into()));
        }
        protocol.check_flags(&[Protocol::Scene], &[("--game", self.game.is_some())])
    }
}

/// The value of the `schema=` label in a recording of the small game.
pub(crate) fn label() -> String {
    tickwire_games::scene::schema_label()
}

/// What `serve` and `sim` both give the small game's server.
pub(crate) fn server_config() -> scene_sync::ServerConfig {
    scene_sync::ServerConfig::v2().batch_from(48)
}

impl Codec for Scene {
    fn decode(&self, bytes: &[u8]) -> Result<Message> {
        Names::default().read(Side::Server, bytes)
    }

    fn encode(&self, json: &Json<'_>) -> Result<Vec<u8>> {
        from_json::message(json)
    }

    fn with_labels(&self, labels: &Labels<'_>) -> Result<Option<Rc<dyn Codec>>> {
        let Some(text) = labels.get("schema") else { return Ok(None) };
        let scene = Self::with_schema(text)
            .context("values are shown as hex, since the recording's schema is bad")?;
        Ok(Some(Rc::new(scene)))
    }

    fn is_greeting(&self, bytes: &[u8]) -> bool {
        let Ok(Packet::Hello { version, schema, .. } | Packet::Resume { version, schema, .. }) =
            Packet::decode(bytes)
        else {
            return false;
        };
        version != VERSION || self.fingerprint.is_none_or(|ours| ours == schema)
    }

    /// No label is needed in version 2, which sends the schema, or for the small game's.
    fn with_greeting(&self, greeting: &[u8]) -> Result<Option<Rc<dyn Codec>>> {
        if !matches!(Packet::decode(greeting), Ok(Packet::Hello { version: VERSION, .. })) {
            return Ok(None);
        }
        let small_game = Self::with_schema(&label())?;
        ensure!(
            small_game.is_greeting(greeting),
            "scene's values are shown as hex, since the recording's comment held the schema, and \
             merging or saving as pcap has dropped it; inspect the recording itself"
        );
        Ok(Some(Rc::new(small_game)))
    }

    fn decoder(self: Rc<Self>) -> Box<dyn Decoder> {
        Box::new(Names::new(self.schema.clone()))
    }

    fn replay(self: Rc<Self>) -> Box<dyn Replay> {
        Box::new(replay::Player::new(Names::new(self.schema.clone())))
    }

    fn frame_limit(&self) -> usize {
        MAX_MESSAGE_LEN
    }

    fn recognize(&self, length: usize, head: &[u8]) -> Option<Side> {
        let (whole, mut head) = (head, head);
        take_prefix(&mut head).ok()?;
        let is_packet = match Packet::decode(head) {
            Ok(_) => true,
            Err(error) => error == DecodeError::Truncated && whole.len() < length,
        };
        let is_clients = matches!(head.first()?, 1 | 4 | 9..=12 | 0x15 | 0x19..=0x1b | 0x21 | 0x22 | 0x28 | 0x40..0xc0);
        is_packet.then_some(if is_clients { Side::Client } else { Side::Server })
    }
}

impl Decoder for Names {
    fn decode(&mut self, from: Side, bytes: &[u8]) -> Result<Message> {
        self.read(from, bytes)
    }

    fn weight(&self) -> usize {
        Names::weight(self)
    }
}

macro_rules! types {
    ($($variant:ident $name:literal)*) => {
        const TYPES: [&str; [$($name),*].len()] = [$($name),*];

        fn type_name(packet: &Packet<'_>) -> &'static str {
            match packet {
                $(Packet::$variant { .. } => $name,)*
                _ => "UNKNOWN",
            }
        }
    };
}

types! {
    Hello "HELLO"
    Welcome "WELCOME"
    Goodbye "GOODBYE"
    Ping "PING"
    Pong "PONG"
    Message "MESSAGE"
    Stream "STREAM"
    Changes "CHANGES"
    OwnerStream "OWNER_STREAM"
    OwnerChanges "OWNER_CHANGES"
    Spawn "SPAWN"
    Despawn "DESPAWN"
    Request "REQUEST"
    Reply "REPLY"
    Failure "FAILURE"
    Call "CALL"
    Called "CALLED"
    Schema "SCHEMA"
    SchemaWanted "SCHEMA_WANTED"
    Ticket "TICKET"
    TicketTaken "TICKET_TAKEN"
    Resume "RESUME"
    CaughtUp "CAUGHT_UP"
    Steps "STEPS"
    Inputs "INPUTS"
    Pace "PACE"
    Teleported "TELEPORTED"
    Report "REPORT"
    Recent "RECENT"
    Packed "PACKED"
    OwnerPacked "OWNER_PACKED"
    Ack "ACK"
    OwnerPatches "OWNER_PATCHES"
}
