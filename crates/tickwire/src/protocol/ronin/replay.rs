//! Plays a lobby's messages to ronin-session's client.
//!
//! The summary is what a real client makes of the capture, so the protocol's rules are not written
//! a second time. That client logs in with made-up credentials, and what it sends is thrown away.
//! Of the captured client's messages it is given only the goodbye. Round trips come from pairing
//! the captured pings and pongs by their echo.

use std::collections::{BTreeMap, VecDeque};
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;

use bytes::BytesMut;
use ronin_session::{
    Client, ClientConfig, ClientEvent, Credentials, DisconnectReason, PlayerId, Reason,
};
use tickwire_core::{CloseCause, Input, Instant, Link, Machine, Peer};

use super::Ronin;
use crate::capture::Side;
use crate::protocol::facts::{RoundTrips, ranking};
use crate::protocol::{Outcome, Replay, protobuf};
use crate::value::Value;

const LOBBY: Peer = Peer::connection(0);
/// Older pings count as lost.
const MAX_PINGS: usize = 16;
/// The field number of `echo`, in a ping and in a pong.
const ECHO: u32 = 1;

pub(super) struct Player {
    codec: Rc<Ronin>,
    client: Client,
    seen: Seen,
}

/// The client forgets its view when its session ends, so this is built from its events.
#[derive(Default)]
struct Seen {
    /// By case number.
    cases: BTreeMap<u32, u64>,
    has_login: bool,
    has_missed_messages: bool,
    me: Option<PlayerId>,
    name: Option<String>,
    players: usize,
    invitations: u64,
    battles: u64,
    role_swaps: u64,
    battles_finished: u64,
    deaths_confirmed: u64,
    pings: VecDeque<(u64, Instant)>,
    round_trips: RoundTrips,
    ending: Option<(Side, DisconnectReason)>,
}

impl Player {
    pub(super) fn new(codec: Rc<Ronin>) -> Self {
        let credentials = Credentials::new("replay", "replay");
        let mut client = Client::new(Instant::ZERO, ClientConfig::default(), credentials, [0; 32]);
        let link = Link::new(SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)));
        client.handle(Instant::ZERO, Input::Opened(LOBBY, link));
        Self { codec, client, seen: Seen::default() }
    }

    fn play(&mut self, now: Instant, from: Side, input: Input<'_>) {
        self.client.handle(now, input);
        while self.client.poll_transmit(now, &mut BytesMut::new()).is_some() {}
        while let Some(event) = self.client.poll_event() {
            self.seen.add(from, event);
        }
    }
}

impl Seen {
    fn add(&mut self, from: Side, event: ClientEvent) {
        match event {
            ClientEvent::LoggedIn(me) => self.me = Some(me),
            ClientEvent::PlayerJoined(id, name) => {
                self.players += 1;
                if Some(id) == self.me {
                    self.name = Some(name);
                }
            }
            ClientEvent::PlayerLeft(_) => self.players -= 1,
            ClientEvent::Invited(_) => self.invitations += 1,
            ClientEvent::BattleBegan(battle) if battle.attempt > 1 => self.role_swaps += 1,
            ClientEvent::BattleBegan(_) => self.battles += 1,
            ClientEvent::BattleEnded(_, Reason::Finished) => self.battles_finished += 1,
            ClientEvent::StatusStored(_) => self.deaths_confirmed += 1,
            ClientEvent::Disconnected { reason } => self.ending = Some((from, reason)),
            _ => {}
        }
    }

    fn ending(&self) -> Option<String> {
        let (from, reason) = self.ending?;
        let side = if from == Side::Client { "client" } else { "server" };
        Some(match reason {
            DisconnectReason::Remote(reason) => format!("the {side} said: {reason}"),
            DisconnectReason::Transport(CloseCause::Reset) => format!("reset by the {side}"),
            DisconnectReason::Transport(_) => format!("closed by the {side}"),
            _ if self.has_missed_messages => "not known, since messages are missing".into(),
            reason => format!("a client would give up: {reason}"),
        })
    }
}

impl Replay for Player {
    fn message(&mut self, now: Instant, from: Side, bytes: &[u8]) -> bool {
        let Ok(case) = self.codec.envelope.check(bytes) else { return false };
        let Some(case) = case.and_then(|number| self.codec.envelope.0.get_field(number)) else {
            return true;
        };
        let seen = &mut self.seen;
        *seen.cases.entry(case.number()).or_default() += 1;
        let echo = || protobuf::varint_in(bytes, case.number(), ECHO);
        match (from, case.name()) {
            (Side::Client, "login") => seen.has_login = true,
            (Side::Client, "ping") => {
                seen.pings.truncate(MAX_PINGS - 1);
                seen.pings.push_front((echo(), now));
            }
            (Side::Server, "pong") => {
                let place = seen.pings.iter().position(|&(asked, _)| asked == echo());
                if let Some((_, sent)) = place.and_then(|place| seen.pings.remove(place)) {
                    seen.round_trips.add(now - sent);
                }
            }
            // A goodbye is the same from either side, and the machine reads its reason.
            (Side::Server, _) | (_, "disconnect") => {
                self.play(now, from, Input::data(LOBBY, bytes))
            }
            (Side::Client, _) => {}
        }
        true
    }

    fn joined_late(&mut self) {
        self.seen.has_missed_messages = true;
    }

    fn gap(&mut self) {
        self.seen.has_missed_messages = true;
    }

    fn closed(&mut self, now: Instant, from: Side, cause: CloseCause) {
        self.play(now, from, Input::Closed(LOBBY, cause));
    }

    fn weight(&self) -> usize {
        3_000 + 100 * self.seen.players
    }

    fn finish(self: Box<Self>) -> Outcome {
        let (seen, ended) = (&self.seen, self.seen.ending());
        let login = match (seen.me, seen.ending) {
            (Some(_), _) => "accepted".into(),
            _ if !seen.has_login => "not in the capture".into(),
            (_, Some((Side::Server, DisconnectReason::Remote(why)))) => format!("rejected: {why}"),
            _ => "not answered".into(),
        };
        let mut facts = vec![
            ("name".into(), seen.name.clone().map(Value::Text).into()),
            ("player_id".into(), seen.me.map(|me| Value::word(me.0)).into()),
            ("players".into(), seen.players.into()),
            ("invitations".into(), seen.invitations.into()),
            ("battles".into(), seen.battles.into()),
            ("role_swaps".into(), seen.role_swaps.into()),
            ("battles_finished".into(), seen.battles_finished.into()),
            ("deaths_confirmed".into(), seen.deaths_confirmed.into()),
        ];
        facts.extend(seen.round_trips.facts());
        let cases =
            seen.cases.iter().map(|(&case, &count)| (self.codec.envelope.kind(Some(case)), count));
        facts.push(("cases".into(), ranking(cases)));
        Outcome { login, ended, facts }
    }
}
