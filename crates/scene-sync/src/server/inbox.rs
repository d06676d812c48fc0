//! What clients have asked for, carried out as the game polls for it.
//!
//! Items take effect in the order in which they arrived, and each only when the game has had the
//! event before it. So the game can correct a write before the call behind it is relayed.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::mem;

use tickwire_core::Instant;

use tickwire_core::connections::Key;

use super::entity::{Cell, Entity};
use super::order::UnrelayedWrite;
use super::seats::{Reveal, SeatId, Seats};
use super::tickets::TokenHash;
use super::{Server, ServerEvent};
use crate::info::Mode;
use crate::time::Moment;
use crate::value::Blob;
use crate::{
    Call, Change, ClientId, DisconnectReason, EntityId, RequestError, RequestId, SceneError,
};

/// The weight of one client's items that the game may leave unpolled.
pub(super) const MAX_UNREAD: usize = 8_192;
/// With this many items that no client answers for, the server's own calls are refused and
/// rejections go unreported.
const MAX_LOCAL_ITEMS: usize = 65_536;

#[derive(Debug)]
pub(super) enum Item {
    Event(ServerEvent),
    /// The server's call to itself.
    OwnCall(Call),
    /// A client's call, with its RPC's number and the recipient that it names.
    Call {
        call: Call,
        number: u8,
        to: Option<ClientId>,
    },
    Write(Write),
    Spawn(u64, Box<Entity>),
    Despawn(EntityId),
    Gone(DisconnectReason),
    Suspended(DisconnectReason),
    /// A connection that has shown a good ticket.
    Resume(Key, TokenHash),
}

#[derive(Debug)]
pub(super) struct Write {
    pub(super) entity: EntityId,
    pub(super) index: u8,
    pub(super) epoch: u64,
    pub(super) stamp: u64,
    pub(super) is_reliable: bool,
    /// On the server's clock.
    pub(super) made_at: Instant,
    /// `None` if the client could not have written the property when this arrived.
    pub(super) value: Option<Blob>,
    /// Whether `value` is a patch to the client's last write, and so has not been checked.
    pub(super) is_patch: bool,
}

impl Write {
    /// Whether a newer write, a correction or a handover has made it void.
    fn is_outdated(&self, cell: &Cell) -> bool {
        self.epoch != cell.epoch
            || self.stamp < cell.stamp
            || (self.stamp == cell.stamp && !self.is_reliable)
    }
}

#[derive(Debug, Default)]
pub(super) struct Inbox {
    /// Each with its sender and its weight.
    items: VecDeque<(Option<SeatId>, usize, Item)>,
    local_items: usize,
    /// The further events of an item that has been carried out.
    pub(super) follow_ups: VecDeque<ServerEvent>,
}

impl Inbox {
    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.follow_ups.is_empty()
    }

    pub(super) fn has_room(&self) -> Result<(), SceneError> {
        if self.local_items < MAX_LOCAL_ITEMS { Ok(()) } else { Err(SceneError::Full) }
    }

    #[inline]
    pub(super) fn push(&mut self, seats: &mut Seats, from: SeatId, weight: usize, item: Item) {
        seats[from].unread += weight;
        self.items.push_back((Some(from), weight, item));
    }

    pub(super) fn push_local(&mut self, item: Item) {
        self.local_items += 1;
        self.items.push_back((None, 0, item));
    }

    pub(super) fn push_event(&mut self, event: ServerEvent) {
        self.push_local(Item::Event(event));
    }
}

impl Server {
    pub(super) fn next_event(&mut self) -> Option<ServerEvent> {
        while !self.inbox.is_empty() {
            let event = self.inbox.follow_ups.pop_front().or_else(|| self.carry_out_next());
            if event.is_some() {
                return event;
            }
        }
        None
    }

