//! The direct connection between two players. What it carries is the game's own.

mod client;
mod server;

use core::time::Duration;

pub use self::client::{BattleClient, BattleClientEvent};
pub use self::server::{BattleServer, BattleServerEvent};
use crate::{MAX_PAYLOAD_LEN, SendError};

/// The protocol's, since the two players' configs may differ.
const PING_INTERVAL: Duration = Duration::from_secs(2);
/// With more unpolled, the connection ends: at most 64 MiB of payloads.
const MAX_EVENTS: usize = 4096;

fn check_len(data: &[u8]) -> Result<(), SendError> {
    (data.len() <= MAX_PAYLOAD_LEN).then_some(()).ok_or(SendError::TooLarge)
}
