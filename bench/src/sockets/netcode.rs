//! renet with renet_netcode, which encrypts and acknowledges, run once a tick as its examples are.

use std::net::SocketAddr;
use std::time::{Duration, Instant, SystemTime};

use bytes::Bytes;
use renet::DefaultChannel::Unreliable;
use renet::{ConnectionConfig, RenetClient, RenetServer};
use renet_netcode::{
    ClientAuthentication, NetcodeClientTransport, NetcodeServerTransport, ServerAuthentication,
    ServerConfig,
};

use super::{
    CLIENTS, Client, INPUT, SNAPSHOT, Server, TICK, loopback_socket, server_socket, sleep_until,
};

pub(super) const KIND: &str = "renet";

struct NetcodeServer {
    server: RenetServer,
    transport: NetcodeServerTransport,
    address: SocketAddr,
}

struct NetcodeClient {
    client: RenetClient,
    transport: NetcodeClientTransport,
}

pub(super) fn server() -> Box<dyn Server> {
    let socket = server_socket();
    let address = socket.local_addr().unwrap();
    let config = ServerConfig {
        current_time: calendar_time(),
        max_clients: CLIENTS,
        protocol_id: 0,
        public_addresses: vec![address],
        // Clients make their own tokens. Packets are encrypted all the same.
        authentication: ServerAuthentication::Unsecure,
    };
    let transport = NetcodeServerTransport::new(config, socket).unwrap();
    Box::new(NetcodeServer {
        server: RenetServer::new(ConnectionConfig::default()),
        transport,
        address,
    })
}

pub(super) fn client(server_addr: SocketAddr, number: usize) -> Box<dyn Client> {
    let client_id = number as u64;
    let token =
        ClientAuthentication::Unsecure { protocol_id: 0, client_id, server_addr, user_data: None };
    let transport = NetcodeClientTransport::new(calendar_time(), token, loopback_socket()).unwrap();
    Box::new(NetcodeClient { client: RenetClient::new(ConnectionConfig::default()), transport })
}

impl Server for NetcodeServer {
    fn invitation(&self) -> String {
        format!("{KIND} {}", self.address)
    }

    fn tick(&mut self, at: Instant) -> usize {
        sleep_until(at);
        self.server.update(TICK);
        self.transport.update(TICK, &mut self.server).unwrap();
        while self.server.get_event().is_some() {}
        let mut inputs = 0;
        for client in self.server.clients_id() {
            while let Some(input) = self.server.receive_message(client, Unreliable) {
                inputs += usize::from(*input == INPUT);
            }
        }
        self.server.broadcast_message(Unreliable, Bytes::from_static(&SNAPSHOT));
        self.transport.send_packets(&mut self.server);
        inputs
    }
}

impl Client for NetcodeClient {
    fn frame(&mut self) -> usize {
        self.client.update(TICK);
        _ = self.transport.update(TICK, &mut self.client);
        let mut snapshots = 0;
        while let Some(snapshot) = self.client.receive_message(Unreliable) {
            snapshots += usize::from(*snapshot == SNAPSHOT);
        }
        if self.client.is_connected() {
            self.client.send_message(Unreliable, Bytes::from_static(&INPUT));
        }
        _ = self.transport.send_packets(&mut self.client);
        snapshots
    }
}

fn calendar_time() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap()
}
