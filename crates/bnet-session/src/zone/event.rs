use alloc::string::String;

use bnet_proto::Unknown;
use bnet_proto::v2::Message;
use tickwire_core::Peer;

use crate::{DisconnectReason, Secret};

/// What a [`Zone`](crate::Zone) tells its host.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum ZoneEvent {
    /// Judge this token, and answer with [`accept`](crate::Zone::accept) or
    /// [`kick`](crate::Zone::kick). A connection asks once, so its peer names the request.
    TokenPresented {
        /// The connection that waits for the verdict. Name it in the answer.
        peer: Peer,
        /// What the login server gave the client.
        token: Secret,
        /// The client's own text.
        client_version: String,
    },
    /// A client is in, and may be sent messages.
    Authenticated {
        /// The connection to name when sending to this client.
        peer: Peer,
        /// The account that the host named.
        account_id: u64,
    },
    /// A request from an authenticated client. The zone answers pings itself.
    Message {
        /// The connection that it came on. [`Zone::account_id`](crate::Zone::account_id) gives its
        /// account.
        peer: Peer,
        /// Always a case that clients send. Its values are not checked.
        message: Message,
    },
    /// A case of a newer schema, if the config accepts those.
    Unknown {
        /// The connection that it came on. [`Zone::account_id`](crate::Zone::account_id) gives its
        /// account.
        peer: Peer,
        /// Its number and bytes.
        case: Unknown,
    },
    /// The last event about a connection, whether or not it ever authenticated.
    Disconnected {
        /// The connection that has ended. Nothing more can be sent to it.
        peer: Peer,
        /// What ended the connection.
        reason: DisconnectReason,
    },
}
