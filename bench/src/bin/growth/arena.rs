use std::time::Duration;

use arena_packets::{Features, List, Packet};
use arena_session::room::StartRule;
use arena_session::{Server, ServerConfig, ServerEvent};
use tickwire_core::Instant;

use crate::host::Host;
use crate::script::{IDLE_TIMEOUT, MAX_CLIENTS, Subject, opened};

impl Subject for Server {
    const ANNOUNCES: bool = true;

    fn create() -> Self {
        let config = ServerConfig::default().max_clients(MAX_CLIENTS).idle_timeout(IDLE_TIMEOUT);
        Self::new(config.start_rule(StartRule::HostAnyTime).countdown(Duration::ZERO))
    }

    fn play(&mut self, _: Instant, event: ServerEvent) {
        assert!(!matches!(event, ServerEvent::Error { .. }), "{event:?}");
    }

    fn client_count(&self) -> usize {
        self.room().players().len()
    }

    fn join(host: &mut Host<Self>, number: u64) {
        host.give(opened(number));
        let (features, name) = (Features::ACKNOWLEDGEMENTS, &format!("{number:05}"));
        host.hear(number, &encode(Packet::JoinLobby { version: 1, features, name }));
    }

    fn ping() -> Vec<u8> {
        encode(Packet::Ping { timestamp: 0 })
    }

    fn count_its_own(host: &mut Host<Self>, samples: &[u64], all: &[u64]) {
        let chat = encode(Packet::TextChat { sender: 0, text: "hello" });
        host.count_broadcast("a chat", &samples[..2], |host, &number| host.hear(number, &chat));
        host.hear(0, &encode(Packet::StartMatch));
        host.wait(Duration::ZERO);
        let input = encode(Packet::Input { tick: 1, view_tick: 0, inputs: List::new(&[&[7; 12]]) });
        host.count("an input", samples, |host, &number| host.hear(number, &input));
        host.count_broadcast("a snapshot", &[()], |host, ()| {
            host.server.send_snapshot(1, &[7; 256]).unwrap();
            host.drain();
        });
        let (ack, laggard) = (encode(Packet::SnapshotAck { tick: 1 }), all[1]);
        host.count("an acknowledgement", samples, |host, &number| host.hear(number, &ack));
        all.iter().filter(|&&it| it != laggard).for_each(|&number| host.hear(number, &ack));
        host.wake();
        host.count("the timer of one who does not answer", samples, |host, _| host.wake());
    }
}

fn encode(packet: Packet<'_>) -> Vec<u8> {
    let mut bytes = Vec::new();
    packet.encode(&mut bytes).unwrap();
    bytes
}
