//! Which protocol a connection carries.
//!
//! The flags, a recording's comment and the defaults each give a protocol to a port. That is not
//! enough: mergecap keeps the comment of its first file only, a plain pcap has none, and two
//! recordings may share a port. So a client's first message has the last word, if it is some
//! protocol's greeting.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use rtype_packets::Dialect;

use crate::capture::{Ends, Transport};
use crate::exit::Usage;
use crate::output::Output;
use crate::protocol::{Codec, Labels, Protocol, WireArgs};

/// The newest version of the recording comment that this program reads.
const RECORDING_VERSION: u32 = 1;
/// What mergecap adds to a comment.
const MERGED: &str = "File created by merging";

#[derive(Clone, Debug, Default, clap::Args)]
pub(crate) struct Selection {
    /// The protocol to look for [default: bnet on TCP, rtype on UDP]
    #[arg(long)]
    pub(crate) protocol: Option<Protocol>,
    /// The server's port
    #[arg(long)]
    pub(crate) port: Option<u16>,
    #[command(flatten)]
    pub(crate) wire: WireArgs,
}

impl Selection {
    pub(super) fn check(&self, raw: bool) -> Result<(), Usage> {
        match self.protocol.or(raw.then_some(Protocol::Bnet)) {
            Some(protocol) if raw && protocol.transport() != Transport::Tcp => Err(Usage(format!(
                "--raw reads a byte stream, and {protocol} is sent in datagrams"
            ))),
            Some(protocol) => self.wire.check(protocol),
            None => Ok(()),
        }
    }
}

/// A protocol, and how to read it.
#[derive(Clone)]
pub(super) struct Service {
    pub(super) protocol: Protocol,
    pub(super) codec: Rc<dyn Codec>,
}

pub(super) struct Services {
    flags: Selection,
    by_port: BTreeMap<(Transport, u16), Service>,
    /// Compiling a schema is slow, and each section of a capture may name the protocol again.
    codecs: HashMap<(Protocol, Option<Dialect>), Rc<dyn Codec>>,
    /// Whether the file has a recording's comment.
    is_recording: bool,
    /// Whether mergecap made it, so that the comment may not speak for all connections.
    is_merged: bool,
    /// The protocols whose lost labels have had their warning.
    warned: HashSet<Protocol>,
}

impl Services {
    pub(super) fn new(flags: Selection) -> Result<Self> {
        let protocols = flags.protocol.map_or(vec![Protocol::Bnet, Protocol::Rtype], |it| vec![it]);
        let mut services = Self {
            flags,
            by_port: BTreeMap::new(),
            codecs: HashMap::new(),
            is_recording: false,
            is_merged: false,
            warned: HashSet::new(),
        };
        for protocol in protocols {
            let codec = services.codec(protocol, None)?;
            services.add(None, Service { protocol, codec });
        }
        Ok(services)
    }

