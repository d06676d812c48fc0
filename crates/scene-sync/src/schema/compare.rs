//! Whether a server's schema and a client's can play together in wire version 2.
//!
//! Kinds, properties, RPCs and messages are paired by name, and a pair must agree in all that decides
//! its bits and its rights. What only one side has is passed over, if the server allows that. The
//! refusal goes to a client that is not yet accepted, so it gives a name but no definition.

use alloc::format;
use alloc::string::String;

use super::text::Text;
use super::{Key, KindDef, PropertyDef, RpcDef, Schema};
use crate::value::Shape;

/// An `Err` names the first difference that matters.
type Verdict = Result<(), String>;

pub(crate) fn check_compatible(server: &Schema, client: &Schema, may_differ: bool) -> Verdict {
    for (ours, theirs, side) in [(server, client, Side::Server), (client, server, Side::Client)] {
        let comparison = Comparison { side, may_differ };
        for kind in ours.kinds() {
            match theirs.find_kind(Key::Name(&kind.name)) {
                Ok(other) => comparison.kind(kind, other)?,
                Err(_) => comparison.unpaired(format!("the kind {}", kind.name))?,
            }
        }
        for (number, message) in ours.messages().enumerate() {
            let what = format!("the message {}", message.name);
            match ours.message_in(theirs, number).map(|it| &theirs.messages[it as usize]) {
                Some(other) => same(&what, "shape", bits(message.shape()) == bits(other.shape()))?,
                None => comparison.unpaired(what)?,
            }
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Side {
    Server,
    Client,
}

/// A walk over one side's schema, which looks for each part in the other's.
#[derive(Clone, Copy)]
struct Comparison {
    side: Side,
    may_differ: bool,
}

impl Comparison {
    fn kind(self, kind: &KindDef, other: &KindDef) -> Verdict {
        let what = format!("the kind {}", kind.name);
        same(&what, "rule for who spawns it", kind.client_spawn == other.client_spawn)?;
        same(&what, "fate when its owner leaves", kind.outlives_owner == other.outlives_owner)?;
        for property in kind.properties() {
            let what = format!("the property {}.{}", kind.name, property.name);
            // A side needs a default only if it is sent spawns that lack the property.
            let needs_default = self.side == Side::Client || kind.client_spawn;
            match other.find_property(&property.name) {
                Ok(index) => same_property(&what, property, other.property(index))?,
                Err(_) if self.may_differ && needs_default && property.default.is_none() => {
                    return Err(format!("{}, and has no default", self.only_here(&what)));
                }
                Err(_) => self.unpaired(what)?,
            }
        }
        for rpc in kind.rpcs() {
            let what = format!("the RPC {}.{}", kind.name, rpc.name);
            match other.find_rpc(Key::Name(&rpc.name)) {
                Ok(number) => same_rpc(&what, rpc, &other.rpcs[usize::from(number)])?,
                Err(_) => self.unpaired(what)?,
            }
        }
        Ok(())
    }

    fn unpaired(self, what: String) -> Verdict {
        if self.may_differ { Ok(()) } else { Err(self.only_here(&what)) }
    }

    fn only_here(self, what: &str) -> String {
        let side = if self.side == Side::Server { "server" } else { "client" };
        format!("{what} is only on the {side}")
    }
}

fn same_property(what: &str, one: &PropertyDef, other: &PropertyDef) -> Verdict {
    same(what, "shape", bits(one.shape()) == bits(other.shape()))?;
    same(what, "input", one.input().map(bits) == other.input().map(bits))?;
    same(what, "authority", one.authority == other.authority)?;
    same(what, "mode", one.mode == other.mode)
}

fn same_rpc(what: &str, one: &RpcDef, other: &RpcDef) -> Verdict {
    same(what, "shape", bits(one.arguments()) == bits(other.arguments()))?;
    same(what, "reply", one.reply().map(bits) == other.reply().map(bits))?;
    same(what, "caller or target", (one.from, one.to) == (other.from, other.to))?;
    same(what, "delivery", one.is_reliable == other.is_reliable)
}

fn same(what: &str, aspect: &str, is_same: bool) -> Verdict {
    if is_same { Ok(()) } else { Err(format!("{what} has a different {aspect} on each side")) }
}

/// What decides a shape's bits. Exact bounds do not, and a schema from a short text lacks them.
pub(crate) fn bits(shape: &Shape) -> String {
    Text::Short.shape(shape)
}
