//! What a server needs to take browsers: which pages may connect, and a certificate that they accept.

mod certificate;
mod door;
mod origins;

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::SystemTime;

use self::certificate::ShortLived;
pub(crate) use self::door::Door;
pub use self::origins::Origins;
use crate::{ConfigError, Fingerprint};

/// A server's terms for browsers. Give it to [`ServerConfig::webtransport`](crate::ServerConfig::webtransport).
///
/// A browser pins only a certificate that lasts two weeks at most. So browsers get one of their
/// own, which [`renew`](Self::renew) replaces, and the fingerprint that native clients pin stays as
/// it is. Clones share that certificate.
#[derive(Clone, Debug)]
pub struct Browsers {
    origins: Arc<Origins>,
    own_page: Option<SocketAddr>,
    certificate: Arc<ShortLived>,
}

impl Browsers {
    /// Takes pages from these origins, and makes the first certificate. `now` is the calendar time.
    pub fn new(origins: Origins, now: SystemTime) -> Result<Self, ConfigError> {
        let certificate = Arc::new(ShortLived::new(now)?);
        Ok(Self { origins: Arc::new(origins), own_page: None, certificate })
    }

    /// Also takes the pages that the server itself serves, from a TCP socket bound to `address`.
    #[must_use]
    pub fn own_page(self, address: SocketAddr) -> Self {
        Self { own_page: Some(address), ..self }
    }

    /// Replaces the certificate if it is six days old, and gives the fingerprints to publish: that
    /// of the one in use, and that of the next. Call it at least once a day. Nobody is dropped.
    pub fn renew(&self, now: SystemTime) -> Result<[Fingerprint; 2], ConfigError> {
        self.certificate.renew(now)
    }

    /// Whether a request may connect, given its `Origin` header and the host that it asked for,
    /// with any port. One with no `Origin` may, since it comes from no page.
    pub fn allows(&self, origin: Option<&[u8]>, host: &str) -> bool {
        origin.is_none_or(|origin| self.origins.allows(origin, host, self.own_page))
    }
}
