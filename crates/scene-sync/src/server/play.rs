//! Running the game's step function on a player's [paced](super::paced) inputs.

use alloc::vec::Vec;

use tickwire_core::Instant;

use super::Server;
use super::entity::{Cause, Entity};
use super::paced::Turn;
use super::steps::Steps;
use crate::access::InputKey;
use crate::flow::Flow;
use crate::schema::KindEntry;
use crate::step::{Stage, Write};
use crate::time::{Moment, instant, rounded};
use crate::value::Data;
use crate::{ClientId, EntityId, Kind, Property, SceneError, Spawn, Step, Value};

struct RealStage<'a> {
    server: &'a mut Server,
    next_spawn: Cause,
}

impl Server {
    /// Runs `step` for each of a player's steps that can be played now. Call it once in each step
    /// of the game, for each entity that has an input.
    ///
    /// Each step is played exactly once, and never early, however a client sends. Usually that is
    /// one in each call. A late input is waited for, up to the
    /// [`input_patience`](super::ServerConfig::input_patience), and then the player catches up.
    /// `step` gets `None` if there is no input, and should let gravity and the like go on.
    ///
    /// An error from `step` ends the call. Its step counts as played.
    pub fn play<K: Kind, T, I: Value>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        step: impl FnMut(&mut Step<'_>, Option<I>) -> Result<(), SceneError>,
    ) -> Result<(), SceneError> {
        self.play_property(entity, property, step)
    }

    /// As [`play`](Self::play).
    pub fn play_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        step: impl FnMut(&mut Step<'_>, Option<Data>) -> Result<(), SceneError>,
    ) -> Result<(), SceneError> {
        self.play_property(entity, property, step)
    }

    /// Gives an entity that the server owns, such as a bot, its input for the next
    /// [`play`](Self::play) or [`apply_input`](Self::apply_input).
    pub fn send_input<K: Kind, T, I: Value>(
        &mut self,
        entity: EntityId,
        property: Property<K, T, I>,
        input: I,
    ) -> Result<(), SceneError> {
        self.push_input(entity, property, &input)
    }

    /// As [`send_input`](Self::send_input).
    pub fn send_input_by_name(
        &mut self,
        entity: EntityId,
        property: &str,
        input: impl Into<Data>,
    ) -> Result<(), SceneError> {
        self.push_input(entity, property, &input.into())
    }

    fn push_input<P: InputKey>(
        &mut self,
        id: EntityId,
        key: P,
        input: &P::Input,
    ) -> Result<(), SceneError> {
        let Entity { kind, cells, owner, .. } = self.entity_mut(id)?;
        let index = key.find(kind)?;
        let format = kind.property(index).input.as_ref().ok_or(SceneError::Forbidden)?;
        if *owner != ClientId::SERVER {
            return Err(SceneError::NotAuthority);
        }
        cells[usize::from(index)].inputs.push(P::encode_input(format, input)?)
    }

