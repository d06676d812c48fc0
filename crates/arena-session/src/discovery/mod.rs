//! Finding servers on a local network, over plain UDP.
//!
//! A server runs a [`Responder`] on a socket of its own. A player's [`Seeker`] sends to an address
//! of the host program's choice, such as the network's broadcast address. Anyone on the network can
//! answer, so a fingerprint found this way is only as trustworthy as the network.

mod responder;
mod seeker;

use lobby_flow::room::Phase;

pub use self::responder::{Responder, ResponderEvent};
pub use self::seeker::{FoundServer, Seeker, SeekerConfig, SeekerEvent};

/// The part of a server's description that changes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Status {
    /// How many players have joined.
    pub players: u16,
    /// The most players that the server admits.
    pub capacity: u16,
    /// The phase of its match.
    pub phase: Phase,
}

/// Beyond this many waiting answers or errors, further ones are dropped, as by a full socket.
const MAX_QUEUED: usize = 256;
