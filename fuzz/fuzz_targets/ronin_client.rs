//! Under any lobby, any opponent and any calls, a whole player sends only on open connections,
//! aims only at the opponent that the lobby named, and reports events that add up to its view.
//! Silence ends it, with one closing event.

#![no_main]

#[allow(dead_code, clippy::enum_variant_names)]
#[rustfmt::skip]
#[path = "../../crates/ronin-session/src/wire/generated.rs"]
mod schema;

use std::collections::BTreeSet;
use std::net::SocketAddr;
use std::time::Duration;

use arbitrary::Arbitrary;
use bytes::{Bytes, BytesMut};
use libfuzzer_sys::fuzz_target;
use prost::Message;
use ronin_session::*;
use tickwire_core::{
    Action, CloseCause, Endpoint, Input, Instant, Link, Node, NodeInput, Peer, Request,
};

use self::schema::envelope::Body;

#[derive(Arbitrary, Debug)]
enum Step {
    Lobby(Said),
    /// From one of the open connections, whichever endpoint's it is.
    Hear(u8, Said),
    Bytes(u8, Vec<u8>),
    Close(u8),
    GuestArrives,
    DialEnds(bool),
    Call(u8),
    Wait(u16),
}

#[derive(Arbitrary, Debug)]
enum Said {
    LoginResult(u16),
    NewPlayer(u8),
    Page(Vec<u8>, bool),
    Logout(u8),
    Invited(u8, bool),
    InvitationEnded(u8),
    Begin { battle: bool, attempt: u8, you_host: bool },
    BattleEnded(bool),
    Join(u8),
    Command,
    Started,
    Event,
    Disconnect(u8),
}

fuzz_target!(|steps: Vec<Step>| {
    let (config, credentials) = (ClientConfig::default(), Credentials::new("a", "b"));
    let node = Participant::new(Instant::ZERO, config, address(0), credentials, [0; 32]);
    let (now, open, last_peer, dial, players, opponents, endings) = Default::default();
    let mut run = Run { node, now, open, last_peer, dial, players, opponents, endings };
    run.give(NodeInput::Bound(Participant::HOSTING, Ok(address(1))));
    let start = [Step::DialEnds(true), Step::Lobby(Said::LoginResult(5000))];
    start.into_iter().chain(steps).for_each(|step| run.step(step));
    for _ in 0..2000 {
        let Some(deadline) = run.node.poll_timeout() else { break };
        run.now = run.now.max(deadline);
        run.give(NodeInput::Timeout);
    }
    assert_eq!((run.endings, run.node.poll_timeout(), run.open.len()), (1, None, 0));
});

struct Run {
    node: Participant,
    now: Instant,
    open: Vec<(Endpoint, Peer)>,
    last_peer: u64,
    dial: Option<Endpoint>,
    players: BTreeSet<PlayerId>,
    opponents: Vec<SocketAddr>,
    endings: usize,
}

impl Run {
    fn step(&mut self, step: Step) {
        let pick = |n: u8| self.open.get(usize::from(n) % self.open.len().max(1)).copied();
        let lobby = self.open.iter().find(|it| it.0 == Participant::LOBBY).copied();
        match step {
            Step::Lobby(said) => self.hear(lobby, &encode(said)),
            Step::Hear(n, said) => self.hear(pick(n), &encode(said)),
            Step::Bytes(n, bytes) => self.hear(pick(n), &bytes),
            Step::Close(n) => {
                let Some((endpoint, peer)) = pick(n) else { return };
                self.open.retain(|it| it.1 != peer);
                self.give(NodeInput::Endpoint(endpoint, Input::Closed(peer, CloseCause::Reset)));
            }
            Step::GuestArrives if self.endings == 0 => self.connect(Participant::HOSTING, true),
            Step::GuestArrives => {}
            Step::DialEnds(well) => {
                self.dial.take().into_iter().for_each(|it| self.connect(it, well))
            }
            Step::Call(which) => {
                _ = match which % 6 {
                    0 => self.node.command(Bytes::new()),
                    1 => self.node.broadcast(Bytes::new()),
                    2 => self.node.finish(self.now),
                    3 => self.node.lobby_mut().end_battle(Reason::Abandoned),
                    4 => self.node.lobby_mut().accept(InvitationId(0)),
                    _ => self.node.lobby_mut().invite(PlayerId(2)),
                };
                self.drain();
            }
            Step::Wait(millis) => {
                self.now += Duration::from_millis(u64::from(millis / 4));
                self.give(NodeInput::Timeout);
            }
        }
    }

    fn connect(&mut self, endpoint: Endpoint, opens: bool) {
        self.last_peer += 1;
        let peer = Peer::connection(self.last_peer);
        self.open.extend(opens.then_some((endpoint, peer)));
        let input = match opens {
            true => Input::Opened(peer, Link::new(address(2))),
            false => Input::Closed(peer, CloseCause::Unreachable),
        };
        self.give(NodeInput::Endpoint(endpoint, input));
    }

