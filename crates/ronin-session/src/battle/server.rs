//! The host's end of a battle.
//!
//! A connection waits until it shows the battle's ticket, and then takes a seat. The host's own
//! client comes the same way, so both players see the same events in the same order. With both
//! seats taken the battle starts: commands go to the host's game, and what that broadcasts goes to
//! both.
//!
//! To finish, the server says goodbye and waits for both clients to close. Only then does it report
//! the end, so the lobby's word cannot overtake the guest's last events.

use alloc::collections::VecDeque;
use alloc::vec::Vec;
use core::time::Duration;

use bytes::{Bytes, BytesMut};
use tickwire_core::{Input, Instant, Link, Machine, Peer, Rate, Transmit, Transport, connections};

use super::{MAX_EVENTS, check_len};
use crate::wire::{self, Body, DownlinkEvent, Downlinks, schema};
use crate::{ClientConfig, DisconnectReason, Reason, Role, SendError, Ticket};

/// A newcomer beyond this many takes the place of the one that has waited longest.
const MAX_WAITING: usize = 8;
/// Several commands in each frame of a fast game.
const MESSAGE_RATE: Rate = Rate::new(Duration::from_millis(1), 1024);
/// How long a finished battle waits for its guest to take the last events.
const FINISH_TIMEOUT: Duration = Duration::from_secs(10);

/// Hosts one battle after another, on one listening socket.
///
/// A guest may arrive before the lobby's word does, so while there is no battle an unknown ticket
/// is held until the handshake deadline. Any other wrong or used ticket is refused at once.
#[derive(Clone, Debug)]
pub struct BattleServer {
    links: Downlinks,
    /// The connections with no seat, oldest first, and the ticket that each has shown.
    waiting: VecDeque<(Peer, Option<Ticket>)>,
    battle: Option<HostedBattle>,
    last_ticket: Option<Ticket>,
    events: VecDeque<BattleServerEvent>,
}

/// What a [`BattleServer`] tells the host's game.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum BattleServerEvent {
    /// Both players are in.
    Started,
    /// A player's bytes.
    Command(Role, Bytes),
    /// The battle's last event: [`Reason::Finished`] once both players have closed after
    /// [`finish`](BattleServer::finish) or had 10 s to, and [`Reason::Abandoned`]
    /// if it was stopped or a player dropped out first.
    Ended(Reason),
    /// The last event about a connection, seated or not.
    Disconnected {
        /// The connection that has ended.
        peer: Peer,
        /// What ended the connection, and which side ended it.
        reason: DisconnectReason,
    },
}

#[derive(Clone, Debug)]
struct HostedBattle {
    own_peer: Peer,
    seats: Vec<(Peer, Role)>,
    stage: Stage,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Stage {
    Gathering,
    Fighting,
    /// A client closes when it has read to the end. It has until this deadline.
    Finishing(Instant),
}

impl BattleServer {
    /// A server with no battle.
    pub fn new(config: ClientConfig) -> Self {
        let limits = connections::Config::new(config.handshake_timeout, config.idle_timeout);
        Self {
            links: Downlinks::new(limits.message_rate(MESSAGE_RATE)),
            waiting: VecDeque::new(),
            battle: None,
            last_ticket: None,
            events: VecDeque::new(),
        }
    }

    /// Opens a battle, stopping any other. `own_peer` is the connection on which this player's own
    /// [`BattleClient`](crate::BattleClient) will come. The first other to show the ticket is the guest.
    pub fn host(&mut self, now: Instant, ticket: Ticket, own_peer: Peer) {
        self.stop(now);
        self.last_ticket = Some(ticket);
        self.battle = Some(HostedBattle { own_peer, seats: Vec::new(), stage: Stage::Gathering });
        for (peer, ticket) in self.waiting.clone() {
            if let Some(ticket) = ticket {
                self.judge(peer, ticket);
            }
        }
        self.reap_connections();
    }

    /// Sends the game's bytes to both players. One with 512 KiB unsent drops out.
    pub fn broadcast(&mut self, data: Bytes) -> Result<(), SendError> {
        check_len(&data)?;
        self.fighting()?;
        self.tell_both(Body::BattleEvent(schema::BattleEvent { data }));
        self.reap_connections();
        Ok(())
    }

    /// Ends the battle after the events sent so far.
    pub fn finish(&mut self, now: Instant) -> Result<(), SendError> {
        self.fighting()?.stage = Stage::Finishing(self.links.now.max(now) + FINISH_TIMEOUT);
        self.tell_both(wire::goodbye(Reason::Finished));
        self.reap_connections();
        Ok(())
    }

    /// Calls the battle off, if there is one.
    pub fn stop(&mut self, now: Instant) {
        self.links.now = self.links.now.max(now);
        self.end(Reason::Abandoned);
        self.reap_connections();
    }

    pub(crate) fn poll_transmit_to(&mut self, peer: Peer) -> Option<Transmit> {
        self.links.poll_transmit_to(peer)
    }

