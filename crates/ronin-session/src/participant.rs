//! A whole player: the lobby client and both ends of a battle, on one socket.
//!
//! When the lobby begins a battle, the host opens its battle server, joins it through a connection
//! in memory, and sends packets towards the guest to open its own NAT. The guest waits a moment and
//! then dials. Both use the socket from which they dialled the lobby, since that is the address
//! that the lobby gave the other.
//!
//! Around every call, `settle` passes on what the three machines have for one another. That is how
//! the lobby hears that the guest is in, or that the battle has finished or failed.

use alloc::collections::VecDeque;
use core::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use core::time::Duration;

use bytes::{Bytes, BytesMut};
use tickwire_core::{
    Action, CloseCause, Endpoint, Input, Instant, Link, Machine, Node, NodeInput, Peer, Request,
    Transmit, Transport,
};

use crate::wire::MAX_EVENTS;
use crate::{
    Battle, BattleClient, BattleClientEvent, BattleServer, BattleServerEvent, Client, ClientConfig,
    ClientEvent, ClientState, Credentials, DisconnectReason, Reason, Role, SendError,
};

/// The guest waits this long, so that the host's NAT is open before its first packet gets there.
const HEAD_START: Duration = Duration::from_millis(100);
const PUNCH_INTERVAL: Duration = Duration::from_millis(500);
/// How long a guest waits, after the last event, for the host to end the battle in the lobby.
const HOST_END_TIMEOUT: Duration = Duration::from_secs(20);

/// A player as a [`Node`]. It dials the lobby, and at each BeginBattle hosts or dials as told.
///
/// It keeps the lobby informed of how the battle's connection fares, so the game has only to play.
/// Over QUIC, give its three endpoints their configs first:
///
/// | endpoint | config |
/// | --- | --- |
/// | [`LOBBY`](Self::LOBBY) | a client of [`LOBBY_ALPN`](crate::LOBBY_ALPN) that trusts the lobby |
/// | [`HOSTING`](Self::HOSTING) | a server of [`BATTLE_ALPN`](crate::BATTLE_ALPN), with the certificate whose fingerprint was given |
/// | [`VISITING`](Self::VISITING) | a client of `BATTLE_ALPN`, pinned by each dial |
#[derive(Clone, Debug)]
pub struct Participant {
    config: ClientConfig,
    lobby_address: SocketAddr,
    lobby: Client,
    server: BattleServer,
    seat: Option<Seat>,
    /// Numbers the connections to its own server downwards, where no host's numbers reach.
    last_own_peer: u64,
    now: Instant,
    requests: VecDeque<Request>,
    events: VecDeque<ParticipantEvent>,
}

/// What a [`Participant`] tells the game.
///
/// A battle's events lie between its `BattleBegan` and the next `BattleBegan`, `BattleEnded` or
/// `Disconnected` of the lobby.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParticipantEvent {
    /// From the lobby.
    Lobby(ClientEvent),
    /// Both players are in the battle.
    Started,
    /// To the host only: a player's command, its own included.
    Command(Role, Bytes),
    /// What the host broadcast. The host gets it too.
    Event(Bytes),
}

#[derive(Clone, Debug)]
struct Seat {
    client: BattleClient,
    opponent: SocketAddr,
    /// The connection to its own server, if it hosts.
    own_peer: Option<Peer>,
    has_started: bool,
    next: Option<(Instant, TimedAction)>,
}

#[derive(Clone, Copy, Debug)]
enum TimedAction {
    Punch,
    Dial([u8; 32]),
    GiveUp,
}

impl Participant {
    /// The connection to the lobby.
    pub const LOBBY: Endpoint = Endpoint(0);
    /// Listens for guests. The other two dial from its socket.
    pub const HOSTING: Endpoint = Endpoint(1);
    /// The connection to another player's battle server.
    pub const VISITING: Endpoint = Endpoint(2);

    /// A player who will log in at `lobby`. It listens on a free port: of loopback if the lobby is
    /// there, or else of every address.
    pub fn new(
        now: Instant,
        config: ClientConfig,
        lobby: SocketAddr,
        credentials: Credentials,
        fingerprint: [u8; 32],
    ) -> Self {
        let local = match lobby.ip() {
            ip if ip.is_loopback() => ip,
            IpAddr::V4(_) => Ipv4Addr::UNSPECIFIED.into(),
            IpAddr::V6(_) => Ipv6Addr::UNSPECIFIED.into(),
        };
        Self {
            lobby_address: lobby,
            lobby: Client::new(now, config.clone(), credentials, fingerprint),
            server: BattleServer::new(config.clone()),
            config,
            seat: None,
            last_own_peer: u64::MAX,
            now,
            requests: [Request::Listen(Self::HOSTING, Transport::Messages, (local, 0).into())]
                .into(),
            events: VecDeque::new(),
        }
    }

    /// The view of the lobby.
    pub fn lobby(&self) -> &Client {
        &self.lobby
    }

