//! The contract, for all four machines. Each session has one closing event, keeps its deadlines, and
//! closes in bounded time when its peer is silent.

use std::fmt::Debug;
use std::time::Duration;

use bytes::Bytes;
use proptest::prelude::*;
use ronin_session::*;
use tickwire_core::{CloseCause, Input, Instant, Machine};
use tickwire_sim::contract::{Harness, Lifecycle};

use crate::support::*;

const PEERS: usize = 3;
const TICKET: [u8; 16] = [3; 16];

#[derive(Clone, Debug)]
enum Op {
    Message(usize),
    Junk(Vec<u8>),
    Goodbye,
    Call(u8),
    Blocked,
    Writable,
    Closed,
    Timeout(u64),
    StepBack,
    Wake,
    Drain,
}

fn ops() -> impl Strategy<Value = Vec<(usize, Op)>> {
    let rare = vec![Op::Goodbye, Op::Blocked, Op::Writable, Op::Closed, Op::StepBack, Op::Wake];
    let op = prop_oneof![
        12 => (0..64usize).prop_map(Op::Message),
        1 => prop::collection::vec(any::<u8>(), 0..8).prop_map(Op::Junk),
        6 => any::<u8>().prop_map(Op::Call),
        4 => prop::sample::select(rare),
        2 => (0..12_000u64).prop_map(Op::Timeout),
        6 => Just(Op::Drain),
    ];
    prop::collection::vec((0..PEERS, op), 0..60)
}

/// `messages` starts with the one that gets past the handshake.
fn check<M: Machine<Event: Debug>>(
    mut harness: Harness<M>,
    messages: impl Fn(usize) -> Vec<Body>,
    mut call: impl FnMut(&mut Harness<M>, usize, u8),
    mut on_event: impl FnMut(&mut Harness<M>, M::Event),
    ops: Vec<(usize, Op)>,
) {
    (0..PEERS).for_each(|index| _ = harness.handle(opened(index)));
    let start =
        (0..PEERS).flat_map(|index| [Op::Message(0), Op::Drain, Op::Drain].map(|op| (index, op)));
    let skipped = if ops.len().is_multiple_of(4) { ops.len() % 9 } else { 0 };
    for (index, op) in start.skip(skipped).chain(ops) {
        let (peer, messages) = (peer(index), messages(index));
        match op {
            Op::Message(number) => {
                _ = harness
                    .handle(Input::data(peer, encode(messages[number % messages.len()].clone())))
            }
            Op::Junk(bytes) => _ = harness.handle(Input::data(peer, &bytes)),
            Op::Goodbye => {
                _ = harness.handle(Input::data(peer, encode(Body::Disconnect(Default::default()))))
            }
            Op::Call(number) => call(&mut harness, index, number),
            Op::Blocked => _ = harness.handle(Input::Blocked(peer)),
            Op::Writable => _ = harness.handle(Input::Writable(peer)),
            Op::Closed => _ = harness.handle(Input::Closed(peer, CloseCause::Reset)),
            Op::Timeout(millis) => {
                harness.advance(Duration::from_millis(millis));
                harness.handle(Input::Timeout);
            }
            Op::StepBack => harness.set_now(Instant::ZERO),
            Op::Wake => _ = harness.wake(),
            Op::Drain => {
                harness.drain().events.into_iter().for_each(|it| on_event(&mut harness, it))
            }
        }
    }
    assert!((0..1000).any(|_| harness.wake().is_none()), "silence ends everything");
    assert_eq!(harness.finish(), []);
}

fn to_the_lobby(index: usize) -> Vec<Body> {
    let (name, fingerprint) = ((index + 1).to_string(), vec![0; 32].into());
    let mut all = vec![Body::Login(schema::Login {
        version: 1,
        name,
        password: "x".into(),
        fingerprint,
        register: false,
    })];
    for id in 1..=3 {
        let attempt = id as u32;
        all.extend([
            Body::InvitePlayer(schema::InvitePlayer { player_id: id }),
            Body::AcceptInvitation(schema::AcceptInvitation { invitation_id: id }),
            Body::CancelInvitation(schema::CancelInvitation { invitation_id: id }),
            Body::GuestJoined(schema::GuestJoined { battle_id: 1, attempt }),
            Body::EndBattle(schema::EndBattle { battle_id: 1, attempt, reason: 62 - id as i32 }),
            Body::CharacterStatus(schema::CharacterStatus {
                battle_id: 1,
                character_id: id * 10,
                health: attempt - 1,
                experience: 0,
            }),
        ]);
    }
    all
}

fn from_the_lobby(_: usize) -> Vec<Body> {
    let player = Some(schema::Player { id: 1, name: "1".into() });
    vec![
        Body::LoginResult(schema::LoginResult { player: player.clone(), ..Default::default() }),
        Body::NewPlayer(schema::NewPlayer { player }),
        Body::PlayerList(Default::default()),
        Body::PlayerLogout(schema::PlayerLogout { player_id: 1 }),
        Body::NotifyInvitation(schema::NotifyInvitation { invitee_id: 1, ..Default::default() }),
        Body::InvitationEnded(Default::default()),
        Body::StatusResult(Default::default()),
        Body::Pong(Default::default()),
    ]
}

