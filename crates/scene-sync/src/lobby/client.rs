use alloc::vec::Vec;

use lobby_flow::room::{Event, View};
use tickwire_core::Instant;

use super::MAX_DATA_LEN;
use super::state::{LobbyCommand, State};
use crate::{Client, ClientEvent, ClientId, SceneError, Value, value};

/// A client's side of a [lobby](super).
///
/// Its commands are requests. The server judges each by the room's rules, and the events say what came
/// of it.
#[derive(Clone, Debug)]
pub struct LobbyView<Data = (), Settings = ()>(Option<View<ClientId, Data, Settings>>);

impl<Data, Settings> Default for LobbyView<Data, Settings> {
    fn default() -> Self {
        Self(None)
    }
}

impl<Data: Value + PartialEq, Settings: Value + PartialEq> LobbyView<Data, Settings> {
    /// The room, once the server has sent it.
    pub fn room(&self) -> Option<&View<ClientId, Data, Settings>> {
        self.0.as_ref()
    }

    /// Give it each of the client's events. It says what has changed in the room.
    pub fn handle(&mut self, now: Instant, event: &ClientEvent) -> Vec<Event<ClientId>> {
        match (event, &mut self.0) {
            (ClientEvent::Spawned(spawned), _) => {
                let Some(state) = spawned.get::<State<Data, Settings>>() else { return Vec::new() };
                let (view, events) = state.into_view(now);
                self.0 = Some(view);
                events
            }
            (ClientEvent::Changed(change), Some(view)) => {
                let players = change.get(State::<Data, Settings>::PLAYERS);
                let settings = change.get(State::<Data, Settings>::SETTINGS);
                let progress = change.get(State::<Data, Settings>::PROGRESS);
                let players = players.map(|players| players.into_iter().map(Into::into));
                let mut events = players.map_or_else(Vec::new, |it| view.set_players(it));
                events.extend(settings.and_then(|settings| view.set_settings(settings)));
                events.extend(progress.and_then(|progress| progress.apply(view, now)));
                events
            }
            _ => Vec::new(),
        }
    }

    /// Says whether this player is ready.
    pub fn set_ready(&self, client: &mut Client, is_ready: bool) -> Result<(), SceneError> {
        Self::send(client, &LobbyCommand::SetReady(is_ready))
    }

    /// Replaces this player's data, which may take up to 128 bytes.
    pub fn set_data(&self, client: &mut Client, data: Data) -> Result<(), SceneError> {
        if value::encode(&data)?.len() > MAX_DATA_LEN {
            return Err(SceneError::TooLarge);
        }
        Self::send(client, &LobbyCommand::SetData(data))
    }

    /// As the host, replaces the settings.
    pub fn set_settings(&self, client: &mut Client, settings: Settings) -> Result<(), SceneError> {
        Self::send(client, &LobbyCommand::SetSettings(settings))
    }

    /// As the host, starts the countdown.
    pub fn start(&self, client: &mut Client) -> Result<(), SceneError> {
        Self::send(client, &LobbyCommand::Start)
    }

    /// As the host, takes a player out of the room.
    pub fn kick(&self, client: &mut Client, player: ClientId) -> Result<(), SceneError> {
        Self::send(client, &LobbyCommand::Kick(player))
    }

    fn send(client: &mut Client, command: &LobbyCommand<Data, Settings>) -> Result<(), SceneError> {
        client.send(command)
    }
}
