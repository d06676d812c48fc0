//! A headless Bevy app that joins skirmish, runs for three metres and says whom it sees.
//!
//! `Background` is a resource, and keeps the session alive on a thread of its own even while the
//! app loads. Three systems use it in each frame: for events, for steps and for drawing.

use std::collections::BTreeMap;
use std::time::Duration;

use bevy_app::{App, AppExit, ScheduleRunnerPlugin, Update};
use bevy_ecs::prelude::*;
use scene_sync::{ALPN, Client, ClientConfig, ClientEvent, DisconnectReason, EntityId};
use tickwire_core::{Instant, Solo};
use tickwire_games::skirmish::{self, Controls, Player, Point};
use tickwire_net::{Background, Driver, quic};

#[derive(Resource)]
struct Net(Background<Solo<Client>>);

/// The scene's entity that this one shows.
#[derive(Component)]
struct Replica(EntityId);

/// A game with a window would have a `Transform`.
#[derive(Component)]
struct Position(Point);

/// Marks this client's own player.
#[derive(Component)]
struct Own {
    start: Point,
}

fn main() -> Result<AppExit> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [address, fingerprint] = &arguments[..] else {
        return Err("usage: tickwire-bevy-example ADDRESS FINGERPRINT".into());
    };
    let client = Client::new(Instant::ZERO, skirmish::schema(), ClientConfig::v2(), "Bevy")?;
    let config = quic::ClientConfig::pinned(ALPN, fingerprint.parse()?)?;
    let net = Background::new(Driver::connect_quic(address.clone(), config, client))?;

    Ok(App::new()
        .add_plugins(ScheduleRunnerPlugin::run_loop(Duration::from_secs(1) / 60))
        .insert_resource(Net(net))
        .add_systems(Update, (follow_events, play, draw, leave_on_arrival).chain())
        .run())
}

fn follow_events(net: Res<Net>, mut exit: MessageWriter<AppExit>) {
    for event in net.0.take_events() {
        match event {
            ClientEvent::Disconnected { reason: DisconnectReason::Left } => {
                exit.write(AppExit::Success);
            }
            ClientEvent::Disconnected { reason } => {
                eprintln!("{reason}");
                exit.write(AppExit::error());
            }
            _ => {}
        }
    }
}

/// Sends each step's input, and predicts it by the server's own rules.
fn play(net: Res<Net>, own: Single<(&Replica, &Own)>) -> Result {
    let (&Replica(me), own) = *own;
    let controls = Controls { heading: [0.0, -own.start[1].signum()], ..Controls::default() };
    net.0.with(|driver| {
        let now = driver.now();
        let client = driver.node_mut();
        while client.poll_step(now) {
            client.play(me, Player::POSITION, controls, skirmish::step)?;
        }
        Ok(())
    })
}

/// Gives each player that is to be drawn an entity, and puts that in its place.
fn draw(
    net: Res<Net>,
    mut shown: Query<(Entity, &Replica, &mut Position)>,
    mut commands: Commands,
) {
    net.0.with(|driver| {
        let (now, client) = (driver.now(), driver.node());
        let mut drawn: BTreeMap<_, _> = client.drawn::<Player>(now).into_iter().collect();
        for (entity, &Replica(id), mut position) in &mut shown {
            drawn.remove(&id);
            match client.draw(now, id, Player::POSITION, skirmish::blend) {
                Some(place) => position.0 = place,
                None => commands.entity(entity).despawn(),
            }
        }
        for (id, Player { name, position, .. }) in drawn {
            let mut entity = commands.spawn((Replica(id), Name::new(name), Position(position)));
            if client.owner(id) == client.id() {
                entity.insert(Own { start: position });
            }
        }
    });
}

fn leave_on_arrival(
    net: Res<Net>,
    own: Single<(Entity, &Position, &Own)>,
    players: Query<(&Name, &Position)>,
    mut commands: Commands,
) {
    let (entity, position, own) = *own;
    if (position.0[1] - own.start[1]).abs() >= 3.0 {
        for (name, Position([x, y])) in &players {
            println!("{:?} is at {x:.2}, {y:.2}", name.as_str());
        }
        commands.entity(entity).remove::<Own>();
        net.0.with(|driver| {
            let now = driver.now();
            driver.node_mut().disconnect(now);
        });
    }
}
