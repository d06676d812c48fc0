//! Twenty players meet in a room, and then fight each other and four bots, on one connection each.
//!
//! It runs in the simulator, over a bad link. For real sockets, give the same `Server` and `Client`
//! to `tickwire_net::Polled`, call `on_server_event` inside its `poll`, and `host` and `play` once a frame.

use std::error::Error;
use std::time::Duration;

use lobby_flow::room::{self, Phase, Room, StartRule};
use scene_sync::{Client, ClientConfig, ClientEvent, ClientId, EntityId, Kind, Rpc, SceneError};
use scene_sync::{Schema, Server, ServerConfig, ServerEvent, Spawn, Value};
use tickwire_core::Instant;
use tickwire_sim::{Conditions, Sim};

#[derive(Kind)]
#[scene(rpcs(Shoot))]
struct Player {
    #[scene(spawn)]
    name: String,
    #[scene(stream, owner)]
    pose: Pose,
    #[scene(owner)]
    weapon: Weapon,
    health: u8,
}

#[derive(Value, Default)]
struct Pose {
    #[scene(range = -500.0..=500.0, precision = 0.01)]
    position: [f32; 3],
    #[scene(range = -1.0..=1.0, precision = 0.001)]
    look: [f32; 3],
}

#[derive(Value)]
enum Weapon {
    Pistol,
    Rocket,
}

#[derive(Rpc)]
#[scene(from = owner, to = server)]
struct Shoot {
    target: EntityId,
}

/// A message for the room, before there are entities.
#[derive(Value)]
struct Ready;

fn schema() -> Schema {
    Schema::default().kind::<Player>().message::<Ready>()
}

/// Handle each event as it comes. In a batch, a later one may have removed what an earlier one names.
fn on_server_event(
    now: Instant,
    server: &mut Server,
    room: &mut Room<ClientId>,
    event: ServerEvent,
) -> Result<(), SceneError> {
    match event {
        ServerEvent::Hello { client, credentials } => {
            match room.join(now, client, &String::from_utf8_lossy(&credentials), ()) {
                Ok(()) => server.accept(client)?,
                Err(reason) => server.kick(now, client, &reason.to_string())?,
            }
        }
        ServerEvent::Message { client, message } if message.get::<Ready>().is_some() => {
            _ = room.set_ready(now, client, true);
        }
        ServerEvent::Disconnected { client, .. } => _ = room.leave(now, client),
        // A bot's shot arrives here just as a player's does.
        ServerEvent::Call(call) => {
            if let Some(Shoot { target }) = call.get() {
                shoot(server, call.entity(), target)?;
            }
        }
        _ => {}
    }
    Ok(())
}

/// One frame of the server.
fn host(now: Instant, server: &mut Server, room: &mut Room<ClientId>) -> Result<(), SceneError> {
    room.handle_timeout(now);
    while let Some(event) = room.poll_event() {
        if event == room::Event::Phase(Phase::Playing) {
            for member in room.view().players() {
                server.spawn(Spawn::new(player(&member.name)).owner(member.id))?;
            }
            for number in room.view().players().len()..24 {
                server.spawn(player(&format!("bot {number}")))?;
            }
        }
    }

    let players = server.entities::<Player>();
    for &(id, _) in &players {
        if server.owner(id) == Some(ClientId::SERVER) {
            let (pose, weapon, shot) = decide(now, id, &players);
            server.set(id, Player::POSE, pose)?;
            server.set(id, Player::WEAPON, weapon)?;
            shot.map_or(Ok(()), |shot| server.call(id, shot))?;
        }
    }
    Ok(())
}

fn shoot(server: &mut Server, shooter: EntityId, target: EntityId) -> Result<(), SceneError> {
    let damage = match server.get(shooter, Player::WEAPON) {
        Some(Weapon::Rocket) => 30,
        _ => 10,
    };
    match server.get(target, Player::HEALTH) {
        Some(health) if health > damage => server.set(target, Player::HEALTH, health - damage),
        Some(_) => server.despawn(target),
        None => Ok(()),
    }
}

/// One frame of a client. To draw the others, it would ask `client.interpolate` where they are.
fn play(now: Instant, client: &mut Client, events: Vec<ClientEvent>) -> Result<(), SceneError> {
    if events.iter().any(|event| matches!(event, ClientEvent::Connected(_))) {
        client.send(&Ready)?;
    }
    let me = client.owned::<Player>().next();
    if let Some(me) = me {
        let (pose, weapon, shot) = decide(now, me, &client.entities());
        client.set(me, Player::POSE, pose)?;
        client.set(me, Player::WEAPON, weapon)?;
        shot.map_or(Ok(()), |shot| client.call(me, shot))?;
    }
    Ok(())
}

fn player(name: &str) -> Player {
    Player { name: name.into(), pose: Pose::default(), weapon: Weapon::Pistol, health: 100 }
}

/// Stands in for a keyboard: run in a circle, change weapon now and then, and shoot a neighbour.
fn decide(now: Instant, me: EntityId, all: &[(EntityId, Player)]) -> (Pose, Weapon, Option<Shoot>) {
    let beat = now.as_micros() / 20_000 + u64::from(me.number()) * 37;
    let (sin, cos) = (beat as f32 / 50.0).sin_cos();
    let pose = Pose { position: [20.0 * cos, 0.0, 20.0 * sin], look: [-sin, 0.0, cos] };
    let weapon = if beat % 300 < 100 { Weapon::Rocket } else { Weapon::Pistol };
    let target = all[beat as usize / 25 % all.len()].0;
    (pose, weapon, (beat.is_multiple_of(25) && target != me).then_some(Shoot { target }))
}

fn main() -> Result<(), Box<dyn Error>> {
    let link = Conditions::default().loss(0.1).latency(Duration::from_millis(50));
    let (mut sim, address) = (Sim::new(1, link), "192.0.2.1:7000".parse()?);
    let server = sim.listen(address, Server::new(schema(), ServerConfig::v2()));
    let rules = room::Config::default().min_players(20).start_rule(StartRule::AllReady);
    let mut room = Room::new(rules, ());

    let mut clients = Vec::new();
    for number in 0..20 {
        let name = format!("player {number}");
        let client = Client::new(sim.now(), schema(), ClientConfig::v2(), name)?;
        clients.push(sim.dial(address, client));
    }

    while room.view().phase() != Phase::Playing || sim[server].entities::<Player>().len() > 1 {
        let now = sim.now() + Duration::from_millis(20);
        while sim.step(now) {
            for event in sim.take_events(server) {
                on_server_event(sim.now(), &mut sim[server], &mut room, event)?;
            }
        }
        host(now, &mut sim[server], &mut room)?;
        for &client in &clients {
            let events = sim.take_events(client);
            play(now, &mut sim[client], events)?;
        }
    }

    sim.run_for(Duration::from_secs(2));
    for (_, winner) in sim[clients[0]].entities::<Player>() {
        println!("{} won at {:?} with {} health", winner.name, sim.now(), winner.health);
    }
    Ok(())
}

#[test]
fn runs_to_its_end() {
    main().unwrap();
}
