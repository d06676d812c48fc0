//! A lobby and its clients, joined by queues that a test drains when it likes.

use std::collections::VecDeque;
use std::net::SocketAddr;

use bytes::{Bytes, BytesMut};
use prost::Message;
use ronin_session::*;
use tickwire_core::{Action, CloseCause, Input, Instant, Link, Machine, Peer};

#[allow(dead_code, unreachable_pub, clippy::enum_variant_names)]
#[rustfmt::skip]
#[path = "../../src/wire/generated.rs"]
pub(crate) mod schema;

pub(crate) use self::schema::envelope::Body;

pub(crate) const PASSWORD: &str = "open sesame";

#[derive(Clone, Debug)]
pub(crate) struct Lobby {
    pub(crate) now: Instant,
    pub(crate) server: Server,
    pub(crate) ends: Vec<End>,
    /// The queries that the store has not answered.
    pub(crate) asked: VecDeque<(RequestId, Query)>,
    pub(crate) events: Vec<ServerEvent>,
}

#[derive(Clone, Debug)]
pub(crate) struct End {
    pub(crate) client: Client,
    /// Sent by the server and not yet read. `None` is its close.
    pub(crate) unread: VecDeque<Option<Bytes>>,
    pub(crate) events: Vec<ClientEvent>,
}

impl Lobby {
    pub(crate) fn new(config: ServerConfig) -> Self {
        let server = Server::new(config);
        Self {
            now: Instant::ZERO,
            server,
            ends: Vec::new(),
            asked: VecDeque::new(),
            events: Vec::new(),
        }
    }

    /// End `n` is logged in as player `n + 1`.
    pub(crate) fn with_players(config: ServerConfig, count: u64) -> Self {
        let mut lobby = Self::new(config);
        for player in 1..=count {
            lobby.connect(player);
            lobby.serve();
        }
        lobby.ends.iter_mut().for_each(|end| end.events.clear());
        lobby.events.clear();
        lobby
    }

    /// Ends 0 and 1 are the host and the guest of a running battle, and end 2 is free.
    pub(crate) fn in_battle() -> Self {
        let mut lobby = Self::with_players(config(), 3);
        let id = lobby.invite(0, 1);
        lobby.act(1, |it| it.accept(id)).unwrap();
        lobby.rest();
        lobby.act(0, Client::guest_joined).unwrap();
        lobby
    }

    /// Opens a connection and sends its Login.
    pub(crate) fn connect(&mut self, player: u64) -> usize {
        let (index, credentials) =
            (self.ends.len(), Credentials::new(player.to_string(), PASSWORD));
        let client =
            Client::new(self.now, ClientConfig::default(), credentials, [player as u8; 32]);
        self.ends.push(End { client, unread: VecDeque::new(), events: Vec::new() });
        let now = self.now;
        self.server.handle(now, opened(index));
        self.act(index, |client| client.handle(now, opened(index)));
        index
    }

    pub(crate) fn log_out(&mut self, index: usize) {
        let now = self.now;
        self.act(index, |client| client.disconnect(now));
    }

    /// What the client sends arrives at once. The server's answers wait to be read.
    pub(crate) fn act<R>(&mut self, index: usize, call: impl FnOnce(&mut Client) -> R) -> R {
        let end = &mut self.ends[index];
        let result = call(&mut end.client);
        end.events.extend(std::iter::from_fn(|| end.client.poll_event()));
        for (_, message) in transmits(&mut end.client) {
            self.server.handle(self.now, arrival(peer(index), message));
        }
        self.collect();
        result
    }

    /// Sends what no `Client` would.
    pub(crate) fn forge(&mut self, index: usize, body: Body) {
        self.server.handle(self.now, Input::data(peer(index), encode(body)));
        self.rest();
    }

    pub(crate) fn invite(&mut self, from: usize, to: usize) -> InvitationId {
        self.act(from, |it| it.invite(PlayerId(to as u64 + 1))).unwrap();
        self.rest();
        self.ends[from].client.invitations().last().unwrap().id
    }

