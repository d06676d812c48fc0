//! From a Login, through the store's two answers, to a session; and out again.

use tickwire_core::Peer;

use super::records::Record;
use super::{Answer, Pending, Query, Server, ServerEvent, Session};
use crate::wire::{self, Body, PINGS_PER_IDLE_TIMEOUT, VERSION, schema};
use crate::{Character, Credentials, DisconnectReason, PlayerId, Reason};

impl Server {
    pub(super) fn on_login(&mut self, peer: Peer, login: schema::Login) {
        self.links.introduce(peer);
        if let Err(reason) = self.check_login(peer, login) {
            self.refuse_login(peer, reason);
        }
    }

    pub(super) fn on_checked(&mut self, peer: Peer, answer: Answer) {
        self.open_checks -= 1;
        match answer {
            Answer::Identified(player) if self.connections.contains_key(&peer) => {
                self.hold(player, peer)
            }
            Answer::Refused(reason) => self.refuse_login(peer, reason),
            _ => {}
        }
    }

    pub(super) fn on_checked_out(&mut self, player: PlayerId, answer: Answer) {
        let Some(holder) = self.records.remove(&player).and_then(|record| record.holder) else {
            return;
        };
        match answer {
            Answer::CheckedOut { name, characters } => {
                self.records.insert(player, Record::loaded(holder, name, characters));
                self.log_in(player, holder);
            }
            Answer::Refused(reason) => self.refuse_login(holder, reason),
            _ => {}
        }
    }

    /// Ends whatever this connection had of the player. A newer one's hold is left alone.
    pub(super) fn log_out(&mut self, player: PlayerId, peer: Peer) {
        if self.sessions.get(&player).is_some_and(|session| session.peer == peer) {
            self.withdraw(player);
            self.sessions.remove(&player);
            self.tell_all(Body::PlayerLogout(schema::PlayerLogout { player_id: player.0 }));
        }
        if let Some(record) = self.records.get_mut(&player) {
            record.holder.take_if(|holder| *holder == peer);
            self.write_next(player);
        }
    }

    fn check_login(&mut self, peer: Peer, login: schema::Login) -> Result<(), Reason> {
        if login.version != VERSION {
            return Err(Reason::WrongVersion);
        }
        let fingerprint = login.fingerprint[..].try_into().map_err(|_| Reason::Malformed)?;
        let credentials = Credentials::new(login.name, login.password).register(login.register);
        credentials.check_form()?;
        let connection = self.connections.get_mut(&peer).zip(self.links.address(peer));
        let (connection, from) = connection
            .filter(|_| self.open_checks < self.config.max_handshakes)
            .ok_or(Reason::Full)?;
        connection.fingerprint = Some(fingerprint);
        self.open_checks += 1;
        self.ask(Pending::Check(peer), Query::CheckCredentials { credentials, from });
        Ok(())
    }

    /// A copy that is still here is newer than the database, so it is taken over and not read again.
    fn hold(&mut self, player: PlayerId, peer: Peer) {
        if !self.records.contains_key(&player) {
            if self.records.len() >= self.config.max_clients {
                return self.refuse_login(peer, Reason::Full);
            }
            self.ask(Pending::CheckOut(player), Query::CheckOut(player));
        }
        self.connections.entry(peer).and_modify(|connection| connection.player = Some(player));
        let record = self.records.entry(player).or_default();
        let is_loaded = record.is_loaded;
        if let Some(older) = record.holder.replace(peer) {
            self.kick(self.links.now, older, Reason::LoggedInElsewhere);
        }
        if is_loaded {
            self.log_in(player, peer);
        }
    }

    fn log_in(&mut self, player: PlayerId, peer: Peer) {
        let (Some(connection), Some(record)) =
            (self.connections.get_mut(&peer), self.records.get(&player))
        else {
            return;
        };
        connection.is_logged_in = true;
        let entry = Some(schema::Player { id: player.0, name: record.name.clone() });
        let result = schema::LoginResult {
            refusal: 0,
            player: entry.clone(),
            characters: record.characters.iter().map(Character::to_wire).collect(),
            ping_interval_ms: wire::millis(self.config.idle_timeout / PINGS_PER_IDLE_TIMEOUT),
        };
        self.events.push_back(ServerEvent::LoggedIn { peer, player, name: record.name.clone() });
        self.links.establish(peer);
        self.links.send(peer, Body::LoginResult(result));
        self.tell_all(Body::NewPlayer(schema::NewPlayer { player: entry }));
        self.sessions.insert(player, Session { peer, battle: None });
        self.invitations.join(player);
    }

    fn refuse_login(&mut self, peer: Peer, reason: Reason) {
        let result = schema::LoginResult { refusal: reason.number(), ..Default::default() };
        self.links.send(peer, Body::LoginResult(result));
        self.links.end(peer, DisconnectReason::Local(reason));
    }
}
