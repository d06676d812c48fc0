//! Under any clients and a store that answers in any order or fails, the lobby keeps the contract,
//! confirms only stored deaths, puts nobody in two battles, and says nothing that a client refuses.
//! At rest each client's view is the lobby's, and in the end no player is left checked out.

#![no_main]

#[allow(dead_code, clippy::enum_variant_names)]
#[rustfmt::skip]
#[path = "../../crates/ronin-session/src/wire/generated.rs"]
mod schema;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use arbitrary::Arbitrary;
use bytes::BytesMut;
use libfuzzer_sys::fuzz_target;
use prost::Message;
use ronin_session::*;
use tickwire_core::{Action, CloseCause, Input, Instant, Link, Machine, Peer};
use tickwire_sim::contract::{Harness, Lifecycle};

use self::schema::envelope::Body;

const PLAYERS: u8 = 4;

#[derive(Arbitrary, Debug)]
enum Step {
    Connect(u8),
    Invite(u8),
    Accept(u8),
    Cancel(u8),
    GuestJoined(u8),
    EndBattle(u8, u8),
    Status {
        character: u8,
        health: u8,
    },
    Bytes(Vec<u8>),
    Block(bool),
    Close,
    Answer {
        which: u8,
        fails: bool,
    },
    AnswerAll,
    Wait(u16),
    /// Only at one value, since little happens afterwards.
    ShutDown(u8),
}

// Each step is aimed at one of the last six connections.
fuzz_target!(|steps: Vec<(u8, Step)>| {
    let invitations = invitations::Config::default().max_sent(2).lifetime(Duration::from_secs(9));
    let config = ServerConfig::new([1; 32]).max_clients(3).invitations(invitations);
    let lobby = Harness::new(|| Server::new(config.clone())).with_lifecycle(lifecycle);
    let (clients, asked, healths, battles, busy) = Default::default();
    let mut run = Run { lobby, clients, asked, healths, battles, busy };
    let start = [Step::Connect(0), Step::Connect(1), Step::Connect(2), Step::AnswerAll];
    let all = start.into_iter().map(|step| (0, step)).chain(steps.into_iter().take(300));
    all.for_each(|(age, step)| run.step(age, step));
    run.compare_views();

    run.step(0, Step::ShutDown(77));
    run.step(0, Step::AnswerAll);
    let lobby = run.lobby.machine();
    assert!(run.busy.is_empty() && lobby.open_requests() == 0);
    assert!((1..=PLAYERS).all(|id| lobby.characters(PlayerId(id.into())).is_empty()));
    assert_eq!(run.lobby.finish(), []);
});

struct Run {
    lobby: Harness<Server>,
    /// Each follows what the lobby says on the connection of its number.
    clients: Vec<Client>,
    asked: Vec<(RequestId, Query)>,
    /// The database.
    healths: BTreeMap<CharacterId, u32>,
    battles: BTreeMap<BattleId, [PlayerId; 2]>,
    busy: BTreeSet<PlayerId>,
}

impl Run {
    fn step(&mut self, age: u8, step: Step) {
        let index = self.clients.len().saturating_sub(1 + usize::from(age % 6));
        let (peer, client) = (Peer::connection(index as u64), self.clients.get(index));
        let battle_id = client.and_then(Client::battle).map_or(1, |it| it.id.0);
        let body = match step {
            Step::Invite(id) => {
                Body::InvitePlayer(schema::InvitePlayer { player_id: (id % 6).into() })
            }
            Step::Accept(id) => {
                Body::AcceptInvitation(schema::AcceptInvitation { invitation_id: (id % 8).into() })
            }
            Step::Cancel(id) => {
                Body::CancelInvitation(schema::CancelInvitation { invitation_id: (id % 8).into() })
            }
            Step::GuestJoined(attempt) => {
                Body::GuestJoined(schema::GuestJoined { battle_id, attempt: (attempt % 3).into() })
            }
            Step::EndBattle(attempt, reason) => {
                let (attempt, reason) = ((attempt % 3).into(), 60 + i32::from(reason % 4));
                Body::EndBattle(schema::EndBattle { battle_id, attempt, reason })
            }
            Step::Status { character, health } => Body::CharacterStatus(schema::CharacterStatus {
                battle_id,
                character_id: (character % 10).into(),
                health: (health % 3).into(),
                experience: 0,
            }),
            step => return self.act(index, step),
        };
        self.lobby
            .handle(Input::data(peer, &schema::Envelope { body: Some(body) }.encode_to_vec()));
        self.drain();
    }

    fn act(&mut self, index: usize, step: Step) {
        let peer = Peer::connection(index as u64);
        match step {
            Step::Connect(player) => self.connect(player % PLAYERS + 1),
            Step::Bytes(bytes) => _ = self.lobby.handle(Input::data(peer, &bytes)),
            Step::Block(true) => _ = self.lobby.handle(Input::Blocked(peer)),
            Step::Block(false) => _ = self.lobby.handle(Input::Writable(peer)),
            Step::Close => {
                self.lobby.handle(Input::Closed(peer, CloseCause::Reset));
                self.clients[index].handle(Instant::ZERO, Input::Closed(peer, CloseCause::Reset));
            }
            Step::Answer { which, fails } => self.answer(which.into(), fails),
            Step::AnswerAll => {
                while !self.asked.is_empty() {
                    self.answer(0, false);
                }
            }
            Step::Wait(millis) => {
                self.lobby.advance(Duration::from_millis(u64::from(millis / 4)));
                self.lobby.handle(Input::Timeout);
            }
            Step::ShutDown(77) => self.lobby.call(|it, now| it.shut_down(now)),
            _ => {}
        }
        self.drain();
    }

