use bnet_session::login::{self, BodyError, Credentials, LoginError, Response};

#[test]
fn the_bodies_are_those_of_the_protocol() {
    let credentials = Credentials::new("mi\"ra", "é\n");
    let request: serde_json::Value = serde_json::from_str(&credentials.to_json()).unwrap();
    assert_eq!(request, serde_json::json!({"username": "mi\"ra", "token": "é\n"}));
    let spaced = br#" { "token": "\u00e9\n", "new": [1], "username": "mi\"ra" } "#;
    assert_eq!(Credentials::from_json(spaced), Ok(credentials));

    let (granted, denied) = (Response::granted(&"jwt".into()), Response::denied());
    assert_eq!((granted.status(), granted.body()), (200, r#"{"token":"jwt"}"#));
    assert_eq!((denied.status(), denied.body()), (401, r#"{"error":"Invalid credentials"}"#));
}

#[test]
fn each_failure_has_its_cause() {
    let failure = |status, body: &[u8]| login::parse_response(status, body).unwrap_err();
    assert_eq!(failure(401, b""), LoginError::Denied);
    assert_eq!(failure(429, b""), LoginError::RateLimited);
    assert_eq!(failure(502, b"<html>"), LoginError::Status(502));
    assert_eq!(failure(200, b"<html>"), BodyError::Syntax { line: 1, column: 1 }.into());
    assert_eq!(failure(200, &[b' '; 16_385]), BodyError::TooLarge.into());
    for body in ["{}", r#"["jwt"]"#, r#"{"token":7}"#] {
        assert!(matches!(failure(200, body.as_bytes()), LoginError::Body(BodyError::Shape(_))));
    }
}

#[test]
fn no_secret_is_shown() {
    let error = Credentials::from_json(br#""hunter2""#).unwrap_err();
    let (credentials, granted) =
        (Credentials::new("mira", "hunter2"), Response::granted(&"hunter2".into()));
    assert!(!format!("{error} {error:?} {credentials:?} {granted:?}").contains("hunter2"));
}

#[test]
fn a_body_may_fill_its_limit_and_a_base_url_may_end_in_a_slash() {
    let body = format!("{:16384}", Credentials::new("mira", "x").to_json());
    assert_eq!(Credentials::from_json(body.as_bytes()).unwrap().username(), "mira");
    assert_eq!(login::url("http://localhost/"), "http://localhost/api/v1/auth/static");
}