    fn fighting(&mut self) -> Result<&mut HostedBattle, SendError> {
        self.battle
            .as_mut()
            .filter(|battle| battle.stage == Stage::Fighting)
            .ok_or(SendError::NoBattle)
    }

    fn on_opened(&mut self, peer: Peer, link: Link) {
        if !self.links.open(peer, link, self.events.len() < MAX_EVENTS) {
            return;
        }
        if self.waiting.len() >= MAX_WAITING {
            self.links.close(self.waiting[0].0, Reason::Full);
        }
        self.waiting.push_back((peer, None));
    }

    fn on_message(&mut self, peer: Peer, body: Body) {
        let seat = self.battle.as_ref().and_then(|battle| {
            battle.seats.iter().find(|seat| seat.0 == peer).map(|seat| (seat.1, battle.stage))
        });
        match (body, seat, self.waiting.iter_mut().find(|it| **it == (peer, None))) {
            (Body::JoinBattle(join), _, Some((_, shown))) => {
                self.links.introduce(peer);
                *shown = Ticket::from_wire(&join.ticket);
                match *shown {
                    Some(ticket) => self.judge(peer, ticket),
                    None => self.links.close(peer, Reason::BadTicket),
                }
            }
            (Body::BattleCommand(_), Some((_, Stage::Finishing(_))), _) => {}
            _ if self.events.len() >= MAX_EVENTS => self.links.close(peer, Reason::Flooding),
            (Body::BattleCommand(it), Some((role, Stage::Fighting)), _)
                if check_len(&it.data).is_ok() =>
            {
                self.events.push_back(BattleServerEvent::Command(role, it.data));
            }
            _ => self.links.close(peer, Reason::Malformed),
        }
    }

    fn judge(&mut self, peer: Peer, ticket: Ticket) {
        let is_known = self.last_ticket == Some(ticket);
        let Some(battle) = &mut self.battle else {
            if is_known {
                self.links.close(peer, Reason::BadTicket);
            }
            return;
        };
        let role = if peer == battle.own_peer { Role::Host } else { Role::Guest };
        if !is_known
            || battle.stage != Stage::Gathering
            || battle.seats.iter().any(|seat| seat.1 == role)
        {
            return self.links.close(peer, Reason::BadTicket);
        }
        self.waiting.retain(|it| it.0 != peer);
        battle.seats.push((peer, role));
        if battle.seats.len() == 2 {
            battle.stage = Stage::Fighting;
            battle.seats.iter().for_each(|seat| self.links.establish(seat.0));
            self.tell_both(Body::BattleStarted(schema::BattleStarted {}));
            self.events.push_back(BattleServerEvent::Started);
        }
    }

    fn tell_both(&mut self, body: Body) {
        let (message, seats) =
            (wire::encode(body), self.battle.iter().flat_map(|battle| &battle.seats));
        seats.for_each(|seat| self.links.send_encoded(seat.0, message.clone()));
    }

    fn end(&mut self, reason: Reason) {
        if let Some(battle) = self.battle.take() {
            battle.seats.iter().for_each(|seat| self.links.close(seat.0, reason));
            self.events.push_back(BattleServerEvent::Ended(reason));
        }
    }

    /// Clears up after the connections that have ended.
    fn reap_connections(&mut self) {
        while let Some((peer, reason)) = self.links.poll_ended() {
            self.waiting.retain(|it| it.0 != peer);
            self.events.push_back(BattleServerEvent::Disconnected { peer, reason });
            let Some(battle) = &mut self.battle else { continue };
            let Some(index) = battle.seats.iter().position(|seat| seat.0 == peer) else { continue };
            battle.seats.remove(index);
            match battle.stage {
                Stage::Finishing(_) if battle.seats.is_empty() => self.end(Reason::Finished),
                Stage::Finishing(_) => {}
                _ => self.end(Reason::Abandoned),
            }
        }
    }

    fn finish_deadline(&self) -> Option<Instant> {
        let Stage::Finishing(deadline) = self.battle.as_ref()?.stage else { return None };
        Some(deadline)
    }
}

impl Machine for BattleServer {
    type Event = BattleServerEvent;

    fn transport(&self) -> Transport {
        Transport::Messages
    }

    fn handle(&mut self, now: Instant, input: Input<'_>) {
        match self.links.handle(now, input) {
            Some(DownlinkEvent::Opened(peer, link)) => self.on_opened(peer, link),
            Some(DownlinkEvent::Message(peer, body)) => self.on_message(peer, body),
            Some(DownlinkEvent::Timeout)
                if self.finish_deadline().is_some_and(|at| at <= self.links.now) =>
            {
                self.end(Reason::Finished);
            }
            _ => {}
        }
        self.reap_connections();
    }

    fn poll_transmit(&mut self, _: Instant, _: &mut BytesMut) -> Option<Transmit> {
        self.links.poll_transmit()
    }

    fn poll_event(&mut self) -> Option<BattleServerEvent> {
        self.events.pop_front()
    }

    fn poll_timeout(&self) -> Option<Instant> {
        Instant::earliest([
            self.links.poll_timeout(!self.events.is_empty()),
            self.finish_deadline(),
        ])
    }
}
