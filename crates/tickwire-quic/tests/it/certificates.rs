//! Certificates and keys.

use std::process::Command;

use tickwire_core::Instant;
use tickwire_core::Transport::Messages;
use tickwire_quic::{Identity, Quic, ServerConfig};
use tickwire_sim::{Conditions, Sim};

use crate::toys::{Probe, Seen};
use crate::{ALPN, SERVER, configs};

/// Made with `openssl req -new` and `openssl x509 -req`, which adds no extension. Its key is the
/// Ed25519 key whose seed is 32 ones.
const VERSION_1: &[u8] = include_bytes!("version-1.der");
/// What comes before the seed in such a key's PKCS#8 form.
const KEY_HEADER: &str = "302e020100300506032b657004220420";

#[test]
fn an_unusable_certificate_is_not_blamed_on_its_key() {
    let key = [hex::decode(KEY_HEADER).unwrap(), vec![1; 32]].concat();
    let identity = Identity::from_der(vec![VERSION_1.into()], key).unwrap();
    let error = ServerConfig::new(ALPN, &identity).unwrap_err();
    assert!(error.to_string().starts_with("the certificate is X.509 version 1"), "{error}");

    let key = rcgen::KeyPair::generate().unwrap().serialize_der();
    let error = ServerConfig::new(ALPN, &Identity::from_der(vec![vec![1, 2, 3]], key).unwrap())
        .unwrap_err();
    assert!(error.to_string().starts_with("the certificate cannot be read"), "{error}");
}

#[test]
#[ignore = "the fresh process of the test below"]
fn shake_hands() {
    let (mut server, mut client) = configs();
    match std::env::var("WHO_LOGS").as_deref() {
        Ok("server") => server = server.log_keys().unwrap(),
        Ok("client") => client = client.log_keys().unwrap(),
        _ => {}
    }
    let mut sim = Sim::new(0, Conditions::default());
    sim.listen(SERVER, Quic::server(server, Probe::new(Messages)));
    let client =
        sim.dial(SERVER, Quic::client(Instant::ZERO, SERVER, client, Probe::new(Messages)));
    assert!(matches!(sim.next_event(client, Instant::from_secs(1)), Some(Seen::Opened(..))));
}

#[test]
fn keys_are_logged_only_by_an_end_that_asks_for_it() {
    for who in ["server", "client", "nobody"] {
        let log = tempfile::NamedTempFile::new().unwrap();
        let run = Command::new(std::env::current_exe().unwrap())
            .args(["--ignored", "--exact", "certificates::shake_hands"])
            .env("SSLKEYLOGFILE", log.path())
            .env("WHO_LOGS", who)
            .output();
        assert!(run.unwrap().status.success());
        let has_keys =
            std::fs::read_to_string(log.path()).unwrap().contains("SERVER_TRAFFIC_SECRET_0");
        assert_eq!(has_keys, who != "nobody");
    }
}
