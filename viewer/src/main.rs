//! Plays the games of `tickwire serve scene` in a window.

mod draw;
mod player;
mod skirmish;

use anyhow::{Context, Result, bail};
use clap::{Parser, ValueEnum};
use macroquad::prelude::{Conf, KeyCode, is_key_pressed, is_quit_requested, next_frame};
use scene_sync::{Client, ClientConfig, ClientEvent};
use tickwire_core::{Instant, Solo};
use tickwire_net::quic::{self, Fingerprint};
use tickwire_net::{Driver, Polled};

use crate::player::Player;

/// Plays the games of `tickwire serve scene` in a window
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
    /// The game that the server plays
    #[arg(long, value_enum, default_value_t = Game::Small)]
    game: Game,
}

#[derive(Clone, Copy, ValueEnum)]
enum Game {
    Small,
    Skirmish,
}

fn main() -> Result<()> {
    let args = Args::parse();
    let trust = quic::ClientConfig::pinned(scene_sync::ALPN, args.fingerprint)?;
    let (schema, config, window_width) = match args.game {
        Game::Small => (tickwire_games::scene::schema(), ClientConfig::v2(), 720),
        Game::Skirmish => (tickwire_games::skirmish::schema(), skirmish::config(), 1040),
    };
    let client = Client::new(Instant::ZERO, schema, config, args.name)?;
    let net = Polled::new(Driver::connect_quic(&args.address, trust, client))
        .with_context(|| format!("cannot reach {}", args.address))?;

    let window_title = "tickwire scene".into();
    let window = Conf { window_title, window_width, window_height: 720, ..Conf::default() };
    macroquad::Window::from_config(window, async move {
        if let Err(error) = play(args.game, net).await {
            eprintln!("Error: {error:#}");
            std::process::exit(1);
        }
    });
    Ok(())
}

async fn play(game: Game, mut net: Polled<Solo<Client>>) -> Result<()> {
    // Closing the window must still say goodbye.
    macroquad::input::prevent_quit();
    let (mut player, mut skirmish) = (Player::default(), skirmish::Game::default());
    while !is_quit_requested() && !is_key_pressed(KeyCode::Escape) {
        net.poll(|driver, event| match game {
            Game::Skirmish if !matches!(event, ClientEvent::Disconnected { .. }) => {
                skirmish.follow(driver.now(), driver.node(), &event);
            }
            _ => player.follow(driver.now(), event),
        });
        if let Some(reason) = &player.ending {
            bail!("{}", reason.to_string().escape_debug());
        }
        let now = net.now();
        match game {
            Game::Small => player.act(now, net.node_mut())?,
            Game::Skirmish => skirmish.act(now, net.node_mut())?,
        }
        net.flush();
        match game {
            Game::Small => draw::frame(now, net.node(), &player),
            Game::Skirmish => skirmish.draw(now, net.node()),
        }
        next_frame().await;
    }
    let now = net.now();
    net.node_mut().disconnect(now);
    Ok(net.close()?)
}