    fn connect(&mut self, player: u8) {
        let credentials = Credentials::new(player.to_string(), "x");
        let mut client = Client::new(Instant::ZERO, ClientConfig::default(), credentials, [0; 32]);
        let link = Link::new(([192, 0, 2, player], 5000).into());
        let opened = Input::Opened(Peer::connection(self.clients.len() as u64), link);
        client.handle(Instant::ZERO, opened.clone());
        self.lobby.handle(opened);
        self.clients.push(client);
    }

    /// Player `n` has the characters `2n` and `2n + 1`.
    fn answer(&mut self, which: usize, fails: bool) {
        let Some(which) = which.checked_rem(self.asked.len()) else { return };
        let (request, query) = self.asked.remove(which);
        let answer = match query {
            _ if fails => Answer::Refused(Reason::StoreFailed),
            Query::CheckCredentials { credentials, .. } => {
                Answer::Identified(PlayerId(credentials.name().parse().unwrap()))
            }
            Query::CheckOut(PlayerId(id)) => {
                let ids = [2 * id, 2 * id + 1].map(CharacterId);
                let load = |id| Character::new(id, "", *self.healths.entry(id).or_insert(9));
                Answer::CheckedOut { name: id.to_string(), characters: ids.map(load).into() }
            }
            Query::Write(_, characters) => {
                for it in characters {
                    assert_ne!(self.healths.insert(it.id, it.health), Some(0), "it was dead");
                }
                Answer::Written
            }
        };
        self.lobby.call(|it, now| it.answer(now, request, answer.clone())).unwrap();
        self.drain();
    }

    fn drain(&mut self) {
        loop {
            for client in &mut self.clients {
                while let Some(it) = client.poll_transmit(Instant::ZERO, &mut BytesMut::new()) {
                    if let Action::Send(_) = it.action() {
                        self.lobby.handle(Input::data(it.peer(), it.payload(&[])));
                    }
                }
            }
            let drained = self.lobby.drain();
            drained.events.into_iter().for_each(|event| self.on_event(event));
            if drained.transmits.is_empty() {
                return;
            }
            for (peer, action, bytes) in drained.transmits {
                let input = match action {
                    Action::Send(_) => Input::data(peer, bytes),
                    _ => Input::Closed(peer, CloseCause::Finished),
                };
                self.deliver(peer, input);
            }
        }
    }

    fn deliver(&mut self, peer: Peer, input: Input<'_>) {
        let index = (0..).find(|&index| Peer::connection(index) == peer).unwrap();
        let client = &mut self.clients[index as usize];
        client.handle(Instant::ZERO, input);
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::StatusStored(id) => assert_eq!(self.healths[&id], 0),
                ClientEvent::Character(it) if it.is_dead() => assert_eq!(self.healths[&it.id], 0),
                ClientEvent::Disconnected { reason: DisconnectReason::Local(reason) } => {
                    panic!("a client gave up: {reason}")
                }
                _ => {}
            }
        }
    }

    fn on_event(&mut self, event: ServerEvent) {
        match event {
            ServerEvent::Ask { request, query } => {
                let player = subject(&query);
                assert!(player.is_none() || self.asked.iter().all(|it| subject(&it.1) != player));
                self.asked.push((request, query));
            }
            ServerEvent::BattleBegan { battle, host, guest } => {
                let is_swap = self.battles.insert(battle, [host, guest]) == Some([guest, host]);
                assert!(is_swap || (self.busy.insert(host) && self.busy.insert(guest)));
            }
            ServerEvent::BattleEnded { battle, .. } => {
                assert!(
                    self.battles.remove(&battle).unwrap().iter().all(|it| self.busy.remove(it))
                );
            }
            _ => {}
        }
    }

    fn compare_views(&mut self) {
        (0..self.clients.len()).for_each(|index| self.act(index, Step::Block(false)));
        let lobby = self.lobby.machine();
        let online = self.clients.iter().filter_map(|client| Some((client, client.id()?)));
        assert_eq!(online.clone().count(), lobby.players().count());
        for (client, me) in online {
            let open: BTreeSet<_> = lobby.invitations(me).map(|it| it.id).collect();
            assert!(client.players().eq(lobby.players()));
            assert!(client.invitations().map(|it| it.id).eq(open));
            assert_eq!(client.characters(), lobby.characters(me));
            assert_eq!(client.battle().map(|it| it.id), lobby.battle(me));
        }
    }
}

fn subject(query: &Query) -> Option<PlayerId> {
    let (Query::CheckOut(player) | Query::Write(player, _)) = query else { return None };
    Some(*player)
}

fn lifecycle(event: &ServerEvent) -> Lifecycle {
    match *event {
        ServerEvent::Connected { peer } => Lifecycle::Began(peer),
        ServerEvent::LoggedIn { peer, .. } => Lifecycle::During(peer),
        ServerEvent::Disconnected { peer, .. } => Lifecycle::Ended(peer),
        _ => Lifecycle::Unrelated,
    }
}
