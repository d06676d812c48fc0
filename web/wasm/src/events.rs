//! The client's events, as `src/events.ts` reads them: a name, and then each one's own parts.

use scene_sync::{Call, Change, ClientEvent, DisconnectReason, Reply, RequestId, Snapshot};

use crate::tape::Tape;

/// Its lists are short, and each type of map would cost every player a download of its own.
#[derive(Default)]
pub(crate) struct Events {
    /// The properties that the game listens to. Most changes are only ever drawn, and stay here.
    pub(crate) watched: Vec<String>,
    /// The server's requests that wait for an answer, and our own, by their numbers in JavaScript.
    pub(crate) unanswered: Vec<(u32, Call)>,
    pub(crate) asked: Vec<(RequestId, u32)>,
    last_number: u32,
}

impl Events {
    pub(crate) fn next_number(&mut self) -> u32 {
        self.last_number += 1;
        self.last_number
    }

    /// `failure` is what the carrier last had to say.
    pub(crate) fn write(&mut self, tape: &mut Tape, event: ClientEvent, failure: Option<&str>) {
        match event {
            ClientEvent::Connected(id) => {
                tape.text("connected");
                tape.number(id.number());
            }
            ClientEvent::Spawned(snapshot) => write_snapshot(tape, "spawned", &snapshot),
            ClientEvent::Despawned(snapshot) => write_snapshot(tape, "despawned", &snapshot),
            ClientEvent::Changed(change)
            | ClientEvent::Corrected(change)
            | ClientEvent::Granted(change)
            | ClientEvent::Revoked(change)
                if self.watched.iter().any(|name| name == change.property().name()) =>
            {
                write_change(tape, "changed", &change);
            }
            ClientEvent::Mispredicted(change) => write_change(tape, "mispredicted", &change),
            ClientEvent::OwnerChanged { entity, owner } => {
                tape.text("ownerChanged");
                tape.entity(entity);
                tape.number(owner.number());
            }
            ClientEvent::ParentChanged { entity, .. } => {
                tape.text("parentChanged");
                tape.entity(entity);
            }
            ClientEvent::Matched { predicted, entity } => {
                tape.text("matched");
                tape.entity(predicted);
                tape.entity(entity);
            }
            ClientEvent::Withdrawn(entity) => {
                tape.text("withdrawn");
                tape.entity(entity);
            }
            ClientEvent::Call(call) => self.write_call(tape, call),
            ClientEvent::Reply(reply) => self.write_reply(tape, &reply),
            ClientEvent::Message(message) => {
                tape.text("message");
                tape.text(message.definition().name());
                tape.option(message.data().as_ref());
            }
            ClientEvent::Suspended { reason } => write_reason(tape, "suspended", &reason, failure),
            ClientEvent::Resumed => tape.text("resumed"),
            ClientEvent::Disconnected { reason } => {
                write_reason(tape, "disconnected", &reason, failure);
            }
            _ => {}
        }
    }

    fn write_call(&mut self, tape: &mut Tape, call: Call) {
        tape.text("call");
        tape.entity(call.entity());
        tape.number(call.caller().number());
        tape.text(call.rpc().name());
        tape.text(&call.rpc().arguments().to_string());
        tape.option(call.data().as_ref());
        if call.rpc().reply().is_none() {
            return tape.number(0);
        }
        let number = self.next_number();
        self.unanswered.push((number, call));
        tape.number(number);
    }

    fn write_reply(&mut self, tape: &mut Tape, reply: &Reply) {
        let Some(number) = take(&mut self.asked, reply.request()) else { return };
        match reply.data() {
            Some(Ok(data)) => {
                tape.text("reply");
                tape.number(number);
                tape.data(&data);
            }
            failure => {
                tape.text("failure");
                tape.number(number);
                let error = failure.and_then(Result::err).map(|error| error.to_string());
                tape.text(error.as_deref().unwrap_or("the reply is too large"));
            }
        }
    }
}

pub(crate) fn take<K: PartialEq, V>(list: &mut Vec<(K, V)>, key: K) -> Option<V> {
    let place = list.iter().position(|(other, _)| *other == key)?;
    Some(list.swap_remove(place).1)
}

fn write_snapshot(tape: &mut Tape, event: &str, snapshot: &Snapshot) {
    tape.text(event);
    tape.entity(snapshot.entity());
    tape.number(snapshot.owner().number());
    tape.text(snapshot.kind().name());
    tape.option(snapshot.data().as_ref());
}

fn write_change(tape: &mut Tape, event: &str, change: &Change) {
    tape.text(event);
    tape.entity(change.entity());
    tape.text(change.kind().name());
    tape.text(change.property().name());
    tape.option(change.data().as_ref());
    tape.option(change.previous_data().as_ref());
}

fn write_reason(tape: &mut Tape, event: &str, reason: &DisconnectReason, failure: Option<&str>) {
    use DisconnectReason::*;
    tape.text(event);
    tape.text(match reason {
        Left => "Left",
        Kicked(_) => "Kicked",
        ShutDown => "ShutDown",
        ServerFull => "ServerFull",
        WrongVersion => "WrongVersion",
        WrongSchema | IncompatibleSchema(_) => "IncompatibleSchema",
        HandshakeTimeout => "HandshakeTimeout",
        IdleTimeout => "IdleTimeout",
        Backlog => "Backlog",
        Flooding => "Flooding",
        Protocol(_) => "Protocol",
        Transport(_) => "Transport",
        Restarting => "Restarting",
        NotResumable => "NotResumable",
        _ => "Other",
    });
    match (reason, failure) {
        (Transport(_), Some(failure)) => tape.text(failure),
        _ => tape.text(&reason.to_string()),
    }
}