    /// Carries out the first items, as far as they give no event. One may be a call to relay, and a
    /// host that then found no event would not look for more to transmit.
    pub(super) fn carry_out_quiet_items(&mut self) {
        while self.inbox.items.front().is_some_and(|(from, _, item)| self.is_quiet(*from, item)) {
            let event = self.carry_out_next();
            debug_assert!(event.is_none());
        }
    }

    fn is_quiet(&self, from: Option<SeatId>, item: &Item) -> bool {
        match item {
            Item::Gone(_) => false,
            _ if from.is_some_and(|id| self.seats[id].was_kicked) => true,
            Item::Event(_) | Item::Spawn(..) | Item::Suspended(_) | Item::Resume(..) => false,
            Item::OwnCall(Call { entity, .. }) | Item::Despawn(entity) => {
                !self.entities.contains_key(entity)
            }
            Item::Call { call, to, .. } => self.entities.get(&call.entity).is_none_or(|entity| {
                call.rpc.allows(call.caller, entity.owner, *to)
                    && !call.is_for_server(*to, entity.owner)
            }),
            Item::Write(write) => self.entities.get(&write.entity).is_none_or(|entity| {
                let value = write.value.as_ref().filter(|_| entity.holder(write.index) == from);
                value.is_some_and(|value| {
                    let cell = entity.cell(write.index);
                    write.is_outdated(cell) || (*value == cell.value && !write.is_patch)
                })
            }),
        }
    }

    fn carry_out_next(&mut self) -> Option<ServerEvent> {
        let (from, weight, item) = self.inbox.items.pop_front()?;
        match from {
            Some(id) => self.seats[id].unread -= weight,
            None => self.inbox.local_items -= 1,
        }
        match (from, item) {
            (Some(id), Item::Gone(reason)) => self.on_gone(id, reason),
            (Some(id), _) if self.seats[id].was_kicked => None,
            (_, Item::Event(event)) => Some(event),
            (_, Item::OwnCall(call)) => {
                self.entities.contains_key(&call.entity).then_some(ServerEvent::Call(call))
            }
            (Some(id), Item::Call { call, number, to }) => self.on_call(id, call, number, to),
            (Some(id), Item::Write(write)) => self.on_write(id, write),
            (Some(id), Item::Spawn(request, entity)) => self.on_spawn(id, request, *entity),
            (Some(id), Item::Despawn(entity)) => self.on_despawn(id, entity),
            (Some(id), Item::Suspended(reason)) => {
                self.on_suspended(id, reason);
                None
            }
            (_, Item::Resume(key, ticket)) => {
                self.on_resume(key, ticket);
                None
            }
            (None, _) => None,
        }
    }

    fn on_call(
        &mut self,
        id: SeatId,
        call: Call,
        number: u8,
        to: Option<ClientId>,
    ) -> Option<ServerEvent> {
        let Some(owner) = self.owner(call.entity) else {
            self.fail_request(id, call.request, RequestError::UnknownEntity);
            return None;
        };
        if !call.rpc.allows(call.caller, owner, to) {
            self.fail_request(id, call.request, RequestError::Refused);
            return self.refuse(id, Some(call.entity), SceneError::Forbidden);
        }
        self.relay(number, &call, to);
        call.is_for_server(to, owner).then_some(ServerEvent::Call(call))
    }

