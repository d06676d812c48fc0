//! [`lobby_flow`]'s room, kept alike on a server and its clients. It needs the feature `lobby`.
//!
//! The server keeps a [`Lobby`], and each client a [`LobbyView`]. The room travels as an entity, so a
//! player who joins late or resumes is brought up to date, and saving the scene saves the room.
//!
//! ```
//! use scene_sync::lobby::room::{Config, Event, Phase};
//! use scene_sync::lobby::{Lobby, LobbyView};
//! use scene_sync::{Client, ClientConfig, Instant, Schema, Server, ServerConfig, ServerEvent};
//! use tickwire_sim::{Conditions, Sim};
//!
//! // Each player has a team, and the host picks the map.
//! let schema = Schema::default().lobby::<u8, String>();
//! let (mut sim, address) = (Sim::new(1, Conditions::default()), "192.0.2.1:7000".parse()?);
//! let server = sim.listen(address, Server::new(schema.clone(), ServerConfig::v2()));
//! let client = sim.dial(address, Client::new(sim.now(), schema, ClientConfig::v2(), "Ada")?);
//!
//! let map = String::from("harbour");
//! let mut lobby = Lobby::new(&mut sim[server], Instant::ZERO, Config::default(), map)?;
//! let mut view = LobbyView::<u8, String>::default();
//!
//! for now in (1..=300).map(|frame| Instant::from_millis(frame * 16)) {
//!     while let Some(event) = sim.next_event(server, now) {
//!         _ = lobby.handle(now, &event);
//!         if let ServerEvent::Hello { client, credentials } = event {
//!             match lobby.room_mut().join(now, client, &String::from_utf8_lossy(&credentials), 0_u8) {
//!                 Ok(()) => sim[server].accept(client)?,
//!                 Err(why) => sim[server].kick(now, client, &why.to_string())?,
//!             }
//!         }
//!     }
//!     while let Some(_event) = lobby.poll_event(&mut sim[server], now)? {
//!         // On `Event::Phase(Phase::Playing)`, spawn the players.
//!     }
//!
//!     for event in sim.take_events(client) {
//!         if view.handle(now, &event).iter().any(|event| matches!(event, Event::Host(_))) {
//!             view.set_ready(&mut sim[client], true)?;
//!             view.start(&mut sim[client])?;
//!         }
//!     }
//! }
//! assert_eq!(view.room().map(|room| room.phase()), Some(Phase::Playing));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod client;
mod server;
mod state;

pub use lobby_flow::room;

pub use self::client::LobbyView;
pub use self::server::Lobby;
use self::state::{LobbyCommand, State};
use crate::{Schema, Value};

/// The most bytes in the data that a player chooses for itself. Everyone is sent all of it.
const MAX_DATA_LEN: usize = 128;

impl Schema {
    /// Allows a [lobby](self) that keeps a `Data` for each player, and whose host chooses the
    /// `Settings`. It adds the kind `Lobby` and one message.
    #[must_use]
    pub fn lobby<Data: Value, Settings: Value>(self) -> Self {
        self.kind::<State<Data, Settings>>().message::<LobbyCommand<Data, Settings>>()
    }
}