    fn play_property<P: InputKey>(
        &mut self,
        id: EntityId,
        key: P,
        mut step: impl FnMut(&mut Step<'_>, Option<P::Input>) -> Result<(), SceneError>,
    ) -> Result<(), SceneError> {
        let steps = self.steps.filter(|_| self.seats.moments.pinned().is_some());
        let steps = steps.ok_or(SceneError::NotInStep)?;
        let kind = self.entity_mut(id)?.kind.clone();
        let index = key.find(&kind)?;
        let format = kind.property(index).input.as_ref().ok_or(SceneError::Forbidden)?;

        while let Some(turn) = self.next_turn(id, index, steps) {
            let entity = &self.entities[&id];
            let claimed = entity.cell(index).paced.as_ref().map(|paced| paced.view);
            let view = claimed.filter(|&view| view > Instant::ZERO);
            let view = self.within_reach(view.unwrap_or(self.now));
            let next_spawn = Cause { client: entity.owner, by: id, step: turn.step, place: 0 };
            let input = turn.input.and_then(|input| P::decode_input(format, &input));

            // A late step keeps its own time, so that others draw the player at an even speed. One
            // that is very late does not, or everyone would have to wait for that player.
            let earliest = steps.last_at.saturating_sub(self.stride());
            let time = rounded(instant(steps.time_of(turn.step)).max(earliest));
            let outer = self.seats.moments.pin(Some(time));
            let stage = &mut RealStage { server: self, next_spawn };
            let (number, interval) = (turn.step, steps.interval);
            let mut context = Step { stage, entity: id, number, interval, view, is_replay: false };
            let outcome = step(&mut context, input);
            if self.entities.contains_key(&id) {
                self.restate(id, index);
            }
            self.seats.moments.pin(outer);
            outcome?;
        }
        Ok(())
    }

    /// Takes a player's next step, and arranges for the player to hear that it has been played.
    fn next_turn(&mut self, id: EntityId, index: u8, steps: Steps) -> Option<Turn> {
        let entity = self.entities.get_mut(&id)?;
        let seat = entity.owner_seat;
        let cell = entity.cell_mut(index);
        let paced = cell.paced.get_or_insert_default();
        let mut turn = paced.next_turn(steps.last, steps.count(self.config.input_patience))?;
        if paced.newest > 0 {
            cell.inputs.applied = turn.step;
        } else if let Some(input) = cell.inputs.waiting.pop_front() {
            // A bot, or a client that uses `send_input`, gets one input a step.
            cell.inputs.applied += 1;
            turn.input = Some(input);
        }
        if let Some(seat) = seat {
            let stats = &mut self.seats[seat].stats;
            stats.lost_inputs += u64::from(turn.is_lost);
            stats.late_inputs += u64::from(turn.input.is_some() && turn.step < steps.last);
            if turn.input.is_some() {
                if cell.is_at_rest() {
                    self.moving.push((id, index));
                }
                cell.to_owner = Flow::Changed;
            }
        }
        Some(turn)
    }

    /// Notes that a step has left a streamed value as it is. If it is steered or shot at,
    /// and has only just stopped, it is sent a few times more, so that viewers know where and when.
    pub(super) fn restate(&mut self, id: EntityId, index: u8) {
        let Some(time) = self.seats.moments.pinned() else { return };
        // Long enough for two more sends, so that the news outlasts a lost packet.
        let restated_for = self.stride() * 9 / 4;
        let entity = self.entities.get_mut(&id).expect("the caller found it");
        let cell = entity.cell_mut(index);
        let made_at = self.seats.moments.time(cell.made);
        if time <= made_at {
            return;
        }
        let stopped_at = *cell.stopped_at.get_or_insert(made_at);
        cell.made = Moment::At(time);
        let is_watched = cell.paced.is_some() || cell.track.is_some();
        if is_watched && cell.to_others != Flow::AtRest && time - stopped_at <= restated_for {
            cell.to_others = Flow::Changed;
            self.past.note_write(id, index, entity.cell(index));
        }
    }
}

impl Stage for RealStage<'_> {
    fn kind(&self, id: EntityId) -> Option<&KindEntry> {
        Some(&self.server.entities.get(&id)?.kind)
    }

    fn read(&self, id: EntityId, index: u8) -> &[u8] {
        &self.server.entities[&id].cell(index).value
    }

    fn write(&mut self, id: EntityId, index: u8, write: Write) -> Result<(), SceneError> {
        if self.server.entities[&id].holder(index).is_some() {
            return Err(SceneError::NotAuthority);
        }
        self.server.write(id, index, write.value);
        if write.is_teleport {
            self.server.note_teleport(id, index);
        }
        Ok(())
    }

    fn despawn(&mut self, id: EntityId) {
        self.server.remove(id);
    }

    fn spawn(&mut self, spawn: Spawn) -> Result<EntityId, SceneError> {
        let cause = self.next_spawn;
        let id = self.server.spawn(Spawn { owner: spawn.owner.or(Some(cause.client)), ..spawn })?;
        self.next_spawn.place = cause.place.saturating_add(1);
        self.server.entity_mut(id)?.cause = Some(cause);
        Ok(id)
    }

    fn find(
        &self,
        parent: Option<EntityId>,
        is_wanted: &dyn Fn(&KindEntry) -> bool,
    ) -> Vec<EntityId> {
        let all = &self.server.entities;
        match parent {
            None => all.iter().filter(|(_, it)| is_wanted(&it.kind)).map(|(&id, _)| id).collect(),
            Some(parent) => {
                let children = all.get(&parent).into_iter().flat_map(|it| &it.children);
                children.copied().filter(|child| is_wanted(&all[child].kind)).collect()
            }
        }
    }

    fn server(&mut self) -> Option<&mut Server> {
        Some(self.server)
    }
}