    /// For inviting, answering, reporting, abandoning a battle and logging out. Do not poll it.
    pub fn lobby_mut(&mut self) -> &mut Client {
        &mut self.lobby
    }

    /// See [`BattleClient::command`].
    pub fn command(&mut self, data: Bytes) -> Result<(), SendError> {
        self.seat.as_mut().ok_or(SendError::NoBattle)?.client.command(data)
    }

    /// See [`BattleServer::broadcast`].
    pub fn broadcast(&mut self, data: Bytes) -> Result<(), SendError> {
        self.server.broadcast(data)
    }

    /// As host, ends the battle once the guest has its events. Report the characters first.
    pub fn finish(&mut self, now: Instant) -> Result<(), SendError> {
        self.server.finish(now)
    }

    /// Passes on what the machines have for one another, until none has more.
    fn settle(&mut self) {
        loop {
            if let Some(event) = self.server.poll_event() {
                self.on_server_event(event);
            } else if let Some(event) = self.seat.as_mut().and_then(|seat| seat.client.poll_event())
            {
                self.on_client_event(event);
            } else if let Some(event) = self.lobby.poll_event() {
                self.on_lobby_event(event);
            } else if !self.carry_own_message() {
                return;
            }
        }
    }

    /// Moves one message between the host's own client and server.
    fn carry_own_message(&mut self) -> bool {
        let (now, buf) = (self.now, &mut BytesMut::new());
        let Some(Seat { client, own_peer: Some(own), .. }) = &mut self.seat else { return false };
        if let Some(transmit) = client.poll_transmit(now, buf) {
            self.server.handle(now, arrival(&transmit));
        } else if let Some(transmit) = self.server.poll_transmit_to(*own) {
            client.handle(now, arrival(&transmit));
        } else {
            return false;
        }
        true
    }

    fn on_lobby_event(&mut self, event: ClientEvent) {
        match &event {
            ClientEvent::BattleBegan(battle) => self.take_seat(battle),
            ClientEvent::BattleEnded(..) => self.leave_seat(),
            ClientEvent::Disconnected { .. } => {
                self.leave_seat();
                self.requests.push_back(Request::Close(Self::HOSTING));
                self.server = BattleServer::new(self.config.clone());
            }
            _ => {}
        }
        self.emit(ParticipantEvent::Lobby(event));
    }

    fn on_server_event(&mut self, event: BattleServerEvent) {
        match event {
            BattleServerEvent::Started => {
                let sent = self.lobby.guest_joined();
                self.require_sent(sent);
            }
            BattleServerEvent::Command(role, data) => {
                self.emit(ParticipantEvent::Command(role, data))
            }
            BattleServerEvent::Ended(reason) => self.end_battle(reason),
            BattleServerEvent::Disconnected { .. } => {}
        }
    }

    fn on_client_event(&mut self, event: BattleClientEvent) {
        let Some(seat) = &mut self.seat else { return };
        match event {
            BattleClientEvent::Started => {
                seat.has_started = true;
                seat.next = None;
                self.emit(ParticipantEvent::Started);
            }
            BattleClientEvent::Event(data) => self.emit(ParticipantEvent::Event(data)),
            // Its server tells the lobby.
            BattleClientEvent::Disconnected { .. } if seat.own_peer.is_some() => seat.next = None,
            BattleClientEvent::Disconnected {
                reason: DisconnectReason::Remote(Reason::Finished),
            } => {
                seat.next = Some((self.now + HOST_END_TIMEOUT, TimedAction::GiveUp));
            }
            BattleClientEvent::Disconnected { .. } => {
                seat.next = None;
                let reason = if seat.has_started { Reason::Abandoned } else { Reason::Unreachable };
                self.end_battle(reason);
            }
        }
    }

    fn take_seat(&mut self, battle: &Battle) {
        self.leave_seat();
        let (now, opponent) = (self.now, battle.opponent_address);
        let client = BattleClient::new(now, self.config.clone(), battle.ticket);
        let next = Some((now + HEAD_START, TimedAction::Dial(battle.opponent_fingerprint)));
        let mut seat = Seat { client, opponent, own_peer: None, has_started: false, next };
        if battle.role == Role::Host {
            self.last_own_peer -= 1;
            let own = Peer::connection(self.last_own_peer);
            let opened = Input::Opened(own, Link::new((Ipv4Addr::LOCALHOST, 0).into()));
            self.server.host(now, battle.ticket, own);
            self.server.handle(now, opened.clone());
            seat.client.handle(now, opened);
            seat.own_peer = Some(own);
            seat.next = Some((now + PUNCH_INTERVAL, TimedAction::Punch));
            self.requests.push_back(Request::Punch(Self::HOSTING, opponent));
        }
        self.seat = Some(seat);
    }

