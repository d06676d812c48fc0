//! `watch`: a scene client with no schema of its own, which only looks.

mod events;
mod screen;

use std::io::{IsTerminal, Write, stdout};
use std::pin::pin;
use std::time::Duration;

use anyhow::{Result, bail};
use scene_sync::{Client, ClientConfig, ClientEvent, DisconnectReason};
use tickwire_core::{CloseCause, Instant, Solo};
use tickwire_net::Driver;
use tickwire_net::quic::{self, Fingerprint};
use tokio::time::{MissedTickBehavior, interval};

use self::screen::Screen;
use crate::output::Output;
use crate::protocol::Protocol;
use crate::value::{Fields, FieldsText, Value};
use crate::{address, runtime, signals};

/// How often the screen is drawn, or the lines so far are written out.
const REFRESH: Duration = Duration::from_millis(100);

/// Join any scene server of wire version 2, and show its entities live
#[derive(clap::Args)]
#[command(after_help = "\
A terminal shows a table of the entities in view. A pipe or a file gets a line for each event. The
server sends the schema, and treats the watcher as any other client.

Example:
  tickwire watch 127.0.0.1:7440 --fingerprint HEX
  tickwire watch game.example --hello TOKEN --seconds 10 --json")]
pub(crate) struct Args {
    /// The server, as HOST:PORT
    #[arg(value_name = "ADDR")]
    address: String,
    /// Trust the one certificate with this SHA-256, as `serve` prints it [default: the system's roots]
    #[arg(long, value_name = "HEX")]
    fingerprint: Option<Fingerprint>,
    /// The credentials that the server's game wants, such as a name or a token
    #[arg(long, value_name = "TEXT", default_value = "watcher")]
    hello: String,
    /// Leave this long after getting in [default: stay until interrupted]
    #[arg(long, value_name = "S", value_parser = runtime::seconds)]
    seconds: Option<Duration>,
    /// Print the schema and then each event, as lines of JSON
    #[arg(long)]
    json: bool,
}

impl Args {
    pub(crate) fn run(self, out: &Output) -> Result<()> {
        runtime::run(async {
            let mut driver = self.connect().await?;
            let outcome = self.watch(&mut driver, out).await;
            let now = driver.now();
            driver.node_mut().disconnect(now);
            driver.close().await?;
            outcome
        })
    }

    async fn connect(&self) -> Result<Driver<Solo<Client>>> {
        let port = Protocol::Scene.default_port();
        let (host, _) = address::split(&self.address, port)?;
        let trust = match self.fingerprint {
            Some(fingerprint) => quic::ClientConfig::pinned(scene_sync::ALPN, fingerprint)?,
            None => quic::ClientConfig::system_roots(scene_sync::ALPN, host)?,
        };
        let server = address::resolve_all(&self.address, port).await?;
        let client = Client::without_schema(Instant::ZERO, ClientConfig::v2(), &self.hello)?;
        Ok(Driver::connect_quic(&*server, trust, client).await?)
    }

    /// Shows the scene until the time is up, a signal comes or the session ends.
    async fn watch(&self, driver: &mut Driver<Solo<Client>>, mut out: &Output) -> Result<()> {
        let mut screen = (!self.json && stdout().is_terminal()).then(Screen::new);
        let mut interruption = pin!(signals::interruption()?);
        let mut refresh = interval(REFRESH);
        refresh.set_missed_tick_behavior(MissedTickBehavior::Skip);
        let mut joined_at = None;
        loop {
            let event = tokio::select! {
                () = &mut interruption => return Ok(()),
                _ = refresh.tick() => None,
                event = driver.next_event() => match event {
                    None => bail!("the connection ended"),
                    event => event,
                },
            };
            let (now, client) = (driver.now(), driver.node());
            if let Some(ClientEvent::Connected(_)) = event {
                joined_at = Some(now);
                if screen.is_none() {
                    let schema = Value::word(client.schema().full_text());
                    self.print(vec![("schema".into(), schema)], out)?;
                }
            }
            let watched = joined_at.map(|joined_at| now - joined_at);
            match (&event, &mut screen, watched) {
                (_, _, None) | (Some(_), Some(_), _) => {}
                (Some(event), None, Some(time)) => {
                    events::line(time, event).map_or(Ok(()), |line| self.print(line, out))?;
                }
                (None, Some(screen), _) => screen.draw(&self.address, client)?,
                (None, None, _) => out.flush()?,
            }
            if let Some(ClientEvent::Disconnected { reason }) = event {
                return self.conclude(&reason, joined_at.is_some(), out);
            }
            if watched.zip(self.seconds).is_some_and(|(watched, wanted)| watched >= wanted) {
                return Ok(());
            }
        }
    }

    fn print(&self, fields: Fields, mut out: &Output) -> Result<()> {
        if self.json {
            return Ok(out.json_line(&Value::Object(fields))?);
        }
        let text = FieldsText { fields: &fields, without_tables: false, show_secrets: false };
        Ok(writeln!(out, "{text}")?)
    }

    fn conclude(&self, reason: &DisconnectReason, has_joined: bool, out: &Output) -> Result<()> {
        match reason {
            DisconnectReason::ShutDown if has_joined => out.remark(reason),
            DisconnectReason::WrongVersion => {
                bail!("{reason}; only a server made with ServerConfig::v2() sends its schema")
            }
            DisconnectReason::Transport(CloseCause::Untrusted) if self.fingerprint.is_none() => {
                bail!("{reason}; pass the --fingerprint that the server printed")
            }
            _ => bail!("{reason}"),
        }
        Ok(())
    }
}
