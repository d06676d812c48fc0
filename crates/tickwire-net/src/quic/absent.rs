//! Stands in for QUIC when the feature is off. It carries nothing, so every request passes it by.

use std::io;
use std::net::SocketAddr;
use std::task::Waker;
use std::time::Duration;

use tickwire_core::{Endpoint, Instant, NodeInput, Request, Transmit};

use crate::alarm::Alarm;
use crate::tap::Tap;

pub(crate) struct Host;

#[rustfmt::skip]
impl Host {
    pub(crate) fn new(_: Waker) -> Self { Self }
    pub(crate) fn is_set_up(&self) -> bool { false }
    pub(crate) fn is_idle(&self) -> bool { true }
    pub(crate) fn has_connections(&self) -> bool { false }
    pub(crate) fn local_address(&self, _: Endpoint) -> Option<SocketAddr> { None }
    pub(crate) fn deadline(&self) -> Option<Instant> { None }
    pub(crate) fn set_stall_timeout(&mut self, _: Duration) {}
    pub(crate) fn listen(&mut self, _: Instant, _: SocketAddr) -> io::Result<()> { Err(io::ErrorKind::Unsupported.into()) }
    pub(crate) fn dial(&mut self, _: Instant, _: &[SocketAddr]) {}
    pub(crate) fn request(&mut self, _: Instant, request: Request, _: &mut Tap) -> Option<Request> { Some(request) }
    pub(crate) fn transmit(&mut self, _: Instant, _: &Transmit, _: &[u8], _: &mut Tap) -> Option<bool> { None }
    pub(crate) fn next_input(&mut self, _: &Alarm, _: &mut Tap) -> Option<NodeInput<'static>> { None }
    pub(crate) fn take_turn(&mut self) {}
    pub(crate) fn handle_timeout(&mut self, _: Instant) {}
    pub(crate) fn flush(&mut self, _: Instant) {}
    pub(crate) fn close(&mut self, _: Instant, _: &mut Tap) {}
}
