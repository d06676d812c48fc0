//! Plays a zone's frames to bnet-session's client.
//!
//! The machine decodes a frame whole, and keeps an event for each change in it, which a large frame
//! or thousands of connections cannot afford. So it is given only what can change its state.

use std::collections::HashSet;
use std::net::{Ipv4Addr, SocketAddr};
use std::rc::Rc;

use bnet_proto::v2::batch::{Batch, ChangeView, ComponentView};
use bnet_proto::v2::{
    AuthenticationSuccess, Case, Component, ComponentDelta, EntityUpdate, Message, SelfSmsg,
    StateBatchSmsg,
};
use bnet_session::{Client, ClientConfig, ClientEvent, ClientState, DisconnectReason};
use bytes::BytesMut;
use tickwire_core::{CloseCause, Input, Instant, Link, Machine, Peer};

use super::Bnet;
use super::counts::Counts;
use crate::capture::Side;
use crate::protocol::facts::RoundTrips;
use crate::protocol::{Outcome, Replay, protobuf};
use crate::value::Value;

const ZONE: Peer = Peer::connection(0);
/// As many as bnet-session's entity table holds.
const MAX_ENTITIES: usize = 65_536;
/// The field number of `master_entity_id` in `self`.
const OWN_ENTITY: u32 = 2;

pub(super) struct Player {
    codec: Rc<Bnet>,
    counts: Counts,
    client: Client,
    login: Login,
    has_missed_bytes: bool,
    /// Pongs are matched to pings by counting, which a gap may have thrown off.
    has_gap: bool,
    is_logging_out: bool,
    server_version: Option<String>,
    own_entity: Option<u64>,
    /// Ids alone, since whole entities for thousands of connections would not fit.
    entities: HashSet<u64>,
    round_trips: RoundTrips,
    /// How the captured client closed, if it did so first.
    client_close: Option<CloseCause>,
    ending: Option<DisconnectReason>,
}

#[derive(Clone, Copy, PartialEq)]
enum Login {
    NotSeen,
    Sent,
    Accepted,
    /// The capture lacks the answer, but the zone went on as it does after a success.
    Assumed,
}

impl Player {
    pub(super) fn new(codec: Rc<Bnet>) -> Self {
        let mut client = Client::new(ClientConfig::default());
        client.connect("").expect("a new client takes a short token");
        let link = Link::new(SocketAddr::from((Ipv4Addr::UNSPECIFIED, 0)));
        client.handle(Instant::ZERO, Input::Opened(ZONE, link));
        Self {
            codec,
            counts: Counts::default(),
            client,
            login: Login::NotSeen,
            has_missed_bytes: false,
            has_gap: false,
            is_logging_out: false,
            server_version: None,
            own_entity: None,
            entities: HashSet::new(),
            round_trips: RoundTrips::default(),
            client_close: None,
            ending: None,
        }
    }

    /// Does what the captured client did, where that changes what the machine expects.
    fn imitate(&mut self, now: Instant, case: Option<Case>) {
        // The machine refuses what the captured client should not have sent, and so expects no answer.
        match case {
            Some(Case::Authentication) if self.login == Login::NotSeen => self.login = Login::Sent,
            Some(Case::Ping) => _ = self.client.ping(now),
            Some(Case::RequestLogout) => {
                self.is_logging_out |= self.client.request_logout().is_ok()
            }
            _ => {}
        }
        while self.client.poll_transmit(now, &mut BytesMut::new()).is_some() {}
    }

    fn feed(&mut self, now: Instant, envelope: &[u8]) {
        // In one piece, so that the machine keeps no buffer for it.
        let frame = [&(envelope.len() as u32).to_be_bytes(), envelope].concat();
        self.client.handle(now, Input::data(ZONE, &frame));
        self.take_events();
    }

    /// Takes a valid envelope from the zone.
    fn receive(&mut self, now: Instant, envelope: &[u8]) {
        if let Ok(Some(batch)) = Batch::from_envelope(envelope) {
            return self.apply(now, batch);
        }
        match Case::of(envelope) {
            Some(case @ Case::Self_) => {
                let master_entity_id = protobuf::varint_in(envelope, case.number(), OWN_ENTITY);
                let own = SelfSmsg { master_entity_id, ..SelfSmsg::default() };
                self.feed(now, &Message::from(own).to_bytes());
            }
            Some(case @ (Case::AuthenticationSuccess | Case::Disconnected | Case::Pong)) => {
                // Without any other case that it replaces.
                let mut alone = Vec::new();
                for field in protobuf::fields(envelope).filter(|it| it.number == case.number()) {
                    bnet_proto::v2::encode_raw(field.number, field.value, &mut alone);
                }
                self.feed(now, &alone);
            }
            _ => {}
        }
    }

