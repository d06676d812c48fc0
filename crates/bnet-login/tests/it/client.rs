use std::io::{BufRead, BufReader, ErrorKind, Write};
use std::net::TcpListener;
use std::thread;
use std::time::Duration;

use bnet_login::{CallError, Credentials, LoginClient, LoginError, Secret};
use bnet_session::login::{BodyError, MAX_BODY_LEN};

fn listen() -> (TcpListener, LoginClient) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let client = LoginClient::new(&format!("http://{}/", listener.local_addr().unwrap()));
    (listener, client)
}

/// Logs in at a server that gives this answer. Also gives the request that it got.
fn call(head: &str, body: &str) -> (Result<Secret, CallError>, String) {
    let (listener, client) = listen();
    let answer = format!("HTTP/1.1 {head}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
    let server = thread::spawn(move || {
        let (mut stream, _) = listener.accept().unwrap();
        let mut request = Vec::new();
        BufReader::new(&stream).read_until(b'}', &mut request).unwrap();
        // The client may rightly leave before the end of a long answer.
        _ = stream.write_all(answer.as_bytes());
        String::from_utf8(request).unwrap()
    });
    (client.log_in(&Credentials::new("mira", "sésame")), server.join().unwrap())
}

#[test]
fn the_credentials_are_posted_and_the_token_comes_back() {
    let (token, request) = call("200 OK", r#"{"token": "a.b.c"}"#);
    assert_eq!(token.unwrap().expose(), "a.b.c");
    let (head, body) = request.split_once("\r\n\r\n").unwrap();
    assert!(head.starts_with("POST /api/v1/auth/static ") && head.contains("application/json"));
    assert_eq!(Credentials::from_json(body.as_bytes()), Ok(Credentials::new("mira", "sésame")));
}

#[test]
fn a_refusal_has_its_cause_and_the_wait_that_was_asked_for() {
    let long = " ".repeat(2 * MAX_BODY_LEN);
    for (head, expected, seconds) in [
        ("401 No", LoginError::Denied, None),
        ("429 No\r\nRetry-After: 10", LoginError::RateLimited, Some(10)),
        ("503 No\r\nretry-after: 2", LoginError::Status(503), Some(2)),
        ("503 No\r\nRetry-After: Fri, 31 Dec 1999 23:59:59 GMT", LoginError::Status(503), None),
        ("307 Moved\r\nLocation: /elsewhere", LoginError::Status(307), None),
        ("200 OK", LoginError::Body(BodyError::TooLarge), None),
    ] {
        let Err(CallError::Refused { cause, retry_after, .. }) = call(head, &long).0 else {
            panic!("{head} was no refusal");
        };
        assert_eq!((cause, retry_after), (expected, seconds.map(Duration::from_secs)));
    }
}

#[test]
fn a_silent_server_times_out() {
    let (_listener, client) = listen();
    let result = client.timeout(Duration::from_millis(50)).log_in(&Credentials::new("mira", "x"));
    assert!(matches!(result, Err(CallError::Unanswered(it)) if it.kind() == ErrorKind::TimedOut));
}
