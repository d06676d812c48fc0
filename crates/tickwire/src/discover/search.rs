//! Asks for servers at one address, or on every network that this machine is on.
//!
//! A datagram to 255.255.255.255 leaves by the default route alone. So for that address each
//! interface is also asked, at its own network's broadcast address.

use std::collections::BTreeSet;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use anyhow::{Context, Error, Result};
use arena_session::discovery::{FoundServer, Seeker, SeekerConfig, SeekerEvent};
use bytes::BytesMut;
use futures_util::future::join_all;
use if_addrs::IfAddr;
use tickwire_core::{Input, Instant, Machine};
use tokio::net::UdpSocket;
use tokio::time::timeout_at;

use crate::runtime::random;

/// Far more than the longest answer.
const MAX_DATAGRAM_LEN: usize = 2048;

#[derive(Default)]
pub(super) struct Findings {
    /// In order of address.
    pub(super) servers: Vec<FoundServer>,
    /// Why some networks could not be asked.
    pub(super) failures: Vec<Error>,
}

/// Fails if nobody could be asked.
pub(super) async fn search(to: SocketAddr, duration: Duration) -> Result<Findings> {
    if to.ip() == Ipv4Addr::BROADCAST {
        return search_everywhere(to.port(), duration).await;
    }
    let any: IpAddr =
        if to.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    Ok(Findings { servers: ask(any, to, duration).await?, failures: Vec::new() })
}

async fn search_everywhere(port: u16, duration: Duration) -> Result<Findings> {
    let interfaces = if_addrs::get_if_addrs().context("cannot list the network interfaces")?;
    let ask_at = |from: Ipv4Addr, to: Ipv4Addr| ask(from.into(), (to, port).into(), duration);
    let networks = interfaces.iter().filter(|it| it.is_oper_up()).filter_map(|it| match &it.addr {
        // A network of one or two addresses has none for broadcasts.
        IfAddr::V4(own) if !own.is_loopback() && own.prefixlen < 31 => {
            let asked = ask_at(own.ip, own.ip | !own.netmask);
            Some(async move { asked.await.with_context(|| it.name.clone()) })
        }
        _ => None,
    });
    let (networks, default_route, loopback) = tokio::join!(
        join_all(networks),
        ask_at(Ipv4Addr::UNSPECIFIED, Ipv4Addr::BROADCAST),
        ask_at(Ipv4Addr::LOCALHOST, Ipv4Addr::LOCALHOST),
    );

    let mut findings = Findings { servers: loopback.unwrap_or_default(), failures: Vec::new() };
    let has_asked_a_network = networks.iter().any(Result::is_ok);
    for outcome in networks {
        match outcome {
            Ok(servers) => findings.servers.extend(servers),
            Err(error) => findings.failures.push(error),
        }
    }
    match default_route {
        Ok(servers) => findings.servers.extend(servers),
        // A network of its own, as at a LAN party, often has no default route.
        Err(_) if has_asked_a_network => {}
        Err(error) if findings.servers.is_empty() => return Err(error),
        Err(error) => findings.failures.push(error),
    }
    let own_addresses: Vec<_> = interfaces.iter().map(|it| it.ip()).collect();
    keep_each_once(&mut findings.servers, &own_addresses);
    Ok(findings)
}

/// A server on this machine answers at each of its addresses. One that others can use is kept.
fn keep_each_once(servers: &mut Vec<FoundServer>, own_addresses: &[IpAddr]) {
    servers.sort_by_key(|it| (it.address.ip().is_loopback(), it.address));
    let mut seen = BTreeSet::new();
    servers.retain(|it| {
        let other_machine = Some(it.address.ip()).filter(|ip| !own_addresses.contains(ip));
        seen.insert((other_machine, it.address.port(), it.fingerprint))
    });
    servers.sort_by_key(|it| it.address);
}

async fn ask(from: IpAddr, to: SocketAddr, duration: Duration) -> Result<Vec<FoundServer>> {
    let config = SeekerConfig::default().timeout(duration);
    let mut seeker = Seeker::new(Instant::ZERO, config, to, u32::from_le_bytes(random()?));
    let outcome = drive(&mut seeker, from, to).await;
    match outcome {
        Err(error) if seeker.servers().len() == 0 => {
            Err(error).with_context(|| format!("cannot ask at {to}"))
        }
        _ => Ok(seeker.servers().cloned().collect()),
    }
}

/// A game's driver takes a failed send for a lost datagram. Here it is the answer, so this has a
/// loop of its own.
async fn drive(seeker: &mut Seeker, from: IpAddr, to: SocketAddr) -> io::Result<()> {
    let socket = UdpSocket::bind((from, 0)).await?;
    socket.set_broadcast(to.is_ipv4())?;
    let start = tokio::time::Instant::now();
    let now = || Instant::ZERO + start.elapsed();
    let mut received = [0; MAX_DATAGRAM_LEN];
    loop {
        let mut request = BytesMut::new();
        if seeker.poll_transmit(now(), &mut request).is_some() {
            socket.send_to(&request, to).await?;
        }
        seeker.handle(now(), Input::Timeout);
        if std::iter::from_fn(|| seeker.poll_event()).any(|it| it == SeekerEvent::Finished) {
            return Ok(());
        }
        let wake = start + (seeker.poll_timeout().unwrap_or_else(now) - Instant::ZERO);
        // A failed receive is some systems' way to say that one host has no server.
        if let Ok(Ok((len, sender))) = timeout_at(wake, socket.recv_from(&mut received)).await {
            seeker.handle(now(), Input::Data(sender.into(), received[..len].into()));
        }
    }
}
