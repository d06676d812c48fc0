//! The certificate and the listener of a game on QUIC.

use std::fs::File;
use std::io::{Read, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use encoding_rs_io::DecodeReaderBytesBuilder;
use tickwire_core::{Machine, Solo};
use tickwire_net::Driver;
use tickwire_net::quic::{Fingerprint, Identity, ServerConfig};

use super::host::cannot_listen;
use crate::exit::Usage;
use crate::output::Output;
use crate::protocol::Protocol;

/// Far more than any chain that fits a handshake.
const MAX_PEM_LEN: usize = 1 << 20;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "arena, ronin, scene")]
pub(super) struct Args {
    /// The certificate chain, as PEM [default: a new self-signed certificate]
    #[arg(long, value_name = "FILE", requires = "key")]
    pub(super) cert: Option<PathBuf>,
    /// Its private key, as PEM
    #[arg(long, value_name = "FILE", requires = "cert")]
    pub(super) key: Option<PathBuf>,
}

impl Args {
    pub(super) fn check(&self, protocol: Protocol) -> Result<(), Usage> {
        protocol.check_flags(&Protocol::ON_QUIC, &[("--cert", self.cert.is_some())])
    }

    fn config(&self, alpn: &str) -> Result<(ServerConfig, Fingerprint)> {
        let serve =
            |identity: Identity| Ok((ServerConfig::new(alpn, &identity)?, identity.fingerprint()));
        let (Some(cert), Some(key)) = (&self.cert, &self.key) else {
            return serve(Identity::self_signed()?);
        };
        let identity = Identity::from_pem(&read_pem(cert)?, &read_pem(key)?);
        identity.map_err(Into::into).and_then(serve).with_context(|| {
            format!("cannot use --cert {} with --key {}", cert.display(), key.display())
        })
    }
}

/// Binds the game's socket, and prints the `fingerprint` line.
pub(super) async fn listen<M: Machine>(
    args: &super::Args,
    alpn: &str,
    machine: M,
    mut out: &Output,
) -> Result<(Driver<Solo<M>>, Fingerprint)> {
    let (address, (config, fingerprint)) = (args.address().await?, args.quic.config(alpn)?);
    let config = config.max_message_len(max_message_len(args.protocol));
    let driver = Driver::listen_quic(address, config, machine).await;
    let driver = driver.with_context(|| cannot_listen(address, "--listen"))?;
    writeln!(out, "fingerprint {fingerprint}")?;
    Ok((driver, fingerprint))
}

/// No more than a client needs, since that much is held for each before the game sees any of it.
fn max_message_len(protocol: Protocol) -> usize {
    match protocol {
        Protocol::Ronin => ronin_session::MAX_MESSAGE_LEN,
        // Arena and scene carry at most 64 KiB of a game's own, behind their headers.
        _ => 128 * 1024,
    }
}

fn read_pem(path: &Path) -> Result<Vec<u8>> {
    let mut pem = Vec::new();
    File::open(path)
        .map(|file| DecodeReaderBytesBuilder::new().strip_bom(true).build(file))
        .and_then(|text| text.take(MAX_PEM_LEN as u64 + 1).read_to_end(&mut pem))
        .with_context(|| format!("cannot read {}", path.display()))?;
    ensure!(pem.len() <= MAX_PEM_LEN, "{} is over 1 MiB, too large for PEM", path.display());
    Ok(pem)
}
