//! What `serve` and `bot` agree on about rooms and join tokens.

use std::env;

use anyhow::{Context, Result};
use tickwire_tokens::ShortSecret;

use crate::exit::Usage;
use crate::protocol::Protocol;

pub(crate) const SECRET_VARIABLE: &str = "TICKWIRE_JWT_SECRET";
/// Between the name and the room, in the credentials of a player who has no token.
pub(crate) const SEPARATOR: char = '@';
/// For a player who names no room. It is the first of those that `bot` uses.
pub(crate) const DEFAULT_ROOM: &str = "1";
pub(crate) const MAX_ROOMS: i64 = 1_000_000;

pub(crate) fn check(protocol: Protocol, has_rooms: bool, has_tokens: bool) -> Result<(), Usage> {
    let given = [("--rooms", has_rooms), ("--join-tokens", has_tokens)];
    protocol.check_flags(&[Protocol::Arena, Protocol::Scene], &given)
}

/// Makes an issuer or a verifier from the environment's secret.
pub(crate) fn with_secret<T>(make: fn(&[u8]) -> Result<T, ShortSecret>) -> Result<T> {
    let made = env::var(SECRET_VARIABLE).ok().and_then(|secret| make(secret.as_bytes()).ok());
    made.with_context(|| {
        format!("--join-tokens needs a secret of at least 32 bytes of UTF-8 in {SECRET_VARIABLE}")
    })
}
