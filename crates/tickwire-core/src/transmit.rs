use bytes::Bytes;

use crate::Peer;

/// An instruction from a [`Machine`](crate::Machine) to its host, about one peer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transmit {
    peer: Peer,
    action: Action,
    shared: Option<Bytes>,
    key: Option<u32>,
}

impl Transmit {
    /// Send what this `poll_transmit` call appended to the host's buffer.
    pub const fn send(peer: Peer, delivery: Delivery) -> Self {
        Self { peer, action: Action::Send(delivery), shared: None, key: None }
    }

    /// Send `bytes`, which many peers may share. The call appends nothing to the host's buffer.
    pub const fn send_shared(peer: Peer, delivery: Delivery, bytes: Bytes) -> Self {
        Self { peer, action: Action::Send(delivery), shared: Some(bytes), key: None }
    }

    /// Asks the host to deliver what it holds for `peer`, and then close the connection.
    pub const fn close(peer: Peer) -> Self {
        Self { peer, action: Action::Close, shared: None, key: None }
    }

    /// Asks the host to close the connection at once, and drop what it holds for `peer`.
    pub const fn abort(peer: Peer) -> Self {
        Self { peer, action: Action::Abort, shared: None, key: None }
    }

    /// Says that this unreliable message makes earlier ones with the same `key` useless, as a
    /// newer snapshot does. A host drops those that still wait for this peer, and finishes any
    /// that it has begun to send. A message with no key replaces nothing.
    #[must_use]
    pub const fn replacing(mut self, key: u32) -> Self {
        self.key = Some(key);
        self
    }

    /// The key that [`replacing`](Self::replacing) set.
    pub const fn key(&self) -> Option<u32> {
        self.key
    }

    /// Whom this is about.
    pub const fn peer(&self) -> Peer {
        self.peer
    }

    /// What to do.
    pub const fn action(&self) -> Action {
        self.action
    }

    /// The bytes to send, given what `poll_transmit` appended to the buffer. Empty for a close.
    pub fn payload<'a>(&'a self, appended: &'a [u8]) -> &'a [u8] {
        self.shared.as_deref().unwrap_or(appended)
    }

    /// The payload, if it is shared: a host that queues it need not copy it.
    pub const fn shared(&self) -> Option<&Bytes> {
        self.shared.as_ref()
    }
}

/// What a [`Transmit`] asks for. Closed, since every host must carry out every action.
///
/// After `Close` or `Abort` the machine has forgotten the peer, and the host owes it no
/// [`Input::Closed`](crate::Input::Closed). Neither is used on plain datagrams.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Action {
    /// Send the payload.
    Send(Delivery),
    /// Deliver what was sent so far, waiting a bounded time, then close.
    Close,
    /// Close now, and drop what is unsent.
    Abort,
}

/// How a payload travels. A stream is always reliable, and a datagram never.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Delivery {
    /// Arrives once and in order, unless the connection ends.
    Reliable,
    /// May be lost, repeated or overtaken.
    Unreliable,
}
