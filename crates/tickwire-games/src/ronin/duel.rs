//! The rules of a battle. The host plays them, and each player replays them from the events.
//!
//! A command is one byte, a move from 0 to 2. An event is the round's number and the two moves.

use ronin_session::{Battle, Character, CharacterId, Role};

pub(super) const FULL_HEALTH: u32 = 100;
pub(super) const MOVES: u8 = 3;
const ROUNDS: u8 = 3;
const WOUND: u32 = 50;
/// What each takes when the moves are the same.
const SCRATCH: u32 = 20;

#[derive(Clone, Debug)]
pub(super) struct Duel {
    /// The host's, then the guest's.
    champions: [Character; 2],
    /// Whether each is a real character, and not the stand-in of a player with none alive.
    is_real: [bool; 2],
    rounds: u8,
    moves: [Option<u8>; 2],
}

impl Duel {
    pub(super) fn new(battle: &Battle) -> Self {
        let first =
            [&battle.host_characters, &battle.guest_characters].map(|it| it.first().cloned());
        let stand_in = || Character::new(CharacterId(0), "", FULL_HEALTH);
        Self {
            is_real: first.each_ref().map(Option::is_some),
            champions: first.map(|it| it.unwrap_or_else(stand_in)),
            rounds: 0,
            moves: [None; 2],
        }
    }

    /// Takes a player's first valid move of a round, and gives the event once both have moved.
    pub(super) fn command(&mut self, role: Role, data: &[u8]) -> Option<[u8; 3]> {
        let &[chosen @ ..MOVES] = data else { return None };
        self.moves[usize::from(role == Role::Guest)].get_or_insert(chosen);
        let event = [self.rounds, self.moves[0]?, self.moves[1]?];
        self.moves = [None; 2];
        self.play(&event).then_some(event)
    }

    /// Plays a round, unless this is not the event that must come next.
    pub(super) fn play(&mut self, event: &[u8]) -> bool {
        let &[round, host @ ..MOVES, guest @ ..MOVES] = event else { return false };
        if round != self.rounds || self.is_over() {
            return false;
        }
        self.rounds += 1;
        let harm = [[SCRATCH, SCRATCH], [0, WOUND], [WOUND, 0]]
            [usize::from((MOVES + host - guest) % MOVES)];
        for (champion, harm) in self.champions.iter_mut().zip(harm) {
            champion.health = champion.health.saturating_sub(harm);
            champion.experience = champion.experience.saturating_add(1);
        }
        true
    }

    pub(super) fn is_over(&self) -> bool {
        self.rounds == ROUNDS || self.champions.iter().any(Character::is_dead)
    }

    pub(super) fn characters(&self) -> impl Iterator<Item = &Character> {
        self.champions.iter().zip(self.is_real).filter_map(|(it, is_real)| is_real.then_some(it))
    }
}
