//! A bad link between one client and one server, on loopback.

use std::net::SocketAddr;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::UdpSocket;
use tokio::time::{Instant, sleep_until};

/// How long a packet may wait for the slow link before it is dropped.
const BUFFER: Duration = Duration::from_millis(50);

/// Starts a relay that loses `loss_percent` of the packets each way, and gives its address.
pub(crate) async fn relay(
    server: SocketAddr,
    loss_percent: u64,
    bytes_per_second: u32,
) -> SocketAddr {
    let socket = Arc::new(UdpSocket::bind("127.0.0.1:0").await.unwrap());
    let address = socket.local_addr().unwrap();
    tokio::spawn(async move {
        let (mut buf, mut client, mut busy_until, mut random) =
            ([0; 2048], server, Instant::now(), 1u64);
        while let Ok((size, from)) = socket.recv_from(&mut buf).await {
            random = random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            let now = Instant::now();
            if (random >> 33) % 100 < loss_percent || (from == server && busy_until > now + BUFFER)
            {
                continue;
            }
            if from == server {
                busy_until =
                    busy_until.max(now) + Duration::from_secs(size as u64) / bytes_per_second;
                let (socket, packet) = (socket.clone(), buf[..size].to_vec());
                tokio::spawn(async move {
                    sleep_until(busy_until).await;
                    _ = socket.send_to(&packet, client).await;
                });
            } else {
                client = from;
                _ = socket.send_to(&buf[..size], server).await;
            }
        }
    });
    address
}
