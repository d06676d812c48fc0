use std::time::Duration;

use scene_sync::{Client, ClientConfig, ClientEvent, ClientState, Instant, Kind, Schema};
use scene_sync::{Server, ServerConfig, ServerEvent, Spawn};
use tickwire_core::{Input, Machine, Transport};
use tickwire_rooms::{ListenEvent, ListenServer, Rooms, RoomsConfig};
use tickwire_sim::{Conditions, Sim};

#[derive(Kind)]
struct Player {
    #[scene(stream, owner)]
    position: [f32; 3],
    #[scene(owner)]
    weapon: u8,
    health: u8,
}

fn schema() -> Schema {
    Schema::default().kind::<Player>()
}

fn client(now: Instant) -> Client {
    Client::new(now, schema(), ClientConfig::v2(), "Ada").unwrap()
}

fn admit(server: &mut Server, event: &ServerEvent) {
    if let ServerEvent::Hello { client, .. } = *event {
        server.accept(client).unwrap();
        let player = Player { position: [0.0; 3], weapon: 0, health: 50 };
        server.spawn(Spawn::new(player).owner(client)).unwrap();
    }
}

#[test]
fn ten_thousand_empty_scenes_have_no_deadline_and_take_under_ten_kib_each() {
    let (schema, mut rooms) = (schema(), Rooms::new(Transport::Messages, RoomsConfig::default()));
    let memory = allocation_counter::measure(|| {
        for room in 0..10_000 {
            rooms.open(room, Server::new(schema.clone(), ServerConfig::v2())).unwrap();
        }
    });
    let each = memory.bytes_current / 10_000;
    println!("{each} bytes for each empty room");
    assert!(each < 10 * 1024, "{each}");
    assert!(rooms.poll_event().is_none());
    assert!(rooms.poll_transmit(Instant::ZERO, &mut Default::default()).is_none());
    assert_eq!(rooms.poll_timeout(), None);
}

#[test]
fn the_local_player_plays_with_a_remote_one_and_has_no_delay() {
    let address = "192.0.2.1:7000".parse().unwrap();
    let mut sim = Sim::new(1, Conditions::default());
    let server = Server::new(schema(), ServerConfig::v2());
    let game = sim.listen(address, ListenServer::new(sim.now(), server, client(sim.now())));
    let remote = sim.dial(address, client(sim.now()));
    let mut round_trips = Vec::new();
    let mut run = |sim: &mut Sim, time| {
        let end = sim.now() + time;
        while let Some(event) = sim.next_event(game, end) {
            match event {
                ListenEvent::Server(event) => admit(sim[game].server_mut(), &event),
                ListenEvent::Player(ClientEvent::RoundTrip(time)) => round_trips.push(time),
                ListenEvent::Player(_) => {}
            }
        }
    };
    run(&mut sim, Duration::from_secs(1));
    let own = sim[game].player().owned::<Player>().next().unwrap();
    let other = sim[remote].owned::<Player>().next().unwrap();

    sim[game].player_mut().set(own, Player::WEAPON, 3).unwrap();
    sim[game].server_mut().set(own, Player::HEALTH, 9).unwrap();
    sim[remote].set(other, Player::POSITION, [1.0; 3]).unwrap();
    run(&mut sim, Duration::ZERO);
    assert_eq!(sim[game].server().get(own, Player::WEAPON), Some(3));
    assert_eq!(sim[game].player().get(own, Player::HEALTH), Some(9));

    run(&mut sim, Duration::from_secs(30));
    assert_eq!(sim[remote].get(own, Player::WEAPON), Some(3));
    assert_eq!(sim[game].player().get(other, Player::POSITION), Some([1.0; 3]));

    let now = sim.now();
    sim[game].player_mut().disconnect(now);
    run(&mut sim, Duration::from_secs(1));
    assert_eq!(sim[game].server().clients().collect::<Vec<_>>(), [sim[remote].id().unwrap()]);
    assert!(round_trips.len() > 100 && round_trips.iter().all(Duration::is_zero));
    assert_eq!(sim.violations(), []);
}

#[test]
fn a_pause_of_the_whole_program_does_not_drop_the_local_player() {
    let server = Server::new(schema(), ServerConfig::v2());
    let mut game = ListenServer::new(Instant::ZERO, server, client(Instant::ZERO));
    for seconds in [0, 0, 0, 60, 60] {
        let now = Instant::from_secs(seconds);
        game.handle(now, Input::Timeout);
        while let Some(event) = game.poll_event() {
            if let ListenEvent::Server(event) = event {
                admit(game.server_mut(), &event);
            }
        }
        assert!(game.poll_transmit(now, &mut Default::default()).is_none());
    }
    assert_eq!(game.player().state(), ClientState::Connected);
}
