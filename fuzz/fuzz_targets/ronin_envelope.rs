//! An envelope that decodes survives being written again. Each of the four machines, before and
//! after its handshake, keeps the contract on any bytes and closes on those that do not decode.

#![no_main]

#[allow(dead_code, clippy::enum_variant_names)]
#[rustfmt::skip]
#[path = "../../crates/ronin-session/src/wire/generated.rs"]
mod schema;

use std::fmt::Debug;

use libfuzzer_sys::fuzz_target;
use prost::Message;
use ronin_session::*;
use tickwire_core::{Action, Input, Instant, Link, Machine, Peer};
use tickwire_sim::contract::Harness;

use self::schema::envelope::Body;

const NOW: Instant = Instant::ZERO;
const PEER: Peer = Peer::connection(1);
const OTHER: Peer = Peer::connection(2);
const TICKET: [u8; 16] = [3; 16];

fuzz_target!(|bytes: &[u8]| {
    let decoded = schema::Envelope::decode(bytes).ok().filter(|_| bytes.len() <= MAX_MESSAGE_LEN);
    if let Some(envelope) = &decoded {
        assert_eq!(&schema::Envelope::decode(&*envelope.encode_to_vec()).unwrap(), envelope);
    }
    let is_valid = decoded.is_some();
    for is_in in [false, true] {
        check(lobby(is_in), bytes, is_valid);
        check(client(is_in), bytes, is_valid);
        check(battle_server(is_in), bytes, is_valid);
        check(battle_client(is_in), bytes, is_valid);
    }
});

fn check<M: Machine<Event: Debug>>(mut harness: Harness<M>, bytes: &[u8], is_valid: bool) {
    let closes = |harness: &mut Harness<M>| {
        harness.drain().transmits.iter().any(|it| (it.0, it.1) == (PEER, Action::Close))
    };
    assert!(!closes(&mut harness));
    harness.handle(Input::data(PEER, bytes));
    assert!(closes(&mut harness) || is_valid);
    assert_eq!(harness.finish(), []);
}

fn open<M: Machine<Event: Debug>>(harness: &mut Harness<M>, peer: Peer, first: Option<Body>) {
    harness.handle(Input::Opened(peer, Link::new(([192, 0, 2, 1], 5000).into())));
    if first.is_some() {
        harness.handle(Input::data(peer, &schema::Envelope { body: first }.encode_to_vec()));
    }
}

fn lobby(is_in: bool) -> Harness<Server> {
    let mut harness = Harness::new(|| Server::new(ServerConfig::new([1; 32])));
    let (name, password, fingerprint) = ("a".into(), "b".into(), vec![0; 32].into());
    let login = schema::Login { version: 1, name, password, fingerprint, register: false };
    open(&mut harness, PEER, is_in.then_some(Body::Login(login)));
    let record = Answer::CheckedOut { name: "a".into(), characters: Vec::new() };
    for answer in [Answer::Identified(PlayerId(1)), record] {
        if let Some(ServerEvent::Ask { request, .. }) = harness.drain().events.pop() {
            harness.call(|it, now| it.answer(now, request, answer.clone())).unwrap();
        }
    }
    assert_eq!(harness.machine().players().count(), usize::from(is_in));
    harness
}

fn client(is_in: bool) -> Harness<Client> {
    let make = || Client::new(NOW, ClientConfig::default(), Credentials::new("a", "b"), [0; 32]);
    let (mut harness, player) = (Harness::new(make), Some(Default::default()));
    let result = Body::LoginResult(schema::LoginResult { player, ..Default::default() });
    open(&mut harness, PEER, is_in.then_some(result));
    harness
}

fn battle_server(is_in: bool) -> Harness<BattleServer> {
    let mut harness = Harness::new(|| BattleServer::new(ClientConfig::default()));
    harness.call(|it, now| it.host(now, Ticket::from_bytes(TICKET), OTHER));
    let join = Body::JoinBattle(schema::JoinBattle { ticket: TICKET.to_vec().into() });
    open(&mut harness, OTHER, Some(join.clone()));
    open(&mut harness, PEER, is_in.then_some(join));
    harness
}

fn battle_client(is_in: bool) -> Harness<BattleClient> {
    let make = || BattleClient::new(NOW, ClientConfig::default(), Ticket::from_bytes(TICKET));
    let mut harness = Harness::new(make);
    open(&mut harness, PEER, is_in.then_some(Body::BattleStarted(Default::default())));
    harness
}
