//! Routers that share one public address, as Linux's connection tracking does it.
//!
//! A router remembers each flow: a public port and a remote address. A packet from outside gets in
//! only along a flow that the host behind the router has started.

use std::collections::BTreeMap;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use tickwire_core::Instant;

/// How long a silent flow is remembered. Home routers keep one from 30 s to a few minutes.
const FLOW_LIFETIME: Duration = Duration::from_secs(30);
/// The ports that a router picks from. They lie below those that hosts pick.
const PICKED_PORTS: std::ops::Range<u16> = 20_000..40_000;

/// A kind of router. See [`Sim::put_behind_nat`](crate::Sim::put_behind_nat).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Nat {
    /// Keeps a socket's port for every destination, and drops what nobody asked for.
    Home,
    /// As `Home`, but with no firewall in front of the router itself. A packet that nobody asked for
    /// starts a flow to the router, so the host's own packets to that sender get another port.
    Open,
    /// As `Home`, but with a new port for each destination.
    Symmetric,
}

pub(crate) struct Router {
    kind: Nat,
    pub(crate) host: IpAddr,
    pub(crate) public: IpAddr,
    /// By the remote address and the public port.
    flows: BTreeMap<(SocketAddr, u16), Flow>,
    picked: usize,
}

struct Flow {
    /// `None` if it leads to the router itself.
    host_port: Option<u16>,
    used_at: Instant,
}

impl Router {
    pub(crate) fn new(kind: Nat, host: IpAddr, public: IpAddr) -> Self {
        Self { kind, host, public, flows: BTreeMap::new(), picked: 0 }
    }

    /// The address that `remote` sees for a packet from the host's `port`.
    pub(crate) fn outwards(&mut self, now: Instant, port: u16, remote: SocketAddr) -> SocketAddr {
        self.forget_old_flows(now);
        let mut to_remote = self.flows.range((remote, 0)..=(remote, u16::MAX));
        let known = to_remote.find(|(_, flow)| flow.host_port == Some(port));
        let public_port = match known {
            Some((&(_, public_port), _)) => public_port,
            None if self.kind != Nat::Symmetric && !self.flows.contains_key(&(remote, port)) => {
                port
            }
            None => {
                self.picked += 1;
                PICKED_PORTS.start + (self.picked % PICKED_PORTS.len()) as u16
            }
        };
        self.flows.insert((remote, public_port), Flow { host_port: Some(port), used_at: now });
        (self.public, public_port).into()
    }

    /// Where a packet from `remote` to the public `port` goes, if it gets in.
    pub(crate) fn inwards(
        &mut self,
        now: Instant,
        remote: SocketAddr,
        port: u16,
    ) -> Option<SocketAddr> {
        self.forget_old_flows(now);
        if self.kind == Nat::Open {
            self.flows.entry((remote, port)).or_insert(Flow { host_port: None, used_at: now });
        }
        let flow = self.flows.get_mut(&(remote, port))?;
        flow.used_at = now;
        Some((self.host, flow.host_port?).into())
    }

    fn forget_old_flows(&mut self, now: Instant) {
        self.flows.retain(|_, flow| now - flow.used_at < FLOW_LIFETIME);
    }
}
