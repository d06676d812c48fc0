use std::time::SystemTime;

use bnet_session::Secret;
use serde_json::json;
use tickwire_tokens::jwt::{Signer, unix_seconds};
use uuid::Uuid;

use super::{AUDIENCE, Account, ISSUER, ShortSecret};

const LIFETIME_SECONDS: u64 = 3600;

/// Makes tokens, for a login server. [`Verifier`](super::Verifier) has an example.
#[derive(Clone, Debug)]
pub struct Issuer(Signer);

impl Issuer {
    /// Signs with `secret`: at least 32 bytes that only the login server and the zones know.
    pub fn new(secret: &[u8]) -> Result<Self, ShortSecret> {
        Signer::new(secret).map(Self)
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
        self.0.sign(&claims).into()
    }
}
