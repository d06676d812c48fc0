use arena_packets::Features;
use delta_rle::{Feed, FeedConfig, Format, Mode};
use tickwire_core::{Instant, Link, RateLimiter, Seq};

use super::shots::{Pairing, Poses};
use crate::ClientId;
use crate::outbox::Outbox;

/// What the server keeps for each connection in its table.
#[derive(Debug)]
pub(super) struct Session {
    pub(super) outbox: Outbox,
    /// From its join until its end.
    pub(super) seat: Option<Seat>,
    /// The weight of its events since the last time that none of them was waiting.
    pub(super) unpolled: usize,
    /// None of its events is waiting once the server has handed over this many.
    pub(super) polled_after: u64,
    /// How many snapshot packets it has yet to answer. Those answers are not held to its rate.
    pub(super) answers_due: u16,
    /// Whether the last message that the link took was a snapshot's.
    pub(super) was_snapshot_last: bool,
    /// Whether a snapshot now goes before the game's other unreliable messages.
    pub(super) is_snapshots_turn: bool,
    /// Whether it is in the server's list of that name.
    pub(super) is_unanswered: bool,
}

#[derive(Debug)]
pub(super) struct Seat {
    pub(super) id: ClientId,
    pub(super) entity_id: u32,
    pub(super) features: Features,
    pub(super) chat: RateLimiter,
    pub(super) voice: RateLimiter,
    /// For what makes the server tell everyone: readiness, starting and talking.
    pub(super) announcements: RateLimiter,
    /// Until when it may not have heard that its last match has ended.
    pub(super) late_inputs_until: Option<Instant>,
    pub(super) play: MatchSession,
}

/// What starts afresh with each match.
#[derive(Debug)]
pub(super) struct MatchSession {
    pub(super) feed: Feed,
    /// Whether the sender's newest snapshot is of this player's match. It stays so after the match,
    /// so that the last one gets through.
    pub(super) is_streaming: bool,
    pub(super) last_input: Option<Seq>,
    pub(super) pairing: Pairing,
    pub(super) poses: Poses,
}

impl Session {
    pub(super) fn new() -> Self {
        Self {
            outbox: Outbox::new(),
            seat: None,
            unpolled: 0,
            polled_after: 0,
            answers_due: 0,
            was_snapshot_last: false,
            is_snapshots_turn: false,
            is_unanswered: false,
        }
    }

    pub(super) fn set_link(&mut self, link: Link) {
        if let Some(seat) = &mut self.seat {
            seat.play.feed.set_max_payload(max_payload(seat.features, link));
        }
    }
}

impl Seat {
    pub(super) fn new(id: ClientId, entity_id: u32, features: Features, link: Link) -> Self {
        let rested = RateLimiter::default();
        let play = MatchSession::new(features, link);
        Self {
            id,
            entity_id,
            features,
            chat: rested,
            voice: rested,
            announcements: rested,
            late_inputs_until: None,
            play,
        }
    }
}

impl MatchSession {
    pub(super) fn new(features: Features, link: Link) -> Self {
        let mut config = FeedConfig::default().max_payload(max_payload(features, link));
        if features.contains(Features::ACKNOWLEDGEMENTS) {
            config = config.mode(Mode::Acknowledged);
        }
        if features.contains(Features::COMPACT_DELTAS) {
            config = config.format(Format::Compact);
        }
        Self {
            feed: Feed::new(config),
            is_streaming: false,
            last_input: None,
            pairing: Pairing::default(),
            poses: Poses::default(),
        }
    }
}

/// Only a client that answers can take split snapshots.
fn max_payload(features: Features, link: Link) -> Option<usize> {
    link.max_unreliable().filter(|_| features.contains(Features::ACKNOWLEDGEMENTS))
}
