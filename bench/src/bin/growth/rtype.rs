use bytes::BytesMut;
use rtype_packets::{Datagram, Dialect, EntityType, InputMask, Message, Packet};
use rtype_session::{Server, ServerConfig, ServerEvent};
use tickwire_core::{Input, Instant, Machine, Peer};

use crate::host::Host;
use crate::script::{IDLE_TIMEOUT, MAX_CLIENTS, Subject, address};

const DIALECT: Dialect = Dialect::Released;

/// Nobody has a ship, which would make each join and leave a broadcast.
impl Subject for Server {
    const ANNOUNCES: bool = false;

    fn create() -> Self {
        let config = ServerConfig::new(DIALECT, [7; 32]).max_clients(MAX_CLIENTS);
        Self::new(config.idle_timeout(IDLE_TIMEOUT).refresh_interval(IDLE_TIMEOUT))
    }

    fn play(&mut self, _: Instant, _: ServerEvent) {}

    fn client_count(&self) -> usize {
        self.players().len()
    }

    fn join(host: &mut Host<Self>, number: u64) {
        let login = datagram(1, Message::Login { username: "pilot".parse().unwrap() });
        host.server.handle(host.now, Input::data(Self::peer(number), &login));
        let mut login_ok = BytesMut::new();
        host.server.poll_transmit(host.now, &mut login_ok).unwrap();
        let seq = Packet::decode(DIALECT, &login_ok).unwrap().seq;
        host.hear(number, &datagram(seq, Message::Ack { acked_sequence_id: Some(seq) }));
    }

    fn ping() -> Vec<u8> {
        datagram(2, Message::Input { input_mask: InputMask::NONE }).to_vec()
    }

    fn count_its_own(host: &mut Host<Self>, samples: &[u64], _: &[u64]) {
        let input = datagram(3, Message::Input { input_mask: InputMask::ALL });
        host.count("an input", samples, |host, &number| host.hear(number, &input));
        let mut enemy = 0;
        host.count_broadcast("a spawn", &[()], |host, ()| {
            enemy = host.server.spawn(EntityType::enemy(DIALECT), 0.0, 0.0).unwrap();
            host.drain();
        });
        host.count_broadcast("a move", &[1.0, 2.0], |host, &x| {
            host.server.move_to(enemy, x, 0.0).unwrap();
            host.drain();
        });
    }

    fn leave(host: &mut Host<Self>, number: u64) {
        host.hear(number, &datagram(4, Message::Disconnect));
    }

    fn peer(number: u64) -> Peer {
        address(number).into()
    }
}

fn datagram(seq: u32, message: Message) -> Datagram {
    Packet::new(seq, message).encode(DIALECT).unwrap()
}
