//! Plays a server's messages to arena-session's client.

use std::collections::{BTreeMap, VecDeque};

use arena_packets::{Features, Packet};
use arena_session::{Client, ClientConfig, ClientDisconnectReason, ClientEvent, Phase, room};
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

pub(super) struct Player {
    client: Client,
    types: BTreeMap<&'static str, u64>,
    join: Option<(String, Features)>,
    pings: VecDeque<(u64, Instant)>,
    round_trips: RoundTrips,
    matches: u64,
    kills: u64,
    chats: u64,
    /// Packets that decode, and that the client still refuses.
    refused: u64,
    ending: Option<ClientDisconnectReason>,
}

impl Player {
    pub(super) fn new() -> Self {
        let client = Client::observer(ClientConfig::default());
        let (types, join, pings, round_trips, matches, kills, chats, refused, ending) =
            Default::default();
        Self { client, types, join, pings, round_trips, matches, kills, chats, refused, ending }
    }

    fn play(&mut self, now: Instant, input: Input<'_>) {
        self.client.handle(now, input);
        while let Some(event) = self.client.poll_event() {
            match event {
                ClientEvent::Room(room::Event::Phase(Phase::Playing)) => self.matches += 1,
                ClientEvent::Kill(_) => self.kills += 1,
                ClientEvent::Chat { .. } => self.chats += 1,
                ClientEvent::Error(_) => self.refused += 1,
                ClientEvent::Disconnected { reason } => self.ending = Some(reason),
                _ => {}
            }
        }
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
            (Side::Server, _) => self.play(now, Input::data(SERVER, bytes)),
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
        let snapshot_len = self.client.snapshot().map_or(0, |(_, snapshot)| snapshot.len());
        3_000 + 100 * self.client.room().players().len() + kept * snapshot_len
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