    #[inline]
    fn on_write(&mut self, id: SeatId, mut write: Write) -> Option<ServerEvent> {
        let Write { entity, index, made_at, .. } = write;
        let found = self.entities.get_mut(&entity)?;
        let Some(value) = write.value.take().filter(|_| found.holder(index) == Some(id)) else {
            return self.refuse(id, Some(entity), SceneError::NotAuthority);
        };
        if write.is_outdated(found.cell(index)) {
            return None;
        }
        let (value, patch) = match write.is_patch.then(|| found.patched(index, &value)) {
            None => (value, None),
            Some(Ok(patched)) => (patched, Some(value)),
            Some(Err(error)) => {
                self.end(self.seats[id].key, error.into(), true);
                return None;
            }
        };
        let cell = found.cell_mut(index);
        cell.stamp = write.stamp;
        if value == cell.value {
            return None;
        }
        let previous = if found.info(index).mode == Mode::Stream {
            found.store(entity, index, value.clone(), Moment::At(made_at), &mut self.moving)
        } else {
            found.version += 1;
            let version = found.version;
            let write =
                UnrelayedWrite { entity, property: index, version, value: value.clone(), patch };
            self.seats[id].unrelayed.push(write);
            self.seats.make_due(id);
            found.cell_mut(index).set_made(Moment::At(made_at));
            mem::replace(&mut found.cell_mut(index).value, value.clone())
        };
        self.past.note_write(entity, index, found.cell(index));
        let change = Change { entity, kind: found.kind.clone(), index, value, previous };
        let client = found.owner;
        if change.property().mode != Mode::Stream {
            self.relocate(entity);
        }
        Some(ServerEvent::Changed { client, change })
    }

    fn on_spawn(&mut self, id: SeatId, request: u64, entity: Entity) -> Option<ServerEvent> {
        self.relay_writes(Some(id));
        let (client, owned) = (self.seats[id].client, &self.seats[id].owned);
        let outcome = if !entity.kind.client_spawn {
            Err(SceneError::Forbidden)
        } else if entity.parent.is_some_and(|parent| !owned.contains(&parent)) {
            Err(SceneError::NotAuthority)
        } else if owned.len() >= self.config.max_owned {
            Err(SceneError::Full)
        } else {
            self.insert(entity, client)
        };
        match outcome {
            Ok(entity) => {
                self.seats.reveals.push(Reveal::Answer(client, request, entity));
                Some(ServerEvent::Spawned(self.entities[&entity].snapshot(entity)))
            }
            Err(error) => {
                self.fail_request(id, Some(RequestId(request)), RequestError::Refused);
                self.refuse(id, None, error)
            }
        }
    }

    fn on_despawn(&mut self, id: SeatId, entity: EntityId) -> Option<ServerEvent> {
        let found = self.entities.get(&entity)?;
        if !found.kind.client_spawn || found.owner_seat != Some(id) {
            return self.refuse(id, Some(entity), SceneError::Forbidden);
        }
        self.remove_and_report(entity);
        None
    }

    fn on_gone(&mut self, id: SeatId, reason: DisconnectReason) -> Option<ServerEvent> {
        self.relay_writes(Some(id));
        let (client, peer) = (self.seats[id].client, self.seats[id].peer);
        self.abandon_requests(client);
        while let Some(entity) = self.seats[id].owned.pop_first() {
            if self.entities[&entity].kind.outlives_owner {
                self.set_owner(entity, ClientId::SERVER).expect("the entity is alive");
            } else {
                self.remove_and_report(entity);
            }
        }
        for entity in mem::take(&mut self.seats[id].exceptions) {
            if let Some(entity) = self.entities.get_mut(&entity) {
                entity.exceptions.remove(&id);
            }
        }
        self.seats.vacate(id);
        self.inbox.follow_ups.push_back(ServerEvent::Disconnected { client, peer, reason });
        None
    }

    pub(super) fn abandon_requests(&mut self, to: ClientId) {
        while let Some(reply) = self.requests.pop_abandoned(to) {
            self.inbox.follow_ups.push_back(ServerEvent::Reply(reply));
        }
    }

    fn remove_and_report(&mut self, entity: EntityId) {
        let removed = self.remove(entity);
        self.inbox.follow_ups.extend(removed.into_iter().map(ServerEvent::Despawned));
    }

    fn refuse(
        &self,
        id: SeatId,
        entity: Option<EntityId>,
        error: SceneError,
    ) -> Option<ServerEvent> {
        Some(ServerEvent::Refused { client: self.seats[id].client, entity, error })
    }
}