    fn hear(&mut self, from: Option<(Endpoint, Peer)>, bytes: &[u8]) {
        if let Some((endpoint, peer)) = from {
            self.give(NodeInput::Endpoint(endpoint, Input::data(peer, bytes)));
        }
    }

    fn give(&mut self, input: NodeInput<'_>) {
        self.node.handle(self.now, input);
        self.drain();
    }

    fn drain(&mut self) {
        while let Some(event) = self.node.poll_event() {
            self.on_event(event);
        }
        while let Some(request) = self.node.poll_request() {
            self.on_request(request);
        }
        while let Some((endpoint, it)) = self.node.poll_transmit(self.now, &mut BytesMut::new()) {
            assert!(self.open.contains(&(endpoint, it.peer())), "{endpoint:?} {it:?}");
            if !matches!(it.action(), Action::Send(_)) {
                self.open.retain(|open| open.1 != it.peer());
            }
        }
        assert!(self.node.lobby().players().map(|it| it.0).eq(self.players.iter().copied()));
    }

    fn on_event(&mut self, event: ParticipantEvent) {
        assert_eq!(self.endings, 0, "{event:?} came after the end");
        let ParticipantEvent::Lobby(event) = event else {
            return assert!(!self.opponents.is_empty(), "{event:?} came outside a battle");
        };
        match event {
            ClientEvent::PlayerJoined(id, _) => assert!(self.players.insert(id)),
            ClientEvent::PlayerLeft(id) => assert!(self.players.remove(&id)),
            ClientEvent::BattleBegan(battle) => self.opponents = vec![battle.opponent_address],
            ClientEvent::BattleEnded(..) => assert!(self.opponents.pop().is_some()),
            ClientEvent::Disconnected { .. } => (self.endings, self.players) = (1, [].into()),
            _ => {}
        }
    }

    fn on_request(&mut self, request: Request) {
        match request {
            Request::DialFrom { endpoint, address: to, fingerprint, .. } => {
                let is_opponent = self.opponents == [to] && fingerprint.is_some();
                assert!(if endpoint == Participant::LOBBY {
                    to == address(0)
                } else {
                    is_opponent
                });
                self.dial = Some(endpoint);
            }
            Request::Punch(_, to) => assert_eq!(self.opponents, [to]),
            Request::Close(endpoint) => {
                self.open.retain(|it| it.0 != endpoint);
                self.dial.take_if(|it| *it == endpoint);
            }
            _ => {}
        }
    }
}

fn address(host: u8) -> SocketAddr {
    ([192, 0, 2, host], 5000).into()
}

fn encode(said: Said) -> Vec<u8> {
    let player = |id: u8| schema::Player { id: id.into(), name: String::new() };
    let body = match said {
        Said::LoginResult(interval) => Body::LoginResult(schema::LoginResult {
            player: Some(player(1)),
            ping_interval_ms: interval.into(),
            ..Default::default()
        }),
        Said::NewPlayer(id) => Body::NewPlayer(schema::NewPlayer { player: Some(player(id)) }),
        Said::Page(ids, has_more) => {
            let players = ids.into_iter().map(player).collect();
            Body::PlayerList(schema::PlayerList { players, has_more })
        }
        Said::Logout(id) => Body::PlayerLogout(schema::PlayerLogout { player_id: id.into() }),
        Said::Invited(id, is_ours) => Body::NotifyInvitation(schema::NotifyInvitation {
            invitation_id: id.into(),
            invitee_id: is_ours.into(),
            ..Default::default()
        }),
        Said::InvitationEnded(id) => {
            Body::InvitationEnded(schema::InvitationEnded { invitation_id: id.into(), reason: 46 })
        }
        Said::Begin { battle, attempt, you_host } => Body::BeginBattle(schema::BeginBattle {
            battle_id: battle.into(),
            attempt: attempt.into(),
            you_host,
            opponent_address: address(attempt).to_string(),
            opponent_fingerprint: vec![1; 32].into(),
            ticket: vec![attempt % 2; 16].into(),
            ..Default::default()
        }),
        Said::BattleEnded(battle) => {
            Body::BattleEnded(schema::BattleEnded { battle_id: battle.into(), reason: 60 })
        }
        Said::Join(ticket) => {
            Body::JoinBattle(schema::JoinBattle { ticket: vec![ticket % 2; 16].into() })
        }
        Said::Command => Body::BattleCommand(Default::default()),
        Said::Started => Body::BattleStarted(Default::default()),
        Said::Event => Body::BattleEvent(Default::default()),
        Said::Disconnect(reason) => Body::Disconnect(schema::Disconnect { reason: reason.into() }),
    };
    schema::Envelope { body: Some(body) }.encode_to_vec()
}
