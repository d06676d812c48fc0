//! Stands in for WebTransport when the feature is off. There is never a door.

#[derive(Debug)]
pub(crate) enum Door {}

#[rustfmt::skip]
impl Door {
    pub(crate) fn add_to(&self, _: &mut rustls::ServerConfig) { match *self {} }
    pub(crate) fn settings(&self) -> Vec<u8> { match *self {} }
    pub(crate) fn answer(&self, _: &[u8]) -> Option<Result<Vec<u8>, Vec<u8>>> { match *self {} }
}
