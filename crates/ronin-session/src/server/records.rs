//! The checked-out copies of the players' characters.
//!
//! A death is written through: it takes effect, and is confirmed, only once the store has it. Any
//! other change takes effect in the copy at once, and is written back at logout. A record has one
//! write under way at a time, so the store needs no ordering of its own. It outlives its player's
//! connection until its last write is answered.

use alloc::collections::{BTreeSet, VecDeque};
use alloc::string::String;
use alloc::vec::Vec;
use core::mem;

use tickwire_core::Peer;

use super::{Answer, Pending, Query, Server, ServerEvent};
use crate::wire::{Body, schema};
use crate::{Character, CharacterId, PlayerId, Reason};

/// It lasts while it has a holder or a query unanswered.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    pub(super) holder: Option<Peer>,
    pub(super) is_loaded: bool,
    pub(super) name: String,
    pub(super) characters: Vec<Character>,
    unwritten: BTreeSet<CharacterId>,
    /// Not in `characters` until they are stored. At most one for each character.
    deaths: VecDeque<Death>,
    writing: Option<Writing>,
}

#[derive(Clone, Debug)]
struct Death {
    character: Character,
    reporter: Peer,
}

#[derive(Clone, Debug)]
enum Writing {
    FirstDeath,
    Back(BTreeSet<CharacterId>),
}

impl Record {
    pub(super) fn loaded(holder: Peer, name: String, characters: Vec<Character>) -> Self {
        Self { holder: Some(holder), is_loaded: true, name, characters, ..Self::default() }
    }

    /// Those who are neither dead nor reported dead.
    pub(super) fn living(&self) -> impl Iterator<Item = &Character> {
        let is_dying = |id| self.deaths.iter().any(|death| death.character.id == id);
        self.characters.iter().filter(move |it| !it.is_dead() && !is_dying(it.id))
    }

    fn update(&mut self, changed: &Character) -> Body {
        self.characters
            .iter_mut()
            .filter(|it| it.id == changed.id)
            .for_each(|it| it.clone_from(changed));
        Body::CharacterUpdate(schema::CharacterUpdate { character: Some(changed.to_wire()) })
    }
}

impl Server {
    pub(super) fn on_status(
        &mut self,
        peer: Peer,
        reporter: PlayerId,
        status: schema::CharacterStatus,
    ) {
        if let Err(reason) = self.take_status(peer, reporter, status) {
            self.send_result(peer, CharacterId(status.character_id), Err(reason));
        }
    }

    pub(super) fn on_written(&mut self, player: PlayerId, answer: Answer) {
        let Some(record) = self.records.get_mut(&player) else { return };
        match (record.writing.take(), answer) {
            (Some(Writing::FirstDeath), answer) => {
                let Some(Death { character, reporter }) = record.deaths.pop_front() else { return };
                if let Answer::Refused(reason) = answer {
                    self.send_result(reporter, character.id, Err(reason));
                } else {
                    record.unwritten.remove(&character.id);
                    let update = record.update(&character);
                    self.tell(player, update);
                    self.send_result(reporter, character.id, Ok(true));
                    self.events
                        .push_back(ServerEvent::CharacterDied { player, character: character.id });
                }
            }
            // The player is back, so the next logout tries again.
            (Some(Writing::Back(ids)), Answer::Refused(_)) if record.holder.is_some() => {
                record.unwritten.extend(ids);
            }
            _ => {}
        }
        self.write_next(player);
    }

    /// Starts the next write, or lets go of a record that nobody holds and that has none left.
    pub(super) fn write_next(&mut self, player: PlayerId) {
        let record = self.records.get_mut(&player);
        let Some(record) = record.filter(|it| it.is_loaded && it.writing.is_none()) else { return };
        let characters = if let Some(death) = record.deaths.front() {
            record.writing = Some(Writing::FirstDeath);
            alloc::vec![death.character.clone()]
        } else if record.holder.is_some() {
            return;
        } else if record.unwritten.is_empty() {
            self.records.remove(&player);
            return;
        } else {
            let ids = mem::take(&mut record.unwritten);
            let changed =
                record.characters.iter().filter(|it| ids.contains(&it.id)).cloned().collect();
            record.writing = Some(Writing::Back(ids));
            changed
        };
        self.ask(Pending::Write(player), Query::Write(player, characters));
    }

    fn take_status(
        &mut self,
        peer: Peer,
        reporter: PlayerId,
        status: schema::CharacterStatus,
    ) -> Result<(), Reason> {
        let id = CharacterId(status.character_id);
        let owner = self.owner_in_battle(reporter, status.battle_id, id)?;
        let record = self.records.get_mut(&owner).ok_or(Reason::NotInBattle)?;
        let before = record.living().find(|it| it.id == id).ok_or(Reason::CharacterDead)?;
        let character =
            Character { health: status.health, experience: status.experience, ..before.clone() };
        if character.is_dead() {
            record.deaths.push_back(Death { character, reporter: peer });
            self.write_next(owner);
        } else {
            record.unwritten.insert(id);
            let update = record.update(&character);
            self.tell(owner, update);
            self.send_result(peer, id, Ok(false));
        }
        Ok(())
    }

    fn send_result(&mut self, peer: Peer, character: CharacterId, is_stored: Result<bool, Reason>) {
        let result = schema::StatusResult {
            character_id: character.0,
            refusal: is_stored.err().map_or(0, Reason::number),
            is_stored: is_stored == Ok(true),
        };
        self.links.send(peer, Body::StatusResult(result));
    }
}
