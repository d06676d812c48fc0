//! The seam between the commands and what is particular to each protocol.
//!
//! A new protocol is a variant of [`Protocol`], and a folder with a [`Codec`] and a [`Replay`]. All
//! connections share the codec. It gives each of them a [`Decoder`] for the views and a replay for
//! the summary, which may remember what the connection has said.

mod arena;
mod bnet;
mod facts;
mod protobuf;
mod ronin;
mod rtype;
pub(crate) mod scene;

use std::collections::HashMap;
use std::fmt;
use std::path::PathBuf;
use std::rc::Rc;

use anyhow::Result;
use clap::ValueEnum;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use rtype_packets::Dialect;
use tickwire_core::{CloseCause, Instant};

use crate::capture::{Side, Transport};
use crate::exit::Usage;
use crate::json::Json;
use crate::value::{Fields, Name, Value};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, ValueEnum)]
pub(crate) enum Protocol {
    Bnet,
    Rtype,
    Arena,
    Ronin,
    Scene,
}

impl Protocol {
    /// Those that QUIC carries.
    pub(crate) const ON_QUIC: [Self; 3] = [Self::Arena, Self::Ronin, Self::Scene];

    pub(crate) fn transport(self) -> Transport {
        match self {
            Self::Bnet => Transport::Tcp,
            Self::Rtype => Transport::Udp,
            // In a recording, which is all that can be read of QUIC.
            Self::Arena | Self::Ronin | Self::Scene => Transport::Tcp,
        }
    }

    pub(crate) fn default_port(self) -> u16 {
        match self {
            Self::Bnet => 8090,
            Self::Rtype => 8080,
            Self::Arena => arena_packets::GAME_PORT,
            Self::Ronin => 7430,
            Self::Scene => 7440,
        }
    }

    /// Refuses any of these flags that was given, unless this protocol is one of their `owners`.
    pub(crate) fn check_flags(self, owners: &[Self], given: &[(&str, bool)]) -> Result<(), Usage> {
        match given.iter().find(|(_, is_given)| *is_given && !owners.contains(&self)) {
            Some((flag, _)) => {
                let owners: Vec<_> = owners.iter().map(Self::to_string).collect();
                let owners = owners.join(" and ").replacen(" and", ",", owners.len().max(2) - 2);
                Err(Usage(format!("{flag} is for {owners}, not {self}")))
            }
            None => Ok(()),
        }
    }

    pub(crate) fn codec(self, wire: &WireArgs) -> Result<Rc<dyn Codec>> {
        Ok(match self {
            Self::Bnet => Rc::new(bnet::Bnet::new(wire.schema.as_deref())?),
            Self::Rtype => Rc::new(rtype::Rtype(wire.dialect.get())),
            Self::Arena => Rc::new(arena::Arena),
            Self::Ronin => ronin::codec()?,
            Self::Scene => Rc::new(scene::Scene::default()),
        })
    }
}

impl fmt::Display for Protocol {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.to_possible_value().ok_or(fmt::Error)?.get_name())
    }
}

/// The flags that change how messages are read and written.
#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct WireArgs {
    #[command(flatten)]
    pub(crate) dialect: DialectArg,
    /// bnet: a folder of .proto files to use in place of the built-in schema
    #[arg(long, value_name = "DIR")]
    pub(crate) schema: Option<PathBuf>,
}

impl WireArgs {
    /// Refuses a flag that is for another protocol.
    pub(crate) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        protocol.check_flags(&[Protocol::Bnet], &[("--schema", self.schema.is_some())])?;
        self.dialect.check(protocol)
    }
}

#[derive(Clone, Copy, Debug, Default, clap::Args)]
pub(crate) struct DialectArg {
    /// R-Type: how opcodes are numbered [default: released]
    #[arg(
        long = "dialect",
        value_name = "DIALECT",
        value_parser = PossibleValuesParser::new(["released", "documented"])
            .try_map(|name| name.parse::<Dialect>()),
    )]
    pub(crate) given: Option<Dialect>,
}

impl DialectArg {
    pub(crate) fn get(self) -> Dialect {
        self.given.unwrap_or(Dialect::Released)
    }

    pub(crate) fn check(self, protocol: Protocol) -> Result<(), Usage> {
        protocol.check_flags(&[Protocol::Rtype], &[("--dialect", self.given.is_some())])
    }
}

