//! Plays a server's messages to arena-session's client.
//!
//! The client keeps several snapshots and two lists of players, which at their largest would not fit
//! in the memory that `inspect` allows itself. So it is given smaller stand-ins for those.

use std::collections::{BTreeMap, VecDeque};

use arena_packets::{Features, List, Packet, Player as Listed};
use arena_session::{
    Client, ClientConfig, ClientDisconnectReason, ClientEvent, PeerError, Phase, room,
};
use delta_rle::DecodeErrorKind;
use tickwire_core::{CloseCause, Input, Instant, Machine, Peer};

use super::form;
use crate::capture::Side;
use crate::protocol::facts::{RoundTrips, ranking};
use crate::protocol::{Outcome, Replay};
use crate::value::Value;

const SERVER: Peer = Peer::connection(0);
/// Older pings count as lost.
const MAX_PINGS: usize = 16;
/// How many snapshots the client keeps as baselines.
const HISTORY_LEN: u64 = 64;
/// A longer snapshot is counted, but not rebuilt.
const MAX_SNAPSHOT: usize = 2 << 20;
const HISTORY_BYTES: usize = 4 * MAX_SNAPSHOT;
/// The most that a server can seat. The rest of a longer list are left out.
const MAX_PLAYERS: usize = 16_384;

pub(super) struct Player {
    client: Client,
    types: BTreeMap<&'static str, u64>,
    join: Option<(String, Features)>,
    pings: VecDeque<(u64, Instant)>,
    round_trips: RoundTrips,
    longest_snapshot: usize,
    matches: u64,
    kills: u64,
    chats: u64,
    /// Packets that decode, and that the client still refuses.
    refused: u64,
    ending: Option<ClientDisconnectReason>,
}

impl Player {
    pub(super) fn new() -> Self {
        let snapshots =
            delta_rle::Config::default().max_snapshot(MAX_SNAPSHOT).history_bytes(HISTORY_BYTES);
        let client = Client::observer(ClientConfig::default().snapshots(snapshots));
        let (types, join, pings, round_trips, matches, kills, chats, refused, ending) =
            Default::default();
        Self {
            client,
            types,
            join,
            pings,
            round_trips,
            longest_snapshot: 0,
            matches,
            kills,
            chats,
            refused,
            ending,
        }
    }

    fn receive(&mut self, now: Instant, packet: Packet<'_>, bytes: &[u8]) {
        let first = |players: List<'_, Listed<'_>>| -> Vec<_> {
            players.iter().take(MAX_PLAYERS).map(|it| Listed { name: "", ..it }).collect()
        };
        match packet {
            Packet::LobbyState { players } => {
                self.stand_in(now, Packet::LobbyState { players: List::new(&first(players)) });
            }
            Packet::LobbyUpdate { countdown_ms, players } => {
                let players = first(players);
                self.stand_in(
                    now,
                    Packet::LobbyUpdate { countdown_ms, players: List::new(&players) },
                );
            }
            _ => {
                let snapshot = snapshot_of(packet);
                let is_too_large = snapshot.is_some_and(|(_, baseline)| baseline > MAX_SNAPSHOT)
                    || self.play(now, Input::data(SERVER, bytes));
                if is_too_large && let Some((tick, _)) = snapshot {
                    self.stand_in(now, Packet::UpdateRegistry { tick, snapshot: &[] });
                }
            }
        }
    }

    fn stand_in(&mut self, now: Instant, packet: Packet<'_>) {
        let mut bytes = Vec::new();
        packet.encode(&mut bytes).expect("it is smaller than a packet that was decoded");
        self.play(now, Input::data(SERVER, &bytes));
    }

    /// Says whether the input was refused for the size of its snapshot.
    fn play(&mut self, now: Instant, input: Input<'_>) -> bool {
        let mut is_too_large = false;
        self.client.handle(now, input);
        while let Some(event) = self.client.poll_event() {
            match event {
                ClientEvent::Room(room::Event::Phase(Phase::Playing)) => self.matches += 1,
                ClientEvent::Kill(_) => self.kills += 1,
                ClientEvent::Chat { .. } => self.chats += 1,
                ClientEvent::Error(PeerError::BadSnapshot(error))
                    if matches!(error.kind(), DecodeErrorKind::TooLarge { .. }) =>
                {
                    is_too_large = true
                }
                ClientEvent::Error(_) => self.refused += 1,
                ClientEvent::Disconnected { reason } => self.ending = Some(reason),
                _ => {}
            }
        }
        let latest = self.client.snapshot().map_or(0, |(_, snapshot)| snapshot.len());
        self.longest_snapshot = self.longest_snapshot.max(latest);
        is_too_large
    }
}

