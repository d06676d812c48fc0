//! Adds a room and delta snapshots to a game that has its own messages and only plain UDP.
//!
//! A server and two players run on loopback, play one short match, and stop. Each message states
//! all that its sender wants or knows, and is repeated every frame, so none needs to be reliable.

use std::collections::BTreeMap;
use std::error::Error;
use std::net::{SocketAddr, UdpSocket};
use std::time::Duration;

use delta_rle::{Feed, FeedConfig, Format, Mode, Received, Receiver, Sender};
use lobby_flow::Instant;
use lobby_flow::room::{Config, Event, Phase, Player, Room, StartRule, View};
use serde::{Deserialize, Serialize};

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

const PHASES: [Phase; 4] = [Phase::Lobby, Phase::Countdown, Phase::Playing, Phase::Ended];
/// Larger than a datagram, so the first snapshot is split.
const WORLD_LEN: usize = 8_000;
const SILENCE: Duration = Duration::from_secs(5);

/// The game's own messages. `frame` lets a receiver pass over one that was overtaken.
#[derive(Serialize, Deserialize)]
enum Message<'a> {
    Wish { frame: u32, name: &'a str, is_ready: bool },
    Room { frame: u32, players: Vec<Listed<'a>>, phase: usize, remaining: Option<Duration> },
    Snapshots(&'a [u8]),
}

#[derive(Serialize, Deserialize)]
struct Listed<'a> {
    id: SocketAddr,
    name: &'a str,
    is_ready: bool,
    is_host: bool,
}

fn main() -> Outcome {
    let mut server = Server::new()?;
    let address = server.socket.local_addr()?;
    let mut clients = [Client::new("Ada", address)?, Client::new("Brin", address)?];
    let start = std::time::Instant::now();
    for frame in 1..2_000 {
        let now = Instant::ZERO + start.elapsed();
        server.run_frame(now, frame)?;
        for client in &mut clients {
            client.run_frame(now, frame)?;
        }
        if clients.iter().all(|client| client.view.phase() == Phase::Ended) {
            for Client { name, receiver, .. } in &clients {
                let (_, world) = receiver.latest().ok_or("no snapshot arrived")?;
                assert_eq!(world, server.world);
                println!("{name} rebuilt {} snapshots", receiver.stats().snapshots);
            }
            return Ok(());
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    Err("the match never ended".into())
}

struct Server {
    socket: UdpSocket,
    room: Room<SocketAddr>,
    sender: Sender,
    seats: BTreeMap<SocketAddr, Seat>,
    world: Vec<u8>,
}

struct Seat {
    feed: Feed,
    frame: u32,
    heard_at: Instant,
}

impl Server {
    fn new() -> Outcome<Self> {
        let config = Config::default()
            .min_players(2)
            .start_rule(StartRule::AllReady)
            .countdown(Duration::from_millis(200))
            .match_length(Duration::from_millis(600));
        Ok(Self {
            socket: bind()?,
            room: Room::new(config, ()),
            sender: Sender::default(),
            seats: BTreeMap::new(),
            world: vec![0; WORLD_LEN],
        })
    }

    fn run_frame(&mut self, now: Instant, frame: u32) -> Outcome {
        let mut buf = [0; 1_500];
        while let Ok((len, from)) = self.socket.recv_from(&mut buf) {
            if let Ok(message) = postcard::from_bytes(&buf[..len]) {
                self.receive(now, from, message);
            }
        }
        self.seats
            .retain(|&id, seat| now < seat.heard_at + SILENCE || self.room.leave(now, id).is_err());
        self.room.handle_timeout(now);
        while let Some(event) = self.room.poll_event() {
            println!("server: {event:?}");
        }

        let view = self.room.view();
        if view.phase() == Phase::Playing {
            self.world[frame as usize * 97 % WORLD_LEN] ^= 1;
            self.sender.push(frame, &self.world)?;
        }
        let players = view.players().map(|&Player { id, ref name, is_ready, is_host, .. }| {
            Listed { id, name, is_ready, is_host }
        });
        let (phase, remaining) = (view.phase() as usize, view.remaining(now));
        let room = Message::Room { frame, players: players.collect(), phase, remaining };
        for (&to, seat) in &mut self.seats {
            while let Some(packet) = self.sender.poll_packet(now, &mut seat.feed) {
                send(&self.socket, to, &Message::Snapshots(packet))?;
            }
            send(&self.socket, to, &room)?;
        }
        Ok(())
    }

    /// A server on the open internet would first check that `from` is not forged.
    fn receive(&mut self, now: Instant, from: SocketAddr, message: Message<'_>) {
        match (message, self.seats.get_mut(&from)) {
            (Message::Wish { frame, name, .. }, None) => {
                let joined = self.room.join(now, from, name, ());
                if joined.is_ok() {
                    let config = FeedConfig::default().mode(Mode::Acknowledged);
                    let feed = Feed::new(config.format(Format::Compact).max_payload(1_200));
                    self.seats.insert(from, Seat { feed, frame, heard_at: now });
                }
            }
            (Message::Wish { frame, is_ready, .. }, Some(seat)) if frame > seat.frame => {
                (seat.frame, seat.heard_at) = (frame, now);
                // During a match the room refuses this, which is what we want.
                _ = self.room.set_ready(now, from, is_ready);
            }
            (Message::Snapshots(packet), Some(seat)) => {
                _ = self.sender.handle(now, &mut seat.feed, packet);
            }
            _ => {}
        }
    }
}

struct Client {
    name: &'static str,
    socket: UdpSocket,
    server: SocketAddr,
    server_frame: u32,
    view: View<SocketAddr>,
    receiver: Receiver,
}

impl Client {
    fn new(name: &'static str, server: SocketAddr) -> Outcome<Self> {
        let socket = bind()?;
        socket.connect(server)?;
        let (view, receiver) = (View::new(()), Receiver::default());
        Ok(Self { name, socket, server, server_frame: 0, view, receiver })
    }

    fn run_frame(&mut self, now: Instant, frame: u32) -> Outcome {
        let mut buf = [0; 1_500];
        while let Ok(len) = self.socket.recv(&mut buf) {
            if let Ok(message) = postcard::from_bytes(&buf[..len]) {
                self.receive(now, message);
            }
        }
        while let Some(packet) = self.receiver.poll_packet() {
            send(&self.socket, self.server, &Message::Snapshots(packet))?;
        }
        let is_ready = self.view.players().len() == 2;
        send(&self.socket, self.server, &Message::Wish { frame, name: self.name, is_ready })
    }

    fn receive(&mut self, now: Instant, message: Message<'_>) {
        match message {
            Message::Room { frame, players, phase, remaining } if frame > self.server_frame => {
                self.server_frame = frame;
                self.view.set_players(players.iter().map(|listed| {
                    let player = Player::new(listed.id, listed.name, ());
                    player.ready(listed.is_ready).host(listed.is_host)
                }));
                if let Some(&phase) = PHASES.get(phase)
                    && let Some(Event::Phase(_)) = self.view.set_phase(now, phase, remaining)
                {
                    println!("{} sees: {phase}", self.name);
                }
            }
            Message::Snapshots(packet) => {
                if let Ok(Received::Snapshot(_)) = self.receiver.handle(packet) {
                    // Draw `self.receiver.latest()`.
                }
            }
            _ => {}
        }
    }
}

fn bind() -> Outcome<UdpSocket> {
    let socket = UdpSocket::bind("127.0.0.1:0")?;
    socket.set_nonblocking(true)?;
    Ok(socket)
}

fn send(socket: &UdpSocket, to: SocketAddr, message: &Message<'_>) -> Outcome {
    // A datagram that cannot be sent is as good as lost.
    _ = socket.send_to(&postcard::to_stdvec(message)?, to);
    Ok(())
}

#[test]
fn a_match_is_played_to_its_end() -> Outcome {
    main()
}
