use std::fmt;
use std::time::SystemTime;

use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, Validation};
use serde::Deserialize;
use tickwire_tokens::{Spent, Unspendable};

use super::{AUDIENCE, Account, ISSUER, Role, ShortSecret, long_enough, unix_seconds};

/// Checks tokens for a zone, and lets each in once.
///
/// ```
/// use std::time::SystemTime;
/// use bnet_login::{Account, Issuer, TokenError, Verifier};
///
/// let secret = b"draw at least 32 bytes at random, and keep them";
/// let mira = Account::new(7).with_name("mira");
/// let token = Issuer::new(secret)?.issue(SystemTime::now(), &mira);
///
/// let mut verifier = Verifier::new(secret)?;
/// assert_eq!(verifier.admit(SystemTime::now(), token.expose()), Ok(mira));
/// assert_eq!(verifier.admit(SystemTime::now(), token.expose()), Err(TokenError::Used));
/// # Ok::<(), bnet_login::ShortSecret>(())
/// ```
///
/// It takes HS256, HS384 and HS512, and allows no leeway on a token's times. The clock may step
/// either way: that neither lets a used token in again nor shuts out new ones.
///
/// Used tokens are remembered in memory, so a new verifier with the same secret takes each once more.
pub struct Verifier {
    key: DecodingKey,
    validation: Validation,
    spent: Spent,
}

/// Why a token was refused. It quotes none of the token, so it is safe to log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum TokenError {
    /// It is no JWT, lacks a claim, or has another issuer or audience.
    #[error("it is not a token for a zone")]
    Malformed,
    /// It was signed with another secret, or changed since.
    #[error("its signature is wrong")]
    WrongSignature,
    /// Its `sub` is not a `u64` in decimal.
    #[error("its account id is not a number")]
    BadAccountId,
    /// Its `role` is no [`Role`].
    #[error("its role is unknown")]
    UnknownRole,
    /// Its `exp` has come.
    #[error("it has expired")]
    Expired,
    /// Its `nbf` has not come.
    #[error("it is not valid yet")]
    NotYetValid,
    /// A token with its `jti` was admitted before.
    #[error("it has been used")]
    Used,
    /// There is no room to remember it: see [`Verifier::max_used`]. It is not spent.
    #[error("too many tokens have been used this hour")]
    TooMany,
}

#[derive(Deserialize)]
struct Claims {
    sub: String,
    role: String,
    /// Times may have a fraction.
    exp: f64,
    nbf: Option<f64>,
    jti: String,
    #[serde(rename = "iat")]
    _issued_at: f64,
    name: Option<String>,
}

impl Verifier {
    /// Takes the tokens of any issuer that has this secret.
    pub fn new(secret: &[u8]) -> Result<Self, ShortSecret> {
        let key = DecodingKey::from_secret(long_enough(secret)?).map_err(|_| ShortSecret)?;
        let mut validation = Validation::new_for_family(AlgorithmFamily::Hmac);
        validation.set_issuer(&[ISSUER]);
        validation.set_audience(&[AUDIENCE]);
        validation.set_required_spec_claims(&["iss", "aud"]);
        // The library would read the system's clock, and allow a minute more.
        validation.validate_exp = false;
        Ok(Self { key, validation, spent: Spent::new(1_000_000) })
    }

    /// How many used tokens to remember, at some 35 bytes each. Expired ones make room for new ones,
    /// and while none has expired, new ones are refused. The default, 1,000,000, is an hour of 270
    /// logins a second.
    #[must_use]
    pub fn max_used(mut self, limit: usize) -> Self {
        self.spent.limit = limit;
        self
    }

    /// Spends a good token, and says whose it is.
    pub fn admit(&mut self, now: SystemTime, token: &str) -> Result<Account, TokenError> {
        let claims: Claims = match jsonwebtoken::decode(token, &self.key, &self.validation) {
            Ok(token) => token.claims,
            Err(error) if *error.kind() == ErrorKind::InvalidSignature => {
                return Err(TokenError::WrongSignature);
            }
            Err(_) => return Err(TokenError::Malformed),
        };
        let id = claims.sub.parse().map_err(|_| TokenError::BadAccountId)?;
        let role = Role::from_claim(&claims.role).ok_or(TokenError::UnknownRole)?;
        let now = unix_seconds(now);
        let expiry = claims.exp as u64;
        if expiry <= now {
            return Err(TokenError::Expired);
        }
        if claims.nbf.is_some_and(|start| start as u64 > now) {
            return Err(TokenError::NotYetValid);
        }
        self.spent.spend(now, &claims.jti, expiry).map_err(|why| match why {
            Unspendable::Expired => TokenError::Expired,
            Unspendable::Used => TokenError::Used,
            Unspendable::TooMany => TokenError::TooMany,
        })?;
        Ok(Account { id, role, name: claims.name })
    }
}

impl fmt::Debug for Verifier {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Verifier").field("max_used", &self.spent.limit).finish_non_exhaustive()
    }
}