/// The tick of the snapshot that a packet helps to build, and its baseline's length if it says.
fn snapshot_of(packet: Packet<'_>) -> Option<(u32, usize)> {
    match packet {
        Packet::UpdateRegistry { tick, .. } => Some((tick, 0)),
        Packet::SnapshotPart { part } | Packet::RepairedPart { part } => Some((part.tick, 0)),
        Packet::UpdateRegistryDelta { current_tick, baseline_size, .. }
        | Packet::CompactDelta { current_tick, baseline_size, .. } => {
            Some((current_tick, baseline_size as usize))
        }
        _ => None,
    }
}

impl Replay for Player {
    fn message(&mut self, now: Instant, from: Side, bytes: &[u8]) -> bool {
        let Ok(packet) = Packet::decode(bytes) else { return false };
        *self.types.entry(form::name(packet.packet_type())).or_default() += 1;
        match (from, packet) {
            (Side::Client, Packet::JoinLobby { features, name, .. }) => {
                self.join.get_or_insert_with(|| (name.into(), features));
            }
            (Side::Client, Packet::Ping { timestamp }) => {
                self.pings.truncate(MAX_PINGS - 1);
                self.pings.push_front((timestamp, now));
            }
            (Side::Client, _) => {}
            (Side::Server, Packet::Pong { timestamp }) => {
                let place = self.pings.iter().position(|&(asked, _)| asked == timestamp);
                if let Some((_, sent)) = place.and_then(|place| self.pings.remove(place)) {
                    self.round_trips.add(now - sent);
                }
            }
            (Side::Server, _) => self.receive(now, packet, bytes),
        }
        true
    }

    fn closed(&mut self, now: Instant, from: Side, cause: CloseCause) {
        if from == Side::Client {
            self.client.disconnect(now);
        }
        self.play(now, Input::Closed(SERVER, cause));
    }

    fn weight(&self) -> usize {
        let kept = self.client.snapshot_stats().snapshots.min(HISTORY_LEN) as usize;
        // Besides its history, it has a spare buffer and one in which it joins parts.
        let snapshots =
            (kept * self.longest_snapshot).min(HISTORY_BYTES) + 2 * self.longest_snapshot;
        3_000 + 100 * self.client.room().players().len() + snapshots
    }

    fn finish(self: Box<Self>) -> Outcome {
        let (client, stats) = (&self.client, self.client.snapshot_stats());
        let login = match (client.id(), &self.ending, &self.join) {
            (Some(_), ..) => "accepted".into(),
            (_, Some(ClientDisconnectReason::Refused { message, .. }), _) => {
                format!("rejected: {message}")
            }
            (.., Some(_)) => "not answered".into(),
            (.., None) => "not in the capture".into(),
        };
        let (name, features) = self.join.map(|(name, it)| (Value::Text(name), it.0)).unzip();
        let mut facts = vec![
            ("name".into(), name.into()),
            ("features".into(), features.into()),
            ("client_id".into(), client.id().map(|id| id.0).into()),
            ("phase".into(), client.id().map(|_| Value::word(client.room().phase())).into()),
            ("players".into(), client.room().players().len().into()),
            ("matches".into(), self.matches.into()),
            ("kills".into(), self.kills.into()),
            ("chats".into(), self.chats.into()),
            ("snapshots".into(), stats.snapshots.into()),
            ("without_baseline".into(), stats.no_baseline.into()),
            ("last_tick".into(), client.snapshot().map(|(tick, _)| tick).into()),
            ("refused_packets".into(), self.refused.into()),
        ];
        facts.extend(self.round_trips.facts());
        facts.push(("types".into(), ranking(self.types)));
        let ended = self.ending.map(|reason| match reason {
            ClientDisconnectReason::Transport(CloseCause::Finished) => {
                "closed by the server".into()
            }
            reason => reason.to_string(),
        });
        Outcome { login, ended, facts }
    }
}
