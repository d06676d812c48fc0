//! The bots that `play` runs beside its server.

use std::io::Write;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};

use anyhow::Result;
use scene_sync::ALPN;
use tickwire_core::Instant;
use tickwire_games::skirmish::{Bot, client_config};
use tickwire_net::{Driver, quic};

use crate::output::Output;
use crate::runtime;

/// Sends in the bots, which play until the server stops, and prints the link.
pub(super) async fn begin(
    bots: u8,
    game: SocketAddr,
    fingerprint: quic::Fingerprint,
    page: SocketAddr,
    mut out: &Output,
) -> Result<()> {
    let config = quic::ClientConfig::pinned(ALPN, fingerprint)?;
    for number in 1..=bots {
        let (seed, name) = (u64::from_le_bytes(runtime::random()?), format!("Bot {number}"));
        let bot = Bot::new(Instant::ZERO, seed, client_config(), &name);
        let mut driver = Driver::connect_quic(from_here(game), config.clone(), bot).await?;
        tokio::spawn(async move { while driver.next_event().await.is_some() {} });
    }
    Ok(writeln!(out, "play at http://{}/", from_here(page))?)
}

/// Where this machine reaches a socket of its own.
fn from_here(mut bound: SocketAddr) -> SocketAddr {
    if bound.ip().is_unspecified() {
        bound.set_ip(if bound.is_ipv4() {
            Ipv4Addr::LOCALHOST.into()
        } else {
            Ipv6Addr::LOCALHOST.into()
        });
    }
    bound
}
