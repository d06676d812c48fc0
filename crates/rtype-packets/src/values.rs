use core::fmt;
use core::ops::{BitAnd, BitOr};

use crate::Dialect;

/// The keys held for one step. Bits above [`SHOOT`](Self::SHOOT) are carried and mean nothing.
///
/// It displays as `UP|SHOOT`, or `NONE`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct InputMask(pub u8);

impl InputMask {
    /// No key: a keep-alive.
    pub const NONE: Self = Self(0);
    /// Towards a smaller y.
    pub const UP: Self = Self(1);
    /// Towards a larger y.
    pub const DOWN: Self = Self(2);
    /// Towards a smaller x.
    pub const LEFT: Self = Self(4);
    /// Towards a larger x.
    pub const RIGHT: Self = Self(8);
    /// Fire.
    pub const SHOOT: Self = Self(16);
    /// Every bit that has a meaning.
    pub const ALL: Self = Self(31);

    /// Whether all of `keys` are held.
    pub const fn contains(self, keys: Self) -> bool {
        self.0 & keys.0 == keys.0
    }
}

impl BitOr for InputMask {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for InputMask {
    type Output = Self;

    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

impl fmt::Display for InputMask {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::NONE {
            return f.write_str("NONE");
        }
        let mut separator = "";
        for (bit, name) in ["UP", "DOWN", "LEFT", "RIGHT", "SHOOT"].into_iter().enumerate() {
            if self.contains(Self(1 << bit)) {
                write!(f, "{separator}{name}")?;
                separator = "|";
            }
        }
        match self.0 & !Self::ALL.0 {
            0 => Ok(()),
            unnamed => write!(f, "{separator}{unnamed:#04x}"),
        }
    }
}

/// What an entity is. The numbers differ between dialects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct EntityType(pub u8);

impl EntityType {
    /// A player's ship, in both dialects.
    pub const PLAYER: Self = Self(1);

    /// The plainest enemy.
    pub const fn enemy(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Released => Self(10),
            Dialect::Documented => Self(2),
        }
    }

    /// A player's shot.
    pub const fn missile(dialect: Dialect) -> Self {
        match dialect {
            Dialect::Released => Self(2),
            Dialect::Documented => Self(3),
        }
    }

    /// Whether it is an explosion, which gets no ENTITY_DEAD: the client expires it.
    pub const fn is_explosion(self, dialect: Dialect) -> bool {
        matches!((dialect, self.0), (Dialect::Released, 7))
    }

    /// Its name in the dialect, such as `player_missile`, if it has one.
    pub const fn name(self, dialect: Dialect) -> Option<&'static str> {
        Some(match (dialect, self.0) {
            (_, 1) => "player",
            (Dialect::Documented, 2) => "bydos",
            (Dialect::Documented, 3) => "missile",
            (Dialect::Documented, _) => return None,
            (_, 2) => "player_missile",
            (_, 4) => "enemy_missile",
            (_, 5) => "boss",
            (_, 6) => "boss_duo",
            (_, 7) => "explosion",
            (_, 8) => "shield_item",
            (_, 9) => "guided_missile_item",
            (_, 10) => "basic",
            (_, 11) => "basic_missile",
            (_, 12) => "tank",
            (_, 13) => "tank_missile",
            (_, 14) => "fast",
            (_, 15) => "fast_missile",
            (_, 16) => "turret",
            (_, 17) => "turret_missile",
            (_, 18) => "orbiter",
            (_, 19) => "orbiter_missile",
            (_, 20) => "laser_ship",
            (_, 21) => "laser",
            (_, 22) => "guided_missile",
            (_, 23) => "glandus",
            (_, 24) => "glandus_mini",
            (_, 25) => "speed_item",
            (_, 30) => "orbital_boss",
            (_, 31) => "orbital_boss_armor",
            (_, 32) => "green_bullet",
            (_, 34) => "classic_boss",
            (_, 35) => "classic_boss_turret",
            _ => return None,
        })
    }
}

/// Why a server refused a login.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RejectReason(pub u8);

impl RejectReason {
    /// Every seat is taken.
    pub const SERVER_FULL: Self = Self(1);
    /// The server does not say.
    pub const UNKNOWN: Self = Self(255);
}

impl fmt::Display for RejectReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::SERVER_FULL => f.write_str("server full"),
            Self::UNKNOWN => f.write_str("no reason given"),
            Self(number) => write!(f, "reason {number}"),
        }
    }
}
