//! What clients have asked for, carried out as the game polls for it.

use alloc::boxed::Box;
use alloc::collections::VecDeque;
use core::mem;

use super::entity::Entity;
use super::seats::{SeatId, Seats};
use super::views::Review;
use super::{Server, ServerEvent};
use crate::value::Blob;
use crate::{
    Call, Change, ClientId, DisconnectReason, EntityId, RequestError, RequestId, SceneError,
};

/// With this many items that no client answers for, the server's own calls are refused and
/// rejections go unreported.
const MAX_LOCAL_ITEMS: usize = 65_536;

#[derive(Debug)]
pub(super) enum Item {
    Event(ServerEvent),
    Call(Call),
    Write(Write),
    Spawn(u64, Box<Entity>),
    Despawn(EntityId),
    Gone(DisconnectReason),
}

#[derive(Debug)]
pub(super) struct Write {
    pub(super) entity: EntityId,
    pub(super) index: u8,
    pub(super) epoch: u64,
    pub(super) stamp: u64,
    pub(super) is_reliable: bool,
    /// `None` if the client could not have written the property when this arrived.
    pub(super) value: Option<Blob>,
}

#[derive(Debug, Default)]
pub(super) struct Inbox {
    /// Each with its sender and its weight.
    items: VecDeque<(Option<SeatId>, usize, Item)>,
    local_items: usize,
    /// The further events of an item that has been carried out.
    sequels: VecDeque<ServerEvent>,
}

impl Inbox {
    pub(super) fn is_empty(&self) -> bool {
        self.items.is_empty() && self.sequels.is_empty()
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
    /// An item that gives no event must wake no seat, or the host would find output after a drain.
    pub(super) fn next_event(&mut self) -> Option<ServerEvent> {
        loop {
            if let Some(event) = self.inbox.sequels.pop_front() {
                return Some(event);
            }
            let (from, weight, item) = self.inbox.items.pop_front()?;
            match from {
                Some(id) => self.seats[id].unread -= weight,
                None => self.inbox.local_items -= 1,
            }
            let event = match (from, item) {
                (Some(id), Item::Gone(reason)) => self.on_gone(id, reason),
                (Some(id), _) if self.seats[id].was_kicked => None,
                (_, Item::Event(event)) => Some(event),
                (_, Item::Call(call)) if self.entities.contains_key(&call.entity) => {
                    Some(ServerEvent::Call(call))
                }
                (Some(id), Item::Call(call)) => {
                    self.fail_request(id, call.request, RequestError::UnknownEntity);
                    None
                }
                (Some(id), Item::Write(write)) => self.on_write(id, write),
                (Some(id), Item::Spawn(request, entity)) => self.on_spawn(id, request, *entity),
                (Some(id), Item::Despawn(entity)) => self.on_despawn(id, entity),
                (None, _) => None,
            };
            if event.is_some() {
                return event;
            }
        }
    }

    #[inline]
    fn on_write(&mut self, id: SeatId, write: Write) -> Option<ServerEvent> {
        let Write { entity, index, epoch, stamp, is_reliable, value } = write;
        let found = self.entities.get_mut(&entity)?;
        let Some(value) = value.filter(|_| found.holder(index) == Some(id)) else {
            return self.refuse(id, Some(entity), SceneError::NotAuthority);
        };
        let cell = found.cell_mut(index);
        if epoch != cell.epoch || stamp < cell.stamp || (stamp == cell.stamp && !is_reliable) {
            return None;
        }
        cell.stamp = stamp;
        if value == cell.value {
            return None;
        }
        let previous = found.store(entity, index, value.clone(), &mut self.moving);
        let change = Change { entity, kind: found.kind, index, value, previous };
        Some(ServerEvent::Changed { client: found.owner, change })
    }

    fn on_spawn(&mut self, id: SeatId, request: u64, entity: Entity) -> Option<ServerEvent> {
        let (client, owned) = (self.seats[id].client, &self.seats[id].owned);
        let outcome = if !entity.kind.info.client_spawn {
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
                self.reviews.push_back(Review::Answer(client, request, entity));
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
        if !found.kind.info.client_spawn || found.owner_seat != Some(id) {
            return self.refuse(id, Some(entity), SceneError::Forbidden);
        }
        self.remove_and_report(entity);
        None
    }

    fn on_gone(&mut self, id: SeatId, reason: DisconnectReason) -> Option<ServerEvent> {
        let (client, peer) = (self.seats[id].client, self.seats[id].peer);
        while let Some(reply) = self.requests.pop_abandoned(client) {
            self.inbox.sequels.push_back(ServerEvent::Reply(reply));
        }
        while let Some(entity) = self.seats[id].owned.pop_first() {
            if self.entities[&entity].kind.info.outlives_owner {
                self.set_owner(entity, ClientId::SERVER).expect("the entity is alive");
            } else {
                self.remove_and_report(entity);
            }
        }
        for entity in mem::take(&mut self.seats[id].exceptions) {
            self.entities.entry(entity).and_modify(|entity| _ = entity.exceptions.remove(&id));
        }
        self.seats.vacate(id);
        self.inbox.sequels.push_back(ServerEvent::Disconnected { client, peer, reason });
        None
    }

    fn remove_and_report(&mut self, entity: EntityId) {
        let removed = self.remove(entity);
        self.inbox.sequels.extend(removed.into_iter().map(ServerEvent::Despawned));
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
