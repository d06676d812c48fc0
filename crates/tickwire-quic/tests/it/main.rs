//! The QUIC layer in virtual time: in the simulator, and against a peer that breaks the rules.

#[cfg(feature = "webtransport")]
mod browsers;
mod certificates;
mod congestion;
mod connections;
mod games;
mod hostile;
mod load;
mod raw;
#[expect(dead_code, reason = "shared with the simulator's tests")]
#[path = "../../../tickwire-sim/tests/it/toys.rs"]
mod toys;

use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::time::Duration;

use tickwire_quic::{ClientConfig, Identity, ServerConfig};
use tickwire_sim::Conditions;

const SERVER: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::new(192, 0, 2, 1)), 7000);
const ALPN: &str = "toy/1";

fn ms(millis: u64) -> Duration {
    Duration::from_millis(millis)
}

/// 75 ± 15 ms each way.
fn far() -> Conditions {
    Conditions::default().latency(ms(75)).jitter(ms(15))
}

fn configs() -> (ServerConfig, ClientConfig) {
    let identity = Identity::from_seed([1; 32]).unwrap();
    let server = ServerConfig::new(ALPN, &identity).unwrap();
    (server, ClientConfig::pinned(ALPN, identity.fingerprint()).unwrap())
}
