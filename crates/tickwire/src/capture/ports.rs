//! Counts the packets on each port, to help a user who named the wrong one.

use std::cmp::Reverse;

use super::Transport;
use super::packet::Packet;

#[derive(Debug)]
pub(crate) struct PortCounts(Vec<[u64; 2]>);

impl PortCounts {
    /// Ports and their packets, the busiest first.
    pub(crate) fn busiest(&self) -> Vec<(Transport, u16, u64)> {
        let mut ports: Vec<_> = (self.0.iter().zip(0..=u16::MAX))
            .flat_map(|(&[tcp, udp], port)| {
                [(Transport::Tcp, port, tcp), (Transport::Udp, port, udp)]
            })
            .filter(|&(.., packets)| packets > 0)
            .collect();
        ports.sort_by_key(|&(.., packets)| Reverse(packets));
        ports
    }

    pub(super) fn count(&mut self, packet: &Packet<'_>) {
        let (source, destination) = (packet.source.port(), packet.destination.port());
        let transport = packet.transport() as usize;
        self.0[usize::from(source)][transport] += 1;
        self.0[usize::from(destination)][transport] += u64::from(source != destination);
    }
}

impl Default for PortCounts {
    fn default() -> Self {
        Self(vec![[0; 2]; 1 << 16])
    }
}
