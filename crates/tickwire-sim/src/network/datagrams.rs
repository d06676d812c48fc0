//! Datagrams, from one socket through any routers to another.

use std::net::{IpAddr, SocketAddr};

use bytes::Bytes;
use tickwire_core::{Input, Transport};

use super::nat::Router;
use super::{Event, Network, Owner};
use crate::RecordKind;

impl Network {
    pub(crate) fn add_router(&mut self, router: Router) {
        self.routers.retain(|_, old| old.host != router.host);
        self.public_addresses.insert(router.host, router.public);
        self.routers.insert(router.public, router);
    }

    /// The host that packets to `ip` are meant for.
    pub(crate) fn host_at(&self, ip: IpAddr) -> IpAddr {
        self.routers.get(&ip).map_or(ip, |router| router.host)
    }

    pub(super) fn send_datagram(
        &mut self,
        owner: Owner,
        source: SocketAddr,
        destination: SocketAddr,
        bytes: Bytes,
    ) {
        self.see_datagram(owner, (source, destination), &bytes);
        // A private address leads nowhere from outside.
        if self.public_addresses.contains_key(&destination.ip()) && destination.ip() != source.ip()
        {
            return;
        }
        let route = (source.ip(), self.host_at(destination.ip()));
        let public = self.public_addresses.get(&source.ip()).filter(|_| route.0 != route.1);
        let router = public.and_then(|public| self.routers.get_mut(public));
        let source = router.map_or(source, |it| it.outwards(self.now, source.port(), destination));
        let arrivals = self.links.unreliable_arrivals(self.now, route, bytes.len());
        for at in arrivals.into_iter().flatten() {
            self.agenda.add(at, Event::Datagram { source, destination, bytes: bytes.clone() });
        }
    }

    pub(super) fn deliver_datagram(
        &mut self,
        source: SocketAddr,
        destination: SocketAddr,
        bytes: Bytes,
    ) {
        let destination = match self.routers.get_mut(&destination.ip()) {
            Some(router) => router.inwards(self.now, source, destination.port()),
            None => Some(destination),
        };
        if let Some(destination) = destination
            && let Some(&owner) = self.owners.get(&(Transport::Datagrams, destination))
        {
            self.see_datagram(owner, (source, destination), &bytes);
            self.tell(owner, Input::data(source.into(), bytes));
        }
    }

    /// A carrier's packets are left out, since it notes the messages in them.
    fn see_datagram(&mut self, owner: Owner, route: (SocketAddr, SocketAddr), bytes: &Bytes) {
        if self.first_carrier_endpoint.is_none_or(|first| owner.1 < first) {
            self.see(owner, Transport::Datagrams, route, RecordKind::Data(bytes.clone()));
        }
    }
}
