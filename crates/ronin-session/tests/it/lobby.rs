//! Logins, the player list and invitations.

use std::time::Duration;

use ronin_session::*;
use tickwire_core::{Input, Instant, Link, Machine, Rate};

use crate::support::*;

#[test]
fn nothing_is_sent_before_a_login_and_silence_is_closed() {
    let mut server = Server::new(config());
    (0..3).for_each(|index| server.handle(Instant::ZERO, opened(index)));
    server.handle(Instant::ZERO, Input::data(peer(0), encode(Body::Ping(Default::default()))));
    server.handle(Instant::ZERO, Input::data(peer(1), b"\xff"));
    assert_eq!(transmits(&mut server), [(peer(0), None), (peer(1), None)]);
    server.handle(Instant::from_secs(15), Input::Timeout);
    assert_eq!(transmits(&mut server), [(peer(2), None)]);
}

#[test]
fn a_reason_precedes_the_close() {
    let mut lobby = Lobby::with_players(config(), 2);
    let refused = lobby.connect(3);
    lobby.answer(Answer::Refused(Reason::WrongCredentials));
    assert_eq!(lobby.last_event(refused), disconnected(Reason::WrongCredentials));
    lobby.server.kick(lobby.now, peer(0), Reason::Flooding);
    assert_eq!(lobby.last_event(0), disconnected(Reason::Flooding));
    lobby.server.shut_down(lobby.now);
    assert_eq!(lobby.last_event(1), disconnected(Reason::ShuttingDown));
}

#[test]
fn an_unknown_refusal_is_no_success() {
    let mut lobby = Lobby::new(config());
    lobby.connect(1);
    lobby.answer(Answer::Refused(Reason::Unknown(999)));
    assert_eq!(lobby.last_event(0), disconnected(Reason::Unknown(999)));
}

#[test]
fn a_bad_login_never_reaches_the_store() {
    let good = schema::Login {
        version: 1,
        name: "mira".into(),
        password: "x".into(),
        fingerprint: vec![0; 32].into(),
        register: true,
    };
    let named = |name: &str| (schema::Login { name: name.into(), ..good.clone() }, Reason::BadName);
    for (login, reason) in ["", " a", "a:b", "a\n", &"a".repeat(33)].map(named).into_iter().chain([
        (schema::Login { version: 2, ..good.clone() }, Reason::WrongVersion),
        (schema::Login { password: "x".repeat(1025), ..good.clone() }, Reason::BadPassword),
        (schema::Login { fingerprint: vec![0; 31].into(), ..good.clone() }, Reason::Malformed),
    ]) {
        let mut server = Server::new(config());
        server.handle(Instant::ZERO, opened(0));
        server.handle(Instant::ZERO, Input::data(peer(0), encode(Body::Login(login))));
        let end = ServerEvent::Disconnected {
            peer: peer(0),
            player: None,
            reason: DisconnectReason::Local(reason),
        };
        assert_eq!(
            (server.open_requests(), server.poll_event().and(server.poll_event())),
            (0, Some(end))
        );
    }
}

#[test]
fn a_paged_list_stays_equal_while_players_come_and_go() {
    let mut lobby = Lobby::new(config().max_handshakes(4096));
    // Only the last client reads, which keeps this quick.
    let log_in = |lobby: &mut Lobby, player| {
        let index = lobby.connect(player);
        (0..2).for_each(|_| _ = lobby.answer(usual_answer(&lobby.asked[0].1)));
        index
    };
    (2..=300).for_each(|player| _ = log_in(&mut lobby, player));
    let reader = log_in(&mut lobby, 400);
    lobby.read_one(reader);
    // The first page is on its way. Change the list on both sides of its end.
    [5, 290].into_iter().for_each(|index| lobby.log_out(index));
    [1, 500].into_iter().for_each(|player| _ = log_in(&mut lobby, player));
    lobby.read_one(reader);
    assert_eq!(lobby.ends[reader].client.players().count(), 257);
    while lobby.read_one(reader) {}
    assert_eq!(lobby.server.players().count(), 300);
    assert!(lobby.ends[reader].client.players().eq(lobby.server.players()));
}

