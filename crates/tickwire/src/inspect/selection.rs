//! Which ports carry which protocol: from the flags, a recording's comment, or the defaults.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::ValueEnum;
use rtype_packets::Dialect;

use crate::capture::Transport;
use crate::exit::Usage;
use crate::output::Output;
use crate::protocol::{Codec, Labels, Protocol, WireArgs};

/// The newest version of the recording comment that this program reads.
const RECORDING_VERSION: u32 = 1;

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
    is_recording: bool,
}

impl Services {
    pub(super) fn new(flags: Selection) -> Result<Self> {
        let protocols = flags.protocol.map_or(vec![Protocol::Bnet, Protocol::Rtype], |it| vec![it]);
        let mut services =
            Self { flags, by_port: BTreeMap::new(), codecs: HashMap::new(), is_recording: false };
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

    /// Obeys a comment such as `tickwire/1 protocol=rtype port=48102`, and ignores any other.
    pub(super) fn comment(&mut self, text: &str, out: &Output) -> Result<()> {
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
        if !std::mem::replace(&mut self.is_recording, true) {
            self.by_port.clear();
        }
        self.add(port, Service { protocol, codec: labelled.unwrap_or(plain) });
        Ok(())
    }

    fn codec(&mut self, protocol: Protocol, dialect: Option<Dialect>) -> Result<Rc<dyn Codec>> {
        let mut wire = self.flags.wire.clone();
        wire.dialect.given = wire.dialect.given.or(dialect);
        let key = (protocol, wire.dialect.given);
        let codec = self.codecs.get(&key).cloned().map_or_else(|| protocol.codec(&wire), Ok)?;
        self.codecs.insert(key, codec.clone());
        Ok(codec)
    }

    fn add(&mut self, port: Option<u16>, service: Service) {
        let port = self.flags.port.or(port).unwrap_or(service.protocol.default_port());
        self.by_port.insert((service.protocol.transport(), port), service);
    }
}
