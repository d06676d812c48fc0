//! What gets through a link that cannot take everything.

use arena_packets::{Features, Packet, PacketType};
use arena_session::{Client, ClientConfig, ClientId, Particle, Server, ServerConfig, VoiceFrame};
use bytes::BytesMut;
use tickwire_core::{Action, Delivery, Input, Instant, Machine, Transmit};

use crate::support::*;

/// Carries 1 Mbit/s to `peer(1)`. It blocks once a packet's worth waits, until all that has left.
#[derive(Default)]
struct NarrowLink {
    waiting: usize,
    is_blocked: bool,
    /// Each unreliable message, with the millisecond at which the link took it.
    taken: Vec<(u64, Vec<u8>)>,
}

impl NarrowLink {
    /// Call it once for each millisecond.
    fn carry(&mut self, millis: u64, machine: &mut impl Machine) {
        let now = Instant::from_millis(millis);
        self.waiting = self.waiting.saturating_sub(125);
        if self.is_blocked && self.waiting == 0 {
            self.is_blocked = false;
            machine.handle(now, Input::Writable(peer(1)));
        }
        let mut buf = BytesMut::new();
        while let Some(transmit) = machine.poll_transmit(now, &mut buf) {
            if (transmit.peer(), transmit.action()) == (peer(1), Action::Send(Delivery::Unreliable))
            {
                assert!(!self.is_blocked);
                self.waiting += buf.len();
                self.taken.push((millis, buf.to_vec()));
                if self.waiting >= 1_200 {
                    self.is_blocked = true;
                    machine.handle(now, Input::Blocked(peer(1)));
                }
            }
            buf.clear();
        }
    }

    fn count(&self, packet_type: PacketType) -> usize {
        self.taken.iter().filter(|(_, bytes)| bytes[0] == packet_type.0).count()
    }

    /// How long each frame of this speaker waited, if its sequence is the time at which it was made.
    fn voice_delays(&self, of: u16) -> Vec<u64> {
        let delay = |(at, bytes): &(u64, Vec<u8>)| match Packet::decode(bytes).unwrap() {
            Packet::VoiceFrame { speaker, sequence, opus } if speaker == of => {
                assert!(opus.iter().all(|&byte| byte == sequence as u8));
                Some(at - u64::from(sequence))
            }
            _ => None,
        };
        self.taken.iter().filter_map(delay).collect()
    }
}

/// A match of three, in which player 1 has these features.
fn playing(features: Features) -> Server {
    let mut server = Server::new(ServerConfig::default().countdown(ms(0)));
    for (n, features) in [(1, features), (2, Features::NONE), (3, Features::NONE)] {
        server.handle(Instant::ZERO, Input::Opened(peer(n), link()));
        for packet in
            [Packet::JoinLobby { version: 1, features, name: &n.to_string() }, Packet::PlayerReady]
        {
            server.handle(Instant::ZERO, Input::data(peer(n), &encode(packet)));
        }
    }
    server.handle(Instant::ZERO, Input::data(peer(1), &encode(Packet::StartMatch)));
    server.handle(Instant::ZERO, Input::Timeout);
    server
}

fn speak(server: &mut Server, millis: u64, speaker: u16, len: usize) {
    let opus = vec![millis as u8; len].into();
    let frame = VoiceFrame { speaker: ClientId(speaker), sequence: millis as u16, opus };
    server.relay_voice(&frame, [ClientId(1)]).unwrap();
}

/// Plays 100 ticks, whose snapshots share nothing and so are all keyframes.
fn play(snapshot_len: usize, mut each_millisecond: impl FnMut(&mut Server, u64)) -> NarrowLink {
    let (mut server, mut link) = (playing(Features::NONE), NarrowLink::default());
    for millis in 0..3_300 {
        server.handle(Instant::from_millis(millis), Input::Timeout);
        each_millisecond(&mut server, millis);
        if millis % 33 == 0 {
            let tick = millis as u32 / 33;
            server.send_snapshot(tick, &vec![tick as u8; snapshot_len]).unwrap();
        }
        link.carry(millis, &mut server);
    }
    link
}