/// The `key=value` words of a recording's comment.
pub(crate) type Labels<'a> = HashMap<&'a str, &'a str>;

/// Reads and writes one protocol's messages, without any length prefix.
pub(crate) trait Codec: 'static {
    /// Reads a message by itself. An error names its cause, and quotes nothing that could be a
    /// secret.
    fn decode(&self, bytes: &[u8]) -> Result<Message>;

    fn encode(&self, json: &Json<'_>) -> Result<Vec<u8>>;

    /// A codec that knows more than this one, if a recording's labels say more. An error is a
    /// warning, after which this one reads the recording.
    fn with_labels(&self, _labels: &Labels<'_>) -> Result<Option<Rc<dyn Codec>>> {
        Ok(None)
    }

    /// Whether a client would open a connection with this message. That is all that tells the
    /// protocols apart once a recording has lost its labels, so no two may share a greeting.
    fn is_greeting(&self, bytes: &[u8]) -> bool;

    /// As [`with_labels`](Self::with_labels), for a connection whose labels are lost.
    fn with_greeting(&self, _greeting: &[u8]) -> Result<Option<Rc<dyn Codec>>> {
        Ok(None)
    }

    /// Starts reading the messages of one connection.
    fn decoder(self: Rc<Self>) -> Box<dyn Decoder> {
        Box::new(Stateless(self))
    }

    /// Starts a summary of one connection.
    fn replay(self: Rc<Self>) -> Box<dyn Replay>;

    /// Whether bytes that do not decode might hold a secret.
    fn has_secrets(&self) -> bool {
        true
    }

    /// The longest message.
    fn frame_limit(&self) -> usize {
        bnet_frame::DEFAULT_LIMIT
    }

    /// On a stream: which side would send a message of `length` bytes that starts with `head`, its
    /// first ten bytes or fewer. `None` if it does not look like a message. This finds the frames
    /// again after a gap.
    fn recognize(&self, _length: usize, _head: &[u8]) -> Option<Side> {
        None
    }
}

/// Reads one connection's messages, those of both sides, in the order of the capture.
pub(crate) trait Decoder {
    /// As [`Codec::decode`], but earlier messages may explain this one.
    fn decode(&mut self, from: Side, bytes: &[u8]) -> Result<Message>;

    /// Roughly the bytes that it holds.
    fn weight(&self) -> usize;
}

/// The decoder of a protocol whose messages each stand alone.
struct Stateless<C: ?Sized>(Rc<C>);

impl<C: Codec + ?Sized> Decoder for Stateless<C> {
    fn decode(&mut self, _: Side, bytes: &[u8]) -> Result<Message> {
        self.0.decode(bytes)
    }

    fn weight(&self) -> usize {
        0
    }
}

pub(crate) struct Message {
    /// Its type, by which views group messages.
    pub(crate) kind: Name,
    /// Its JSON form.
    pub(crate) value: Value,
    /// Those of its bytes that a protocol can put down to something finer than its type.
    pub(crate) shares: Vec<(Name, usize)>,
}

impl Message {
    fn new(kind: Name, value: Value) -> Self {
        Self { kind, value, shares: Vec::new() }
    }

    /// What to show after the kind. A lone field named for the kind is opened.
    pub(crate) fn fields(&self) -> &[(Name, Value)] {
        match &self.value {
            Value::Object(fields) => match &fields[..] {
                [(name, Value::Object(inner))] if *name == self.kind => inner,
                _ => fields,
            },
            _ => &[],
        }
    }
}

/// Plays one connection to the protocol's client machine. It runs for every message of a large
/// capture, so it builds no [`Value`] before the end.
pub(crate) trait Replay {
    /// Takes a message, and says whether it decodes.
    fn message(&mut self, now: Instant, from: Side, bytes: &[u8]) -> bool;

    /// The capture starts after the connection did.
    fn joined_late(&mut self) {}

    /// Messages are missing from the capture here.
    fn gap(&mut self) {}

    /// One side's stream ended.
    fn closed(&mut self, _now: Instant, _from: Side, _cause: CloseCause) {}

    /// Roughly the bytes that it holds.
    fn weight(&self) -> usize;

    fn finish(self: Box<Self>) -> Outcome;
}

/// What the client machine made of a connection.
pub(crate) struct Outcome {
    pub(crate) login: String,
    /// `None` if it was still going.
    pub(crate) ended: Option<String>,
    pub(crate) facts: Fields,
}
