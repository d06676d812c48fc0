use std::collections::BTreeMap;

use ronin_session::{Answer, Character, CharacterId, Credentials, PlayerId, Query, Reason};

use super::duel::FULL_HEALTH;

const RECRUITS: [&str; 8] = ["Aki", "Botan", "Chiyo", "Daigo", "Emi", "Fumio", "Goro", "Hana"];

/// The names and health of those who join a player at checkout, so that eight are alive.
pub fn recruits(living: &[Character]) -> Vec<(&'static str, u32)> {
    let free = RECRUITS.into_iter().filter(|&name| living.iter().all(|it| it.name != name));
    free.take(RECRUITS.len().saturating_sub(living.len())).map(|name| (name, FULL_HEALTH)).collect()
}

/// A store for the simulator, whose passwords are no secret.
#[derive(Debug, Default)]
pub(super) struct Memory {
    accounts: BTreeMap<String, (PlayerId, Credentials)>,
    records: BTreeMap<PlayerId, (String, Vec<Character>)>,
    last_character: u64,
}

impl Memory {
    pub(super) fn answer(&mut self, query: Query) -> Answer {
        match query {
            Query::CheckCredentials { credentials, .. } => self.check(credentials),
            Query::CheckOut(player) => {
                let (name, characters) = self.records.entry(player).or_default();
                characters.retain(|it| !it.is_dead());
                for (name, health) in recruits(characters) {
                    self.last_character += 1;
                    characters.push(Character::new(CharacterId(self.last_character), name, health));
                }
                Answer::CheckedOut { name: name.clone(), characters: characters.clone() }
            }
            Query::Write(player, changed) => {
                for stored in &mut self.records.entry(player).or_default().1 {
                    if let Some(newer) = changed.iter().find(|it| it.id == stored.id) {
                        stored.clone_from(newer);
                    }
                }
                Answer::Written
            }
        }
    }

    fn check(&mut self, given: Credentials) -> Answer {
        match self.accounts.get(given.name()) {
            Some((id, known)) if known.expose_password() == given.expose_password() => {
                Answer::Identified(*id)
            }
            Some(_) if given.registers() => Answer::Refused(Reason::NameTaken),
            None if given.registers() => {
                let id = PlayerId(self.accounts.len() as u64 + 1);
                self.records.insert(id, (given.name().into(), Vec::new()));
                self.accounts.insert(given.name().into(), (id, given));
                Answer::Identified(id)
            }
            _ => Answer::Refused(Reason::WrongCredentials),
        }
    }
}