#[test]
fn voice_gives_way_to_snapshots_and_fills_the_room_that_is_left() {
    let link = play(1_000, |server, millis| {
        if millis % 5 == 0 {
            speak(server, millis, 2, 1_100);
        }
        if millis % 20 == 0 {
            speak(server, millis, 3, 80);
        }
    });
    assert_eq!(link.count(PacketType::UPDATE_REGISTRY), 100);
    let (loud, quiet) = (link.voice_delays(2), link.voice_delays(3));
    assert!(loud.len() > 240, "{} frames", loud.len());
    assert!(quiet.len() >= 164, "one speaker cost another {} frames", 165 - quiet.len());
    assert!(loud.iter().chain(&quiet).all(|&delay| delay < 50));
}

#[test]
fn voice_that_has_waited_too_long_is_dropped() {
    let (mut server, mut link) = (playing(Features::NONE), NarrowLink::default());
    server.handle(Instant::ZERO, Input::Blocked(peer(1)));
    for millis in (0..=400).step_by(20) {
        server.handle(Instant::from_millis(millis), Input::Timeout);
        speak(&mut server, millis, 2, 40);
    }
    server.handle(Instant::from_millis(400), Input::Writable(peer(1)));
    link.carry(400, &mut server);
    assert_eq!(link.voice_delays(2), [100, 80, 60, 40, 20, 0]);
}

#[test]
fn snapshots_and_effects_do_not_shut_each_other_out() {
    let particle = Particle { extra: vec![0; 1_200].into(), ..Particle::default() };
    let many_effects = play(1_200, |server, _| server.send_particle(&particle).unwrap());
    assert_eq!(many_effects.count(PacketType::UPDATE_REGISTRY), 100);

    let large_snapshots = play(8_000, |server, millis| {
        if millis % 330 == 0 {
            server.send_particle(&particle).unwrap();
        }
    });
    assert_eq!(large_snapshots.count(PacketType::PARTICLE_SPAWN), 10);
}

#[test]
fn a_client_sends_its_inputs_and_acknowledgements_before_its_voice() {
    let (mut client, mut link_up) = (Client::new(ClientConfig::default()), NarrowLink::default());
    client.connect(Instant::ZERO, "Ada").unwrap();
    client.handle(Instant::ZERO, Input::Opened(peer(1), link()));
    for packet in [
        Packet::AssignClientId { client_id: 1, entity_id: 1 },
        Packet::MatchState { phase: arena_packets::Phase(2), remaining_ms: 0 },
    ] {
        client.handle(Instant::ZERO, Input::data(peer(1), &encode(packet)));
    }
    for millis in 0..3_300 {
        if millis % 5 == 0 {
            client.send_voice(&[0; 1_100]).unwrap();
        }
        if millis % 33 == 0 {
            let tick = millis as u32 / 33;
            let snapshot = encode(Packet::UpdateRegistry { tick, snapshot: b"" });
            client.handle(Instant::from_millis(millis), Input::data(peer(1), &snapshot));
            client.send_input(tick, tick, &[0; 100]).unwrap();
        }
        link_up.carry(millis, &mut client);
    }
    assert_eq!(link_up.count(PacketType::INPUT), 100);
    assert_eq!(link_up.count(PacketType::SNAPSHOT_ACK), 100);
    assert!(link_up.count(PacketType::VOICE_FRAME) > 280);
}

#[test]
fn a_snapshot_replaces_only_what_the_client_can_do_without() {
    let keys = |features, snapshots: &[&[u8]]| {
        let mut server = playing(features);
        let mut keys = Vec::new();
        for (tick, snapshot) in snapshots.iter().enumerate() {
            server.send_snapshot(tick as u32, snapshot).unwrap();
            let sent =
                std::iter::from_fn(|| server.poll_transmit(Instant::ZERO, &mut BytesMut::new()));
            let is_snapshot = |it: &Transmit| {
                (it.peer(), it.action()) == (peer(1), Action::Send(Delivery::Unreliable))
            };
            keys.extend(sent.filter(is_snapshot).map(|it| it.key()));
        }
        keys
    };
    let [keyframe, delta, next_delta, next_keyframe] =
        keys(Features::NONE, &[&[0; 99], &[0; 99], &[0; 99], &[1; 99]])[..]
    else {
        panic!()
    };
    assert!(keyframe.is_some() && keyframe == next_keyframe);
    assert!(delta.is_some() && delta == next_delta && delta != keyframe);
    assert_eq!(keys(Features::ACKNOWLEDGEMENTS, &[&[0; 3_000]]), [None; 3]);
}
