//! The browsers' certificate and origins. Sessions are tested with real browsers, in `web/tests`.

use std::time::{Duration, SystemTime};

use tickwire_core::Transport::Messages;
use tickwire_core::{CloseCause, Input, Instant, Machine, bytes::BytesMut};
use tickwire_quic::{Browsers, ClientConfig, Fingerprint, Origins, Quic};

use crate::toys::{Probe, Seen};
use crate::{SERVER, configs, ms};

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

fn server_for(browsers: &Browsers) -> Quic<Probe> {
    Quic::server(configs().0.webtransport(browsers.clone()).unwrap(), Probe::echoing(Messages))
}

/// Passes packets for a moment, and gives the client's events.
fn exchange(server: &mut Quic<Probe>, client: &mut Quic<Probe>, port: u16) -> Vec<Seen> {
    let (from, mut buf) = (std::net::SocketAddr::new(SERVER.ip(), port), BytesMut::new());
    for round in 0..20 {
        let now = Instant::ZERO + ms(round);
        while client.poll_transmit(now, &mut buf).is_some() {
            server.handle(now, Input::data(from.into(), &buf.split()));
        }
        server.handle(now, Input::Timeout);
        while let Some(transmit) = server.poll_transmit(now, &mut buf) {
            let packet = buf.split();
            if transmit.peer() == from.into() {
                client.handle(now, Input::data(SERVER.into(), &packet));
            }
        }
    }
    std::iter::from_fn(|| client.poll_event()).collect()
}

fn is_shown_to_browsers(browsers: &Browsers, fingerprint: Fingerprint) -> bool {
    let config = ClientConfig::pinned("h3", fingerprint).unwrap();
    let mut client = Quic::client(Instant::ZERO, SERVER, config, Probe::new(Messages));
    match exchange(&mut server_for(browsers), &mut client, 1)[0] {
        Seen::Opened(..) => true,
        Seen::Closed(_, CloseCause::Untrusted) => false,
        ref other => panic!("{other:?}"),
    }
}

#[test]
fn the_next_certificate_is_published_before_it_is_served() {
    let start = SystemTime::now();
    let browsers = Browsers::new(Origins::default(), start).unwrap();
    let [first, second] = browsers.renew(start).unwrap();
    assert_eq!(browsers.renew(start + 5 * DAY).unwrap(), [first, second]);
    assert!(is_shown_to_browsers(&browsers, first) && !is_shown_to_browsers(&browsers, second));

    let [current, third] = browsers.renew(start + 7 * DAY).unwrap();
    assert!(current == second && third != first);
    assert!(is_shown_to_browsers(&browsers, second) && !is_shown_to_browsers(&browsers, first));
}

#[test]
fn a_clock_that_jumps_either_way_gets_fresh_certificates() {
    let start = SystemTime::now();
    let browsers = Browsers::new(Origins::default(), start).unwrap();
    let mut seen = browsers.renew(start).unwrap().to_vec();
    for now in [start + 100 * DAY, start - 100 * DAY] {
        let [current, next] = browsers.renew(now).unwrap();
        assert!(!seen.contains(&current) && is_shown_to_browsers(&browsers, current));
        seen.extend([current, next]);
    }
}

#[test]
fn native_clients_keep_their_certificate_and_play_on_through_a_renewal() {
    let start = SystemTime::now();
    let browsers = Browsers::new(Origins::default(), start).unwrap();
    let mut server = server_for(&browsers);
    let mut client = Quic::client(Instant::ZERO, SERVER, configs().1, Probe::new(Messages));
    let [Seen::Opened(peer, _)] = exchange(&mut server, &mut client, 1)[..] else { panic!() };
    browsers.renew(start + 7 * DAY).unwrap();
    client.send(peer, b"still here");
    let echo = exchange(&mut server, &mut client, 1);
    assert!(matches!(&echo[..], [Seen::Data(_, bytes, _)] if bytes == "still here"), "{echo:?}");
}

#[test]
fn only_listed_sites_and_the_servers_own_pages_are_let_in() {
    let origins = Origins::default().allow("HTTPS://Game.example:443/").unwrap();
    let browsers = Browsers::new(origins, SystemTime::now()).unwrap();
    for (bound, origin, host, is_allowed) in [
        ("0.0.0.0:8080", "https://game.example", "play.example:7440", true),
        ("0.0.0.0:8080", "http://game.example", "play.example:7440", false),
        ("0.0.0.0:8080", "https://game.example.evil.example", "play.example:7440", false),
        ("0.0.0.0:8080", "http://play.example:8080", "Play.example:7440", true),
        ("0.0.0.0:8080", "http://play.example:8081", "play.example:7440", false),
        ("0.0.0.0:8080", "http://evil.example:8080", "play.example:7440", false),
        ("0.0.0.0:8080", "http://localhost:8080", "127.0.0.1:7440", true),
        ("0.0.0.0:443", "https://play.example", "play.example", true),
        ("[::]:8080", "http://[2001:db8::1]:8080", "[2001:db8::1]:7440", true),
        ("127.0.0.1:8080", "http://localhost:8080", "127.0.0.1:7440", true),
        ("127.0.0.1:8080", "http://127.0.0.1:8080", "localhost:8080", true),
        ("127.0.0.1:8080", "http://localhost:5173", "localhost:8080", false),
        ("127.0.0.1:8080", "http://rebound.example:8080", "rebound.example:8080", false),
        ("127.0.0.1:8080", "null", "localhost:8080", false),
        ("127.0.0.1:8080", "", "", false),
    ] {
        let browsers = browsers.clone().own_page(bound.parse().unwrap());
        assert_eq!(browsers.allows(Some(origin.as_bytes()), host), is_allowed, "{origin} {host}");
    }
    assert!(browsers.allows(None, ""));
    let anyone = Browsers::new(Origins::default().allow("*").unwrap(), SystemTime::now()).unwrap();
    assert!(anyone.allows(Some(b"null"), ""));
    for text in ["", "example.com", "localhost:5173", "https://a.example/game", "https://*.example"]
    {
        assert!(Origins::default().allow(text).is_err(), "{text}");
    }
}
