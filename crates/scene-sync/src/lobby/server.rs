use core::time::Duration;

use lobby_flow::room::{Config, Error, Event, Room};
use tickwire_core::Instant;

use super::MAX_DATA_LEN;
use super::state::{LobbyCommand, State};
use crate::{ClientId, EntityId, SceneError, Server, ServerEvent, Value, value};

/// How often a timed phase's remaining time is written. A saved scene's is no staler than this.
const REFRESH: Duration = Duration::from_secs(1);

/// The server's side of a [lobby](super): a [`Room`] that follows the clients' commands, and shows
/// itself to them.
#[derive(Debug)]
pub struct Lobby<Data = (), Settings = ()> {
    room: Room<ClientId, Data, Settings>,
    entity: EntityId,
    /// When the entity must next be written. `None` while it is up to date and nothing is timed.
    write_at: Option<Instant>,
}

impl<Data, Settings> Lobby<Data, Settings>
where
    Data: Value + Clone + PartialEq,
    Settings: Value + Clone,
{
    /// Adds an empty room to the scene. If the scene was [restored](Server::restore) with a room in
    /// it, that room goes on with its own players, settings and phase.
    pub fn new(
        server: &mut Server,
        now: Instant,
        config: Config,
        settings: Settings,
    ) -> Result<Self, SceneError> {
        let (entity, room) = match server.entities::<State<Data, Settings>>().pop() {
            Some((entity, state)) => (entity, Room::from_view(config, state.into_view(now).0)),
            None => {
                let room = Room::new(config, settings);
                (server.spawn(State::of(room.view(), now))?, room)
            }
        };
        Ok(Self { room, entity, write_at: Some(now) })
    }

    /// The room, from whose view to read the players, the settings and the phase.
    pub fn room(&self) -> &Room<ClientId, Data, Settings> {
        &self.room
    }

    /// The room, for the server's own commands, such as `join` and `end_match`.
    pub fn room_mut(&mut self) -> &mut Room<ClientId, Data, Settings> {
        self.write_at = Some(Instant::ZERO);
        &mut self.room
    }

    /// Give it each of the server's events. It carries out the players' commands, and takes out those
    /// who have gone. A suspended player stays. An `Err` is a command that the room refused.
    ///
    /// A player whom the host kicks leaves the room and keeps its connection, until the game ends that.
    pub fn handle(&mut self, now: Instant, event: &ServerEvent) -> Result<(), Error> {
        match event {
            ServerEvent::Message { client, message } => {
                return message.get().map_or(Ok(()), |command| self.obey(now, *client, command));
            }
            ServerEvent::Disconnected { client, .. } => _ = self.room_mut().leave(now, *client),
            // So that the remaining time that it is sent is exact.
            ServerEvent::Resumed { .. } => self.write_at = Some(now),
            _ => {}
        }
        Ok(())
    }

    /// Runs the room's timers, shows the clients what has changed, and gives the next change. Call it
    /// until it gives `None`: in each frame, or after the server's events and at
    /// [`poll_timeout`](Self::poll_timeout).
    ///
    /// It fails if the room cannot be sent, as when its list of players is over 64 KiB.
    pub fn poll_event(
        &mut self,
        server: &mut Server,
        now: Instant,
    ) -> Result<Option<Event<ClientId>>, SceneError> {
        if self.poll_timeout().is_some_and(|deadline| deadline <= now) {
            self.room.handle_timeout(now);
            self.write_at = self.room.poll_timeout().map(|_| now + REFRESH);
            let State { players, settings, progress } = State::of(self.room.view(), now);
            server.set(self.entity, State::<Data, Settings>::PLAYERS, players)?;
            server.set(self.entity, State::<Data, Settings>::SETTINGS, settings)?;
            server.set(self.entity, State::<Data, Settings>::PROGRESS, progress)?;
        }
        Ok(self.room.poll_event())
    }

    /// When [`poll_event`](Self::poll_event) next has work.
    pub fn poll_timeout(&self) -> Option<Instant> {
        Instant::earliest([self.write_at, self.room.poll_timeout()])
    }

    fn obey(
        &mut self,
        now: Instant,
        by: ClientId,
        command: LobbyCommand<Data, Settings>,
    ) -> Result<(), Error> {
        let room = self.room_mut();
        match command {
            LobbyCommand::SetReady(is_ready) => room.set_ready(now, by, is_ready),
            LobbyCommand::SetData(data) => match value::encode(&data) {
                Ok(bytes) if bytes.len() <= MAX_DATA_LEN => room.set_data(by, data),
                // A `LobbyView` does not send such data.
                _ => Ok(()),
            },
            LobbyCommand::SetSettings(settings) => room.set_settings(by, settings),
            LobbyCommand::Start => room.start(now, by),
            LobbyCommand::Kick(player) => room.kick(now, by, player).map(drop),
        }
    }
}
