//! What a client does with a datagram from its server.

use alloc::collections::VecDeque;

use rtype_packets::{InputMask, Message, Packet, RejectReason};

use super::view::Stamp;
use super::{
    Client, ClientDisconnectReason, ClientEvent, ClientState, Login, MAX_QUEUED_EVENTS, Phase,
};
use crate::PeerError;
use crate::wire::{UNNUMBERED, sound_header};

impl Client {
    pub(super) fn receive(&mut self, datagram: &[u8]) {
        if self.state() == ClientState::Disconnected || self.events.len() >= MAX_QUEUED_EVENTS {
            return;
        }
        self.expire_explosions();
        let header = sound_header(datagram);
        if header.is_some() {
            self.last_heard = self.now;
        }
        match Packet::decode(self.config.dialect, datagram) {
            Ok(packet) => self.take(packet),
            Err(error) => {
                self.events.push_back(ClientEvent::Error(error.into()));
                // A newer server must not resend for ever what this client cannot read.
                if let Some(header) = header.filter(|_| self.follows_game()) {
                    self.acknowledge(header.seq);
                }
            }
        }
    }

    pub(super) fn expire_explosions(&mut self) {
        let report = self.follows_game();
        self.view.expire(self.now, &mut reporter(&mut self.events, report));
    }

    fn take(&mut self, Packet { seq, message }: Packet) {
        match message {
            Message::LoginOk { player_id, map_width, map_height } => {
                self.acknowledge(seq);
                self.admit(seq, Login { player_id, map_width, map_height, round_trip: None });
            }
            Message::LoginRejected { reason } => {
                self.acknowledge(seq);
                if self.state() == ClientState::LoggingIn {
                    self.end(ClientDisconnectReason::Rejected(reason));
                } else if reason == RejectReason::UNKNOWN {
                    self.end(ClientDisconnectReason::ClosedByServer);
                }
                // Otherwise it answers a repeat of the LOGIN that got this client its seat.
            }
            _ if message.op().is_from_client() => {
                self.events.push_back(ClientEvent::Error(PeerError::WrongDirection(message.op())));
            }
            // It may be left over from an earlier session. If not, it will be sent again.
            _ if seq != UNNUMBERED && !self.follows_game() => {}
            _ if self.seen.contains(seq) => self.acknowledge(seq),
            _ => self.apply(seq, message),
        }
    }

    fn apply(&mut self, seq: u32, message: Message) {
        let stamp = Stamp { seq, time: self.now };
        let report = self.follows_game();
        let applied =
            self.view.apply(&self.config, stamp, message, &mut reporter(&mut self.events, report));
        match applied {
            Ok(()) => {
                self.seen.insert(seq);
                self.acknowledge(seq);
            }
            Err(error) => self.events.push_back(ClientEvent::Error(error)),
        }
    }

    /// Only the first LOGIN_OK counts: the original server gives a repeat an id that has no ship.
    fn admit(&mut self, seq: u32, login: Login) {
        let Phase::LoggingIn { started, attempts, .. } = self.phase else { return };
        let login = Login { round_trip: (attempts == 1).then(|| self.now - started), ..login };
        self.login = Some(login);
        self.view.note_beginning(self.now);
        self.events.push_back(ClientEvent::LoggedIn(login));
        if !self.observing {
            // Whatever overtook the LOGIN_OK was kept quietly, as it may never be sent again.
            self.events.extend(self.view.entities().copied().map(ClientEvent::Spawned));
            let score = self.view.score();
            self.events.extend((score != 0).then_some(ClientEvent::Score(score)));
        }
        self.phase = Phase::Playing { keep_alive_at: self.now + self.config.keep_alive };
        if seq == UNNUMBERED {
            // A server that asks for no acks waits for an INPUT before it sends the game.
            self.queue_input(InputMask::NONE);
        }
    }

    fn acknowledge(&mut self, seq: u32) {
        if seq != UNNUMBERED {
            self.queue_ack(seq);
        }
    }

    fn follows_game(&self) -> bool {
        self.observing || self.state() == ClientState::Playing
    }
}

fn reporter(events: &mut VecDeque<ClientEvent>, report: bool) -> impl FnMut(ClientEvent) {
    move |event| events.extend(report.then_some(event))
}
