use std::fmt;

use scene_sync::SceneError;
use scene_sync::dynamic::Shape;

/// The outcome of a method of a [`Scene`](crate::Scene).
pub type Result<T = ()> = std::result::Result<T, Error>;

/// Why a method changed nothing.
#[derive(Clone, Debug)]
pub struct Error {
    /// What a program can act on.
    pub kind: ErrorKind,
    /// What a person can act on.
    pub message: String,
}

/// The cause of an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ErrorKind {
    /// The machine refused.
    Scene(SceneError),
    /// A schema, a setting or another argument makes no sense.
    InvalidArgument,
    /// The method is for the other side or the other kind of transport, or not for use in a step.
    Unavailable,
    /// A socket could not be opened, or a name could not be looked up.
    Io,
}

impl Error {
    /// An argument is wrong in the way that `message` says.
    pub fn invalid(message: impl fmt::Display) -> Self {
        Self { kind: ErrorKind::InvalidArgument, message: message.to_string() }
    }

    /// As the machine's `error`, in better words.
    pub fn explained(error: SceneError, message: String) -> Self {
        Self { kind: ErrorKind::Scene(error), message }
    }

    pub(crate) fn unavailable(message: &str) -> Self {
        Self { kind: ErrorKind::Unavailable, message: message.into() }
    }

    pub(crate) fn io(address: &str, error: &std::io::Error) -> Self {
        Self { kind: ErrorKind::Io, message: format!("{address:?}: {error}") }
    }

    /// Names the property, RPC or message that the machine refused, and the shape that it wanted.
    pub(crate) fn about(name: &str, shape: &Shape, error: SceneError) -> Self {
        let message = match error {
            SceneError::WrongShape => format!("{name:?}: {error}, which is {shape}"),
            _ => format!("{name:?}: {error}"),
        };
        Self::explained(error, message)
    }
}

impl From<SceneError> for Error {
    fn from(error: SceneError) -> Self {
        Self::explained(error, error.to_string())
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}
