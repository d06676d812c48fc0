//! The JWT that the login server issues and the zone checks. They share only the secret.

use std::collections::{BTreeSet, HashSet};
use std::env::{self, VarError};

use anyhow::{Result, bail, ensure};
use bnet_session::Secret;
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{AlgorithmFamily, DecodingKey, EncodingKey, Header, Validation};
use serde::Deserialize;
use serde_json::json;
use uuid::Uuid;

use super::accounts::{Account, valid_name};
use crate::runtime::random;

const SECRET_VARIABLE: &str = "TICKWIRE_JWT_SECRET";
const MIN_SECRET_LEN: usize = 32;
const ISSUER: &str = "login";
const AUDIENCE: &str = "zone";
const LIFETIME_SECONDS: u64 = 3600;
/// An hour of 270 logins a second. At the limit tokens are refused, since to forget one would let
/// it in again.
const MAX_SPENT: usize = 1_000_000;

/// The shared secret: from the environment, or random.
pub(crate) fn secret() -> Result<Vec<u8>> {
    match env::var(SECRET_VARIABLE) {
        Ok(secret) if secret.len() >= MIN_SECRET_LEN => Ok(secret.into()),
        Err(VarError::NotPresent) => Ok(random::<32>()?.into()),
        _ => bail!(
            "{SECRET_VARIABLE} must be at least {MIN_SECRET_LEN} bytes of UTF-8; unset it for a random one"
        ),
    }
}

pub(crate) struct Issuer(EncodingKey);

impl Issuer {
    pub(crate) fn new(secret: &[u8]) -> Result<Self> {
        Ok(Self(EncodingKey::from_secret(secret)?))
    }

    /// `now` is Unix time.
    pub(crate) fn issue(&self, now: u64, account: &Account) -> Result<Secret> {
        let claims = json!({
            "sub": account.id.to_string(),
            "name": account.name,
            "iss": ISSUER,
            "aud": [AUDIENCE],
            "role": "USER",
            "iat": now,
            "exp": now + LIFETIME_SECONDS,
            "jti": Uuid::new_v4().to_string(),
        });
        Ok(jsonwebtoken::encode(&Header::default(), &claims, &self.0)?.into())
    }
}

pub(crate) struct Judge {
    key: DecodingKey,
    validation: Validation,
    spent: HashSet<String>,
    /// The same ids, by when they expire and can be forgotten.
    expiries: BTreeSet<(u64, String)>,
    /// A clock that steps back must not revive a token that has been forgotten.
    latest: u64,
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
    /// Our own addition, which other login servers leave out.
    name: Option<String>,
}

impl Judge {
    pub(crate) fn new(secret: &[u8]) -> Result<Self> {
        let mut validation = Validation::new_for_family(AlgorithmFamily::Hmac);
        validation.set_issuer(&[ISSUER]);
        validation.set_audience(&[AUDIENCE]);
        validation.set_required_spec_claims(&["iss", "aud"]);
        // Checked in `admit`, by the same clock that forgets spent tokens, and with no leeway.
        validation.validate_exp = false;
        let key = DecodingKey::from_secret(secret)?;
        Ok(Self { key, validation, spent: HashSet::new(), expiries: BTreeSet::new(), latest: 0 })
    }

    /// Spends a good token, and gives its account's id, and its name if that is fit to show. An error
    /// quotes none of the token.
    pub(crate) fn admit(&mut self, now: u64, token: &str) -> Result<(u64, Option<String>)> {
        self.forget_expired(now);
        let claims: Claims = match jsonwebtoken::decode(token, &self.key, &self.validation) {
            Ok(token) => token.claims,
            Err(error) if *error.kind() == ErrorKind::InvalidSignature => {
                bail!("its signature is wrong")
            }
            Err(_) => bail!("it is not a token for a zone"),
        };
        let Ok(id) = claims.sub.parse() else { bail!("its account id is not a number") };
        ensure!(matches!(&*claims.role, "USER" | "GM" | "SUPER_GM"), "its role is unknown");
        let expiry = claims.exp as u64;
        ensure!(expiry > self.latest, "it has expired");
        ensure!(claims.nbf.is_none_or(|start| start as u64 <= self.latest), "it is not valid yet");
        ensure!(self.spent.len() < MAX_SPENT, "too many tokens have been used this hour");
        ensure!(self.spent.insert(claims.jti.clone()), "it has been used");
        self.expiries.insert((expiry, claims.jti));
        Ok((id, claims.name.and_then(|name| valid_name(&name).ok())))
    }

