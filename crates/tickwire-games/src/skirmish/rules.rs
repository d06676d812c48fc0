//! One step of one player. The server runs it for real, and the player's client runs it ahead.

use std::time::Duration;

use scene_sync::{SceneError, Spawn, Step};

use super::field::{CRATE_REACH, PLAYER_RADIUS, direction, distance, is_blocked, moved, overlap};
use super::referee;
use super::schema::{Controls, Crate, Player, Point, Rocket};

/// The game's usual step. Its rules work at any other too.
pub const STEP_INTERVAL: Duration = Duration::from_micros(16_667);

/// In metres a second.
const RUNNING_SPEED: f32 = 6.0;
const ROCKET_SPEED: f32 = 14.0;
/// In milliseconds.
const RIFLE_RELOAD: u16 = 150;
const ROCKET_RELOAD: u16 = 600;

/// Plays one step of a player. `controls` is `None` if its input never came.
pub fn step(step: &mut Step<'_>, controls: Option<Controls>) -> Result<(), SceneError> {
    let me = step.entity();
    fly_rockets(step)?;
    let reload = step.get(me, Player::RELOAD)?;
    step.set(me, Player::RELOAD, reload.saturating_sub(step.interval().as_millis() as u16))?;

    let Some(controls) = controls else { return Ok(()) };
    if is_alive(step)? {
        step.set(me, Player::AIM, controls.aim)?;
        fire(step, controls)?;
        run(step, controls)?;
    }
    Ok(())
}

/// A player fights on until its own screen could have shown its death, so no shot comes to nothing.
fn is_alive(step: &mut Step<'_>) -> Result<bool, SceneError> {
    let (me, view) = (step.entity(), step.view());
    Ok(step.get(me, Player::HEALTH)? > 0
        || step.server().is_some_and(|server| referee::was_alive(server, view, me)))
}

/// Each axis is tried alone, so that a player slides along a wall.
fn run(step: &mut Step<'_>, controls: Controls) -> Result<(), SceneError> {
    let me = step.entity();
    let speed = RUNNING_SPEED / distance([0.0; 2], controls.heading).max(1.0);
    let length = speed * step.interval().as_secs_f32();
    let mut position = step.get(me, Player::POSITION)?;
    let crates = step.entities::<Crate>();
    'axes: for way in [[controls.heading[0], 0.0], [0.0, controls.heading[1]]] {
        let next = moved(position, way, length);
        if is_blocked(next, PLAYER_RADIUS) {
            continue;
        }
        for &id in &crates {
            let at = step.get(id, Crate::POSITION)?;
            let touches = |player| overlap(player, at, [CRATE_REACH + PLAYER_RADIUS; 2]);
            if touches(next) && !touches(position) {
                let pushed = moved(at, way, length);
                if is_blocked(pushed, CRATE_REACH) {
                    continue 'axes;
                }
                // Setting it is all that it takes for the crate to be predicted too.
                step.set(id, Crate::POSITION, pushed)?;
            }
        }
        position = next;
    }
    step.set(me, Player::POSITION, position)
}

fn fire(step: &mut Step<'_>, controls: Controls) -> Result<(), SceneError> {
    let (me, view) = (step.entity(), step.view());
    let position = step.get(me, Player::POSITION)?;
    if step.get(me, Player::RELOAD)? > 0 {
        return Ok(());
    }
    if controls.rocket {
        step.set(me, Player::RELOAD, ROCKET_RELOAD)?;
        let rocket = Rocket { position, direction: direction(position, controls.aim) };
        step.spawn(Spawn::new(rocket).parent(me))?;
    } else if controls.rifle {
        step.set(me, Player::RELOAD, RIFLE_RELOAD)?;
        if let Some(server) = step.server() {
            referee::judge_shot(server, me, view, position, controls.aim)?;
        }
    }
    Ok(())
}

/// A client foresees that its rocket hits a wall. Only the server knows where the others are.
fn fly_rockets(step: &mut Step<'_>) -> Result<(), SceneError> {
    let (me, length) = (step.entity(), ROCKET_SPEED * step.interval().as_secs_f32());
    for rocket in step.children::<Rocket>() {
        let way = step.get(rocket, Rocket::DIRECTION)?;
        let position = moved(step.get(rocket, Rocket::POSITION)?, way, length);
        step.set(rocket, Rocket::POSITION, position)?;
        let has_hit = step.server().is_some() && is_at_enemy(step, position)?;
        if has_hit || is_blocked(position, 0.0) {
            step.despawn(rocket)?;
            if let Some(server) = step.server() {
                referee::explode(server, me, position)?;
            }
        }
    }
    Ok(())
}

fn is_at_enemy(step: &Step<'_>, rocket: Point) -> Result<bool, SceneError> {
    for other in step.entities::<Player>().into_iter().filter(|&it| it != step.entity()) {
        let is_near = distance(step.get(other, Player::POSITION)?, rocket) <= PLAYER_RADIUS;
        if is_near && step.get(other, Player::HEALTH)? > 0 {
            return Ok(true);
        }
    }
    Ok(false)
}
