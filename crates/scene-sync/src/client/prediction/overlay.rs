//! The scene as a predicted step sees it.
//!
//! A step never writes to what the server has said. Its changes, spawns and despawns go into an
//! overlay, and a read looks there first, and then at the replica as of the confirmed time. Each is
//! also logged as an effect of the step, so it can be applied again without running the step. A
//! ghost is an entity that a step has spawned. A replay finds it by step, place and kind, so it
//! keeps its id.

use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;

use tickwire_core::Instant;

use super::{Effect, Ghost, Key, rename_keys};
use crate::client::Client;
use crate::client::replica::{Cell, Replica};
use crate::schema::KindEntry;
use crate::step::{Stage, Write};
use crate::value::Blob;
use crate::{EntityId, SceneError, Server, Spawn};

/// The most entities that one player's unconfirmed steps may spawn.
const MAX_GHOSTS: usize = 256;

/// How a prediction differs from what the server has said.
#[derive(Debug, Default)]
pub(super) struct Overlay {
    pub(super) values: BTreeMap<Key, Blob>,
    pub(super) spawned: BTreeSet<EntityId>,
    pub(super) despawned: BTreeSet<EntityId>,
}

/// The client's scene at a confirmed time, with an overlay on top.
#[derive(Clone, Copy)]
pub(super) struct Predicted<'a> {
    pub(super) client: &'a Client,
    pub(super) as_of: Option<Instant>,
    pub(super) overlay: &'a Overlay,
    pub(super) ghosts: &'a [Ghost],
}

/// One step's access to a prediction.
pub(super) struct PredictedStage<'a> {
    pub(super) client: &'a Client,
    pub(super) as_of: Option<Instant>,
    pub(super) overlay: &'a mut Overlay,
    pub(super) ghosts: &'a mut Vec<Ghost>,
    pub(super) ghost_count: &'a mut u32,
    pub(super) step: u64,
    pub(super) effects: &'a mut Vec<Effect>,
    /// Each write in turn, changing or not.
    pub(super) touches: &'a mut Vec<Touch>,
}

#[derive(Debug)]
pub(super) struct Touch {
    pub(super) key: Key,
    pub(super) before: Blob,
    pub(super) is_teleport: bool,
}

impl Overlay {
    pub(super) fn apply(&mut self, effect: &Effect) {
        match effect {
            Effect::Changed(key, value) => _ = self.values.insert(*key, value.clone()),
            Effect::Spawned(id) => _ = self.spawned.insert(*id),
            Effect::Despawned(id) => _ = self.despawned.insert(*id),
        }
    }

    pub(super) fn rename(&mut self, from: EntityId, to: EntityId) {
        rename_keys(&mut self.values, from, to);
        for set in [&mut self.spawned, &mut self.despawned] {
            if set.remove(&from) {
                set.insert(to);
            }
        }
    }
}

impl<'a> Predicted<'a> {
    /// An entity, if it exists at this point of the prediction.
    pub(super) fn replica(self, id: EntityId) -> Option<&'a Replica> {
        let ghost = self.ghosts.iter().find(|ghost| ghost.id == id);
        let real = self.client.entities.get(&id);
        if self.overlay.despawned.contains(&id) {
            None
        } else if let Some(ghost) = ghost {
            let exists =
                self.overlay.spawned.contains(&id) && (id.is_predicted() || real.is_some());
            exists.then(|| real.unwrap_or(&ghost.replica))
        } else {
            real.filter(|it| self.as_of.is_none_or(|as_of| it.born <= as_of))
        }
    }

    pub(super) fn value(self, (id, index): Key) -> Option<&'a Blob> {
        let cell = self.replica(id)?.cells.get(usize::from(index))?;
        let confirmed = || self.as_of.map_or(&cell.value, |as_of| cell.value_at(as_of));
        Some(self.overlay.values.get(&(id, index)).unwrap_or_else(confirmed))
    }
}

impl PredictedStage<'_> {
    fn scene(&self) -> Predicted<'_> {
        let Self { client, as_of, overlay, ghosts, .. } = self;
        Predicted { client, as_of: *as_of, overlay, ghosts }
    }

    fn record(&mut self, effect: Effect) {
        self.overlay.apply(&effect);
        self.effects.push(effect);
    }
}