    fn forget_expired(&mut self, now: u64) {
        self.latest = self.latest.max(now);
        while let Some((expiry, id)) = self.expiries.first()
            && *expiry <= self.latest
        {
            self.spent.remove(id);
            self.expiries.pop_first();
        }
    }
}

#[cfg(test)]
mod tests {
    use jsonwebtoken::Algorithm;
    use serde_json::Value;

    use super::*;

    const SECRET: &[u8] = b"tickwire-test-secret-0123456789ab";
    const ISSUED: u64 = 1_790_000_000;
    /// From `session.pcap`, which another library signed.
    const CAPTURED: &str = "eyJhbGciOiJIUzI1NiJ9.eyJqdGkiOiJkYjliZjI5Zi0zOTIwLTRjMDgtYjZjMC1lOGY0Y2FmODYwNmYiLCJzdWIiOiI4NDM3IiwiaXNzIjoibG9naW4iLCJhdWQiOlsiem9uZSJdLCJyb2xlIjoiVVNFUiIsImlhdCI6MTc5MDAwMDAwMCwiZXhwIjoxNzkwMDAzNjAwfQ.VmPpJ0PVAWf70vGfG1NuSguhoItQRJHuC1RkPo0OJWw";

    fn verdict(judge: &mut Judge, now: u64, token: &str) -> Result<u64, String> {
        judge.admit(now, token).map(|account| account.0).map_err(|error| error.to_string())
    }

    #[test]
    fn a_token_is_good_once_and_only_until_it_expires() {
        let mut judge = Judge::new(SECRET).unwrap();
        assert_eq!(verdict(&mut judge, ISSUED + 3599, CAPTURED), Ok(8437));
        assert_eq!(verdict(&mut judge, ISSUED + 3599, CAPTURED), Err("it has been used".into()));
        assert_eq!(verdict(&mut judge, ISSUED + 3600, CAPTURED), Err("it has expired".into()));
        assert!(judge.spent.is_empty());
        assert_eq!(verdict(&mut judge, ISSUED, CAPTURED), Err("it has expired".into()));
    }

    #[test]
    fn each_issued_token_is_new_and_only_for_its_secret() {
        let account = Account { id: 7, name: "mira".into() };
        let mut judge = Judge::new(SECRET).unwrap();
        let mut stranger = Judge::new(&[1; 32]).unwrap();
        for _ in 0..2 {
            let token = Issuer::new(SECRET).unwrap().issue(ISSUED, &account).unwrap();
            assert_eq!(judge.admit(ISSUED, token.expose()).unwrap(), (7, Some("mira".into())));
            assert_eq!(
                verdict(&mut stranger, ISSUED, token.expose()),
                Err("its signature is wrong".into())
            );
        }
    }

    #[test]
    fn a_name_that_no_account_could_have_is_left_out() {
        for name in ["", "a\n\x1b[31m", &"n".repeat(33)] {
            let token = Issuer::new(SECRET)
                .unwrap()
                .issue(ISSUED, &Account { id: 7, name: name.into() })
                .unwrap();
            assert_eq!(
                Judge::new(SECRET).unwrap().admit(ISSUED, token.expose()).unwrap(),
                (7, None)
            );
        }
    }

    #[test]
    fn every_claim_is_required_and_checked() {
        let good = json!({"sub": "1", "iss": "login", "aud": "zone", "role": "GM", "iat": 1, "exp": 9, "jti": "x"});
        let admits = |claims: &Value| {
            let key = EncodingKey::from_secret(SECRET).unwrap();
            let token = jsonwebtoken::encode(&Header::new(Algorithm::HS512), claims, &key).unwrap();
            Judge::new(SECRET).unwrap().admit(2, &token).is_ok()
        };
        assert!(admits(&good));
        for (key, time, is_good) in
            [("iat", 1.5, true), ("exp", 9.5, true), ("nbf", 2.0, true), ("nbf", 3.0, false)]
        {
            let mut claims = good.clone();
            claims[key] = time.into();
            assert_eq!(admits(&claims), is_good, "{key} {time}");
        }
        for key in good.as_object().unwrap().keys() {
            let mut claims = good.clone();
            claims[key] = "other".into();
            assert_eq!(admits(&claims), key == "jti", "another {key}");
            claims.as_object_mut().unwrap().remove(key);
            assert!(!admits(&claims), "no {key}");
        }
        let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", CAPTURED.split('.').nth(1).unwrap());
        assert!(Judge::new(SECRET).unwrap().admit(ISSUED, &unsigned).is_err());
    }
}
