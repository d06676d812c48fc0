//! The room as it travels.
//!
//! The players, the settings and the phase are three on-change properties, so a change to one does
//! not send the others. They hold state and not events. A client sets each into its view, which
//! works out the events from the difference.

use alloc::string::String;
use alloc::vec::Vec;
use core::time::Duration;

use lobby_flow::room::{self, Event, View};
use tickwire_core::Instant;

use crate::info::{KindInfo, Mode, PropertyInfo};
use crate::value::{Reader, TypeInfo, Writer};
use crate::{Authority, ClientId, DecodeError, Kind, Property, Value};

/// The room's entity. The derive takes no generic kind, so its part is written out below.
pub(super) struct State<D, S> {
    pub(super) players: Vec<Player<D>>,
    pub(super) settings: S,
    pub(super) progress: Progress,
}

#[derive(Value)]
pub(super) struct Player<D> {
    client: ClientId,
    name: String,
    is_ready: bool,
    is_host: bool,
    data: D,
}

/// It has the time that is left, and no deadline, since a restored server has another clock.
#[derive(Value)]
pub(super) struct Progress {
    phase: Phase,
    remaining_ms: Option<u32>,
}

#[derive(Value)]
enum Phase {
    Lobby,
    Countdown,
    Playing,
    Ended,
}

#[derive(Value)]
pub(super) enum LobbyCommand<D, S> {
    SetReady(bool),
    SetData(D),
    SetSettings(S),
    Start,
    Kick(ClientId),
}

impl<D: Value, S: Value> State<D, S> {
    pub(super) const PLAYERS: Property<Self, Vec<Player<D>>> = property(0);
    pub(super) const SETTINGS: Property<Self, S> = property(1);
    pub(super) const PROGRESS: Property<Self, Progress> = property(2);

    pub(super) fn of(view: &View<ClientId, D, S>, now: Instant) -> Self
    where
        D: Clone,
        S: Clone,
    {
        let player = |player: &room::Player<ClientId, D>| Player {
            client: player.id,
            name: player.name.clone(),
            is_ready: player.is_ready,
            is_host: player.is_host,
            data: player.data.clone(),
        };
        let phase = match view.phase() {
            room::Phase::Lobby => Phase::Lobby,
            room::Phase::Countdown => Phase::Countdown,
            room::Phase::Playing => Phase::Playing,
            room::Phase::Ended => Phase::Ended,
        };
        let millis = |time: Duration| time.as_millis().try_into().unwrap_or(u32::MAX);
        Self {
            players: view.players().map(player).collect(),
            settings: view.settings().clone(),
            progress: Progress { phase, remaining_ms: view.remaining(now).map(millis) },
        }
    }

    /// A new view of it, and the events that lead there from an empty lobby.
    pub(super) fn into_view(self, now: Instant) -> (View<ClientId, D, S>, Vec<Event<ClientId>>)
    where
        D: PartialEq,
    {
        let mut view = View::new(self.settings);
        let mut events = view.set_players(self.players.into_iter().map(Into::into));
        events.extend(self.progress.apply(&mut view, now));
        (view, events)
    }
}

impl<D> From<Player<D>> for room::Player<ClientId, D> {
    fn from(player: Player<D>) -> Self {
        Self::new(player.client, player.name, player.data)
            .ready(player.is_ready)
            .host(player.is_host)
    }
}

impl Progress {
    pub(super) fn apply<D, S>(
        self,
        view: &mut View<ClientId, D, S>,
        now: Instant,
    ) -> Option<Event<ClientId>> {
        let phase = match self.phase {
            Phase::Lobby => room::Phase::Lobby,
            Phase::Countdown => room::Phase::Countdown,
            Phase::Playing => room::Phase::Playing,
            Phase::Ended => room::Phase::Ended,
        };
        view.set_phase(now, phase, self.remaining_ms.map(|ms| Duration::from_millis(ms.into())))
    }
}

impl<D: Value, S: Value> Kind for State<D, S> {
    const INFO: KindInfo = KindInfo {
        name: "Lobby",
        client_spawn: false,
        outlives_owner: false,
        properties: &[
            info::<Vec<Player<D>>>("players"),
            info::<S>("settings"),
            info::<Progress>("progress"),
        ],
        rpcs: &[],
    };

    fn encode(&self, writer: &mut Writer) {
        Self::PLAYERS.write(&self.players, writer);
        Self::SETTINGS.write(&self.settings, writer);
        Self::PROGRESS.write(&self.progress, writer);
    }

    fn decode(reader: &mut Reader<'_>) -> Result<Self, DecodeError> {
        Ok(Self {
            players: Self::PLAYERS.read(reader)?,
            settings: Self::SETTINGS.read(reader)?,
            progress: Self::PROGRESS.read(reader)?,
        })
    }

    fn decode_property(&mut self, index: u8, reader: &mut Reader<'_>) -> Result<(), DecodeError> {
        match index {
            0 => self.players = Self::PLAYERS.read(reader)?,
            1 => self.settings = Self::SETTINGS.read(reader)?,
            _ => self.progress = Self::PROGRESS.read(reader)?,
        }
        Ok(())
    }
}

const fn property<K, T: Value>(index: u8) -> Property<K, T> {
    Property::new(index, T::encode, T::decode)
}

const fn info<T: Value>(name: &'static str) -> PropertyInfo {
    PropertyInfo {
        name,
        mode: Mode::OnChange,
        authority: Authority::Server,
        value: TypeInfo::of::<T>(),
        input: None,
        is_private: false,
        default: None,
    }
}
