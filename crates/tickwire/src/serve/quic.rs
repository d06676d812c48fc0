//! The listener of a game on QUIC.

use std::io::Write;
use std::path::PathBuf;

use anyhow::{Context, Result};
use tickwire_core::{Machine, Solo};
use tickwire_net::Driver;
use tickwire_net::quic::ServerConfig;

use super::certificate::{Certificate, Files};
use crate::address::cannot_listen;
use crate::exit::Usage;
use crate::output::Output;
use crate::protocol::Protocol;

#[derive(clap::Args)]
#[group(skip)]
#[command(next_help_heading = "arena, ronin, scene")]
pub(super) struct Args {
    /// The certificate chain, as PEM; it is read again when it changes [default: a new self-signed certificate]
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
}

/// Binds the game's socket, and prints the `fingerprint` line.
pub(super) async fn listen<M: Machine>(
    args: &super::Args,
    alpn: &'static str,
    machine: M,
    mut out: &Output,
) -> Result<(Driver<Solo<M>>, Certificate)> {
    let (address, max_len) = (args.address().await?, max_message_len(args.protocol));
    let files = args.quic.cert.clone().zip(args.quic.key.clone());
    let certificate =
        Certificate::load(files.map(|(cert, key)| Files { cert, key }), move |identity| {
            Ok(ServerConfig::new(alpn, identity)?.max_message_len(max_len))
        })?;
    let current = certificate.current();
    let driver = Driver::listen_quic(address, current.config, machine).await;
    let mut driver = driver.with_context(|| cannot_listen(address, "--listen"))?;
    writeln!(out, "fingerprint {}", current.fingerprint)?;
    args.web.listen(&mut driver, current.fingerprint, args.quic.cert.is_some(), out).await?;
    Ok((driver, certificate))
}

/// No more than a client needs, since that much is held for each before the game sees any of it.
fn max_message_len(protocol: Protocol) -> usize {
    match protocol {
        Protocol::Ronin => ronin_session::MAX_MESSAGE_LEN,
        // Arena and scene carry at most 64 KiB of a game's own, behind their headers.
        _ => 128 * 1024,
    }
}
