//! The token: a JWT, signed with HMAC and the secret that the login server and the zone share.

mod issuer;
mod verifier;

pub use tickwire_tokens::ShortSecret;

pub use self::issuer::Issuer;
pub use self::verifier::{TokenError, Verifier};

const ISSUER: &str = "login";
const AUDIENCE: &str = "zone";

/// Whom a token is for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Account {
    /// The number by which the login server and the zone both know the account.
    pub id: u64,
    /// What the account may do in the game.
    pub role: Role,
    /// A name to play under. It is tickwire's addition, which Bestia's login server leaves out.
    /// It is the issuer's own text: check or escape it before showing it.
    pub name: Option<String>,
}

/// An account's rank. What each may do is the game's to decide.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Role {
    /// An ordinary player: `USER`.
    #[default]
    User,
    /// A game master: `GM`.
    Gm,
    /// A game master of the higher rank: `SUPER_GM`.
    SuperGm,
}

impl Account {
    /// An ordinary player with no name.
    pub fn new(id: u64) -> Self {
        Self { id, role: Role::User, name: None }
    }

    /// The same account with this role.
    #[must_use]
    pub fn with_role(self, role: Role) -> Self {
        Self { role, ..self }
    }

    /// The same account with this name.
    #[must_use]
    pub fn with_name(self, name: impl Into<String>) -> Self {
        Self { name: Some(name.into()), ..self }
    }
}

impl Role {
    fn claim(self) -> &'static str {
        match self {
            Self::User => "USER",
            Self::Gm => "GM",
            Self::SuperGm => "SUPER_GM",
        }
    }

    fn from_claim(claim: &str) -> Option<Self> {
        [Self::User, Self::Gm, Self::SuperGm].into_iter().find(|role| role.claim() == claim)
    }
}
