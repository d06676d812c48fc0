//! Certificates, and the games that run on QUIC.

use crate::live::play;
use crate::run::{tickwire, tickwire_in};
use crate::server::{Server, total};

#[test]
fn scene_bots_play_and_are_recorded() {
    play("scene", 24, |server| format!("scene --seconds 1 {}", server.trust()));
}

#[test]
fn a_wrong_or_missing_fingerprint_is_refused_and_named() {
    let server = Server::start(".".as_ref(), "arena");
    for trust in [format!("--fingerprint {}", "ab".repeat(32)), String::new()] {
        let run = tickwire(&format!("bot arena {} {trust} --json", server.said("listening")), "");
        run.fails(1, "wrong fingerprint, or is not trusted");
        assert_eq!(run.stderr.contains("pass the --fingerprint"), trust.is_empty());
        assert_eq!(run.json()[0]["connected"], 0);
    }
    assert_eq!(total(&server.stop("INT"), "joined"), 0);
    tickwire("bot arena 127.0.0.1:1 --fingerprint abc", "").fails(2, "64 hex digits");
}

#[test]
fn a_bot_of_another_game_is_refused() {
    let server = Server::start(".".as_ref(), "arena");
    tickwire(&format!("bot scene {} {}", server.said("listening"), server.trust()), "")
        .fails(1, "protocol");
}

#[test]
fn a_given_certificate_is_served_however_its_file_was_saved() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, bytes: &[u8]| std::fs::write(folder.path().join(name), bytes).unwrap();
    let [ours, other] =
        [(); 2].map(|()| rcgen::generate_simple_self_signed(["localhost".to_owned()]).unwrap());
    let (cert, key) = (ours.cert.pem(), ours.signing_key.serialize_pem());
    let windows = format!("\u{feff}{}", cert.replace('\n', "\r\n"));
    write("cert", cert.as_bytes());
    write("bom", windows.as_bytes());
    write("utf16", &windows.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    write("both", (key.clone() + &cert).as_bytes());
    write("key", key.as_bytes());
    write("other", other.signing_key.serialize_pem().as_bytes());

    let first = Server::start(folder.path(), "scene --cert cert --key key");
    for files in ["bom --key key", "utf16 --key key", "both --key both"] {
        let server = Server::start(folder.path(), &format!("scene --cert {files}"));
        let bot = format!("bot scene {} {} --seconds 0.1", server.said("listening"), first.trust());
        tickwire(&bot, "").clean();
    }
    for (args, status, cause) in [
        ("--cert cert --key other", 1, "do not make a pair"),
        ("--cert key --key key", 1, "found no certificate"),
        ("--cert cert --key cert", 1, "no unencrypted PEM private key"),
        ("--cert absent --key key", 1, "cannot read absent"),
        ("--cert cert", 2, "--key"),
        ("--cert cert --key key --record key", 2, "would overwrite key"),
    ] {
        tickwire_in(folder.path(), &format!("serve scene --listen 127.0.0.1:0 {args}"), "")
            .fails(status, cause);
    }
}

#[test]
fn flags_of_other_protocols_are_refused() {
    tickwire("serve rtype --cert a --key b", "").fails(2, "for arena, ronin and scene, not rtype");
    tickwire("serve scene --countdown 1", "").fails(2, "--countdown is for arena, not scene");
    tickwire("serve arena --accounts a", "").fails(2, "for bnet and ronin, not arena");
    tickwire("bot scene 127.0.0.1:1 --credentials a", "").fails(2, "for bnet and ronin");
}

#[test]
fn a_certificate_with_a_forged_signature_is_not_trusted() {
    use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, IsCa, KeyPair};

    // Two authorities of one name, so the client finds an issuer whose key did not sign.
    let [trusted, forger] = [(); 2].map(|()| {
        let mut params = CertificateParams::default();
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap()
    });
    let (folder, key) = (tempfile::tempdir().unwrap(), KeyPair::generate().unwrap());
    let cert = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap().signed_by(&key, &forger);
    for (name, pem) in
        [("roots", trusted.pem()), ("cert", cert.unwrap().pem()), ("key", key.serialize_pem())]
    {
        std::fs::write(folder.path().join(name), pem).unwrap();
    }
    let server = Server::start(folder.path(), "scene --cert cert --key key");
    let mut bot = std::process::Command::new(env!("CARGO_BIN_EXE_tickwire"));
    bot.args(["bot", "scene", server.said("listening")])
        .env("SSL_CERT_FILE", folder.path().join("roots"));
    let complaint = String::from_utf8(bot.output().unwrap().stderr).unwrap();
    assert!(complaint.contains("is not trusted"), "{complaint}");
}

#[cfg(unix)]
#[test]
#[ignore = "its short timeouts need an idle machine"]
fn a_server_that_was_stopped_keeps_the_players_who_went_on_sending() {
    std::thread::scope(|scope| {
        for protocol in ["arena", "scene", "rtype"] {
            scope.spawn(move || {
                let mut server =
                    Server::start(".".as_ref(), &format!("{protocol} --idle-timeout 3"));
                let trust = if protocol == "rtype" { String::new() } else { server.trust() };
                let bot = format!(
                    "bot {protocol} {} {trust} --clients 2 --seconds 8",
                    server.said("listening")
                );
                let bots = scope.spawn(move || tickwire(&bot, ""));
                server.wait_for_log("joined as", 2);
                server.pause_for(std::time::Duration::from_millis(3_500));
                bots.join().unwrap().clean();
            });
        }
    });
}
