//! Signing and checking, whatever the claims. It is public only for `bnet-login`, whose tokens have
//! other claims, and is no part of the API.

use std::fmt;
use std::time::SystemTime;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, EncodingKey, Header, Validation};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{MIN_SECRET_LEN, ShortSecret, TokenError};
use crate::spent::Spent;

/// At some 35 bytes each.
const MAX_USED: usize = 1_000_000;

#[derive(Clone)]
pub struct Signer(EncodingKey);

pub struct Checker {
    key: DecodingKey,
    validation: Validation,
    spent: Spent,
}

impl Signer {
    pub fn new(secret: &[u8]) -> Result<Self, ShortSecret> {
        EncodingKey::from_secret(long_enough(secret)?).map(Self).map_err(|_| ShortSecret)
    }

    pub fn sign(&self, claims: &impl Serialize) -> String {
        let token = jsonwebtoken::encode(&Header::default(), claims, &self.0);
        token.expect("an HMAC key signs any JSON")
    }
}

impl Checker {
    pub fn new(secret: &[u8], audience: &str, issuer: Option<&str>) -> Result<Self, ShortSecret> {
        let key = DecodingKey::from_secret(long_enough(secret)?).map_err(|_| ShortSecret)?;
        let mut validation = Validation::new_for_family(AlgorithmFamily::Hmac);
        validation.set_audience(&[audience]);
        validation.set_required_spec_claims(&["aud"]);
        if let Some(issuer) = issuer {
            validation.set_issuer(&[issuer]);
            validation.set_required_spec_claims(&["aud", "iss"]);
        }
        // The library would read the system's clock, and allow a minute more.
        validation.validate_exp = false;
        Ok(Self { key, validation, spent: Spent::new(MAX_USED) })
    }

    pub fn set_max_used(&mut self, limit: usize) {
        self.spent.limit = limit;
    }

    /// The claims of a token that is signed and meant for us. Its times are not looked at.
    pub fn read<C: DeserializeOwned>(&self, token: &str) -> Result<C, TokenError> {
        match jsonwebtoken::decode(token, &self.key, &self.validation) {
            Ok(token) => Ok(token.claims),
            Err(error) if *error.kind() == ErrorKind::InvalidSignature => {
                Err(TokenError::WrongSignature)
            }
            Err(_) => Err(TokenError::Malformed),
        }
    }

    /// Spends the token that is known by `id`. The times are its `nbf` and `exp`.
    pub fn spend(
        &mut self,
        now: SystemTime,
        id: &str,
        not_before: Option<f64>,
        expiry: f64,
    ) -> Result<(), TokenError> {
        let (now, expiry) = (unix_seconds(now), expiry as u64);
        if expiry <= now {
            return Err(TokenError::Expired);
        }
        if not_before.is_some_and(|start| start as u64 > now) {
            return Err(TokenError::NotYetValid);
        }
        self.spent.spend(now, id, expiry)
    }
}

impl fmt::Debug for Signer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Signer").finish_non_exhaustive()
    }
}

impl fmt::Debug for Checker {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Checker").field("max_used", &self.spent.limit).finish_non_exhaustive()
    }
}

pub fn unix_seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn long_enough(secret: &[u8]) -> Result<&[u8], ShortSecret> {
    if secret.len() < MIN_SECRET_LEN { Err(ShortSecret) } else { Ok(secret) }
}
