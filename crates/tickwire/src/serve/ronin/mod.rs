//! The lobby, with the accounts file behind it.

mod door;
mod losses;
mod store;

use std::time::Duration;

use anyhow::Result;
use ronin_session::{LOBBY_ALPN, ServerConfig};
use tickwire_core::Solo;
use tickwire_games::ronin::World;
use tickwire_net::Driver;

use self::store::Store;
use super::host::{host, log_events};
use super::{Args, quic, with_limits};
use crate::exit::Usage;
use crate::login::accounts::Accounts;
use crate::output::{self, Output};
use crate::recording::Labels;
use crate::runtime::random;

const HANDSHAKE_TIMEOUT: Duration = Duration::from_secs(15);

pub(super) async fn serve(args: &Args, out: &Output) -> Result<()> {
    let handshake_timeout = args.handshake_timeout.unwrap_or(HANDSHAKE_TIMEOUT);
    let config = ServerConfig::new(random()?).handshake_timeout(handshake_timeout);
    let (store, ask) = Store::start(accounts(args).await?, handshake_timeout)?;
    let world = World::with_store(with_limits!(args, config), ask);
    let (driver, certificate) = quic::listen(args, LOBBY_ALPN, world, out).await?;
    let play = async |driver: &mut Driver<Solo<World>>| {
        loop {
            // This wait blocks, so that no deadline for the goodbyes cuts the write-backs short.
            let answered = if driver.node().is_writing_back() {
                store.last_answer()
            } else {
                tokio::select! {
                    () = log_events(driver) => None,
                    answered = store.next_answer() => Some(answered),
                }
            };
            let (Some((request, answer)), now) = (answered, driver.now()) else { return };
            driver.node_mut().answer(now, request, answer);
        }
    };
    let hosted = host(args, driver, Some(certificate), Labels::new(args.protocol), play, out).await;
    store.close().and(hosted)
}

async fn accounts(args: &Args) -> Result<Accounts> {
    let address = args.address().await?;
    match args.accounts.as_deref() {
        Some(path) => {
            let accounts = Accounts::open_or_create(path)?;
            // Two spellings of a path can be compared only once the file is there.
            output::check_apart(("--record", args.record.as_deref()), &[Some(path)])?;
            Ok(accounts)
        }
        None if address.ip().to_canonical().is_loopback() => Accounts::in_memory(),
        None => Err(Usage(format!(
            "without --accounts all is forgotten at exit, so only loopback may be bound, not {address}"
        ))
        .into()),
    }
}
