//! Signed join tokens: how a studio's backend tells a game server who may play, and in which room.
//!
//! ```
//! use std::time::{Duration, SystemTime};
//! use tickwire_tokens::{Issuer, Pass, TokenError, Verifier};
//!
//! let secret = b"draw at least 32 bytes at random, and keep them";
//!
//! // The backend has found Ada a match.
//! let pass = Pass::new("Ada").with_room("match-81f3");
//! let token = Issuer::new(secret)?.issue(&pass, SystemTime::now() + Duration::from_secs(60));
//!
//! // She sends the token in her first message.
//! let mut verifier = Verifier::new(secret)?;
//! assert_eq!(verifier.admit(SystemTime::now(), &token), Ok(pass));
//! assert_eq!(verifier.admit(SystemTime::now(), &token), Err(TokenError::Used));
//! # Ok::<(), tickwire_tokens::ShortSecret>(())
//! ```
//!
//! A token is a JWT, signed with HS256, HS384 or HS512, so a backend in any language can make one.
//!
//! | Claim | Meaning |
//! | --- | --- |
//! | `sub` | The player |
//! | `aud` | `"join"`, so that a token made for something else with the same secret is refused |
//! | `exp` | When it expires, with no leeway |
//! | `room` | The room, as a string. It is optional |
//! | `nbf`, `jti` | Optional: when it becomes good, and anything that makes two like tokens differ |

#![forbid(unsafe_code)]

mod error;
#[doc(hidden)]
pub mod jwt;
mod spent;

use std::time::SystemTime;

use serde::{Deserialize, Serialize};

pub use self::error::{ShortSecret, TokenError};
use self::jwt::{Checker, Signer, unix_seconds};

const AUDIENCE: &str = "join";

/// What a token allows. Both texts are the backend's own: check or escape them before showing them.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Pass {
    /// The name under which the token's holder plays. It is the claim `sub`.
    pub player: String,
    /// Where, unless that is left to the server.
    pub room: Option<String>,
}

/// Makes tokens, for a backend that is written in Rust.
#[derive(Clone, Debug)]
pub struct Issuer(Signer);

/// Checks tokens for a game server, and lets each in once.
///
/// Used tokens are remembered in memory, so another verifier with the same secret takes each once
/// more. Keep their lives short.
#[derive(Debug)]
pub struct Verifier(Checker);

#[derive(Serialize)]
struct IssuedClaims<'a> {
    sub: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    room: Option<&'a str>,
    aud: &'a str,
    exp: u64,
    jti: String,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    room: Option<String>,
    /// Times may have a fraction.
    exp: f64,
    nbf: Option<f64>,
}

impl Pass {
    /// For this player, in a room of the server's choice.
    pub fn new(player: impl Into<String>) -> Self {
        Self { player: player.into(), room: None }
    }

    /// The same, for this room.
    #[must_use]
    pub fn with_room(self, room: impl Into<String>) -> Self {
        Self { room: Some(room.into()), ..self }
    }
}

impl Issuer {
    /// Signs with `secret`: at least 32 bytes that only the backend and the game servers know.
    pub fn new(secret: &[u8]) -> Result<Self, ShortSecret> {
        Signer::new(secret).map(Self)
    }

    /// A new token, good for one join before `expiry`.
    ///
    /// # Panics
    ///
    /// If the system gives no random numbers.
    pub fn issue(&self, pass: &Pass, expiry: SystemTime) -> String {
        self.0.sign(&IssuedClaims {
            sub: &pass.player,
            room: pass.room.as_deref(),
            aud: AUDIENCE,
            exp: unix_seconds(expiry),
            jti: format!("{:x}", getrandom::u32().expect("the system gives random numbers")),
        })
    }
}

impl Verifier {
    /// Takes the tokens of any issuer that has this secret.
    pub fn new(secret: &[u8]) -> Result<Self, ShortSecret> {
        Checker::new(secret, AUDIENCE, None).map(Self)
    }

    /// Spends a good token, and says what it allows.
    pub fn admit(&mut self, now: SystemTime, token: &str) -> Result<Pass, TokenError> {
        let claims: Claims = self.0.read(token)?;
        // A token is known by the part that is signed, which nobody can spell another way.
        let (signed, _) = token.rsplit_once('.').ok_or(TokenError::Malformed)?;
        self.0.spend(now, signed, claims.nbf, claims.exp)?;
        Ok(Pass { player: claims.sub, room: claims.room })
    }
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
