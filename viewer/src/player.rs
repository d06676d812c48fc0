//! Turns keys and the mouse into writes, inputs and RPCs.

use std::time::Duration;

use macroquad::prelude::*;
use scene_sync::{Client, ClientEvent, DisconnectReason, EntityId, SceneError, Spawn};
use tickwire_core::Instant;
use tickwire_games::scene::{Avatar, Drone, Fired, Heal, Pose, Shield, Shoot, Steer, Weapon};

use crate::draw::Map;

/// In metres a second, as fast as the bots.
const SPEED: f32 = 7.5;
/// The server applies a drone's inputs at this pace.
const INPUT_INTERVAL: Duration = Duration::from_micros(1_000_000 / 30);
const HEAL_TIMEOUT: Duration = Duration::from_secs(5);
const FLASH: Duration = Duration::from_millis(200);
/// How near to an avatar a click must be, in metres.
const AIM: f32 = 3.0;

#[derive(Default)]
pub(crate) struct Player {
    pub(crate) avatar: Option<EntityId>,
    /// The avatars that have just fired, and when.
    pub(crate) flashes: Vec<(EntityId, Instant)>,
    pub(crate) round_trip: Duration,
    /// What the last request came to.
    pub(crate) notice: String,
    pub(crate) ending: Option<DisconnectReason>,
    next_input: Option<Instant>,
}

impl Player {
    pub(crate) fn follow(&mut self, now: Instant, event: ClientEvent) {
        match event {
            ClientEvent::Call(call) if call.get::<Fired>().is_some() => {
                self.flashes.push((call.entity(), now));
            }
            ClientEvent::Reply(reply) => match reply.get::<Heal>() {
                Some(Ok(health)) => self.notice = format!("healed to {health}"),
                Some(Err(error)) => self.notice = error.to_string(),
                None => {}
            },
            ClientEvent::RoundTrip(trip) => self.round_trip = trip,
            ClientEvent::Disconnected { reason } => self.ending = Some(reason),
            _ => {}
        }
    }

    pub(crate) fn act(&mut self, now: Instant, client: &mut Client) -> Result<(), SceneError> {
        self.flashes.retain(|&(_, at)| now - at < FLASH);
        let avatars = client.entities::<Avatar>();
        let own = avatars.iter().find(|(id, _)| client.owner(*id) == client.id());
        self.avatar = own.map(|(id, _)| *id);
        let Some((me, avatar)) = own else { return Ok(()) };
        let (here, pointer) = (avatar.pose.ground().into(), Map::new().point(mouse_position()));

        let outcome = run(client, *me, here, pointer)
            .and_then(|()| self.use_keys(now, client, *me))
            .and_then(|()| self.shoot(now, client, *me, &avatars, pointer))
            .and_then(|()| self.call_drones(now, client, here));
        match outcome {
            // The link is stalled, and the rest of this frame's actions are skipped.
            Err(SceneError::Full) => Ok(()),
            outcome => outcome,
        }
    }

    fn use_keys(&self, now: Instant, client: &mut Client, me: EntityId) -> Result<(), SceneError> {
        let keys = [KeyCode::Key1, KeyCode::Key2, KeyCode::Key3];
        for (key, weapon) in keys.into_iter().zip([Weapon::Pistol, Weapon::Rifle, Weapon::Rocket]) {
            if is_key_pressed(key) {
                client.set(me, Avatar::WEAPON, weapon)?;
            }
        }
        if is_key_pressed(KeyCode::H) {
            client.request(now, me, Heal, HEAL_TIMEOUT)?;
        }
        if is_key_pressed(KeyCode::Space) {
            client.spawn(Spawn::new(Shield).parent(me))?;
        }
        Ok(())
    }

    fn shoot(
        &mut self,
        now: Instant,
        client: &mut Client,
        me: EntityId,
        avatars: &[(EntityId, Avatar)],
        pointer: Vec2,
    ) -> Result<(), SceneError> {
        if !is_mouse_button_pressed(MouseButton::Left) {
            return Ok(());
        }
        let others = avatars.iter().filter(|(id, _)| *id != me);
        let misses = others.map(|(id, other)| (*id, pointer.distance(other.pose.ground().into())));
        if let Some((target, ..=AIM)) = misses.min_by(|a, b| a.1.total_cmp(&b.1)) {
            client.call(me, Shoot { target })?;
        }
        self.flashes.push((me, now));
        client.call(me, Fired)
    }

    /// Steers the drones that the server has handed to this player towards it.
    fn call_drones(
        &mut self,
        now: Instant,
        client: &mut Client,
        here: Vec2,
    ) -> Result<(), SceneError> {
        let due = self.next_input.unwrap_or(now);
        if now < due {
            return Ok(());
        }
        self.next_input = Some((due + INPUT_INTERVAL).max(now));
        for (id, _) in client.entities::<Drone>() {
            if client.owner(id) == client.id()
                && let Some(at) = client.predict(id, Drone::POSITION, Drone::step)
            {
                let speed = (here - Vec2::from(at)).clamp_length_max(1.0);
                client.send_input(id, Drone::POSITION, Steer(speed.into()))?;
            }
        }
        Ok(())
    }
}

/// Moves at once, from wherever the server may have corrected it to.
fn run(client: &mut Client, me: EntityId, here: Vec2, pointer: Vec2) -> Result<(), SceneError> {
    if !client.has_authority(me, Avatar::POSE) {
        return Ok(());
    }
    let axis = |less, more| f32::from(is_key_down(more)) - f32::from(is_key_down(less));
    let heading = vec2(axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S));
    let to = here + heading.normalize_or_zero() * SPEED * get_frame_time().min(0.1);
    let look = (pointer - to).try_normalize().unwrap_or(Vec2::X);
    client.set(me, Avatar::POSE, Pose { position: [to.x, 0.0, to.y], look: [look.x, 0.0, look.y] })
}
