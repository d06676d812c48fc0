//! How a player on QUIC knows its server.

use anyhow::Result;
use tickwire_core::CloseCause;
use tickwire_net::quic::{ClientConfig, Fingerprint};

use crate::address;
use crate::exit::Usage;
use crate::protocol::Protocol;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "arena, ronin, scene")]
pub(super) struct Args {
    /// Trust the one certificate with this SHA-256, as `serve` prints it [default: the system's roots]
    #[arg(long, value_name = "HEX")]
    fingerprint: Option<Fingerprint>,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        protocol.check_flags(&Protocol::ON_QUIC, &[("--fingerprint", self.fingerprint.is_some())])
    }

    /// Names the flag, if the lack of it may be why the clients failed.
    pub(super) fn advice(&self, cause: Option<CloseCause>) -> Option<&'static str> {
        (cause == Some(CloseCause::Untrusted) && self.fingerprint.is_none())
            .then_some("pass the --fingerprint that the server printed")
    }
}

pub(super) fn config(args: &super::Args, alpn: &str) -> Result<ClientConfig> {
    let (host, _) = address::split(&args.address, args.protocol.default_port())?;
    Ok(match args.quic.fingerprint {
        Some(fingerprint) => ClientConfig::pinned(alpn, fingerprint)?,
        None => ClientConfig::system_roots(alpn, host)?,
    })
}