    pub(crate) fn read_one(&mut self, index: usize) -> bool {
        let (now, message) = (self.now, self.ends[index].unread.pop_front());
        message
            .map(|it| self.act(index, |client| client.handle(now, arrival(peer(index), it))))
            .is_some()
    }

    /// Everyone reads everything.
    pub(crate) fn rest(&mut self) {
        self.collect();
        while (0..self.ends.len()).fold(false, |any, index| self.read_one(index) | any) {}
    }

    /// Answers every query as a working store would, and rests.
    pub(crate) fn serve(&mut self) {
        self.collect();
        while let Some((_, query)) = self.asked.front() {
            self.answer(usual_answer(query));
        }
        self.rest();
    }

    /// Answers the oldest query, and gives it.
    pub(crate) fn answer(&mut self, answer: Answer) -> Query {
        let (request, query) = self.asked.pop_front().unwrap();
        self.server.answer(self.now, request, answer).unwrap();
        self.collect();
        query
    }

    /// Moves to the server's next deadline.
    pub(crate) fn wake(&mut self) {
        self.now = self.server.poll_timeout().unwrap();
        self.server.handle(self.now, Input::Timeout);
        self.collect();
    }

    pub(crate) fn last_event(&mut self, index: usize) -> ClientEvent {
        self.rest();
        self.ends[index].events.last().unwrap().clone()
    }

    pub(crate) fn collect(&mut self) {
        while let Some(event) = self.server.poll_event() {
            match event {
                ServerEvent::Ask { request, query } => self.asked.push_back((request, query)),
                event => self.events.push(event),
            }
        }
        for (to, message) in transmits(&mut self.server) {
            let index = (0..).find(|&index| peer(index) == to).unwrap();
            self.ends[index].unread.push_back(message);
        }
    }
}

pub(crate) fn config() -> ServerConfig {
    ServerConfig::new([9; 32])
}

/// A name is its player's number, and player `n` has the characters `10n` and `10n + 1`.
pub(crate) fn usual_answer(query: &Query) -> Answer {
    match query {
        Query::CheckCredentials { credentials, .. } => {
            credentials.name().parse().map_or(Answer::Refused(Reason::WrongCredentials), |id| {
                Answer::Identified(PlayerId(id))
            })
        }
        Query::CheckOut(PlayerId(id)) => Answer::CheckedOut {
            name: id.to_string(),
            characters: vec![character(id * 10, 100), character(id * 10 + 1, 100)],
        },
        Query::Write(..) => Answer::Written,
    }
}

pub(crate) fn character(id: u64, health: u32) -> Character {
    Character::new(CharacterId(id), "Sen", health)
}

pub(crate) fn peer(index: usize) -> Peer {
    Peer::connection(index as u64)
}

pub(crate) fn address(index: usize) -> SocketAddr {
    ([192, 0, 2, index as u8], 5000).into()
}

pub(crate) fn opened(index: usize) -> Input<'static> {
    Input::Opened(peer(index), Link::new(address(index)))
}

pub(crate) fn encode(body: Body) -> Bytes {
    schema::Envelope { body: Some(body) }.encode_to_vec().into()
}

/// `None` is a close.
pub(crate) fn transmits(machine: &mut impl Machine) -> Vec<(Peer, Option<Bytes>)> {
    let all = std::iter::from_fn(|| machine.poll_transmit(Instant::ZERO, &mut BytesMut::new()));
    all.map(|it| {
        (it.peer(), matches!(it.action(), Action::Send(_)).then(|| it.shared().unwrap().clone()))
    })
    .collect()
}

pub(crate) fn disconnected(reason: Reason) -> ClientEvent {
    ClientEvent::Disconnected { reason: DisconnectReason::Remote(reason) }
}

fn arrival(peer: Peer, message: Option<Bytes>) -> Input<'static> {
    message.map_or(Input::Closed(peer, CloseCause::Finished), |bytes| Input::data(peer, bytes))
}
