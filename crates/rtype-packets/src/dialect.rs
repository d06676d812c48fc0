use core::fmt;
use core::str::FromStr;

/// A numbering of opcodes and entity types. It has no default: a wrong guess fails silently.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// What every release speaks, v1.0.0 to v3.0.0.
    Released,
    /// What the client's document describes, from before the first release.
    Documented,
}

impl Dialect {
    /// The other dialect, to try on a datagram that this one refuses.
    #[must_use]
    pub const fn other(self) -> Self {
        match self {
            Self::Released => Self::Documented,
            Self::Documented => Self::Released,
        }
    }

    /// `released` or `documented`, as [`FromStr`] reads it.
    pub const fn name(self) -> &'static str {
        match self {
            Self::Released => "released",
            Self::Documented => "documented",
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

impl FromStr for Dialect {
    type Err = UnknownDialect;

    fn from_str(name: &str) -> Result<Self, UnknownDialect> {
        [Self::Released, Self::Documented]
            .into_iter()
            .find(|dialect| dialect.name() == name)
            .ok_or(UnknownDialect)
    }
}

/// The text names no [`Dialect`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the dialect must be `released` or `documented`")]
#[non_exhaustive]
pub struct UnknownDialect;
