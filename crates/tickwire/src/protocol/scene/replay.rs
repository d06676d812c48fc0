//! Sums up a connection. scene-sync's client needs a schema and a session from its start, which a
//! capture may lack, so this follows the messages itself.

use std::collections::{BTreeMap, VecDeque};

use scene_sync::wire::{Packet, Record, take_prefix};
use scene_sync::{ClientId, DecodeError, DisconnectReason};
use tickwire_core::{CloseCause, Instant};

use super::names::Names;
use super::type_name;
use crate::capture::Side;
use crate::protocol::facts::{RoundTrips, ranking};
use crate::protocol::{Outcome, Replay};
use crate::value::Name;

/// Older pings count as lost.
const MAX_PINGS: usize = 16;
const NAME_WEIGHT: usize = 100;

#[derive(Default)]
pub(super) struct Player {
    names: Names,
    types: BTreeMap<&'static str, u64>,
    said_hello: bool,
    id: Option<ClientId>,
    pings: VecDeque<(u8, Instant)>,
    round_trips: RoundTrips,
    spawned: u64,
    despawned: u64,
    /// By the side that sent them.
    updates: [u64; 2],
    /// Likewise, by what they went to.
    bytes: [BTreeMap<Name, u64>; 2],
    resets: u64,
    last_tick: Option<u64>,
    refusal: Option<String>,
    ending: Option<String>,
}

impl Player {
    pub(super) fn new(names: Names) -> Self {
        Self { names, ..Self::default() }
    }

    fn play(&mut self, now: Instant, from: Side, mut bytes: &[u8]) -> Result<(), DecodeError> {
        let len = bytes.len();
        take_prefix(&mut bytes)?;
        let packet = Packet::decode(bytes)?;
        self.names.follow_packet(from, &packet);
        match packet {
            Packet::Hello { .. } | Packet::Resume { .. } => self.said_hello = true,
            Packet::Welcome { client, .. } => _ = self.id.get_or_insert(client),
            Packet::Goodbye { code, text } => {
                let reason = DisconnectReason::from_goodbye(code, text);
                self.ending.get_or_insert_with(|| reason.to_string());
                if from == Side::Server && self.said_hello && self.id.is_none() {
                    self.refusal = Some(match reason {
                        DisconnectReason::Kicked(text) => text,
                        reason => reason.to_string(),
                    });
                }
            }
            Packet::Ping { number } => {
                self.pings.truncate(MAX_PINGS - 1);
                self.pings.push_front((number, now));
            }
            Packet::Pong { number, .. } => {
                let place = self.pings.iter().position(|&(asked, _)| asked == number);
                if let Some((_, sent)) = place.and_then(|place| self.pings.remove(place)) {
                    self.round_trips.add(now - sent);
                }
            }
            Packet::Packed { tick, .. } => {
                self.updates[Side::Server as usize] +=
                    self.names.values.unpack(&packet).0.len() as u64;
                self.last_tick = self.last_tick.max(Some(tick));
            }
            Packet::OwnerPacked { .. } => {
                self.updates[Side::Client as usize] +=
                    self.names.values.unpack(&packet).0.len() as u64;
            }
            Packet::Stream { tick, updates } => {
                self.count_updates(Side::Server, &packet, updates)?;
                self.last_tick = self.last_tick.max(Some(tick));
            }
            Packet::Changes { tick, mut records } => {
                while !records.is_empty() {
                    let (record, _) = self.names.take_record(tick, &mut records)?;
                    self.count_record(&record);
                }
                self.last_tick = self.last_tick.max(Some(tick));
            }
            Packet::OwnerStream { updates, .. }
            | Packet::OwnerChanges { updates, .. }
            | Packet::OwnerPatches { updates, .. } => {
                self.count_updates(Side::Client, &packet, updates)?;
            }
            Packet::Inputs { .. } => self.updates[Side::Client as usize] += 1,
            _ => {}
        }
        *self.types.entry(type_name(&packet)).or_default() += 1;
        self.count_bytes(from, type_name(&packet), len);
        Ok(())
    }

    /// What no property or spawn accounts for goes under the message's type.
    fn count_bytes(&mut self, from: Side, kind: &'static str, len: usize) {
        let shares = self.names.values.take_shares();
        let rest = len.saturating_sub(shares.iter().map(|(_, len)| len).sum());
        for (name, len) in shares.into_iter().chain([(kind.into(), rest)]) {
            *self.bytes[from as usize].entry(name).or_default() += len as u64;
        }
    }

    fn count_updates(
        &mut self,
        from: Side,
        packet: &Packet<'_>,
        mut bytes: &[u8],
    ) -> Result<(), DecodeError> {
        while !bytes.is_empty() {
            self.names.take_update(packet, &mut bytes)?;
            self.updates[from as usize] += 1;
        }
        Ok(())
    }

    fn count_record(&mut self, record: &Record<'_>) {
        match record {
            Record::Spawn { .. } => self.spawned += 1,
            Record::Despawn(_) => self.despawned += 1,
            Record::Update(_) | Record::Patch(_) => self.updates[Side::Server as usize] += 1,
            Record::Reset { .. } => self.resets += 1,
            _ => {}
        }
    }
}

impl Replay for Player {
    fn message(&mut self, now: Instant, from: Side, bytes: &[u8]) -> bool {
        self.play(now, from, bytes).is_ok()
    }

    fn closed(&mut self, _: Instant, from: Side, cause: CloseCause) {
        let how = if cause == CloseCause::Finished { "closed" } else { "reset" };
        let side = if from == Side::Client { "client" } else { "server" };
        self.ending.get_or_insert_with(|| format!("{how} by the {side}"));
    }

    fn weight(&self) -> usize {
        1_000
            + NAME_WEIGHT * self.bytes.iter().map(BTreeMap::len).sum::<usize>()
            + self.names.weight()
    }

    fn finish(self: Box<Self>) -> Outcome {
        let login = match (self.id, &self.refusal) {
            (Some(_), _) => "accepted".into(),
            (_, Some(reason)) => format!("rejected: {reason}"),
            _ if self.said_hello => "not answered".into(),
            _ => "not in the capture".into(),
        };
        let mut kinds = BTreeMap::<u32, u64>::new();
        self.names.entities.values().for_each(|&kind| *kinds.entry(kind).or_default() += 1);
        let name = |number| match self.names.kind(number) {
            Some(kind) => kind.name().to_owned(),
            None => format!("kind_{number}"),
        };
        let mut facts = vec![
            ("client_id".into(), self.id.into()),
            ("entities".into(), self.names.entities.len().into()),
            ("kinds".into(), ranking(kinds.into_iter().map(|(kind, count)| (name(kind), count)))),
            ("spawned".into(), self.spawned.into()),
            ("despawned".into(), self.despawned.into()),
            ("client_updates".into(), self.updates[Side::Client as usize].into()),
            ("server_updates".into(), self.updates[Side::Server as usize].into()),
            ("resets".into(), self.resets.into()),
            ("last_tick".into(), self.last_tick.into()),
        ];
        facts.extend(self.round_trips.facts());
        facts.push(("types".into(), ranking(self.types)));
        let [client_bytes, server_bytes] = self.bytes;
        facts.push(("server_bytes_by_use".into(), ranking(server_bytes)));
        facts.push(("client_bytes_by_use".into(), ranking(client_bytes)));
        Outcome { login, ended: self.ending, facts }
    }
}
