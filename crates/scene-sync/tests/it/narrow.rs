//! On a link that takes a message or two at a time, and so leaves the order to the machine.

use std::mem;

use bytes::BytesMut;
use scene_sync::{
    Client, ClientConfig, ClientEvent, EntityId, Kind, Rpc, Schema, Server, ServerConfig,
    ServerEvent, Spawn,
};
use tickwire_core::{Input, Instant, Machine};

use crate::support::{Chat, STEP, accept_all, link, peer};

#[derive(Kind, Default)]
#[scene(rpcs(Flash))]
struct Mover {
    #[scene(stream, owner)]
    state: Vec<u32>,
}

#[derive(Rpc)]
#[scene(from = owner, to = others, unreliable)]
struct Flash;

/// One direction of the link. It blocks its sender while a packet's worth waits.
struct Pipe {
    bytes_per_step: usize,
    waiting: usize,
    is_blocked: bool,
}

impl Pipe {
    fn carry(&mut self, now: Instant, from: &mut impl Machine, to: &mut impl Machine) {
        self.waiting = self.waiting.saturating_sub(self.bytes_per_step);
        if self.waiting == 0 && mem::take(&mut self.is_blocked) {
            from.handle(now, Input::Writable(peer(0)));
        }
        from.handle(now, Input::Timeout);
        let mut buf = BytesMut::new();
        while from.poll_transmit(now, &mut buf).is_some() {
            assert!(!self.is_blocked);
            self.waiting += buf.len();
            to.handle(now, Input::data(peer(0), &buf.split()));
            if self.waiting >= self.bytes_per_step.max(1200) {
                self.is_blocked = true;
                from.handle(now, Input::Blocked(peer(0)));
            }
        }
    }
}

/// What one side sends in every step of 10 ms.
#[derive(Clone, Copy)]
struct Load {
    is_upload: bool,
    movers: usize,
    words_each: usize,
    /// Each mover changes once in this many steps.
    period: usize,
    /// The length of the message that goes in every tenth step.
    chat_len: usize,
    budget: Option<u32>,
}

/// What the other side has after 20 s at 4 kB/s.
#[derive(Debug, Default)]
struct Outcome {
    chats: usize,
    flashes: usize,
    round_trips: usize,
    /// How many steps old the oldest value is.
    staleness: usize,
}

const STEPS: usize = 2_100;
const CROWD: Load =
    Load { is_upload: false, movers: 100, words_each: 6, period: 1, chat_len: 80, budget: None };

fn play(load: Load) -> Outcome {
    let schema = Schema::default().kind::<Mover>().message::<Chat>();
    let mut now = Instant::from_secs(1);
    let mut server = Server::new(schema.clone(), ServerConfig::default().budget(load.budget));
    let mut client = Client::new(now, schema, ClientConfig::default(), "").unwrap();
    server.handle(now, Input::Opened(peer(0), link()));
    client.handle(now, Input::Opened(peer(0), link()));
    let [mut up, mut down] = [load.is_upload, !load.is_upload].map(|is_narrow| {
        let bytes_per_step = if is_narrow && load.budget.is_none() { 40 } else { 1 << 20 };
        Pipe { bytes_per_step, waiting: 0, is_blocked: false }
    });

    let mut outcome = Outcome::default();
    let mut movers: Vec<EntityId> = Vec::new();
    for step in 0..STEPS {
        now += STEP;
        up.carry(now, &mut client, &mut server);
        while let Some(event) = server.poll_event() {
            accept_all(&mut server, &event);
            match event {
                ServerEvent::Hello { client, .. } => {
                    let spawn = Spawn::new(Mover::default());
                    let spawn = if load.is_upload { spawn.owner(client) } else { spawn };
                    movers.extend((0..load.movers).map(|_| server.spawn(spawn.clone()).unwrap()));
                }
                ServerEvent::Message { .. } => outcome.chats += 1,
                ServerEvent::Call(_) => outcome.flashes += 1,
                _ => {}
            }
        }
        down.carry(now, &mut server, &mut client);
        while let Some(event) = client.poll_event() {
            match event {
                ClientEvent::Message(_) => outcome.chats += 1,
                ClientEvent::Call(_) => outcome.flashes += 1,
                ClientEvent::RoundTrip(_) => outcome.round_trips += 1,
                ClientEvent::Disconnected { reason } => panic!("{reason}"),
                _ => {}
            }
        }
        if step < 100 {
            continue;
        }
        for &mover in movers.iter().skip(step % load.period).step_by(load.period) {
            let state = vec![step as u32; load.words_each];
            match load.is_upload {
                true => client.set(mover, Mover::STATE, state).unwrap(),
                false => server.set(mover, Mover::STATE, state).unwrap(),
            }
        }
        if step % 10 == 0 {
            let chat = Chat("x".repeat(load.chat_len));
            match load.is_upload {
                true => client.send(&chat).and(client.call(movers[0], Flash)).unwrap(),
                false => server.broadcast(&chat).and(server.call(movers[0], Flash)).unwrap(),
            }
        }
    }
    let copies: Vec<(_, Mover)> =
        if load.is_upload { server.entities() } else { client.entities() };
    let oldest = copies.iter().map(|(_, mover)| mover.state.first().map_or(0, |&it| it as usize));
    outcome.staleness = STEPS - oldest.min().unwrap();
    outcome
}

fn in_both_directions(load: Load) -> [Outcome; 2] {
    [false, true].map(|is_upload| play(Load { is_upload, ..load }))
}

#[test]
fn reliable_messages_keep_up_beside_a_hundred_moving_players() {
    for outcome in in_both_directions(CROWD) {
        assert!(outcome.chats >= 190 && outcome.staleness < 200, "{outcome:?}");
        assert!(outcome.flashes >= 180 && outcome.round_trips >= 35, "{outcome:?}");
    }
}

#[test]
fn reliable_messages_keep_up_beside_values_that_keep_coming_to_rest() {
    for outcome in in_both_directions(Load { period: 25, ..CROWD }) {
        assert!(outcome.chats >= 180 && outcome.staleness < 300, "{outcome:?}");
    }
}

#[test]
fn streams_get_half_of_a_link_that_reliable_messages_could_fill() {
    for outcome in in_both_directions(Load { chat_len: 500, ..CROWD }) {
        assert!((70..95).contains(&outcome.chats) && outcome.staleness < 300, "{outcome:?}");
    }
}

#[test]
fn each_value_larger_than_a_datagram_gets_its_turn() {
    let large = Load { movers: 3, words_each: 500, ..CROWD };
    let under_a_budget = play(Load { budget: Some(4_000), ..large });
    for outcome in in_both_directions(large).into_iter().chain([under_a_budget]) {
        assert!(outcome.chats >= 180 && outcome.staleness < 300, "{outcome:?}");
    }
}
