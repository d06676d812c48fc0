//! Plain datagrams, one system call each, with no encryption and no acknowledgement.

use std::collections::BTreeSet;
use std::net::{SocketAddr, UdpSocket};
use std::time::Instant;

use super::{Client, INPUT, SNAPSHOT, Server, loopback_socket, server_socket, sleep_until};

struct BareServer {
    socket: UdpSocket,
    clients: BTreeSet<SocketAddr>,
}

struct BareClient {
    socket: UdpSocket,
    server: SocketAddr,
}

pub(super) fn server() -> Box<dyn Server> {
    Box::new(BareServer { socket: server_socket(), clients: BTreeSet::new() })
}

pub(super) fn client(server: SocketAddr) -> Box<dyn Client> {
    Box::new(BareClient { socket: loopback_socket(), server })
}

impl Server for BareServer {
    fn invitation(&self) -> String {
        format!("bare {}", self.socket.local_addr().unwrap())
    }

    fn tick(&mut self, at: Instant) -> usize {
        sleep_until(at);
        let (mut buf, mut inputs) = ([0; 2048], 0);
        while let Ok((size, from)) = self.socket.recv_from(&mut buf) {
            self.clients.insert(from);
            inputs += usize::from(buf[..size] == INPUT);
        }
        self.clients.iter().for_each(|client| _ = self.socket.send_to(&SNAPSHOT, client));
        inputs
    }
}

impl Client for BareClient {
    fn frame(&mut self) -> usize {
        let (mut buf, mut snapshots) = ([0; 2048], 0);
        while let Ok(size) = self.socket.recv(&mut buf) {
            snapshots += usize::from(buf[..size] == SNAPSHOT);
        }
        _ = self.socket.send_to(&INPUT, self.server);
        snapshots
    }
}
