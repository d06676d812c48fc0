//! One client's session on the server: its login, the proof of its address, and its timeouts.
//!
//! A LOGIN's source address may be forged. So a new seat may send only three bytes for each that it
//! has received, and is told nothing of the game. Its LOGIN_OK has a random number, and
//! acknowledging that proves the address. The limit is then lifted, and the feed brings the client
//! up to date.

use core::time::Duration;

use rtype_packets::{InputMask, Message, Op, Packet};
use tickwire_core::{Instant, Rate, RateLimiter};

use super::feed::{Change, Feed, Game};
use super::inbox::Inbox;
use super::outbox::{FIRST_RESEND, Outbox};
use super::{ServerConfig, ServerDisconnectReason};
use crate::wire::{SeqCounter, UNNUMBERED};

/// The bytes sent to an unproven address for each byte from it, as in QUIC.
const AMPLIFICATION: usize = 3;
/// Each repeated LOGIN can cost the whole entity table, and each error an event.
const NUISANCE_RATE: Rate = Rate::new(Duration::from_millis(100), 16);

#[derive(Clone, Debug)]
pub(super) struct Seat {
    pub(super) player_id: u32,
    pub(super) blocked: bool,
    pub(super) inbox: Inbox,
    feed: Feed,
    /// The bytes that may still be sent, until the address is proven.
    allowance: Option<usize>,
    /// The first answer, which every later LOGIN gets too.
    login_ok: Packet,
    greeting: Greeting,
    greeting_ends: Instant,
    last_heard: Instant,
    refresh_at: Instant,
    logins: RateLimiter,
    inputs: RateLimiter,
    errors: RateLimiter,
}

/// How far the LOGIN_OK has got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Greeting {
    Due,
    Sent { resend_at: Instant },
    Done,
}

impl Seat {
    pub(super) fn new(
        config: &ServerConfig,
        now: Instant,
        player_id: u32,
        login_seq: u32,
        mut numbers: SeqCounter,
    ) -> Self {
        let (map_width, map_height) = config.map_size;
        let seq = if config.reliable { numbers.take() } else { UNNUMBERED };
        Self {
            player_id,
            blocked: false,
            inbox: Inbox::new(login_seq),
            feed: Feed::new(Outbox::new(config, numbers)),
            allowance: Some(AMPLIFICATION * Op::Login.size()),
            login_ok: Packet::new(seq, Message::LoginOk { player_id, map_width, map_height }),
            greeting: Greeting::Due,
            greeting_ends: now + config.handshake_timeout,
            last_heard: now,
            refresh_at: now + config.refresh_interval,
            logins: RateLimiter::default(),
            inputs: RateLimiter::default(),
            errors: RateLimiter::default(),
        }
    }

    pub(super) fn backlog(&self) -> usize {
        self.feed.backlog()
    }

    pub(super) fn is_proven(&self) -> bool {
        self.allowance.is_none()
    }

    pub(super) fn may_send(&self, bytes: usize) -> bool {
        !self.blocked && self.allowance.is_none_or(|allowance| bytes <= allowance)
    }

    pub(super) fn may_report_error(&mut self, now: Instant) -> bool {
        self.errors.allow(now, NUISANCE_RATE)
    }

    pub(super) fn note(&mut self, now: Instant, change: Change) {
        // With no acks the proof is a key press, which a player makes after seeing their ship.
        let shows_ship = !self.is_reliable()
            && matches!(change, Change::Spawned(id) | Change::Killed(id) if id == self.player_id);
        if self.is_proven() || shows_ship {
            self.feed.note(now, change);
        }
    }

    pub(super) fn on_datagram(&mut self, now: Instant, len: usize) {
        self.last_heard = now;
        self.allowance = self.allowance.map(|bytes| bytes.saturating_add(AMPLIFICATION * len));
    }

