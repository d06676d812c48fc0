//! Envelopes, and the connections that carry them. Every machine here is built on these.

mod downlinks;
mod outbox;
mod uplink;

#[allow(unreachable_pub, clippy::enum_variant_names)]
#[rustfmt::skip]
#[path = "generated.rs"]
pub(crate) mod schema;

use core::time::Duration;

use bytes::Bytes;
use prost::Message;

pub(crate) use self::downlinks::{DownlinkEvent, Downlinks};
pub(crate) use self::schema::envelope::Body;
pub(crate) use self::uplink::{Uplink, UplinkEvent};
use crate::{MAX_MESSAGE_LEN, Reason};

pub(crate) const VERSION: u32 = 1;
/// With this many events unpolled, a machine ends the connections that would add more.
pub(crate) const MAX_EVENTS: usize = 65_536;
/// So that three pings in a row may be late.
pub(crate) const PINGS_PER_IDLE_TIMEOUT: u32 = 4;

pub(crate) fn encode(body: Body) -> Bytes {
    schema::Envelope { body: Some(body) }.encode_to_vec().into()
}

pub(crate) fn millis(duration: Duration) -> u32 {
    duration.as_millis().try_into().unwrap_or(u32::MAX)
}

/// `None` is a case from a later version.
fn decode(bytes: &[u8]) -> Result<Option<Body>, Reason> {
    if bytes.len() > MAX_MESSAGE_LEN {
        return Err(Reason::Malformed);
    }
    Ok(schema::Envelope::decode(bytes).map_err(|_| Reason::Malformed)?.body)
}

pub(crate) fn goodbye(reason: Reason) -> Body {
    Body::Disconnect(schema::Disconnect { reason: reason.number() })
}
