//! Plays one player of skirmish by a script, and prints the scene after each step as a line of JSON.
//! The page has the step function in TypeScript, and its test plays these lines on that.

use scene_sync::{Instant, SceneError, Server, ServerConfig};
use tickwire_core::Machine;
use tickwire_games::skirmish::{
    Controls, Crate, FULL_HEALTH, Player, Point, Rocket, STEP_INTERVAL, Wall, World, schema, step,
};

const STEPS: u32 = 10_000;

fn main() -> Result<(), SceneError> {
    let mut server = Server::new(schema(), ServerConfig::v2().step_interval(STEP_INTERVAL));
    let walls = World::new(ServerConfig::v2(), STEP_INTERVAL).scene().entities::<Wall>();
    let walls = walls.iter().map(|(_, wall)| [wall.centre, wall.reach]);
    println!("{:?}", walls.collect::<Vec<_>>());
    let box_id = server.spawn(Crate { position: [0.0; 2] })?;
    let me = server.spawn(Player {
        name: String::new(),
        position: [-5.0, 0.0],
        aim: [0.0; 2],
        reload: 0,
        health: FULL_HEALTH,
        respawn_in: 0,
        score: 0,
        is_ready: false,
        wants_rewind: false,
    })?;

    for number in 1..=STEPS {
        let now = Instant::ZERO + number * STEP_INTERVAL;
        let (Some(player), Some(to)) =
            (server.entity::<Player>(me), server.get(box_id, Crate::POSITION))
        else {
            return Err(SceneError::UnknownEntity);
        };
        let controls = script(number, player.position, to);
        while server.poll_step(now) {
            server.play(me, Player::POSITION, |it, _| {
                step(it, Some(controls))?;
                let Controls { heading, aim, rifle, rocket } = controls;
                let rockets = it.children::<Rocket>().into_iter();
                let rockets = rockets.map(|id| it.get(id, Rocket::POSITION));
                println!(
                    "[[{heading:?}, {aim:?}, {rifle}, {rocket}], [{:?}, {:?}, {}, {:?}, {:?}]]",
                    it.get(me, Player::POSITION)?,
                    it.get(me, Player::AIM)?,
                    it.get(me, Player::RELOAD)?,
                    it.get(box_id, Crate::POSITION)?,
                    rockets.collect::<Result<Vec<_>, _>>()?,
                );
                Ok(())
            })?;
        }
        while server.poll_event().is_some() {}
    }
    Ok(())
}

/// By turns it runs at the crate and wanders into walls, and fires all the while.
fn script(number: u32, from: Point, to: Point) -> Controls {
    let noise = |salt: u32| (number / 45 + salt).wrapping_mul(2_654_435_761) >> 8;
    let heading = [0, 1].map(|axis| match number / 400 % 2 {
        0 => (to[axis] - from[axis]).clamp(-1.0, 1.0),
        _ => (noise(977 * axis as u32) % 17) as f32 / 8.0 - 1.0,
    });
    Controls {
        heading: heading.map(|part| (part * 8.0).round() / 8.0),
        aim: [1, 2].map(|salt| (noise(1000 * salt) % 8000) as f32 * 0.005 - 20.0),
        rifle: noise(3) % 2 == 0,
        rocket: noise(4) % 3 == 0,
    }
}
