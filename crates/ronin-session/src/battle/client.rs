use alloc::collections::VecDeque;

use bytes::{Bytes, BytesMut};
use tickwire_core::{Input, Instant, Machine, Transmit, Transport};

use super::{MAX_EVENTS, PING_INTERVAL, check_len};
use crate::wire::{Body, Uplink, UplinkEvent, schema};
use crate::{ClientConfig, DisconnectReason, Reason, SendError, Ticket};

/// One player's end of one battle. The host runs one too.
#[derive(Clone, Debug)]
pub struct BattleClient {
    link: Uplink,
    ticket: Ticket,
    events: VecDeque<BattleClientEvent>,
}

/// What a [`BattleClient`] tells the game. Both players see the same events in the same order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BattleClientEvent {
    /// Both players are in.
    Started,
    /// What the host's game broadcast.
    Event(Bytes),
    /// The last event. After a whole battle the reason is `Remote(Finished)`.
    Disconnected {
        /// What ended the connection, and which side ended it.
        reason: DisconnectReason,
    },
}

impl BattleClient {
    /// It shows the ticket when its connection opens.
    pub fn new(now: Instant, config: ClientConfig, ticket: Ticket) -> Self {
        let link = Uplink::new(now, config.handshake_timeout, config.idle_timeout);
        Self { link, ticket, events: VecDeque::new() }
    }

    /// Sends the game's bytes to the host.
    pub fn command(&mut self, data: Bytes) -> Result<(), SendError> {
        check_len(&data)?;
        if !self.link.is_established() {
            return Err(SendError::NoBattle);
        }
        self.link.send(Body::BattleCommand(schema::BattleCommand { data }))
    }

    /// Leaves the battle. Does nothing if it is over.
    pub fn disconnect(&mut self, now: Instant) {
        self.link.now = self.link.now.max(now);
        self.close(Reason::Left);
    }

    fn close(&mut self, reason: Reason) {
        self.events.extend(
            self.link.close(reason).map(|reason| BattleClientEvent::Disconnected { reason }),
        );
    }
}

impl Machine for BattleClient {
    type Event = BattleClientEvent;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        let has_started = self.link.is_established();
        match self.link.handle(now, input) {
            None | Some(UplinkEvent::RoundTrip(_)) => {}
            Some(UplinkEvent::Ended(reason)) => {
                self.events.push_back(BattleClientEvent::Disconnected { reason })
            }
            Some(UplinkEvent::Opened) => {
                let ticket = Bytes::copy_from_slice(&self.ticket.expose());
                // The first message always fits.
                _ = self.link.send(Body::JoinBattle(schema::JoinBattle { ticket }));
            }
            Some(_) if self.events.len() >= MAX_EVENTS => self.close(Reason::TooSlow),
            Some(UplinkEvent::Message(Body::BattleStarted(_))) if !has_started => {
                self.link.establish(PING_INTERVAL);
                self.events.push_back(BattleClientEvent::Started);
            }
            Some(UplinkEvent::Message(Body::BattleEvent(it)))
                if has_started && check_len(&it.data).is_ok() =>
            {
                self.events.push_back(BattleClientEvent::Event(it.data));
            }
            Some(UplinkEvent::Message(_)) => self.close(Reason::Malformed),
        }
    }

    fn poll_transmit(&mut self, _: Instant, _: &mut BytesMut) -> Option<Transmit> {
        self.link.poll_transmit()
    }

    fn poll_event(&mut self) -> Option<BattleClientEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        self.link.poll_timeout(!self.events.is_empty())
    }
}
