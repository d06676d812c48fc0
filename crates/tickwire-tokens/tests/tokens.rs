//! Tokens as another language's backend would make them.

use std::time::{Duration, SystemTime};

use jsonwebtoken::{Algorithm, EncodingKey, Header};
use serde_json::{Value, json};
use tickwire_tokens::{Issuer, Pass, TokenError, Verifier};

const SECRET: &[u8] = b"tickwire-test-secret-0123456789ab";

fn at(seconds: u64) -> SystemTime {
    SystemTime::UNIX_EPOCH + Duration::from_secs(seconds)
}

fn signed(claims: &Value, secret: &[u8]) -> String {
    let key = EncodingKey::from_secret(secret).unwrap();
    jsonwebtoken::encode(&Header::new(Algorithm::HS512), claims, &key).unwrap()
}

#[test]
fn a_token_made_by_pyjwt_is_taken_once() {
    // jwt.encode({"sub": "Ada", "room": "harbour", "aud": "join", "exp": 2000}, SECRET)
    let token = "eyJhbGciOiJIUzI1NiIsInR5cCI6IkpXVCJ9.eyJzdWIiOiJBZGEiLCJyb29tIjoiaGFyYm91ciIsImF1ZCI6ImpvaW4iLCJleHAiOjIwMDB9.PivPlCsk8Afq02fxMf4UmxJBO8jhSLZ9GACIdn2fJGM";
    let mut verifier = Verifier::new(SECRET).unwrap();
    assert_eq!(verifier.admit(at(1999), token), Ok(Pass::new("Ada").with_room("harbour")));
    assert_eq!(verifier.admit(at(1999), token), Err(TokenError::Used));
    assert!(verifier.admit(at(1999), &format!("{token}=")).is_err());
}

#[test]
fn each_flaw_is_refused_and_spends_nothing() {
    let good = json!({"sub": "Ada", "aud": ["join"], "exp": 2000.5, "nbf": 1000});
    let with = |claim: &str, value: Value| {
        let mut claims = good.clone();
        claims[claim] = value;
        claims.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        signed(&claims, SECRET)
    };
    let token = signed(&good, SECRET);
    let (_, rest) = token.split_once('.').unwrap();
    let unsigned = format!("eyJhbGciOiJub25lIn0.{}.", rest.split_once('.').unwrap().0);
    let mut verifier = Verifier::new(SECRET).unwrap();
    for (token, now, error) in [
        (signed(&good, &[7; 32]), 1500, TokenError::WrongSignature),
        (token.clone(), 2000, TokenError::Expired),
        (token.clone(), 999, TokenError::NotYetValid),
        (with("aud", "zone".into()), 1500, TokenError::Malformed),
        (with("aud", Value::Null), 1500, TokenError::Malformed),
        (with("exp", Value::Null), 1500, TokenError::Malformed),
        (with("sub", Value::Null), 1500, TokenError::Malformed),
        (unsigned, 1500, TokenError::Malformed),
        ("Ada".into(), 1500, TokenError::Malformed),
    ] {
        assert_eq!(verifier.admit(at(now), &token), Err(error), "{token}");
    }
    assert_eq!(verifier.admit(at(1500), &token), Ok(Pass::new("Ada")));
}

#[test]
fn two_tokens_for_one_pass_are_each_good() {
    let (issuer, mut verifier) = (Issuer::new(SECRET).unwrap(), Verifier::new(SECRET).unwrap());
    let pass = Pass::new("Ada");
    for token in [(); 2].map(|()| issuer.issue(&pass, at(2000))) {
        assert_eq!(verifier.admit(at(1000), &token).as_ref(), Ok(&pass));
    }
    assert!(Issuer::new(&SECRET[..31]).is_err() && Verifier::new(&SECRET[..31]).is_err());
}