fn client_harness<M: Machine<Event: Debug>>(
    make: impl Fn() -> M,
    classify: fn(&M::Event) -> Lifecycle,
) -> Harness<M> {
    let mut harness = Harness::new(make).with_lifecycle(classify);
    harness.began(peer(0));
    harness
}

proptest! {
    #[test]
    fn the_lobby_keeps_the_contract(ops in ops()) {
        let harness = Harness::new(|| Server::new(config())).with_lifecycle(lobby_lifecycle);
        check(harness, to_the_lobby, call_lobby, answer, ops);
    }

    #[test]
    fn the_client_keeps_the_contract(ops in ops()) {
        let make = || Client::new(Instant::ZERO, ClientConfig::default(), Credentials::new("1", "x"), [0; 32]);
        check(client_harness(make, client_lifecycle), from_the_lobby, call_client, |_, _| {}, ops);
    }

    #[test]
    fn the_battle_server_keeps_the_contract(ops in ops()) {
        check(battle_server(), to_the_host, call_battle_server, |_, _| {}, ops);
    }

    #[test]
    fn the_battle_client_keeps_the_contract(ops in ops()) {
        let make = || BattleClient::new(Instant::ZERO, ClientConfig::default(), Ticket::from_bytes(TICKET));
        check(client_harness(make, battle_client_lifecycle), from_the_host, call_battle_client, |_, _| {}, ops);
    }
}

fn lobby_lifecycle(event: &ServerEvent) -> Lifecycle {
    match *event {
        ServerEvent::Connected { peer } => Lifecycle::Began(peer),
        ServerEvent::LoggedIn { peer, .. } => Lifecycle::During(peer),
        ServerEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
        _ => Lifecycle::Unrelated,
    }
}

fn call_lobby(harness: &mut Harness<Server>, index: usize, number: u8) {
    match number {
        0..10 => harness.call(|it, now| it.shut_down(now)),
        10..50 => harness.call(|it, now| it.kick(now, peer(index), Reason::Flooding)),
        _ => {}
    }
}

fn answer(harness: &mut Harness<Server>, event: ServerEvent) {
    if let ServerEvent::Ask { request, query } = event {
        harness.call(|it, now| it.answer(now, request, usual_answer(&query))).unwrap();
    }
}

fn client_lifecycle(event: &ClientEvent) -> Lifecycle {
    let is_last = matches!(event, ClientEvent::Disconnected { .. });
    if is_last { Lifecycle::Ended(peer(0)) } else { Lifecycle::During(peer(0)) }
}

fn call_client(harness: &mut Harness<Client>, _: usize, number: u8) {
    harness.call(|it, now| match number % 6 {
        0 => it.disconnect(now),
        1 | 2 => _ = it.accept(InvitationId(0)),
        _ => _ = it.invite(PlayerId(2)),
    });
}

fn battle_server() -> Harness<BattleServer> {
    let mut harness =
        Harness::new(|| BattleServer::new(ClientConfig::default())).with_lifecycle(|event| {
            match *event {
                BattleServerEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
                _ => Lifecycle::Unrelated,
            }
        });
    harness.call(|it, now| it.host(now, Ticket::from_bytes(TICKET), peer(0)));
    (0..PEERS).for_each(|index| harness.began(peer(index)));
    harness
}

fn to_the_host(_: usize) -> Vec<Body> {
    let join = Body::JoinBattle(schema::JoinBattle { ticket: TICKET.to_vec().into() });
    let usual = [Body::BattleCommand(Default::default()), Body::Ping(Default::default())];
    [join].into_iter().chain(usual.into_iter().cycle().take(16)).collect()
}

fn call_battle_server(harness: &mut Harness<BattleServer>, index: usize, number: u8) {
    harness.call(|it, now| match number % 12 {
        0 => it.stop(now),
        1 => it.host(now, Ticket::from_bytes(TICKET), peer(index)),
        2 | 3 => _ = it.finish(now),
        _ => _ = it.broadcast(Bytes::new()),
    });
}

fn from_the_host(_: usize) -> Vec<Body> {
    let usual = [Body::BattleEvent(Default::default()), Body::Pong(Default::default())];
    [Body::BattleStarted(Default::default())]
        .into_iter()
        .chain(usual.into_iter().cycle().take(16))
        .collect()
}

fn battle_client_lifecycle(event: &BattleClientEvent) -> Lifecycle {
    let is_last = matches!(event, BattleClientEvent::Disconnected { .. });
    if is_last { Lifecycle::Ended(peer(0)) } else { Lifecycle::During(peer(0)) }
}

fn call_battle_client(harness: &mut Harness<BattleClient>, _: usize, number: u8) {
    harness.call(
        |it, now| if number < 40 { it.disconnect(now) } else { _ = it.command(Bytes::new()) },
    );
}
