//! The lobby server: its connections and its player list.
//!
//! The server has no database. It asks its host through `Ask` events, and keeps a [`Pending`] for
//! each until the answer comes. `login` takes a connection through two such queries to a session,
//! `battles` pairs the players, and `records` keeps their characters and writes them back.
//!
//! Any send can end a connection whose queue is full. Ended connections are therefore only noted,
//! and are cleared away at the end of each call, when no table is being walked.

mod battles;
mod config;
mod event;
mod login;
mod records;
mod session;

use alloc::collections::{BTreeMap, VecDeque};
use alloc::vec::Vec;
use core::net::SocketAddr;
use core::ops::Bound;

use bytes::BytesMut;
use lobby_flow::invitations::Invitations;
use tickwire_core::{
    Input, Instant, Link, Machine, Peer, Timers, Transmit, Transport, connections,
};

use self::battles::Fight;
pub use self::config::ServerConfig;
pub use self::event::{Answer, AnswerError, Query, RequestId, ServerEvent};
use self::records::Record;
use crate::wire::{self, Body, DownlinkEvent, Downlinks, MAX_EVENTS, schema};
use crate::{
    BattleId, Character, DisconnectReason, MAX_CHARACTERS, MAX_NAME_LEN, PlayerId, Reason,
};

/// About 12 KiB with the longest names.
const PAGE_LEN: usize = 256;

/// The lobby: logins, the player list, invitations, and the records of those who are in.
///
/// A player who logs in again takes over the record, and the older connection is closed. A client
/// with 512 KiB unsent is closed, and so is any that speaks while 65,536 events are unpolled.
#[derive(Clone, Debug)]
pub struct Server {
    config: ServerConfig,
    links: Downlinks,
    connections: BTreeMap<Peer, Connection>,
    /// The players in the lobby.
    sessions: BTreeMap<PlayerId, Session>,
    /// The players who are checked out: those in the lobby, and those with a query unanswered.
    records: BTreeMap<PlayerId, Record>,
    requests: BTreeMap<RequestId, Pending>,
    open_checks: usize,
    invitations: Invitations<PlayerId>,
    fights: BTreeMap<BattleId, Fight>,
    reach_deadlines: Timers<BattleId>,
    last_request: u64,
    last_battle: u64,
    events: VecDeque<ServerEvent>,
}

#[derive(Clone, Debug, Default)]
struct Connection {
    is_logged_in: bool,
    /// Known from its Login on.
    fingerprint: Option<[u8; 32]>,
    /// Known once its credentials are checked.
    player: Option<PlayerId>,
}

#[derive(Clone, Debug)]
struct Session {
    peer: Peer,
    battle: Option<BattleId>,
}

#[derive(Clone, Copy, Debug)]
enum Pending {
    Check(Peer),
    CheckOut(PlayerId),
    Write(PlayerId),
}

impl Server {
    /// An empty lobby.
    pub fn new(config: ServerConfig) -> Self {
        let limits = connections::Config::new(config.handshake_timeout, config.idle_timeout)
            .message_rate(config.message_rate)
            .max_handshakes(config.max_handshakes)
            .max_handshakes_per_address(config.max_handshakes.div_ceil(4));
        Self {
            links: Downlinks::new(limits),
            connections: BTreeMap::new(),
            sessions: BTreeMap::new(),
            records: BTreeMap::new(),
            requests: BTreeMap::new(),
            open_checks: 0,
            invitations: Invitations::new(config.invitations.clone()),
            fights: BTreeMap::new(),
            reach_deadlines: Timers::default(),
            last_request: 0,
            last_battle: 0,
            events: VecDeque::new(),
            config,
        }
    }

    /// Gives the store's answer to a [`ServerEvent::Ask`].
    pub fn answer(
        &mut self,
        now: Instant,
        request: RequestId,
        answer: Answer,
    ) -> Result<(), AnswerError> {
        let pending = *self.requests.get(&request).ok_or(AnswerError::UnknownRequest)?;
        check_answer(pending, &answer)?;
        self.requests.remove(&request);
        self.links.now = self.links.now.max(now);
        match pending {
            Pending::Check(peer) => self.on_checked(peer, answer),
            Pending::CheckOut(player) => self.on_checked_out(player, answer),
            Pending::Write(player) => self.on_written(player, answer),
        }
        self.reap_connections();
        Ok(())
    }

    /// Tells a connection why, and closes it.
    pub fn kick(&mut self, now: Instant, peer: Peer, reason: Reason) {
        self.links.now = self.links.now.max(now);
        self.links.close(peer, reason);
        self.reap_connections();
    }

    /// Closes every connection and admits no more. Answer the write-backs before you exit.
    pub fn shut_down(&mut self, now: Instant) {
        self.links.now = self.links.now.max(now);
        self.links.shut_down();
        self.reap_connections();
    }

    /// How many queries await their answer.
    pub fn open_requests(&self) -> usize {
        self.requests.len()
    }

    /// The players in the lobby and their names, in order of id.
    pub fn players(&self) -> impl Iterator<Item = (PlayerId, &str)> {
        self.players_after(Bound::Unbounded)
    }

    /// The connection of a player in the lobby.
    pub fn peer(&self, player: PlayerId) -> Option<Peer> {
        Some(self.sessions.get(&player)?.peer)
    }

    /// Where a peer connects from.
    pub fn address(&self, peer: Peer) -> Option<SocketAddr> {
        self.links.address(peer).filter(|_| self.connections.contains_key(&peer))
    }

    /// The checked-out copy of a player's characters.
    pub fn characters(&self, player: PlayerId) -> &[Character] {
        self.records.get(&player).map_or(&[], |record| &record.characters)
    }

