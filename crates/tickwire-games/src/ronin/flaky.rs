//! A player who keeps dropping out, to test how the lobby takes it back.
//!
//! Silence is made by no longer giving the inner bot inputs or polling it. To come back, it closes
//! all its endpoints and starts a new bot with the same credentials. The time away is drawn so that
//! the new login may meet the old session still open, being written back, or timed out.

use std::net::SocketAddr;
use std::ops::Range;
use std::time::Duration;

use bytes::BytesMut;
use rand::{RngExt, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;
use ronin_session::{ClientConfig, Credentials, Participant};
use tickwire_core::{CloseCause, Endpoint, Instant, Node, NodeInput, Request, Transmit};

use super::{Bot, World};
use crate::{Player, PlayerEvent};

/// So about a third of the players drop in 30 s.
const UPTIME_MS: Range<u64> = 1..90_000;
/// On both sides of the lobby's idle timeout.
const SILENCE_MS: Range<u64> = 1..25_000;
/// Short enough that a login can overtake the write-back of the logout.
const PAUSE_MS: Range<u64> = 1..300;

/// A [`Bot`] for the simulator that drops at random, and then logs in again as the same player.
///
/// It logs out, or its connections close with no goodbye, or it falls silent.
#[derive(Debug)]
pub struct FlakyBot {
    bot: Bot,
    lobby: SocketAddr,
    credentials: Credentials,
    fingerprint: [u8; 32],
    rng: Xoshiro256PlusPlus,
    now: Instant,
    state: State,
    /// When it drops if it is up, and otherwise when it comes back.
    deadline: Option<Instant>,
    is_frozen: bool,
    closes: Vec<Request>,
    earlier_messages: u64,
    played_earlier: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum State {
    Up,
    LoggedOut,
    Silent,
}

impl FlakyBot {
    /// A player who will log in at `lobby`, on links that have no certificates.
    pub fn new(now: Instant, seed: u64, lobby: SocketAddr, credentials: Credentials) -> Self {
        Self::with_fingerprint(now, seed, lobby, credentials, [0; 32])
    }

    /// As [`new`](Self::new), for a player who hosts with the certificate that has this fingerprint.
    pub fn with_fingerprint(
        now: Instant,
        seed: u64,
        lobby: SocketAddr,
        credentials: Credentials,
        fingerprint: [u8; 32],
    ) -> Self {
        let mut rng = Xoshiro256PlusPlus::seed_from_u64(seed);
        Self {
            bot: bot(now, rng.random(), lobby, &credentials, fingerprint),
            lobby,
            credentials,
            fingerprint,
            rng,
            now,
            state: State::Up,
            deadline: None,
            is_frozen: false,
            closes: Vec::new(),
            earlier_messages: 0,
            played_earlier: false,
        }
    }

    fn drop_out(&mut self) {
        match self.rng.random_range(0..3u8) {
            0 => {
                self.bot.leave(self.now);
                self.enter(State::LoggedOut, PAUSE_MS);
            }
            1 => self.enter(State::Silent, PAUSE_MS),
            _ => self.enter(State::Silent, SILENCE_MS),
        }
    }

    fn come_back(&mut self) {
        let endpoints = [Participant::HOSTING, Participant::LOBBY, Participant::VISITING];
        (self.state, self.closes) = (State::Up, endpoints.map(Request::Close).into());
        self.earlier_messages += self.bot.messages_received();
        self.played_earlier = self.has_played();
        self.bot =
            bot(self.now, self.rng.random(), self.lobby, &self.credentials, self.fingerprint);
        if self.is_frozen {
            self.bot.freeze();
        }
    }

    fn enter(&mut self, state: State, millis: Range<u64>) {
        self.state = state;
        self.deadline = Some(self.now + Duration::from_millis(self.rng.random_range(millis)));
    }

    fn audible(&mut self) -> Option<&mut Bot> {
        (self.state != State::Silent).then_some(&mut self.bot)
    }
}

impl Node for FlakyBot {
    type Event = PlayerEvent;

    fn handle(&mut self, now: Instant, input: NodeInput<'_>) {
        self.now = self.now.max(now);
        let is_timeout = input == NodeInput::Timeout;
        if let Some(bot) = self.audible() {
            bot.handle(now, input);
        }
        if self.deadline.take_if(|at| is_timeout && *at <= self.now).is_some() {
            if self.state == State::Up { self.drop_out() } else { self.come_back() }
        }
    }

    fn poll_request(&mut self) -> Option<Request> {
        self.closes.pop().or_else(|| self.audible()?.poll_request())
    }

    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<(Endpoint, Transmit)> {
        self.audible()?.poll_transmit(now, buf)
    }

    fn poll_event(&mut self) -> Option<PlayerEvent> {
        match self.audible()?.poll_event()? {
            PlayerEvent::Left if self.state == State::LoggedOut => self.poll_event(),
            // Never before, since a login still on its way could throw its successor out.
            PlayerEvent::Joined if !self.is_frozen => {
                self.enter(State::Up, UPTIME_MS);
                Some(PlayerEvent::Joined)
            }
            event => Some(event),
        }
    }

    fn poll_timeout(&self) -> Option<Instant> {
        Instant::earliest([
            (!self.closes.is_empty()).then_some(Instant::ZERO),
            self.bot.poll_timeout().filter(|_| self.state != State::Silent),
            self.deadline,
        ])
    }
}

impl Player for FlakyBot {
    type Server = World;

    /// One that is away comes back at once.
    fn freeze(&mut self) {
        self.is_frozen = true;
        self.deadline = (self.state != State::Up).then_some(self.now);
        self.bot.freeze();
    }

    fn leave(&mut self, now: Instant) {
        (self.state, self.deadline) = (State::Up, None);
        self.bot.leave(now);
    }

    fn messages_received(&self) -> u64 {
        self.earlier_messages + self.bot.messages_received()
    }

    fn has_played(&self) -> bool {
        self.played_earlier || self.bot.has_played()
    }

    fn close_cause(&self) -> Option<CloseCause> {
        self.bot.close_cause()
    }

    fn difference_from(&self, world: &World) -> Option<String> {
        let away = (self.state != State::Up).then(|| "it has dropped out".into());
        away.or_else(|| self.bot.difference_from(world))
    }
}

fn bot(
    now: Instant,
    seed: u64,
    lobby: SocketAddr,
    credentials: &Credentials,
    fingerprint: [u8; 32],
) -> Bot {
    let config = ClientConfig::default();
    Bot::new(seed, Participant::new(now, config, lobby, credentials.clone(), fingerprint))
}