    /// A retry, a late copy and a restart look alike, so each gets the first answer and then the
    /// whole game again. That is a clean start for a new client, and changes nothing for an old one.
    pub(super) fn on_login(&mut self, config: &ServerConfig, now: Instant, seq: u32, game: &Game) {
        self.inbox.note_login(seq);
        if !self.logins.allow(now, NUISANCE_RATE) {
            return;
        }
        self.greeting = Greeting::Due;
        self.greeting_ends = now + config.handshake_timeout;
        if self.is_proven() {
            self.feed.outbox.forgive(now);
            if !self.is_reliable() {
                self.feed.catch_up(now, game, self.player_id);
            }
        } else if game.entities.contains_key(&self.player_id) {
            self.note(now, Change::Spawned(self.player_id));
        }
    }

    pub(super) fn on_ack(&mut self, now: Instant, seq: u32, game: &Game) {
        if seq != self.login_ok.seq {
            self.feed.outbox.on_ack(now, seq);
        } else if self.is_reliable() && self.greeting != Greeting::Done {
            self.greeting = Greeting::Done;
            self.open_feed(now, game);
        }
    }

    /// The keys, if this INPUT is a step to take.
    pub(super) fn on_input(
        &mut self,
        config: &ServerConfig,
        now: Instant,
        seq: u32,
        input_mask: InputMask,
        game: &Game,
    ) -> Option<InputMask> {
        if !self.is_reliable() && !self.is_proven() {
            self.open_feed(now, game);
        }
        let keys = input_mask & InputMask::ALL;
        let is_step = self.inbox.is_new_input(seq) && keys != InputMask::NONE;
        (is_step && self.inputs.allow(now, config.input_rate)).then_some(keys)
    }

    pub(super) fn on_timeout(
        &mut self,
        config: &ServerConfig,
        now: Instant,
        game: &Game,
    ) -> Result<(), ServerDisconnectReason> {
        if self.handshake_deadline().is_some_and(|deadline| now >= deadline) {
            return Err(ServerDisconnectReason::HandshakeTimeout);
        }
        if now >= self.last_heard + config.idle_timeout {
            return Err(ServerDisconnectReason::IdleTimeout);
        }
        if matches!(self.greeting, Greeting::Sent { resend_at } if now >= resend_at) {
            self.greeting = if now < self.greeting_ends { Greeting::Due } else { Greeting::Done };
        }
        if self.is_proven() && now >= self.refresh_at {
            self.refresh_at = now + config.refresh_interval;
            self.feed.refresh(game);
        }
        self.feed.outbox.on_timeout(now, config.idle_timeout)
    }

    pub(super) fn deadline(&self, config: &ServerConfig) -> Instant {
        let resend = match self.greeting {
            Greeting::Sent { resend_at } => Some(resend_at),
            Greeting::Due | Greeting::Done => None,
        };
        let refresh = self.is_proven().then_some(self.refresh_at);
        [resend, refresh, self.handshake_deadline(), self.feed.outbox.deadline()]
            .into_iter()
            .flatten()
            .fold(self.last_heard + config.idle_timeout, Instant::min)
    }

    pub(super) fn next_packet(&mut self, now: Instant, game: &Game) -> Option<Packet> {
        let packet = match self.greeting {
            Greeting::Due if self.may_send(Op::LoginOk.size()) => {
                self.greeting = match self.is_reliable() {
                    true => Greeting::Sent { resend_at: now + FIRST_RESEND },
                    false => Greeting::Done,
                };
                self.login_ok
            }
            // No message to an unproven address is longer than its ship's.
            _ if self.may_send(Op::EntityNew.size()) => self.feed.next_packet(now, game)?,
            _ => return None,
        };
        self.allowance = self.allowance.map(|bytes| bytes - packet.message.op().size());
        Some(packet)
    }

    fn is_reliable(&self) -> bool {
        self.feed.outbox.is_reliable()
    }

    fn handshake_deadline(&self) -> Option<Instant> {
        (self.is_reliable() && !self.is_proven()).then_some(self.greeting_ends)
    }

    fn open_feed(&mut self, now: Instant, game: &Game) {
        self.allowance = None;
        self.feed.catch_up(now, game, self.player_id);
    }
}