#[test]
fn an_accept_after_the_inviter_moved_on_is_refused() {
    for inviter_leaves in [false, true] {
        let mut lobby = Lobby::with_players(config(), 4);
        let (to_b, to_c) = (lobby.invite(0, 1), lobby.invite(0, 2));
        if inviter_leaves {
            lobby.log_out(0);
        } else {
            lobby.act(2, |it| it.accept(to_c)).unwrap();
        }
        let before = lobby.server.battle(PlayerId(1));
        assert_eq!(before.is_none(), inviter_leaves);
        lobby.act(1, |it| it.accept(to_b)).unwrap();
        assert_eq!(
            lobby.last_event(1),
            ClientEvent::AnswerRefused(to_b, Reason::InvitationNotOpen)
        );
        assert_eq!(lobby.server.battle(PlayerId(1)), before);
        assert_eq!(lobby.ends[1].client.state(), ClientState::InLobby);

        let to_d = lobby.invite(1, 3);
        lobby.act(3, |it| it.accept(to_d)).unwrap();
        assert!(matches!(lobby.last_event(1), ClientEvent::BattleBegan(_)));
    }
}

#[test]
fn both_players_are_told_how_an_invitation_ended() {
    let mut lobby = Lobby::with_players(config().idle_timeout(Duration::MAX), 2);
    for reason in [Reason::Cancelled, Reason::Declined, Reason::Expired] {
        let id = lobby.invite(0, 1);
        assert_eq!(lobby.act(0, |it| it.accept(id)), Err(SendError::NoInvitation));
        match reason {
            Reason::Cancelled => lobby.act(0, |it| it.cancel(id)).unwrap(),
            Reason::Declined => lobby.act(1, |it| it.decline(id)).unwrap(),
            _ => lobby.wake(),
        }
        (0..2).for_each(|end| {
            assert_eq!(lobby.last_event(end), ClientEvent::InvitationEnded(id, reason))
        });
    }
}

#[test]
fn begin_battle_gives_the_address_that_the_server_last_saw() {
    let mut lobby = Lobby::with_players(config(), 2);
    let moved = Link::new("[::ffff:192.0.2.99]:7".parse().unwrap());
    lobby.server.handle(lobby.now, Input::LinkChanged(peer(0), moved));
    let id = lobby.invite(0, 1);
    lobby.act(1, |it| it.accept(id)).unwrap();
    lobby.rest();
    let [host, guest] = [0, 1].map(|end| lobby.ends[end].client.battle().unwrap());
    assert_eq!(
        (host.role, host.opponent_address, host.opponent_fingerprint),
        (Role::Host, address(1), [2; 32])
    );
    assert_eq!(
        (guest.opponent_address.to_string(), guest.ticket),
        ("192.0.2.99:7".into(), host.ticket)
    );
}

#[test]
fn a_flood_a_slow_reader_and_a_crowd_cost_only_themselves() {
    let mut lobby = Lobby::with_players(config().max_clients(3), 3);
    let late = lobby.connect(4);
    lobby.serve();
    assert_eq!(lobby.last_event(late), disconnected(Reason::Full));
    (0..300).for_each(|_| lobby.forge(0, Body::Ping(Default::default())));
    assert_eq!(lobby.last_event(0), disconnected(Reason::Flooding));

    let mut lobby = Lobby::with_players(config().message_rate(Rate::new(Duration::ZERO, 1)), 2);
    lobby.server.handle(lobby.now, Input::Blocked(peer(0)));
    (0..13_000).for_each(|_| lobby.forge(0, Body::Ping(Default::default())));
    let reason = DisconnectReason::Local(Reason::TooSlow);
    assert_eq!(
        lobby.events,
        [ServerEvent::Disconnected { peer: peer(0), player: Some(PlayerId(1)), reason }]
    );
    assert_eq!([1, 2].map(|id| lobby.server.peer(PlayerId(id))), [None, Some(peer(1))]);
    assert_eq!([0, 1].map(|end| lobby.server.address(peer(end))), [None, Some(address(1))]);
    assert_eq!(lobby.last_event(1), ClientEvent::PlayerLeft(PlayerId(1)));
}

#[test]
fn debug_shows_no_password_or_ticket() {
    let mut lobby = Lobby::in_battle();
    lobby.connect(4);
    let mut client =
        Client::new(lobby.now, ClientConfig::default(), Credentials::new("a", PASSWORD), [0; 32]);
    let mut shown = format!("{lobby:?} {client:?}");
    client.handle(lobby.now, opened(0));
    shown += &format!("{client:?}");
    let ticket = lobby.ends[0].client.battle().unwrap().ticket.expose();
    for secret in [
        PASSWORD.into(),
        format!("{ticket:?}"),
        u128::from_le_bytes(ticket).to_string(),
        "9, 9, 9".into(),
    ] {
        assert!(!shown.contains(&secret), "{secret}");
    }
}
