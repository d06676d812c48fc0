use bnet_frame::FrameWriter;
use bnet_proto::v2::{self, Message};
use bnet_session::{Zone, ZoneConfig, ZoneEvent};
use tickwire_core::Instant;

use crate::host::Host;
use crate::script::{IDLE_TIMEOUT, Subject, opened};

impl Subject for Zone {
    const ANNOUNCES: bool = false;

    fn create() -> Self {
        Self::new(ZoneConfig::default().idle_timeout(IDLE_TIMEOUT))
    }

    fn play(&mut self, now: Instant, event: ZoneEvent) {
        match event {
            ZoneEvent::TokenPresented { peer, token, .. } => {
                self.accept(now, peer, token.expose().parse().unwrap()).unwrap();
            }
            ZoneEvent::Message { peer, .. } => self.send(peer, v2::SelfSmsg::default()).unwrap(),
            _ => {}
        }
    }

    fn client_count(&self) -> usize {
        self.client_count()
    }

    fn join(host: &mut Host<Self>, number: u64) {
        host.give(opened(number));
        let (token, protocol_version) = (format!("{number:05}"), v2::PROTOCOL_VERSION);
        let hello = v2::Authentication { token, protocol_version, ..Default::default() };
        host.hear(number, &frame(hello));
    }

    fn ping() -> Vec<u8> {
        frame(v2::Ping {})
    }

    fn count_its_own(host: &mut Host<Self>, samples: &[u64], all: &[u64]) {
        let request = frame(v2::GetSelfCmsg {});
        host.count("a request and its answer", samples, |host, &number| {
            host.hear(number, &request)
        });
        let chat = Message::from(v2::ChatSmsg { text: "hello".into(), ..Default::default() });
        host.count_broadcast("a chat to all", &[chat.to_bytes()], |host, chat| {
            all.iter().for_each(|&number| host.server.send_raw(Self::peer(number), chat).unwrap());
            host.drain();
        });
    }
}

fn frame(message: impl Into<Message>) -> Vec<u8> {
    let mut frame = Vec::new();
    FrameWriter::default().write(&message.into().to_bytes(), &mut frame).unwrap();
    frame
}
