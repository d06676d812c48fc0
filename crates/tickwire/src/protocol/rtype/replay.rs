//! Plays a server's datagrams to rtype-session's client.
//!
//! The client is an observer, which sends nothing and never times out, so the entities and the
//! score are what a player would have had. The captured client's datagrams give only the login, the
//! goodbye and its silences. A LOGIN after an ending starts a new session, and the summary is of
//! the latest. Datagrams that only the other dialect can read are counted, for a hint.

use std::collections::BTreeMap;
use std::time::Duration;

use rtype_packets::{Dialect, Message, Op, Packet, Username};
use rtype_session::{Client, ClientConfig, ClientDisconnectReason, ClientEvent};
use tickwire_core::{Input, Instant, Machine, Peer};

use crate::capture::Side;
use crate::protocol::facts::{RoundTrips, ranking};
use crate::protocol::{Outcome, Replay};
use crate::value::Value;

const SERVER: Peer = Peer::connection(0);
/// After this much silence a server drops a client, and does not say so.
const SERVER_PATIENCE: Duration = Duration::from_secs(30);
/// After this much silence a client gives up on a server.
const CLIENT_PATIENCE: Duration = Duration::from_secs(10);

pub(super) struct Player {
    dialect: Dialect,
    ops: BTreeMap<Op, u64>,
    round_trips: RoundTrips,
    /// The datagrams that only the other dialect accepts.
    in_other_dialect: u64,
    /// The latest from this address.
    session: Session,
}

struct Session {
    client: Client,
    username: Option<Username>,
    /// When the first LOGIN was sent, and how many have been.
    logins: Option<(Instant, u32)>,
    /// When each side last sent a message.
    heard: [Option<Instant>; 2],
    /// How long the client had been silent at the server's latest message.
    client_silence: Duration,
    spawned: u64,
    died: u64,
    ending: Option<ClientDisconnectReason>,
}

impl Player {
    pub(super) fn new(dialect: Dialect) -> Self {
        let (ops, round_trips) = Default::default();
        Self { dialect, ops, round_trips, in_other_dialect: 0, session: Session::new(dialect) }
    }
}

impl Replay for Player {
    fn message(&mut self, now: Instant, from: Side, bytes: &[u8]) -> bool {
        let Ok(Packet { message, .. }) = Packet::decode(self.dialect, bytes) else {
            self.in_other_dialect += u64::from(Packet::decode(self.dialect.other(), bytes).is_ok());
            return false;
        };
        *self.ops.entry(message.op()).or_default() += 1;
        match (from, message) {
            (Side::Server, _) => self.session.receive(now, bytes, &mut self.round_trips),
            (Side::Client, Message::Login { username }) => {
                if self.session.ending().is_some() {
                    self.session = Session::new(self.dialect);
                }
                self.session.username.get_or_insert(username);
                self.session.logins.get_or_insert((now, 0)).1 += 1;
            }
            (Side::Client, Message::Disconnect) if self.session.ending().is_none() => {
                self.session.ending = Some(ClientDisconnectReason::Left);
            }
            (Side::Client, _) => {}
        }
        self.session.heard[from as usize] = Some(now);
        true
    }

    fn weight(&self) -> usize {
        // The client remembers its latest 4,096 deaths.
        1_500 + 100 * (self.session.client.entities().len() + self.session.died.min(4_096) as usize)
    }

    fn finish(self: Box<Self>) -> Outcome {
        let Session { client, username, spawned, died, .. } = &self.session;
        let login = match (client.login(), self.session.ending, username) {
            (Some(_), ..) => "accepted".into(),
            (_, Some(ClientDisconnectReason::Rejected(reason)), _) => format!("rejected: {reason}"),
            (.., Some(_)) => "not answered".into(),
            (.., None) => "not in the capture".into(),
        };
        let mut facts = vec![
            ("username".into(), username.map(|name| Value::Text(name.to_string())).into()),
            ("player_id".into(), client.login().map(|login| login.player_id).into()),
            ("score".into(), client.score().into()),
            ("entities".into(), client.entities().len().into()),
            ("spawned".into(), (*spawned).into()),
            ("died".into(), (*died).into()),
        ];
        facts.extend(self.round_trips.facts());
        if let count @ 1.. = self.in_other_dialect {
            let hint = format!(
                "{count} of the errors would be valid with --dialect {}",
                self.dialect.other()
            );
            facts.push(("hint".into(), Value::word(hint)));
        }
        facts.push(("ops".into(), ranking(self.ops.iter().map(|(op, &count)| (op.name(), count)))));
        Outcome { login, ended: self.session.ending(), facts }
    }
}

impl Session {
    fn new(dialect: Dialect) -> Self {
        Self {
            client: Client::observer(ClientConfig::new(dialect), SERVER),
            username: None,
            logins: None,
            heard: [None; 2],
            client_silence: Duration::ZERO,
            spawned: 0,
            died: 0,
            ending: None,
        }
    }

    fn receive(&mut self, now: Instant, datagram: &[u8], round_trips: &mut RoundTrips) {
        self.client_silence = now - self.heard[Side::Client as usize].unwrap_or(now);
        self.client.handle(now, Input::data(SERVER, datagram));
        while let Some(event) = self.client.poll_event() {
            match (event, self.logins) {
                // After a repeat, nothing says which LOGIN was answered.
                (ClientEvent::LoggedIn(_), Some((sent, 1))) => round_trips.add(now - sent),
                (ClientEvent::Spawned(_), _) => self.spawned += 1,
                (ClientEvent::Died(_), _) => self.died += 1,
                (ClientEvent::Disconnected { reason }, _) => {
                    self.ending = self.ending.or(Some(reason))
                }
                _ => {}
            }
        }
    }

    /// No datagram announces a timeout, so it is inferred from the silences.
    fn ending(&self) -> Option<String> {
        match (self.ending, self.heard) {
            (Some(reason), _) => Some(reason.to_string()),
            _ if self.client_silence >= SERVER_PATIENCE => Some(format!(
                "timed out: the server stopped after {:.1} s of silence from the client",
                self.client_silence.as_secs_f64()
            )),
            (_, [Some(client), Some(server)]) if client - server >= CLIENT_PATIENCE => {
                Some(ClientDisconnectReason::IdleTimeout.to_string())
            }
            _ => None,
        }
    }
}
