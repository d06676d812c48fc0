use std::fmt;
use std::time::SystemTime;

use bnet_session::Secret;
use jsonwebtoken::{EncodingKey, Header};
use serde_json::json;
use uuid::Uuid;

use super::{AUDIENCE, Account, ISSUER, ShortSecret, long_enough, unix_seconds};

const LIFETIME_SECONDS: u64 = 3600;

/// Makes tokens, for a login server. [`Verifier`](super::Verifier) has an example.
#[derive(Clone)]
pub struct Issuer(EncodingKey);

impl Issuer {
    /// Signs with `secret`: at least 32 bytes that only the login server and the zones know.
    pub fn new(secret: &[u8]) -> Result<Self, ShortSecret> {
        EncodingKey::from_secret(long_enough(secret)?).map(Self).map_err(|_| ShortSecret)
    }

    /// A new token, good for one connection within an hour of `now`. Check the password first.
    pub fn issue(&self, now: SystemTime, account: &Account) -> Secret {
        let now = unix_seconds(now);
        let mut claims = json!({
            "sub": account.id.to_string(),
            "iss": ISSUER,
            "aud": [AUDIENCE],
            "role": account.role.claim(),
            "iat": now,
            "exp": now + LIFETIME_SECONDS,
            "jti": Uuid::new_v4().to_string(),
        });
        if let Some(name) = &account.name {
            claims["name"] = name.as_str().into();
        }
        let token = jsonwebtoken::encode(&Header::default(), &claims, &self.0);
        token.expect("an HMAC key signs any JSON").into()
    }
}

impl fmt::Debug for Issuer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Issuer").finish_non_exhaustive()
    }
}
