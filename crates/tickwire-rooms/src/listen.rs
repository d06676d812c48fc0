//! A server and its local player as one machine.
//!
//! There is no queue between the two. Polling for a transmit first hands the server all that the
//! player has to send. What the server then addresses to the player is delivered on the spot and
//! taken back out of the buffer, so the host sees only what is for other peers.

use core::net::{Ipv4Addr, SocketAddr};

use tickwire_core::bytes::BytesMut;
use tickwire_core::{Action, CloseCause, Input, Instant, Link, Machine, Peer, Transmit, Transport};

/// What a [`ListenServer`]'s two machines call each other. No host counts its connections this far.
pub const LOCAL_PEER: Peer = Peer::connection(u64::MAX);

/// A server on connections, with a player of its own: an ordinary client, joined to it in memory.
///
/// The client's messages arrive at once and are never lost. So the game is written once, for clients,
/// and the player who hosts runs the same code as the rest. To its host this is just the server.
///
/// ```
/// use scene_sync::{Client, ClientConfig, ClientState, Instant, Schema};
/// use scene_sync::{Server, ServerConfig, ServerEvent};
/// use tickwire_rooms::{ListenEvent, ListenServer};
/// use tickwire_sim::{Conditions, Sim};
///
/// let mut sim = Sim::new(1, Conditions::default());
/// let server = Server::new(Schema::default(), ServerConfig::v2());
/// let player = Client::new(sim.now(), Schema::default(), ClientConfig::v2(), "Ada")?;
/// let game = sim.listen("192.0.2.1:7000".parse()?, ListenServer::new(sim.now(), server, player));
///
/// while let Some(event) = sim.next_event(game, Instant::from_millis(1)) {
///     if let ListenEvent::Server(ServerEvent::Hello { client, .. }) = event {
///         sim[game].server_mut().accept(client)?;
///     }
/// }
/// assert_eq!(sim[game].player().state(), ClientState::Connected);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
pub struct ListenServer<S, C> {
    server: S,
    player: C,
    now: Instant,
    /// Whether the player is yet to be told that time has passed.
    is_player_due: bool,
    scratch: BytesMut,
}

/// An event of either machine in a [`ListenServer`].
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ListenEvent<S, C> {
    /// The server's.
    Server(S),
    /// The local player's.
    Player(C),
}

impl<S: Machine, C: Machine> ListenServer<S, C> {
    /// Connects the player to the server, which sees it as [`LOCAL_PEER`] at `127.0.0.1`.
    pub fn new(now: Instant, mut server: S, mut player: C) -> Self {
        let mut link = Link::new(SocketAddr::from((Ipv4Addr::LOCALHOST, 0)));
        if server.transport() == Transport::Messages {
            // As on a network, so that the player's messages are cut the same way.
            link = link.with_max_unreliable(1200);
        }
        server.handle(now, Input::Opened(LOCAL_PEER, link));
        player.handle(now, Input::Opened(LOCAL_PEER, link));
        Self { server, player, now, is_player_due: false, scratch: BytesMut::new() }
    }

    /// The server.
    pub fn server(&self) -> &S {
        &self.server
    }

    /// The server, for its own methods.
    pub fn server_mut(&mut self) -> &mut S {
        &mut self.server
    }

    /// The local player.
    pub fn player(&self) -> &C {
        &self.player
    }

    /// The local player, for its own methods.
    pub fn player_mut(&mut self) -> &mut C {
        &mut self.player
    }

    /// Gives the server all that the player has to send.
    fn upload(&mut self) {
        self.scratch.clear();
        while let Some(transmit) = self.player.poll_transmit(self.now, &mut self.scratch) {
            self.server.handle(self.now, arrival(&transmit, &self.scratch));
            self.scratch.clear();
        }
    }
}

impl<S: Machine, C: Machine> Machine for ListenServer<S, C> {
    type Event = ListenEvent<S::Event, C::Event>;

    fn transport(&self) -> Transport {
        self.server.transport()
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        self.now = self.now.max(now);
        if input == Input::Timeout {
            // As a driver does, so that after a pause the server does not take the player for silent.
            self.upload();
            self.server.handle(self.now, Input::Timeout);
            self.is_player_due = true;
        } else {
            self.server.handle(self.now, input);
        }
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit> {
        self.now = self.now.max(now);
        let start = buf.len();
        loop {
            self.upload();
            match self.server.poll_transmit(self.now, buf) {
                Some(transmit) if transmit.peer() == LOCAL_PEER => {
                    self.player.handle(self.now, arrival(&transmit, &buf[start..]));
                    buf.truncate(start);
                }
                // The player's turn comes last, once it has heard all that the server has to say.
                None if core::mem::take(&mut self.is_player_due) => {
                    self.player.handle(self.now, Input::Timeout);
                }
                for_the_host => return for_the_host,
            }
        }
    }

    fn poll_event(&mut self) -> Option<Self::Event> {
        let event = self.server.poll_event().map(ListenEvent::Server);
        event.or_else(|| self.player.poll_event().map(ListenEvent::Player))
    }

    fn poll_timeout(&self) -> Option<Instant> {
        let due = self.is_player_due.then_some(self.now);
        Instant::earliest([due, self.server.poll_timeout(), self.player.poll_timeout()])
    }
}

/// What the other machine is told of a transmit.
fn arrival<'a>(transmit: &'a Transmit, appended: &'a [u8]) -> Input<'a> {
    match transmit.action() {
        Action::Send(_) => Input::data(LOCAL_PEER, transmit.payload(appended)),
        Action::Close => Input::Closed(LOCAL_PEER, CloseCause::Finished),
        Action::Abort => Input::Closed(LOCAL_PEER, CloseCause::Reset),
    }
}
