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

#[allow(missing_docs, reason = "it is no part of the API")]
mod spent;

use std::fmt;
use std::time::SystemTime;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, EncodingKey, Header, Validation};
use serde::{Deserialize, Serialize};

#[doc(hidden)]
pub use self::spent::{Spent, Unspendable};

/// The size of HS256's hash, which is the least that its standard allows for a key.
const MIN_SECRET_LEN: usize = 32;
const AUDIENCE: &str = "join";
/// At some 35 bytes each.
const MAX_USED: usize = 1_000_000;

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
#[derive(Clone)]
pub struct Issuer(EncodingKey);

/// Checks tokens for a game server, and lets each in once.
///
/// Used tokens are remembered in memory, so another verifier with the same secret takes each once
/// more. Keep their lives short.
pub struct Verifier {
    key: DecodingKey,
    validation: Validation,
    spent: Spent,
}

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
        EncodingKey::from_secret(long_enough(secret)?).map(Self).map_err(|_| ShortSecret)
    }

    /// A new token, good for one join before `expiry`.
    ///
    /// # Panics
    ///
    /// If the system gives no random numbers.
    pub fn issue(&self, pass: &Pass, expiry: SystemTime) -> String {
        let claims = IssuedClaims {
            sub: &pass.player,
            room: pass.room.as_deref(),
            aud: AUDIENCE,
            exp: unix_seconds(expiry),
            jti: format!("{:x}", getrandom::u32().expect("the system gives random numbers")),
        };
        let token = jsonwebtoken::encode(&Header::default(), &claims, &self.0);
        token.expect("an HMAC key signs any JSON")
    }
}

impl Verifier {
    /// Takes the tokens of any issuer that has this secret.
    pub fn new(secret: &[u8]) -> Result<Self, ShortSecret> {
        let key = DecodingKey::from_secret(long_enough(secret)?).map_err(|_| ShortSecret)?;
        let mut validation = Validation::new_for_family(AlgorithmFamily::Hmac);
        validation.set_audience(&[AUDIENCE]);
        validation.set_required_spec_claims(&["aud"]);
        // The library would read the system's clock, and allow a minute more.
        validation.validate_exp = false;
        Ok(Self { key, validation, spent: Spent::new(MAX_USED) })
    }

    /// Spends a good token, and says what it allows.
    pub fn admit(&mut self, now: SystemTime, token: &str) -> Result<Pass, TokenError> {
        let claims: Claims = match jsonwebtoken::decode(token, &self.key, &self.validation) {
            Ok(token) => token.claims,
            Err(error) if *error.kind() == ErrorKind::InvalidSignature => {
                return Err(TokenError::WrongSignature);
            }
            Err(_) => return Err(TokenError::Malformed),
        };
        let (now, expiry) = (unix_seconds(now), claims.exp as u64);
        if expiry <= now {
            return Err(TokenError::Expired);
        } else if claims.nbf.is_some_and(|start| start as u64 > now) {
            return Err(TokenError::NotYetValid);
        }
        // A token is known by the part that is signed, which nobody can spell another way.
        let (signed, _) = token.rsplit_once('.').ok_or(TokenError::Malformed)?;
        self.spent.spend(now, signed, expiry).map_err(|why| match why {
            Unspendable::Expired => TokenError::Expired,
            Unspendable::Used => TokenError::Used,
            Unspendable::TooMany => TokenError::TooMany,
        })?;
        Ok(Pass { player: claims.sub, room: claims.room })
    }
}

impl fmt::Debug for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Issuer").finish_non_exhaustive()
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").finish_non_exhaustive()
    }
}

fn long_enough(secret: &[u8]) -> Result<&[u8], ShortSecret> {
    if secret.len() < MIN_SECRET_LEN { Err(ShortSecret) } else { Ok(secret) }
}

fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;