    /// The lobby has ended this attempt, so nothing about it is reported any more.
    fn leave_seat(&mut self) {
        let Some(seat) = self.seat.take() else { return };
        if let Some(own) = seat.own_peer {
            self.server.stop(self.now);
            self.server.handle(self.now, Input::Closed(own, CloseCause::Finished));
            while self.server.poll_event().is_some() {}
        } else {
            self.requests.push_back(Request::Close(Self::VISITING));
        }
    }

    fn end_battle(&mut self, reason: Reason) {
        let sent = self.lobby.end_battle(reason);
        self.require_sent(sent);
    }

    /// A lobby that cannot be told would keep both players in the battle.
    fn require_sent(&mut self, sent: Result<(), SendError>) {
        if sent == Err(SendError::QueueFull) {
            self.lobby.close(Reason::TooSlow);
        }
    }

    fn emit(&mut self, event: ParticipantEvent) {
        self.events.push_back(event);
        if self.events.len() >= MAX_EVENTS {
            self.lobby.close(Reason::TooSlow);
        }
    }

    fn run_timed_action(&mut self) {
        let Some(seat) = &mut self.seat else { return };
        match seat.next.take_if(|(at, _)| *at <= self.now) {
            Some((_, TimedAction::Punch)) => {
                seat.next = Some((self.now + PUNCH_INTERVAL, TimedAction::Punch));
                self.requests.push_back(Request::Punch(Self::HOSTING, seat.opponent));
            }
            Some((_, TimedAction::Dial(fingerprint))) => {
                self.requests.push_back(dial(Self::VISITING, seat.opponent, Some(fingerprint)));
            }
            Some((_, TimedAction::GiveUp)) => self.end_battle(Reason::Abandoned),
            None => {}
        }
    }

    fn visitor(&mut self) -> Option<&mut BattleClient> {
        self.seat.as_mut().filter(|seat| seat.own_peer.is_none()).map(|seat| &mut seat.client)
    }

    fn route(&mut self, endpoint: Endpoint, input: Input<'_>) {
        let now = self.now;
        match endpoint {
            Self::LOBBY => self.lobby.handle(now, input),
            Self::HOSTING => self.server.handle(now, input),
            _ => {
                if let Some(client) = self.visitor() {
                    client.handle(now, input);
                }
            }
        }
    }
}

impl Node for Participant {
    type Event = ParticipantEvent;

    fn handle(&mut self, now: Instant, input: NodeInput<'_>) {
        self.now = self.now.max(now);
        self.settle();
        match input {
            NodeInput::Endpoint(endpoint, input) => self.route(endpoint, input),
            NodeInput::Bound(_, Ok(_)) if self.lobby.state() != ClientState::LoggingIn => {}
            NodeInput::Bound(_, Ok(_)) => {
                self.requests.push_back(dial(Self::LOBBY, self.lobby_address, None))
            }
            NodeInput::Bound(endpoint, Err(cause)) => {
                let endpoint = if endpoint == Self::HOSTING { Self::LOBBY } else { endpoint };
                self.route(endpoint, Input::Closed(Peer::connection(0), cause));
            }
            NodeInput::Timeout => {
                self.lobby.handle(self.now, Input::Timeout);
                self.server.handle(self.now, Input::Timeout);
                if let Some(seat) = &mut self.seat {
                    seat.client.handle(now, Input::Timeout);
                }
                self.run_timed_action();
            }
            _ => {}
        }
        self.settle();
    }

    fn poll_request(&mut self) -> Option<Request> {
        self.settle();
        self.requests.pop_front()
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<(Endpoint, Transmit)> {
        self.settle();
        let from = |endpoint| move |transmit| (endpoint, transmit);
        (self.lobby.poll_transmit(now, buf).map(from(Self::LOBBY)))
            .or_else(|| self.server.poll_transmit(now, buf).map(from(Self::HOSTING)))
            .or_else(|| self.visitor()?.poll_transmit(now, buf).map(from(Self::VISITING)))
    }

    fn poll_event(&mut self) -> Option<ParticipantEvent> {
        self.settle();
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let seat = self.seat.as_ref();
        Instant::earliest([
            (!self.requests.is_empty() || !self.events.is_empty()).then_some(Instant::ZERO),
            self.lobby.poll_timeout(),
            self.server.poll_timeout(),
            seat.and_then(|seat| seat.client.poll_timeout()),
            seat.and_then(|seat| Some(seat.next?.0)),
        ])
    }
}

fn dial(endpoint: Endpoint, address: SocketAddr, fingerprint: Option<[u8; 32]>) -> Request {
    Request::DialFrom { endpoint, listener: Participant::HOSTING, address, fingerprint }
}

/// A transmit as the other end of a connection in memory gets it.
fn arrival(transmit: &Transmit) -> Input<'_> {
    match transmit.action() {
        Action::Send(_) => Input::data(transmit.peer(), transmit.payload(&[])),
        Action::Close | Action::Abort => Input::Closed(transmit.peer(), CloseCause::Finished),
    }
}
