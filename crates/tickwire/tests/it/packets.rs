//! Builds captures byte by byte, with none of the libraries that read them.

use serde_json::{Value, json};

pub(crate) const ETHERNET: u16 = 1;
pub(crate) const RAW: u16 = 101;

pub(crate) const FIN: u8 = 0x01;
pub(crate) const SYN: u8 = 0x02;
pub(crate) const RST: u8 = 0x04;
pub(crate) const ACK: u8 = 0x10;

/// The way a packet goes between a client's port on 10.0.0.2 and a server on 10.0.0.1.
#[derive(Clone, Copy)]
pub(crate) enum Way {
    Up(u16),
    Down(u16),
}

pub(crate) const UP: Way = Way::Up(40000);
pub(crate) const DOWN: Way = Way::Down(40000);

impl Way {
    fn hosts(self) -> [u8; 2] {
        if matches!(self, Self::Up(_)) { [2, 1] } else { [1, 2] }
    }

    fn ports(self, server: u16) -> Vec<u8> {
        match self {
            Self::Up(client) => [client, server].map(u16::to_be_bytes).concat(),
            Self::Down(client) => [server, client].map(u16::to_be_bytes).concat(),
        }
    }

    /// `fragment` is the header's flags and offset.
    pub(crate) fn ipv4(self, protocol: u8, fragment: u16, payload: &[u8]) -> Vec<u8> {
        let [source, destination] = self.hosts();
        let length = u16::try_from(20 + payload.len()).unwrap_or(0);
        let words = [0x4500, length, 7, fragment].map(u16::to_be_bytes).concat();
        [&words, &[64, protocol, 0, 0, 10, 0, 0, source, 10, 0, 0, destination][..], payload]
            .concat()
    }

    pub(crate) fn ipv6(self, next_header: u8, payload: &[u8]) -> Vec<u8> {
        let hosts = self.hosts().map(|host| u128::from(host).to_be_bytes()).concat();
        let [high, low] = (payload.len() as u16).to_be_bytes();
        [&[0x60, 0, 0, 0, high, low, next_header, 64][..], &hosts, payload].concat()
    }

    pub(crate) fn bare_udp(self, payload: &[u8]) -> Vec<u8> {
        [&self.ports(8080), &(8 + payload.len() as u16).to_be_bytes()[..], &[0, 0], payload]
            .concat()
    }

    pub(crate) fn udp(self, payload: &[u8]) -> Vec<u8> {
        self.ipv4(17, 0, &self.bare_udp(payload))
    }

    pub(crate) fn tcp(self, flags: u8, seq: u32, ack: u32, payload: &[u8]) -> Vec<u8> {
        let numbers = [seq, ack].map(u32::to_be_bytes).concat();
        let rest = [0x50, flags, 0xff, 0xff, 0, 0, 0, 0];
        self.ipv4(6, 0, &[&self.ports(8090), &numbers, &rest[..], payload].concat())
    }
}

/// A handshake after which both sides' bytes start at `first`.
pub(crate) fn handshake(first: u32) -> Vec<Vec<u8>> {
    let syn = first.wrapping_sub(1);
    vec![UP.tcp(SYN, syn, 0, &[]), DOWN.tcp(SYN | ACK, syn, first, &[])]
}

pub(crate) fn ethernet(ip: &[u8]) -> Vec<u8> {
    let mut frame = [&[2; 12][..], &[8, 0], ip].concat();
    frame.resize(frame.len().max(60), 0);
    frame
}

/// A pcap of raw IP packets, a millisecond apart.
pub(crate) fn pcap(packets: &[Vec<u8>]) -> Vec<u8> {
    Pcap::default().file(packets)
}

pub(crate) struct Pcap {
    pub(crate) link_type: u16,
    pub(crate) big_endian: bool,
    pub(crate) nanoseconds: bool,
    pub(crate) snap_length: u32,
    pub(crate) millis_apart: u32,
}

impl Default for Pcap {
    fn default() -> Self {
        Self {
            link_type: RAW,
            big_endian: false,
            nanoseconds: false,
            snap_length: 1 << 18,
            millis_apart: 1,
        }
    }
}

