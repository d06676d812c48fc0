use std::time::SystemTime;

use serde::Deserialize;
use tickwire_tokens::TokenError as Refusal;
use tickwire_tokens::jwt::Checker;

use super::{AUDIENCE, Account, ISSUER, Role, ShortSecret};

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
#[derive(Debug)]
pub struct Verifier(Checker);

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
        Checker::new(secret, AUDIENCE, Some(ISSUER)).map(Self)
    }

    /// How many used tokens to remember, at some 35 bytes each. Expired ones make room for new ones,
    /// and while none has expired, new ones are refused. The default, 1,000,000, is an hour of 270
    /// logins a second.
    #[must_use]
    pub fn max_used(mut self, limit: usize) -> Self {
        self.0.set_max_used(limit);
        self
    }

    /// Spends a good token, and says whose it is.
    pub fn admit(&mut self, now: SystemTime, token: &str) -> Result<Account, TokenError> {
        let claims: Claims = self.0.read(token).map_err(token_error)?;
        let id = claims.sub.parse().map_err(|_| TokenError::BadAccountId)?;
        let role = Role::from_claim(&claims.role).ok_or(TokenError::UnknownRole)?;
        self.0.spend(now, &claims.jti, claims.nbf, claims.exp).map_err(token_error)?;
        Ok(Account { id, role, name: claims.name })
    }
}

fn token_error(refusal: Refusal) -> TokenError {
    match refusal {
        Refusal::WrongSignature => TokenError::WrongSignature,
        Refusal::Expired => TokenError::Expired,
        Refusal::NotYetValid => TokenError::NotYetValid,
        Refusal::Used => TokenError::Used,
        Refusal::TooMany => TokenError::TooMany,
        _ => TokenError::Malformed,
    }
}
