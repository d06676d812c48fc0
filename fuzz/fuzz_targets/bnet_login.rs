//! A login body is read or refused, and any text survives the trip.

#![no_main]

use bnet_session::login::{self, Credentials, MAX_BODY_LEN, Response};
use libfuzzer_sys::fuzz_target;

fuzz_target!(|body: &[u8]| {
    if let Ok(credentials) = Credentials::from_json(body) {
        assert!(login::parse_response(200, body).is_ok_and(|token| token == *credentials.secret()));
    }
    assert!(login::parse_response(401, body).is_err());

    let text = String::from_utf8_lossy(body);
    let credentials = Credentials::new(&*text, &*text);
    let request = credentials.to_json();
    if request.len() <= MAX_BODY_LEN {
        assert_eq!(Credentials::from_json(request.as_bytes()).as_ref(), Ok(&credentials));
        let response = Response::granted(credentials.secret());
        let token = login::parse_response(response.status(), response.body().as_bytes());
        assert_eq!(token.as_ref(), Ok(credentials.secret()));
    }
});