impl Pcap {
    pub(crate) fn file(&self, packets: &[Vec<u8>]) -> Vec<u8> {
        let order = Order(self.big_endian);
        let (magic, unit) =
            if self.nanoseconds { (0xa1b2_3c4d, 1_000_000) } else { (0xa1b2_c3d4, 1_000) };
        let mut file =
            order.words(&[magic, order.pair(2, 4), 0, 0, self.snap_length, self.link_type.into()]);
        for (packet, index) in packets.iter().zip(0..) {
            let (millis, length) = (index * self.millis_apart, packet.len() as u32);
            let captured = length.min(self.snap_length);
            file.extend(order.words(&[
                1_700_000_000 + millis / 1000,
                millis % 1000 * unit,
                captured,
                length,
            ]));
            file.extend(&packet[..captured as usize]);
        }
        file
    }
}

/// Writes numbers and pcapng blocks, big-endian if true.
#[derive(Clone, Copy)]
pub(crate) struct Order(pub(crate) bool);

impl Order {
    pub(crate) fn section(self, comment: &str) -> Vec<u8> {
        let head = self.words(&[0x1a2b_3c4d, self.pair(1, 0), u32::MAX, u32::MAX]);
        self.block(0x0a0d_0d0a, &[head, self.option(1, comment.as_bytes())].concat())
    }

    pub(crate) fn interface(self, link_type: u16, resolution: u8, offset: i64) -> Vec<u8> {
        let offset = if self.0 { offset.to_be_bytes() } else { offset.to_le_bytes() };
        let head = self.words(&[self.pair(link_type, 0), 0]);
        self.block(1, &[head, self.option(9, &[resolution]), self.option(14, &offset)].concat())
    }

    pub(crate) fn packet(self, interface: u32, ticks: u64, packet: &[u8]) -> Vec<u8> {
        let length = packet.len() as u32;
        let head = self.words(&[interface, (ticks >> 32) as u32, ticks as u32, length, length]);
        self.block(6, &[&head, packet].concat())
    }

    /// A Packet Block, which also counts drops.
    pub(crate) fn old_packet(self, interface: u16, ticks: u64, packet: &[u8]) -> Vec<u8> {
        let enhanced = self.packet(self.pair(interface, 3), ticks, packet);
        self.block(2, &enhanced[8..enhanced.len() - 4])
    }

    pub(crate) fn simple_packet(self, packet: &[u8]) -> Vec<u8> {
        self.block(3, &[&self.words(&[packet.len() as u32]), packet].concat())
    }

    pub(crate) fn block(self, kind: u32, body: &[u8]) -> Vec<u8> {
        let body = padded(body);
        let length = 12 + body.len() as u32;
        [self.words(&[kind, length]), body, self.words(&[length])].concat()
    }

    fn option(self, code: u16, value: &[u8]) -> Vec<u8> {
        [self.words(&[self.pair(code, value.len() as u16)]), padded(value)].concat()
    }

    fn pair(self, first: u16, second: u16) -> u32 {
        let (high, low) = if self.0 { (first, second) } else { (second, first) };
        u32::from(high) << 16 | u32::from(low)
    }

    fn words(self, words: &[u32]) -> Vec<u8> {
        words
            .iter()
            .flat_map(|word| if self.0 { word.to_be_bytes() } else { word.to_le_bytes() })
            .collect()
    }
}

fn padded(bytes: &[u8]) -> Vec<u8> {
    [bytes, &[0; 3][..bytes.len().wrapping_neg() % 4]].concat()
}

/// An R-Type INPUT, and its JSON.
pub(crate) fn input(seq: u8) -> ([u8; 8], Value) {
    ([5, 8, 0, seq, 0, 0, 0, 8], json!({"op": "INPUT", "seq": seq, "input_mask": 8}))
}

/// A bnet chat frame, and its JSON.
pub(crate) fn chat(text: &str) -> (Vec<u8>, Value) {
    (frame(&field(122, &field(1, text.as_bytes()))), json!({"chat_cmsg": {"text": text}}))
}

pub(crate) fn frame(envelope: &[u8]) -> Vec<u8> {
    [&(envelope.len() as u32).to_be_bytes(), envelope].concat()
}

/// A length-delimited protobuf field.
pub(crate) fn field(number: usize, value: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    for mut varint in [number << 3 | 2, value.len()] {
        while varint >= 0x80 {
            bytes.push(varint as u8 | 0x80);
            varint >>= 7;
        }
        bytes.push(varint as u8);
    }
    [&bytes, value].concat()
}