impl Stage for PredictedStage<'_> {
    fn kind(&self, id: EntityId) -> Option<&KindEntry> {
        Some(self.scene().replica(id)?.kind())
    }

    fn read(&self, id: EntityId, index: u8) -> &[u8] {
        self.scene().value((id, index)).expect("the caller found it")
    }

    fn write(&mut self, id: EntityId, index: u8, write: Write) -> Result<(), SceneError> {
        let replica = self.scene().replica(id).ok_or(SceneError::UnknownEntity)?;
        if replica.cells[usize::from(index)].is_held {
            return Err(SceneError::NotAuthority);
        }
        let (key, before) = ((id, index), Blob::from_slice(self.read(id, index)));
        if write.value.bytes != before {
            self.record(Effect::Changed(key, write.value.bytes));
        }
        self.touches.push(Touch { key, before, is_teleport: write.is_teleport });
        Ok(())
    }

    fn despawn(&mut self, id: EntityId) {
        let mut family = Vec::from([id]);
        while let Some(id) = family.pop() {
            family.extend(self.find(Some(id), &|_| true));
            self.record(Effect::Despawned(id));
        }
    }

    fn spawn(&mut self, spawn: Spawn) -> Result<EntityId, SceneError> {
        let Spawn { values, owner, parent, .. } = spawn;
        let (kind, values) = values.resolve(&self.client.schema)?;
        let shared =
            self.client.translation.our_kind(kind.number).ok_or(SceneError::NotInSchema)?;
        if parent.is_some_and(|parent| self.kind(parent).is_none()) {
            return Err(SceneError::UnknownEntity);
        }
        let new_cell = |_: &_, value| Cell { value: Blob::from_slice(value), ..Cell::default() };
        let cells = kind.split(&values, new_cell).map_err(|_| SceneError::NotFinite)?;
        let owner = owner.or(self.client.id()).ok_or(SceneError::NotConnected)?;
        let born = Instant::ZERO;
        let replica = Replica { shared: shared.clone(), owner, parent, children: 0, cells, born };

        // A replay finds the entity that the step spawned before.
        let spawns = self.effects.iter().filter(|it| matches!(it, Effect::Spawned(_)));
        let (step, place) = (self.step, spawns.count().try_into().map_err(|_| SceneError::Full)?);
        let known = self.ghosts.iter().position(|ghost| {
            (ghost.step, ghost.place, ghost.replica.kind().number) == (step, place, kind.number)
        });
        let id = match known {
            Some(known) => self.ghosts.remove(known).id,
            None if self.ghosts.len() >= MAX_GHOSTS => return Err(SceneError::Full),
            None => EntityId::predicted(self.ghost_count),
        };
        self.record(Effect::Spawned(id));
        // A matched entity's replica may be from a later step than this.
        for (cell, index) in replica.cells.iter().zip(0..=u8::MAX) {
            self.record(Effect::Changed((id, index), cell.value.clone()));
        }
        self.ghosts.push(Ghost { id, step, place, replica });
        Ok(id)
    }

    fn find(
        &self,
        parent: Option<EntityId>,
        is_wanted: &dyn Fn(&KindEntry) -> bool,
    ) -> Vec<EntityId> {
        let all = &self.client.entities;
        let has_real =
            parent.is_none_or(|parent| all.get(&parent).is_some_and(|it| it.children > 0));
        let real = all.iter().take_while(|_| has_real);
        let ghosts = self.ghosts.iter().filter(|ghost| ghost.id.is_predicted());
        let mut found: Vec<_> = real
            .chain(ghosts.map(|ghost| (&ghost.id, &ghost.replica)))
            .filter(|(_, it)| parent.is_none_or(|_| it.parent == parent) && is_wanted(it.kind()))
            .filter_map(|(&id, _)| self.scene().replica(id).map(|_| id))
            .collect();
        found.sort_unstable();
        found
    }

    fn server(&mut self) -> Option<&mut Server> {
        None
    }
}
