//! Scene's players, who resume where the server offers that.

use std::net::SocketAddr;

use anyhow::Result;
use scene_sync::{Redial, Redials};
use tickwire_core::{Endpoint, Instant};
use tickwire_games::{Player, PlayerEvent, scene, skirmish};
use tickwire_net::Driver;
use tickwire_net::quic::first_to_answer;

use super::crowd::{Crowd, Member};
use super::report::Report;
use super::{Args, quic};

pub(super) async fn play(
    args: &Args,
    crowd: Crowd,
    server: &[SocketAddr],
    credentials: impl Fn(Member) -> String,
) -> Result<Report> {
    if args.game.is_skirmish() {
        let config = skirmish::client_config().resume(true);
        let new = |it: Member| {
            skirmish::Bot::new(Instant::ZERO, it.seed, config.clone(), &credentials(it))
        };
        play_as(args, crowd, server, new).await
    } else {
        let config = args.version.config().resume(true);
        let new =
            |it: Member| scene::Bot::new(Instant::ZERO, it.seed, config.clone(), &credentials(it));
        play_as(args, crowd, server, new).await
    }
}

async fn play_as<B>(
    args: &Args,
    crowd: Crowd,
    server: &[SocketAddr],
    new: impl Fn(Member) -> B,
) -> Result<Report>
where
    B: Player + Redials<Event = PlayerEvent> + Send + 'static,
{
    let quic = quic::config(args, scene_sync::ALPN)?;
    let address = match server {
        [only] => *only,
        // If none answers, each player finds that out for itself, and reports why.
        _ => first_to_answer(server, quic.clone()).await.unwrap_or(server[0]),
    };
    let join = async |member| {
        let mut driver = Driver::new(Redial::new(address, new(member)));
        driver.set_quic_client(Endpoint(0), quic.clone());
        Ok(driver)
    };
    crowd.play(join).await
}
