use std::time::{Duration, SystemTime};

use bnet_login::{Account, Issuer, Role, TokenError, Verifier};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};

const SECRET: &[u8] = b"tickwire-test-secret-0123456789ab";
const ISSUED: u64 = 1_790_000_000;
const HOUR: u64 = 3600;
/// From `session.pcap`, which another library signed.
const CAPTURED: &str = "eyJhbGciOiJIUzI1NiJ9.eyJqdGkiOiJkYjliZjI5Zi0zOTIwLTRjMDgtYjZjMC1lOGY0Y2FmODYwNmYiLCJzdWIiOiI4NDM3IiwiaXNzIjoibG9naW4iLCJhdWQiOlsiem9uZSJdLCJyb2xlIjoiVVNFUiIsImlhdCI6MTc5MDAwMDAwMCwiZXhwIjoxNzkwMDAzNjAwfQ.VmPpJ0PVAWf70vGfG1NuSguhoItQRJHuC1RkPo0OJWw";

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

fn verifier() -> Verifier {
    Verifier::new(SECRET).unwrap()
}

fn issue(now: u64) -> String {
    Issuer::new(SECRET).unwrap().issue(at(now), &Account::new(7)).expose().into()
}

/// Issues a token, sees it admitted, and gives it.
#[track_caller]
fn log_in(verifier: &mut Verifier, now: u64) -> String {
    let token = issue(now);
    assert_eq!(verifier.admit(at(now), &token), Ok(Account::new(7)));
    token
}

#[test]
fn a_token_is_good_once_and_only_until_it_expires() {
    let mut verifier = verifier();
    assert_eq!(verifier.admit(at(ISSUED + HOUR), CAPTURED), Err(TokenError::Expired));
    assert_eq!(verifier.admit(at(ISSUED + HOUR - 1), CAPTURED), Ok(Account::new(8437)));
    assert_eq!(verifier.admit(at(ISSUED + HOUR - 1), CAPTURED), Err(TokenError::Used));
    assert_eq!(verifier.admit(at(ISSUED + HOUR), CAPTURED), Err(TokenError::Expired));
    assert_eq!(verifier.admit(at(ISSUED), CAPTURED), Err(TokenError::Used));
}

#[test]
fn each_issued_token_is_new_and_only_for_its_secret() {
    let mut verifier = verifier();
    let mut stranger = Verifier::new(&[1; 32]).unwrap();
    for role in [Role::User, Role::User, Role::Gm, Role::SuperGm] {
        let account = Account::new(u64::MAX).with_name("zoë").with_role(role);
        let token = Issuer::new(SECRET).unwrap().issue(at(ISSUED), &account);
        assert_eq!(verifier.admit(at(ISSUED), token.expose()), Ok(account));
        assert_eq!(stranger.admit(at(ISSUED), token.expose()), Err(TokenError::WrongSignature));
    }
}

#[test]
fn a_fast_clock_that_is_corrected_shuts_nobody_out_and_revives_no_token() {
    for (error, lasting) in [(2 * HOUR, 60), (2 * HOUR, 48 * HOUR), (10_000 * HOUR, 5 * HOUR)] {
        let mut verifier = verifier();
        let mut used = vec![log_in(&mut verifier, ISSUED)];
        for now in (ISSUED..ISSUED + lasting).step_by(HOUR as usize / 2) {
            used.push(log_in(&mut verifier, now + error));
        }
        for now in (0..8).map(|half_hours| ISSUED + lasting + half_hours * HOUR / 2) {
            used.push(log_in(&mut verifier, now));
            assert!(used.iter().all(|token| verifier.admit(at(now), token).is_err()));
        }
    }
}

#[test]
fn only_an_expired_token_makes_room_and_it_stays_out() {
    let mut verifier = verifier().max_used(2);
    let [first, second] = [ISSUED, ISSUED + 10].map(|now| log_in(&mut verifier, now));
    let third = issue(ISSUED + 20);
    assert_eq!(verifier.admit(at(ISSUED + HOUR - 1), &third), Err(TokenError::TooMany));
    assert_eq!(verifier.admit(at(ISSUED + HOUR), &third), Ok(Account::new(7)));

    assert_eq!(verifier.admit(at(ISSUED), &first), Err(TokenError::Expired));
    assert_eq!(verifier.admit(at(ISSUED), &second), Err(TokenError::Used));
}

#[test]
fn every_claim_is_required_and_checked() {
    let good = json!({"sub": "1", "iss": "login", "aud": "zone", "role": "GM", "iat": 1, "exp": 9, "jti": "x"});
    let admits = |claims: &Value| {
        let key = EncodingKey::from_secret(SECRET).unwrap();
        let token = jsonwebtoken::encode(&Header::new(Algorithm::HS512), claims, &key).unwrap();
        verifier().admit(at(2), &token).is_ok()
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
    assert_eq!(verifier().admit(at(ISSUED), &unsigned), Err(TokenError::Malformed));
}

#[test]
fn a_secret_has_32_bytes_or_more() {
    assert!(Issuer::new(&[1; 31]).is_err() && Verifier::new(&[1; 31]).is_err());
    assert!(Issuer::new(&[1; 32]).is_ok() && Verifier::new(&[1; 32]).is_ok());
}