    pub(super) fn get(&self, transport: Transport, port: u16) -> Option<&Service> {
        self.by_port.get(&(transport, port))
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (u16, &Service)> {
        self.by_port.iter().map(|(&(_, port), service)| (port, service))
    }

    /// Whether the user has named the traffic, and so needs no word about the rest.
    pub(super) fn are_named(&self) -> bool {
        self.flags.protocol.is_some() || self.flags.port.is_some()
    }

    /// Whether the file says that it is made of recordings, in which all traffic is a game's.
    pub(super) fn are_recorded(&self) -> bool {
        self.is_recording
    }

    /// The protocol that a client's first datagram or segment greets in.
    pub(super) fn greeted(
        &mut self,
        transport: Transport,
        first: &[u8],
    ) -> Result<Option<Protocol>> {
        let Some(message) = first_message(transport, first) else { return Ok(None) };
        for &protocol in Protocol::value_variants().iter().filter(|it| it.transport() == transport)
        {
            if self.codec(protocol, None)?.is_greeting(message) {
                return Ok(Some(protocol));
            }
        }
        Ok(None)
    }

    /// Serves a port on which a client has greeted in `protocol`, unless the flags rule it out.
    pub(super) fn adopt(
        &mut self,
        protocol: Protocol,
        ends: Ends,
        first: &[u8],
        out: &Output,
    ) -> Result<bool> {
        let is_wanted = self.flags.port.is_none() && self.is_wanted(protocol);
        if is_wanted {
            let service = self.unlabelled(protocol, first, out)?;
            self.add(Some(ends.server.port()), service);
        }
        Ok(is_wanted)
    }

    /// How to read a connection to the port of `expected`, now that its client has sent `first`.
    /// `None` if it is not the protocol that the user asked for.
    pub(super) fn confirm(
        &mut self,
        expected: Service,
        first: &[u8],
        out: &Output,
    ) -> Result<Option<Service>> {
        let transport = expected.protocol.transport();
        let is_forced = self.flags.protocol.is_some() && self.flags.port.is_some();
        if is_forced
            || first_message(transport, first).is_some_and(|it| expected.codec.is_greeting(it))
        {
            return Ok(Some(expected));
        }
        match self.greeted(transport, first)? {
            None => Ok(Some(expected)),
            // A client of another game has come to this server.
            Some(protocol) if protocol == expected.protocol && !self.is_merged => {
                Ok(Some(expected))
            }
            Some(protocol) if self.is_wanted(protocol) => {
                self.unlabelled(protocol, first, out).map(Some)
            }
            Some(_) => Ok(None),
        }
    }

    /// Obeys each line such as `tickwire/1 protocol=rtype port=48102`, and ignores any other.
    pub(super) fn comment(&mut self, text: &str, out: &Output) -> Result<()> {
        self.is_merged |= text.contains(MERGED);
        text.lines().try_for_each(|line| self.comment_line(line, out))
    }

    fn comment_line(&mut self, text: &str, out: &Output) -> Result<()> {
        let mut words = text.split_whitespace();
        let version =
            words.next().and_then(|word| word.strip_prefix("tickwire/")?.parse::<u32>().ok());
        let Some(version) = version else { return Ok(()) };
        ensure!(
            version <= RECORDING_VERSION,
            "it is a recording of version {version}, and this tickwire reads up to version \
             {RECORDING_VERSION}; upgrade tickwire"
        );
        let labels: Labels<'_> = words.filter_map(|word| word.split_once('=')).collect();
        let protocol = match (self.flags.protocol, labels.get("protocol")) {
            (Some(protocol), _) => protocol,
            (None, Some(name)) => Protocol::from_str(name, false).map_err(|_| {
                anyhow!("it records the unknown protocol {name:.40}; upgrade tickwire")
            })?,
            (None, None) => bail!("its comment names no protocol; give --protocol"),
        };
        let port = labels.get("port").filter(|_| self.flags.port.is_none()).map(|it| it.parse());
        let port = port.transpose().context("its comment has a bad port; give --port")?;
        let dialect = labels.get("dialect").filter(|_| self.flags.wire.dialect.given.is_none());
        let dialect = dialect.map(|name| name.parse()).transpose();
        let dialect = dialect.context("its comment has a bad dialect; give --dialect")?;
        let plain = self.codec(protocol, dialect)?;
        let labelled = plain.with_labels(&labels).unwrap_or_else(|cause| {
            out.remark(format_args!("warning: {cause:#}"));
            None
        });
        self.is_recording = true;
        self.add(port, Service { protocol, codec: labelled.unwrap_or(plain) });
        Ok(())
    }

    fn is_wanted(&self, protocol: Protocol) -> bool {
        self.flags.protocol.is_none_or(|wanted| wanted == protocol)
    }

    fn unlabelled(&mut self, protocol: Protocol, first: &[u8], out: &Output) -> Result<Service> {
        let plain = self.codec(protocol, None)?;
        let greeting = first_message(protocol.transport(), first).unwrap_or_default();
        let informed = plain.with_greeting(greeting).unwrap_or_else(|cause| {
            if self.warned.insert(protocol) {
                out.remark(format_args!("warning: {cause:#}"));
            }
            None
        });
        Ok(Service { protocol, codec: informed.unwrap_or(plain) })
    }

    fn codec(&mut self, protocol: Protocol, dialect: Option<Dialect>) -> Result<Rc<dyn Codec>> {
        let dialect = self.flags.wire.dialect.given.or(dialect);
        if let Some(codec) = self.codecs.get(&(protocol, dialect)) {
            return Ok(codec.clone());
        }
        let mut wire = self.flags.wire.clone();
        wire.dialect.given = dialect;
        let codec = protocol.codec(&wire)?;
        self.codecs.insert((protocol, dialect), codec.clone());
        Ok(codec)
    }

    fn add(&mut self, port: Option<u16>, service: Service) {
        let port = self.flags.port.or(port).unwrap_or(service.protocol.default_port());
        self.by_port.insert((service.protocol.transport(), port), service);
    }
}

/// A recorder writes a greeting whole, at the start of a segment.
fn first_message(transport: Transport, first: &[u8]) -> Option<&[u8]> {
    if transport == Transport::Udp {
        return Some(first);
    }
    let (prefix, rest) = first.split_first_chunk()?;
    rest.get(..u32::from_be_bytes(*prefix) as usize)
}
