//! Which pages may connect. Without this check, any site could use its visitors to reach a server
//! on their own machine or network.

use std::net::{IpAddr, SocketAddr};

use url::{Host, Url};

use crate::ConfigError;

/// The sites whose pages may connect. By default there are none.
#[derive(Clone, Debug, Default)]
pub struct Origins {
    is_any: bool,
    listed: Vec<url::Origin>,
}

impl Origins {
    /// Adds a site, such as `https://example.com` or `http://localhost:5173`. `*` stands for all.
    pub fn allow(mut self, origin: &str) -> Result<Self, ConfigError> {
        if origin == "*" {
            return Ok(Self { is_any: true, ..self });
        }
        let is_site = |url: &Url| url.path() == "/" && !origin.contains('*');
        let site = Url::parse(origin).ok().filter(is_site).map(|url| url.origin());
        let site = site.filter(url::Origin::is_tuple).ok_or_else(|| {
            ConfigError::new(&format!(
                "{origin:?} is not an origin: write a scheme, a host and any port, such as \
                 https://example.com or http://localhost:5173"
            ))
        })?;
        self.listed.push(site);
        Ok(self)
    }

    pub(super) fn allows(&self, origin: &[u8], host: &str, own_page: Option<SocketAddr>) -> bool {
        let page = str::from_utf8(origin).ok().and_then(|origin| Url::parse(origin).ok());
        self.is_any
            || page.is_some_and(|page| {
                self.listed.contains(&page.origin())
                    || own_page.is_some_and(|bound| is_own(&page, host, bound))
            })
    }
}

/// A server does not know its own names, so a page is its own if it came from the host that it now
/// dials. On loopback the names are known, and a site that points its name there is not let in.
fn is_own(page: &Url, host: &str, bound: SocketAddr) -> bool {
    if page.port_or_known_default() != Some(bound.port()) {
        return false;
    }
    if !bound.ip().is_loopback() {
        let Ok(dialled) = Url::parse(&format!("https://{host}")) else { return false };
        let names = (page.host_str(), dialled.host_str());
        return names.0 == names.1 || names == (Some("localhost"), Some("127.0.0.1"));
    }
    match page.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(ip)) => IpAddr::from(ip) == bound.ip(),
        Some(Host::Ipv6(ip)) => IpAddr::from(ip) == bound.ip(),
        None => false,
    }
}
