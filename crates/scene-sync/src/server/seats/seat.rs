//! All that the server keeps for one client.

use alloc::boxed::Box;
use alloc::collections::{BTreeMap, BTreeSet};
use alloc::vec::Vec;
use core::net::SocketAddr;

use tickwire_core::connections::{Connection, Key};
use tickwire_core::{Peer, RateLimiter};

use crate::flow::datagram_len;
use crate::outbox::Outbox;
use crate::packed::{SlotId, Unpacker};
use crate::server::connections::ConnectionState;
use crate::server::feed::Feed;
use crate::server::interest::Sight;
use crate::server::order::{Staging, UnrelayedWrite};
use crate::server::owner_clock::OwnerClock;
use crate::server::paced::PaceReport;
use crate::server::recent::Recent;
use crate::server::transmit::Budget;
use crate::turns::Turns;
use crate::wire::VERSION;
use crate::{ClientId, EntityId, Stats};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::server) enum Stage {
    AwaitingVerdict,
    Playing,
    /// It has no connection, and may [resume](crate::server::resume).
    Suspended,
    /// The connection has ended. The id stays valid until the game has heard so.
    Gone,
}

/// What a client has been sent of an entity that it sees.
#[derive(Clone, Copy, Debug)]
pub(in crate::server) struct View {
    /// The count of `reliable.sent` at which the spawn or the last reset has left. A deferred update
    /// must not overtake those.
    pub(in crate::server) ready_at: u64,
    /// The entity's version up to which it has been sent every value reliably.
    pub(in crate::server) version: u64,
    /// In wire version 2, the first of its slots in the client's channel, and how many they are.
    pub(in crate::server) slots: Option<(SlotId, u16)>,
}

#[derive(Debug)]
pub(in crate::server) struct Seat {
    pub(in crate::server) client: ClientId,
    /// Its connection, which may be gone before the seat is.
    pub(in crate::server) key: Key,
    pub(in crate::server) peer: Peer,
    pub(in crate::server) address: SocketAddr,
    pub(in crate::server) stage: Stage,
    /// The wire version that its hello named.
    pub(in crate::server) version: u8,
    pub(in crate::server) was_kicked: bool,
    pub(in crate::server) datagram_len: usize,
    pub(in crate::server) newest_stamp: u64,
    pub(in crate::server) clock: OwnerClock,
    pub(in crate::server) pace: PaceReport,
    pub(in crate::server) recent: Recent,
    pub(in crate::server) stats: Stats,
    pub(in crate::server) call_limiter: RateLimiter,
    /// The weight of its items in the inbox.
    pub(in crate::server) unread: usize,
    pub(in crate::server) ping: Option<u8>,
    pub(in crate::server) reliable: Outbox,
    pub(in crate::server) unreliable_calls: Outbox,
    pub(in crate::server) has_overflowed: bool,
    pub(in crate::server) feed: Feed,
    /// For its own streamed values, from the first that comes packed.
    pub(in crate::server) unpacker: Option<Box<Unpacker>>,
    pub(in crate::server) sight: Sight,
    /// Whether it is owed more in this tick than it can be sent.
    pub(in crate::server) is_behind: bool,
    pub(in crate::server) budget: Budget,
    /// Between reliable messages and the rest.
    pub(in crate::server) turns: Turns,
    /// Between streamed values and unreliable calls.
    pub(in crate::server) unreliable_turns: Turns,
    pub(in crate::server) staging: Staging,
    /// Its own writes, for its viewers.
    pub(in crate::server) unrelayed: Vec<UnrelayedWrite>,
    pub(in crate::server) known: BTreeMap<EntityId, View>,
    pub(in crate::server) owned: BTreeSet<EntityId>,
    /// The entities that name this seat among their exceptions.
    pub(in crate::server) exceptions: BTreeSet<EntityId>,
    pub(super) is_due: bool,
}

impl Seat {
    pub(super) fn new(
        client: ClientId,
        key: Key,
        connection: &Connection<ConnectionState>,
        version: u8,
    ) -> Self {
        let (peer, link) = (connection.peer(), connection.link());
        Self {
            client,
            key,
            peer,
            address: link.address(),
            stage: Stage::AwaitingVerdict,
            version,
            was_kicked: false,
            datagram_len: datagram_len(link),
            newest_stamp: 0,
            clock: OwnerClock::default(),
            pace: PaceReport::default(),
            recent: Recent::default(),
            stats: Stats::default(),
            call_limiter: RateLimiter::default(),
            unread: 0,
            ping: None,
            reliable: Outbox::default(),
            unreliable_calls: Outbox::default(),
            has_overflowed: false,
            feed: Feed::default(),
            unpacker: None,
            sight: Sight::default(),
            is_behind: false,
            budget: Budget::default(),
            turns: Turns::default(),
            unreliable_turns: Turns::default(),
            staging: Staging::default(),
            unrelayed: Vec::new(),
            known: BTreeMap::new(),
            owned: BTreeSet::new(),
            exceptions: BTreeSet::new(),
            is_due: false,
        }
    }

    /// Whether its wire version has times.
    pub(in crate::server) fn is_timed(&self) -> bool {
        self.version > VERSION
    }
}
