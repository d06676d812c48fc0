use alloc::string::String;
use alloc::vec::Vec;
use core::fmt;
use core::net::SocketAddr;

use crate::wire::schema;
use crate::{MAX_CHARACTERS, MAX_NAME_LEN, MAX_PASSWORD_LEN, Reason};

/// A player, as the store numbers them. Never 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PlayerId(pub u64);

/// A character, as the store numbers them. Unique among those of all players.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CharacterId(pub u64);

/// A battle, as the lobby numbers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct BattleId(pub u64);

/// One of a player's fighters.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Character {
    /// The store's id for the character, by which a host reports on it.
    pub id: CharacterId,
    /// Text from the store: escape it before showing it.
    pub name: String,
    /// 0 is dead, for good.
    pub health: u32,
    /// The game's own measure.
    pub experience: u32,
}

impl Character {
    /// A character with no experience.
    pub fn new(id: CharacterId, name: impl Into<String>, health: u32) -> Self {
        Self { id, name: name.into(), health, experience: 0 }
    }

    /// Whether it has no health left.
    pub fn is_dead(&self) -> bool {
        self.health == 0
    }

    pub(crate) fn to_wire(&self) -> schema::Character {
        let Self { id: CharacterId(id), name, health, experience } = self.clone();
        schema::Character { id, name, health, experience }
    }

    pub(crate) fn from_wire(wire: schema::Character) -> Option<Self> {
        let schema::Character { id, name, health, experience } = wire;
        (name.len() <= MAX_NAME_LEN).then_some(Self {
            id: CharacterId(id),
            name,
            health,
            experience,
        })
    }

    pub(crate) fn list_from_wire(list: Vec<schema::Character>) -> Option<Vec<Self>> {
        (list.len() <= MAX_CHARACTERS).then(|| list.into_iter().map(Self::from_wire).collect())?
    }
}

/// A name and a password. `Debug` shows neither, since people type the one in place of the other.
#[derive(Clone, PartialEq, Eq)]
pub struct Credentials {
    name: String,
    password: String,
    registers: bool,
}

impl Credentials {
    /// For an account that exists.
    pub fn new(name: impl Into<String>, password: impl Into<String>) -> Self {
        Self { name: name.into(), password: password.into(), registers: false }
    }

    /// Whether to make the account if the name is free. If it is taken, the password is checked as
    /// usual, so a registration whose answer was lost can be sent again.
    #[must_use]
    pub fn register(self, registers: bool) -> Self {
        Self { registers, ..self }
    }

    /// The player's own text.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The password itself.
    pub fn expose_password(&self) -> &str {
        &self.password
    }

    /// See [`register`](Self::register).
    pub fn registers(&self) -> bool {
        self.registers
    }

    pub(crate) fn check_form(&self) -> Result<(), Reason> {
        if !(1..=MAX_NAME_LEN).contains(&self.name.len())
            || self.name != self.name.trim()
            || self.name.contains(|it: char| it == ':' || it.is_control())
        {
            return Err(Reason::BadName);
        }
        (1..=MAX_PASSWORD_LEN)
            .contains(&self.password.len())
            .then_some(())
            .ok_or(Reason::BadPassword)
    }
}

impl fmt::Debug for Credentials {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Credentials").field("registers", &self.registers).finish_non_exhaustive()
    }
}

/// What lets a guest into one attempt at one battle, once. `Debug` shows nothing of it.
// One number, so that the time to compare two does not depend on where they differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Ticket(u128);

impl Ticket {
    /// From its form on the wire.
    pub fn from_bytes(bytes: [u8; 16]) -> Self {
        Self(u128::from_le_bytes(bytes))
    }

    /// Its form on the wire.
    pub fn expose(self) -> [u8; 16] {
        self.0.to_le_bytes()
    }

    pub(crate) fn from_wire(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self::from_bytes)
    }
}

impl fmt::Debug for Ticket {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<ticket>")
    }
}

/// A side of a battle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Role {
    /// Runs the battle server, and is trusted with the outcome.
    Host,
    /// Dials the host.
    Guest,
}

/// What the lobby tells a player about its battle.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Battle {
    /// The same in both attempts.
    pub id: BattleId,
    /// 1, or 2 once the roles have been swapped.
    pub attempt: u32,
    /// Whether this player hosts this attempt, or dials the host.
    pub role: Role,
    /// The other player, by the id in the lobby's list.
    pub opponent: PlayerId,
    /// Where the lobby sees the other player.
    pub opponent_address: SocketAddr,
    /// The SHA-256 of the other player's certificate.
    pub opponent_fingerprint: [u8; 32],
    /// What the guest shows the host.
    pub ticket: Ticket,
    /// The host's living characters.
    pub host_characters: Vec<Character>,
    /// The guest's living characters.
    pub guest_characters: Vec<Character>,
}
