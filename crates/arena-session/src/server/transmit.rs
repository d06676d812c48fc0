//! Picks what goes to each peer next.
//!
//! Reliable messages go first, then the game's unreliable ones, then the snapshot, and voice last. On
//! a link that keeps blocking, the middle two take turns to go first, so that neither shuts the other
//! out. A snapshot never waits in a queue: it is encoded when the link can take it.

use core::time::Duration;

use arena_packets::{Packet, PacketType};
use bytes::BytesMut;
use tickwire_core::connections::Key;
use tickwire_core::{Delivery, Peer, Transmit};

use super::Server;
use crate::SendError;

/// When snapshots pause for this long, the feeds are polled anyway, so that they can resend.
const RESEND_CHECK: Duration = Duration::from_millis(50);
/// More snapshot packets than are ever on their way to one player.
const MAX_ANSWERS_DUE: u16 = 4_096;

impl Server {
    pub(super) fn send_on(
        &mut self,
        key: Key,
        delivery: Delivery,
        packet: Packet<'_>,
    ) -> Result<(), SendError> {
        let connection = &mut self.connections[key];
        connection.state.outbox.push(delivery, packet, connection.is_blocked())?;
        self.connections.wake(key);
        Ok(())
    }

    pub(super) fn offer_snapshot(&mut self) {
        self.resend_at = None;
        self.unanswered.clear();
        for &key in self.by_client.values() {
            let session = &mut self.connections[key].state;
            session.is_unanswered = false;
            if let Some(seat) = &mut session.seat {
                seat.play.is_streaming = true;
            }
            self.connections.wake(key);
        }
    }

    pub(super) fn check_resends(&mut self) {
        if self.resend_at.take_if(|at| *at <= self.now).is_some() {
            for key in self.unanswered.drain(..) {
                if let Some(connection) = self.connections.get_mut(key) {
                    connection.state.is_unanswered = false;
                    self.connections.wake(key);
                }
            }
        }
    }

    pub(super) fn on_writable(&mut self, key: Key) {
        let session = &mut self.connections[key].state;
        session.outbox.drop_stale_voice(self.now);
        session.is_snapshots_turn = !session.was_snapshot_last;
    }

    #[inline]
    pub(super) fn transmit(&mut self, buf: &mut BytesMut) -> Option<Transmit> {
        loop {
            let key = self.connections.first_awake()?;
            let connection = &mut self.connections[key];
            if !connection.is_blocked() {
                let session = &mut connection.state;
                let outbox_goes_first = session.outbox.has_reliable()
                    || (session.outbox.has_unreliable() && !session.is_snapshots_turn);
                if !outbox_goes_first
                    && let Some(seat) = session.seat.as_mut().filter(|seat| seat.play.is_streaming)
                {
                    if let Some(packet) = self.sender.poll_packet(self.now, &mut seat.play.feed) {
                        buf.extend_from_slice(packet);
                        session.was_snapshot_last = true;
                        session.answers_due = MAX_ANSWERS_DUE.min(session.answers_due + 1);
                        return Some(snapshot_transmit(connection.peer(), packet));
                    }
                    session.is_snapshots_turn = false;
                    if !session.is_unanswered && seat.play.feed.poll_timeout().is_some() {
                        session.is_unanswered = true;
                        self.unanswered.push(key);
                        self.resend_at.get_or_insert_with(|| self.now + RESEND_CHECK);
                    }
                }
                if !session.outbox.is_empty() {
                    session.was_snapshot_last = false;
                    return connection.state.outbox.pop(connection.peer(), buf);
                }
            }
            let is_closing = connection.is_closing();
            self.connections.rest_first();
            if is_closing {
                let is_flushed = !self.connections[key].state.outbox.has_reliable();
                if let Some(close) = self.connections.poll_close(self.now, key, is_flushed) {
                    return Some(close);
                }
            }
        }
    }
}

/// A keyframe makes a waiting keyframe useless, and a delta a waiting delta, since no delta builds
/// on another that is still on its way. A delta may need the keyframe, and a part its fellows.
fn snapshot_transmit(peer: Peer, packet: &[u8]) -> Transmit {
    let transmit = Transmit::send(peer, Delivery::Unreliable);
    match packet.first().copied().map(PacketType) {
        Some(
            whole @ (PacketType::UPDATE_REGISTRY
            | PacketType::UPDATE_REGISTRY_DELTA
            | PacketType::COMPACT_DELTA),
        ) => transmit.replacing(whole.0.into()),
        _ => transmit,
    }
}
