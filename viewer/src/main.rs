//! Plays the game of `tickwire serve scene` in a window.

mod draw;
mod player;

use anyhow::{Context, Result, bail};
use clap::Parser;
use macroquad::prelude::{Conf, KeyCode, is_key_pressed, is_quit_requested, next_frame};
use scene_sync::{Client, ClientConfig};
use tickwire_core::{Instant, Solo};
use tickwire_games::scene::schema;
use tickwire_net::quic::{self, Fingerprint};
use tickwire_net::{Driver, Polled};

use crate::player::Player;

/// Plays the game of `tickwire serve scene` in a window
#[derive(Parser)]
struct Args {
    /// The server, as HOST:PORT
    address: String,
    /// The fingerprint that the server printed
    #[arg(long, value_name = "HEX")]
    fingerprint: Fingerprint,
    /// What the others see you as
    #[arg(long, default_value = "visitor")]
    name: String,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let trust = quic::ClientConfig::pinned(scene_sync::ALPN, args.fingerprint)?;
    let client = Client::new(Instant::ZERO, schema(), ClientConfig::v2(), args.name)?;
    let net = Polled::new(Driver::connect_quic(&args.address, trust, client))
        .with_context(|| format!("cannot reach {}", args.address))?;

    let window_title = "tickwire scene".into();
    let window = Conf { window_title, window_width: 720, window_height: 720, ..Conf::default() };
    macroquad::Window::from_config(window, async {
        if let Err(error) = play(net).await {
            eprintln!("Error: {error:#}");
            std::process::exit(1);
        }
    });
    Ok(())
}

async fn play(mut net: Polled<Solo<Client>>) -> Result<()> {
    // Closing the window must still say goodbye.
    macroquad::input::prevent_quit();
    let mut player = Player::default();
    while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
        net.poll(|driver, event| player.follow(driver.now(), event));
        if let Some(reason) = &player.ending {
            bail!("{}", reason.to_string().escape_debug());
        }
        let now = net.now();
        player.act(now, net.node_mut())?;
        net.flush();
        draw::frame(now, net.node(), &player);
        next_frame().await;
    }
    let now = net.now();
    net.node_mut().disconnect(now);
    Ok(net.close()?)
}
