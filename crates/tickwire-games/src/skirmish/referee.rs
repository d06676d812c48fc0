//! What only the server decides: who is hit, who comes back where, and how the match stands.

use scene_sync::{ClientId, EntityId, Instant, SceneError, Server, Spawn};

use super::field::{WALLS, blend, distance, trace};
use super::schema::{Blast, Crate, Match, Phase, Player, Point, Shot};

/// A player's health as it spawns.
pub const FULL_HEALTH: u8 = 100;
/// A rocket hurts whoever is this near when it explodes.
pub const BLAST_RADIUS: f32 = 2.0;

const RIFLE_DAMAGE: u8 = 10;
const BLAST_DAMAGE: u8 = 40;
/// In milliseconds. A player who comes back sees where it is before it can fire.
const RESPAWN_RELOAD: u16 = 500;
/// In seconds, as are the next three.
const RESPAWN_TIME: u8 = 2;
const LOBBY_TIME: u16 = 3;
const MATCH_TIME: u16 = 180;
const SCORES_TIME: u16 = 6;

const SPAWN_POINTS: [Point; 8] = [
    [-17.0, -9.0],
    [17.0, 9.0],
    [17.0, -9.0],
    [-17.0, 9.0],
    [-5.0, -9.0],
    [5.0, 9.0],
    [-15.0, 0.0],
    [15.0, 0.0],
];

/// Fills a scene, unless it is a saved one.
pub(super) fn set_up(server: &mut Server) -> Result<(), SceneError> {
    server.keep_history(Player::POSITION)?;
    server.keep_history(Player::HEALTH)?;
    if server.entities::<Match>().is_empty() {
        server.spawn(Match { phase: Phase::Lobby, seconds_left: LOBBY_TIME })?;
        server.spawn(Crate { position: [0.0; 2] })?;
        WALLS.into_iter().try_for_each(|wall| server.spawn(wall).map(drop))?;
    }
    Ok(())
}

pub(super) fn add_player(
    server: &mut Server,
    client: ClientId,
    name: String,
) -> Result<EntityId, SceneError> {
    let player = Player {
        name,
        position: safest_point(server),
        aim: [0.0; 2],
        reload: 0,
        health: FULL_HEALTH,
        respawn_in: 0,
        score: 0,
        is_ready: false,
        wants_rewind: true,
    };
    server.spawn(Spawn::new(player).owner(client))
}

pub(super) fn was_alive(server: &Server, view: Instant, player: EntityId) -> bool {
    server.rewind(view, player, Player::HEALTH, |health, _, _| health).is_some_and(|it| it > 0)
}

/// Fires at the others as the shooter saw them, at the time `view`.
pub(super) fn judge_shot(
    server: &mut Server,
    shooter: EntityId,
    view: Instant,
    from: Point,
    aim: Point,
) -> Result<(), SceneError> {
    let (end, victim) = trace(from, aim, targets(server, shooter, view));
    server.call(shooter, Shot { end, victim })?;
    victim.map_or(Ok(()), |victim| hurt(server, victim, RIFLE_DAMAGE, shooter))
}

fn targets(server: &Server, shooter: EntityId, view: Instant) -> Vec<(EntityId, Point)> {
    if server.get(shooter, Player::WANTS_REWIND) == Some(false) {
        return enemies(server, shooter);
    }
    let players = server.entities::<Player>().into_iter().map(|(id, _)| id);
    let seen = players.filter(|&id| id != shooter && was_alive(server, view, id));
    seen.filter_map(|id| Some((id, server.rewind(view, id, Player::POSITION, blend)?))).collect()
}

pub(super) fn explode(
    server: &mut Server,
    owner: EntityId,
    position: Point,
) -> Result<(), SceneError> {
    for (victim, at) in enemies(server, owner) {
        if distance(at, position) <= BLAST_RADIUS {
            hurt(server, victim, BLAST_DAMAGE, owner)?;
        }
    }
    server.call(owner, Blast { position })
}

/// Counts down to respawns, and to the match's next phase.
pub(super) fn pass_second(server: &mut Server) -> Result<(), SceneError> {
    let players = server.entities::<Player>();
    for (id, player) in players.iter().filter(|(_, player)| player.health == 0) {
        match player.respawn_in.checked_sub(1) {
            Some(left) => server.set(*id, Player::RESPAWN_IN, left)?,
            None => {
                server.teleport(*id, Player::POSITION, safest_point(server))?;
                server.set(*id, Player::RELOAD, RESPAWN_RELOAD)?;
                server.set(*id, Player::HEALTH, FULL_HEALTH)?;
            }
        }
    }

    let (id, standing) = server.entities::<Match>().pop().ok_or(SceneError::UnknownEntity)?;
    let ready = players.iter().filter(|(_, player)| player.is_ready).count();
    let (phase, seconds_left) = match (standing.phase, standing.seconds_left) {
        (Phase::Lobby, _) if 2 * ready <= players.len() => (Phase::Lobby, LOBBY_TIME),
        (phase, left @ 2..) => (phase, left - 1),
        (Phase::Lobby, _) => (Phase::Playing, MATCH_TIME),
        (Phase::Playing, _) => (Phase::Over, SCORES_TIME),
        (Phase::Over, _) => (Phase::Lobby, LOBBY_TIME),
    };
    if (standing.phase, phase) == (Phase::Lobby, Phase::Playing) {
        players.iter().try_for_each(|(player, _)| server.set(*player, Player::SCORE, 0))?;
    }
    server.set(id, Match::PHASE, phase)?;
    server.set(id, Match::SECONDS_LEFT, seconds_left)
}

fn hurt(server: &mut Server, victim: EntityId, damage: u8, by: EntityId) -> Result<(), SceneError> {
    let health = server.get(victim, Player::HEALTH).unwrap_or(0);
    server.set(victim, Player::HEALTH, health.saturating_sub(damage))?;
    if (1..=damage).contains(&health) {
        server.set(victim, Player::RESPAWN_IN, RESPAWN_TIME - 1)?;
        if server.entities::<Match>().iter().any(|(_, it)| it.phase == Phase::Playing) {
            let score = server.get(by, Player::SCORE).unwrap_or(0);
            server.set(by, Player::SCORE, score.saturating_add(1))?;
        }
    }
    Ok(())
}

/// The spawn point that is furthest from its nearest player.
fn safest_point(server: &Server) -> Point {
    let players = server.entities::<Player>();
    let room = |point| players.iter().map(|it| distance(it.1.position, point)).fold(99.0, f32::min);
    SPAWN_POINTS.into_iter().max_by(|&a, &b| room(a).total_cmp(&room(b))).unwrap_or_default()
}

/// The other living players, where they are now.
fn enemies(server: &Server, of: EntityId) -> Vec<(EntityId, Point)> {
    let players = server.entities::<Player>().into_iter();
    players
        .filter(|(id, it)| *id != of && it.health > 0)
        .map(|(id, it)| (id, it.position))
        .collect()
}
