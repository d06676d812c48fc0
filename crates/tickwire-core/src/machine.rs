use bytes::BytesMut;

use crate::{Input, Instant, Transmit};

/// A protocol as a pure state machine.
///
/// What the application does (send, spawn, kick) is an ordinary method of the machine that returns
/// a `Result`. What the machine asks of its host is an event, answered through a method.
///
/// # Promises
///
/// `tickwire-sim` has a check that holds a machine to these.
///
/// - The same inputs give the same outputs. Seeds and keys come in through the config.
/// - The peer's mistakes are events; the caller's mistakes are `Err` and change nothing. Neither
///   panics.
/// - Calls may come in any order. Several inputs in a row, with no drain between, are legal.
/// - While an event or a transmit is waiting, the deadline is no later than the latest time that
///   the machine was given, so a host cannot sleep on output.
/// - After [`Input::Timeout`] at `now` and a drain, the deadline is later than `now`, blocked peers
///   or not. A late timeout fires each timer once. Time that steps backwards counts as no time.
/// - No bytes are emitted for a blocked peer, and nothing at all for a closed one.
/// - Every queue, table and buffer has a stated limit and a stated outcome at that limit. A
///   reliable message is delivered, refused with an `Err`, or ends the connection.
/// - A connection ends with exactly one event that carries the reason.
/// - One slow, silent or broken peer costs the others nothing.
pub trait Machine {
    /// What the machine tells the application. It never borrows the machine.
    type Event;

    /// What must carry this machine's bytes.
    fn transport(&self) -> Transport;

    /// Takes in something that happened at `now`.
    fn handle(&mut self, now: Instant, input: Input<'_>);

    /// Gives the next instruction for the host, appending its bytes to `buf`.
    ///
    /// Call it until it returns `None`, after inputs and after the machine's own methods.
    #[must_use]
    fn poll_transmit(&mut self, now: Instant, buf: &mut BytesMut) -> Option<Transmit>;

    /// Gives the next event. Call it until it returns `None`.
    #[must_use]
    fn poll_event(&mut self) -> Option<Self::Event>;

    /// When the machine next wants [`Input::Timeout`]. Ask last, since sending can start a timer.
    #[must_use]
    fn poll_timeout(&self) -> Option<Instant>;
}

/// What carries a machine's bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Transport {
    /// Connections that carry ordered bytes, cut anywhere: TCP.
    Stream,
    /// Unreliable packets to and from addresses, with no connections: UDP.
    Datagrams,
    /// Connections that carry whole messages, each reliable or not: QUIC, ENet, WebTransport.
    ///
    /// The side that dials speaks first. On QUIC, and so in the simulator, the listener's reliable
    /// messages wait until it has had a reliable one.
    Messages,
}
