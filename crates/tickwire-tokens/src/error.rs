use crate::AUDIENCE;

/// The size of HS256's hash, which is the least that its standard allows for a key.
pub(crate) const MIN_SECRET_LEN: usize = 32;

/// A secret under 32 bytes, which could be guessed from any token.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the secret must be at least {MIN_SECRET_LEN} bytes")]
#[non_exhaustive]
pub struct ShortSecret;

/// Why a token was refused. It quotes none of the token, so it is safe to log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// It is no JWT, lacks a claim, or is for another audience.
    #[error("it is not a JWT with a string `sub`, an `exp` and the `aud` \"{AUDIENCE}\"")]
    Malformed,
    /// It was signed with another secret, or changed since.
    #[error("its signature is wrong")]
    WrongSignature,
    /// Its `exp` has come.
    #[error("it has expired")]
    Expired,
    /// Its `nbf` has not come.
    #[error("it is not valid yet")]
    NotYetValid,
    /// It was admitted before.
    #[error("it has been used")]
    Used,
    /// A million used tokens have not expired yet, so there is no room to remember it.
    #[error("too many tokens are in use")]
    TooMany,
}
