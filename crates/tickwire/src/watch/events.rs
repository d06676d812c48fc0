//! A client's events as lines, with names and values.

use std::time::Duration;

use scene_sync::dynamic::{Data, Shape};
use scene_sync::{Change, ClientEvent, Snapshot};

use crate::protocol::scene::Allowance;
use crate::value::{Fields, Value};

type Details = Vec<(&'static str, Value)>;

/// The line for an event that came `time` after the welcome, unless it says nothing of the scene.
pub(super) fn line(time: Duration, event: &ClientEvent) -> Option<Fields> {
    let (name, fields) = match event {
        ClientEvent::Connected(client) => ("connected", vec![("client", (*client).into())]),
        ClientEvent::Spawned(snapshot) => ("spawned", entity(snapshot)),
        ClientEvent::Despawned(snapshot) => ("despawned", entity(snapshot)),
        ClientEvent::Changed(change) => ("changed", property(change)),
        ClientEvent::Corrected(change) => ("corrected", property(change)),
        ClientEvent::Granted(change) => ("granted", property(change)),
        ClientEvent::Revoked(change) => ("revoked", property(change)),
        &ClientEvent::OwnerChanged { entity, owner } => {
            ("owner_changed", vec![("entity", entity.into()), ("owner", owner.into())])
        }
        &ClientEvent::ParentChanged { entity, parent } => {
            ("parent_changed", vec![("entity", entity.into()), ("parent", parent.into())])
        }
        ClientEvent::Call(call) => {
            let rpc = call.rpc();
            let fields = vec![
                ("entity", call.entity().into()),
                ("rpc", Value::word(rpc.name())),
                ("caller", call.caller().into()),
                ("arguments", value(rpc.name(), rpc.arguments(), call.data())),
            ];
            ("call", fields)
        }
        ClientEvent::Message(message) => {
            let (name, shape) = (message.definition().name(), message.definition().shape());
            let value = value(name, shape, message.data());
            ("message", vec![("message", Value::word(name)), ("value", value)])
        }
        ClientEvent::Disconnected { reason } => {
            ("disconnected", vec![("reason", Value::Text(reason.to_string()))])
        }
        _ => return None,
    };
    let head = [("time", Value::F64(time.as_millis() as f64 / 1e3)), ("event", Value::word(name))];
    Some(head.into_iter().chain(fields).map(|(key, value)| (key.into(), value)).collect())
}

/// An entity's properties, as an object.
pub(super) fn values(snapshot: &Snapshot) -> Value {
    let mut allowance = Allowance::UNLIMITED;
    snapshot.data().and_then(|data| allowance.entity(snapshot.kind(), data)).into()
}

fn entity(snapshot: &Snapshot) -> Details {
    vec![
        ("entity", snapshot.entity().into()),
        ("kind", Value::word(snapshot.kind().name())),
        ("owner", snapshot.owner().into()),
        ("parent", snapshot.parent().into()),
        ("values", values(snapshot)),
    ]
}

fn property(change: &Change) -> Details {
    let property = change.property();
    vec![
        ("entity", change.entity().into()),
        ("kind", Value::word(change.kind().name())),
        ("property", Value::word(property.name())),
        ("value", value(property.name(), property.shape(), change.data())),
    ]
}

fn value(name: &str, shape: &Shape, data: Option<Data>) -> Value {
    let mut allowance = Allowance::UNLIMITED;
    data.and_then(|data| allowance.named(name, shape, data)).into()
}