    /// The open invitations that a player has sent or received.
    pub fn invitations(
        &self,
        player: PlayerId,
    ) -> impl Iterator<Item = &crate::invitations::Invitation<PlayerId>> {
        self.invitations.of(player)
    }

    /// The battle that a player is in.
    pub fn battle(&self, player: PlayerId) -> Option<BattleId> {
        self.sessions.get(&player)?.battle
    }

    fn players_after(&self, start: Bound<PlayerId>) -> impl Iterator<Item = (PlayerId, &str)> {
        let ids = self.sessions.range((start, Bound::Unbounded));
        ids.filter_map(|(id, _)| Some((*id, &*self.records.get(id)?.name)))
    }

    fn on_opened(&mut self, peer: Peer, link: Link) {
        if self.links.open(peer, link, self.events.len() < MAX_EVENTS) {
            self.connections.insert(peer, Connection::default());
            self.events.push_back(ServerEvent::Connected { peer });
        }
    }

    fn on_message(&mut self, peer: Peer, body: Body) {
        let Some(connection) = self.connections.get(&peer) else { return };
        match (connection.logged_in_as(), body) {
            _ if self.events.len() >= MAX_EVENTS => self.links.close(peer, Reason::Full),
            (None, Body::Login(login)) if connection.fingerprint.is_none() => {
                self.on_login(peer, login)
            }
            (Some(_), Body::RequestPlayerList(it)) => {
                self.send_page(peer, PlayerId(it.after_player_id))
            }
            (Some(player), Body::InvitePlayer(it)) => self.on_invite(player, it),
            (Some(player), Body::AcceptInvitation(it)) => self.on_accept(player, it),
            (Some(player), Body::CancelInvitation(it)) => self.on_cancel(player, it),
            (Some(player), Body::GuestJoined(it)) => self.on_guest_joined(player, it),
            (Some(player), Body::EndBattle(it)) => self.on_end_battle(player, it),
            (Some(player), Body::CharacterStatus(it)) => self.on_status(peer, player, it),
            _ => self.links.close(peer, Reason::Malformed),
        }
    }

    fn send_page(&mut self, peer: Peer, after: PlayerId) {
        let page = self.players_after(Bound::Excluded(after)).take(PAGE_LEN + 1);
        let mut players: Vec<_> =
            page.map(|(id, name)| schema::Player { id: id.0, name: name.into() }).collect();
        let has_more = players.len() > PAGE_LEN;
        players.truncate(PAGE_LEN);
        self.links.send(peer, Body::PlayerList(schema::PlayerList { players, has_more }));
    }

    /// Clears up after the connections that have ended, which may end others.
    fn reap_connections(&mut self) {
        while let Some((peer, reason)) = self.links.poll_ended() {
            self.on_ended(peer, reason);
        }
    }

    fn on_ended(&mut self, peer: Peer, reason: DisconnectReason) {
        let Some(connection) = self.connections.remove(&peer) else { return };
        let player = connection.logged_in_as();
        self.events.push_back(ServerEvent::Disconnected { peer, player, reason });
        if let Some(player) = connection.player {
            self.log_out(player, peer);
        }
    }

    fn ask(&mut self, pending: Pending, query: Query) {
        self.last_request += 1;
        let request = RequestId(self.last_request);
        self.requests.insert(request, pending);
        self.events.push_back(ServerEvent::Ask { request, query });
    }

    fn tell(&mut self, player: PlayerId, body: Body) {
        if let Some(session) = self.sessions.get(&player) {
            self.links.send(session.peer, body);
        }
    }

    fn tell_all(&mut self, body: Body) {
        if !self.links.is_shut_down() {
            let message = wire::encode(body);
            self.sessions.values().for_each(|it| self.links.send_encoded(it.peer, message.clone()));
        }
    }
}

impl Machine for Server {
    type Event = ServerEvent;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        match self.links.handle(now, input) {
            Some(DownlinkEvent::Opened(peer, link)) => self.on_opened(peer, link),
            Some(DownlinkEvent::Message(peer, body)) => self.on_message(peer, body),
            Some(DownlinkEvent::Timeout) => {
                self.reap_connections();
                self.fire_timers();
            }
            None => {}
        }
        self.reap_connections();
    }

    fn poll_transmit(&mut self, _: Instant, _: &mut BytesMut) -> Option<Transmit> {
        self.links.poll_transmit()
    }

    fn poll_event(&mut self) -> Option<ServerEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        Instant::earliest([
            self.links.poll_timeout(!self.events.is_empty()),
            self.invitations.poll_timeout(),
            self.reach_deadlines.earliest(),
        ])
    }
}

impl Connection {
    fn logged_in_as(&self) -> Option<PlayerId> {
        self.player.filter(|_| self.is_logged_in)
    }
}

fn check_answer(pending: Pending, answer: &Answer) -> Result<(), AnswerError> {
    let is_in_range = match (pending, answer) {
        (_, Answer::Refused(reason)) => reason.number() != 0,
        (Pending::Check(_), Answer::Identified(player)) => player.0 != 0,
        (Pending::CheckOut(_), Answer::CheckedOut { name, characters }) => {
            let mut names = characters.iter().map(|it| &it.name).chain([name]);
            characters.len() <= MAX_CHARACTERS && names.all(|name| name.len() <= MAX_NAME_LEN)
        }
        (Pending::Write(_), Answer::Written) => true,
        _ => return Err(AnswerError::WrongKind),
    };
    is_in_range.then_some(()).ok_or(AnswerError::OutOfRange)
}