    fn apply(&mut self, now: Instant, batch: Batch<'_>) {
        if self.client.state() != ClientState::ConnectedAuthed {
            return;
        }
        // Only a batch of a user's schema can fail here, and its first changes still stand.
        _ = batch.walk(|entity_id, change| {
            match change {
                ChangeView::Vanish(_) => _ = self.entities.remove(&entity_id),
                _ if self.entities.len() < MAX_ENTITIES => _ = self.entities.insert(entity_id),
                _ => {}
            }
            if self.is_logging_out && self.own_entity == Some(entity_id) {
                self.follow_logout(now, entity_id, change);
            }
        });
    }

    /// Passes on a change that can cancel or end a logout.
    fn follow_logout(&mut self, now: Instant, entity_id: u64, change: &ChangeView<'_>) {
        let mut update = EntityUpdate { entity_id, ..EntityUpdate::default() };
        match change {
            ChangeView::Vanish(vanish) => update.vanish = Some(*vanish),
            ChangeView::Component(intent @ ComponentView::LogoutIntent(_)) => {
                update.components.push(ComponentDelta { component: Some(Component::from(intent)) });
            }
            _ => return,
        }
        let batch = StateBatchSmsg { updates: vec![update], ..StateBatchSmsg::default() };
        self.feed(now, &Message::from(batch).to_bytes());
    }

    fn take_events(&mut self) {
        while let Some(event) = self.client.poll_event() {
            match event {
                ClientEvent::Authenticated(success) if self.login != Login::Assumed => {
                    (self.login, self.server_version) =
                        (Login::Accepted, Some(success.server_version));
                }
                ClientEvent::OwnEntity(own) => self.own_entity = Some(own.master_entity_id),
                ClientEvent::RoundTrip(trip) if !self.has_gap => self.round_trips.add(trip),
                ClientEvent::Disconnected { reason } => self.ending = Some(reason),
                _ => {}
            }
        }
    }
}

impl Replay for Player {
    fn message(&mut self, now: Instant, from: Side, bytes: &[u8]) -> bool {
        let lacks_answer =
            self.has_missed_bytes && self.client.state() == ClientState::ConnectedNotAuthed;
        if lacks_answer && Case::of(bytes).is_some_and(|case| follows_login(case, from)) {
            self.login = Login::Assumed;
            self.feed(now, &Message::from(AuthenticationSuccess::default()).to_bytes());
        }
        let is_valid = self.counts.add(&self.codec, bytes);
        match from {
            _ if !is_valid => {}
            Side::Client => self.imitate(now, Case::of(bytes)),
            Side::Server => self.receive(now, bytes),
        }
        is_valid
    }

    fn joined_late(&mut self) {
        self.has_missed_bytes = true;
    }

    fn gap(&mut self) {
        (self.has_missed_bytes, self.has_gap) = (true, true);
    }

    fn closed(&mut self, now: Instant, from: Side, cause: CloseCause) {
        match from {
            // The zone's reason may still be on its way.
            Side::Client => self.client_close = Some(cause),
            Side::Server if self.client_close.is_some() => {}
            Side::Server => self.client.handle(now, Input::Closed(ZONE, cause)),
        }
        self.take_events();
    }

    fn weight(&self) -> usize {
        // Its event queue keeps room for four.
        let queue = 4 * size_of::<ClientEvent>();
        size_of::<Self>() + queue + self.counts.weight() + 9 * self.entities.capacity()
    }

    fn finish(self: Box<Self>) -> Outcome {
        let login = match (self.login, &self.ending) {
            (Login::Accepted, _) => "accepted".into(),
            (Login::Sent, Some(DisconnectReason::Zone(reason))) => format!("rejected: {reason}"),
            (Login::NotSeen, Some(DisconnectReason::Zone(reason))) if !self.has_missed_bytes => {
                format!("rejected: {reason}")
            }
            (Login::Sent, _) => "not answered".into(),
            (Login::NotSeen | Login::Assumed, _) => "not in the capture".into(),
        };
        let ended = match (self.ending, self.client_close) {
            (Some(reason), _) => Some(reason.to_string()),
            (None, Some(CloseCause::Reset)) => Some("reset by the client".into()),
            (None, Some(_)) => Some("closed by the client".into()),
            (None, None) => None,
        };
        let mut facts = vec![
            ("server_version".into(), self.server_version.map(Value::Text).into()),
            ("own_entity".into(), self.own_entity.map(Value::word).into()),
            ("entities".into(), self.entities.len().into()),
        ];
        facts.extend(self.round_trips.facts());
        facts.extend(self.counts.facts(&self.codec));
        Outcome { login, ended, facts }
    }
}

/// Whether a message shows that the login has succeeded. A client may send requests right behind
/// its token, so of its messages only a ping does.
fn follows_login(case: Case, from: Side) -> bool {
    match from {
        Side::Client => case == Case::Ping,
        Side::Server => !matches!(case, Case::AuthenticationSuccess | Case::Disconnected),
    }
}
