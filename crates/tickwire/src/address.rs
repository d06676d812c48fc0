//! An ADDR argument: `HOST:PORT`, or a host alone for the usual port.

use std::net::{IpAddr, SocketAddr};

use anyhow::{Context, Result};

use crate::exit::Usage;

/// The host, without any brackets, and the port.
pub(crate) fn split(text: &str, usual_port: u16) -> Result<(&str, u16), Usage> {
    let bare = text.trim_start_matches('[').trim_end_matches(']');
    let parts = match text.rsplit_once(':') {
        Some((host, port)) if bare.parse::<IpAddr>().is_err() => {
            port.parse().ok().map(|port| (host.trim_start_matches('[').trim_end_matches(']'), port))
        }
        _ => Some((bare, usual_port)),
    };
    let is_host = |host: &str| !host.contains('/') && host.contains(|c: char| !c.is_ascii_digit());
    parts.filter(|(host, _)| is_host(host)).ok_or_else(|| {
        Usage(format!("{text:?} is not an address; write HOST:PORT, such as 127.0.0.1:{usual_port} or [::1]:{usual_port}"))
    })
}

/// Every address of the host, IPv4 first. There is at least one.
pub(crate) async fn resolve_all(text: &str, usual_port: u16) -> Result<Vec<SocketAddr>> {
    let found = tokio::net::lookup_host(split(text, usual_port)?).await;
    let mut found: Vec<_> = found.with_context(|| format!("cannot look up {text}"))?.collect();
    anyhow::ensure!(!found.is_empty(), "{text} has no address");
    found.sort_by_key(SocketAddr::is_ipv6);
    Ok(found)
}

pub(crate) async fn resolve(text: &str, usual_port: u16) -> Result<SocketAddr> {
    Ok(resolve_all(text, usual_port).await?[0])
}

pub(crate) fn cannot_listen(address: SocketAddr, flag: &str) -> String {
    format!("cannot listen on {address} (see {flag})")
}

#[cfg(test)]
mod tests {
    use super::split;

    #[test]
    fn addresses_are_read_as_people_type_them() {
        for (text, host, port) in [
            ("localhost", "localhost", 7),
            ("localhost:0", "localhost", 0),
            ("127.0.0.1:80", "127.0.0.1", 80),
            ("::1", "::1", 7),
            ("[::1]", "::1", 7),
            ("[::1]:80", "::1", 80),
        ] {
            assert_eq!(split(text, 7).unwrap(), (host, port));
        }
        for text in ["", "8080", ":8080", "localhost:", "localhost:99999", "http://localhost:80"] {
            assert!(split(text, 7).is_err(), "{text}");
        }
    }
}
