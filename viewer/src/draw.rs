//! The field from above.

use macroquad::prelude::*;
use scene_sync::{Client, EntityId};
use tickwire_core::Instant;
use tickwire_games::scene::{Avatar, Drone, FIELD_RADIUS, Pose, SIGHT, Shield, Weapon};

use crate::player::Player;

const BACKGROUND: Color = Color::from_hex(0x11151c);
const GROUND: Color = Color::from_hex(0x1f2733);
const FAINT: Color = Color::from_hex(0x4a5a70);
/// An avatar's radius, in pixels.
const BODY: f32 = 8.0;
const KEYS: &str = "WASD run   click shoot   1 2 3 weapon   space shield   H heal   Esc leave";

/// Converts between metres on the ground and pixels in the window.
pub(crate) struct Map {
    centre: Vec2,
    scale: f32,
}

impl Map {
    pub(crate) fn new() -> Self {
        let centre = vec2(screen_width(), screen_height()) / 2.0;
        Self { centre, scale: (centre.min_element() - 36.0).max(1.0) / FIELD_RADIUS }
    }

    pub(crate) fn point(&self, pixel: (f32, f32)) -> Vec2 {
        (Vec2::from(pixel) - self.centre) / self.scale
    }

    fn pixel(&self, point: [f32; 2]) -> Vec2 {
        self.centre + Vec2::from(point) * self.scale
    }
}

pub(crate) fn frame(now: Instant, client: &Client, player: &Player) {
    let map = Map::new();
    clear_background(BACKGROUND);
    draw_poly(map.centre.x, map.centre.y, 96, FIELD_RADIUS * map.scale, 0.0, GROUND);

    let shields = client.entities::<Shield>();
    let avatars = client.entities::<Avatar>();
    for (id, avatar) in &avatars {
        let pose = client.interpolate(now, *id, Avatar::POSE, blend_poses).unwrap_or(avatar.pose);
        let at = map.pixel(pose.ground());
        if player.avatar == Some(*id) {
            draw_poly_lines(at.x, at.y, 96, SIGHT * map.scale, 0.0, 1.0, FAINT);
        }
        if shields.iter().any(|(shield, _)| client.parent(*shield) == Some(*id)) {
            draw_circle_lines(at.x, at.y, BODY + 3.0, 2.0, WHITE);
        }
        draw_avatar(*id, avatar, at, vec2(pose.look[0], pose.look[2]), player);
    }

    for (id, drone) in client.entities::<Drone>() {
        let (position, colour) = if client.owner(id) == client.id() {
            (client.predict(id, Drone::POSITION, Drone::step), GOLD)
        } else {
            (client.interpolate(now, id, Drone::POSITION, blend), VIOLET)
        };
        let at = map.pixel(position.unwrap_or(drone.position));
        draw_poly(at.x, at.y, 4, BODY - 1.0, 0.0, colour);
    }

    let status = match player.avatar {
        None => "joining".into(),
        Some(me) => {
            let stun = if client.has_authority(me, Avatar::POSE) { "" } else { "stunned   " };
            let (others, trip) = (avatars.len() - 1, player.round_trip.as_millis());
            format!("{others} in view   round trip {trip} ms   {stun}{}", player.notice)
        }
    };
    draw_text(printable(&status), 12.0, 22.0, 16.0, WHITE);
    draw_text(KEYS, 12.0, screen_height() - 12.0, 16.0, LIGHTGRAY);
}

fn draw_avatar(id: EntityId, avatar: &Avatar, at: Vec2, look: Vec2, player: &Player) {
    let colour = match avatar.is_bot {
        _ if player.avatar == Some(id) => GOLD,
        true => PINK,
        false => SKYBLUE,
    };
    let (length, width) = match avatar.weapon {
        Weapon::Pistol => (6.0, 2.0),
        Weapon::Rifle => (13.0, 2.0),
        Weapon::Rocket => (10.0, 6.0),
    };
    let muzzle = at + look * (BODY + length);
    draw_line(at.x, at.y, muzzle.x, muzzle.y, width, colour);
    draw_circle(at.x, at.y, BODY, colour);
    if player.flashes.iter().any(|&(shooter, _)| shooter == id) {
        draw_poly(muzzle.x, muzzle.y, 5, 5.0, 0.0, ORANGE);
    }

    let (bar, health) = (at + vec2(-12.0, BODY + 7.0), f32::from(avatar.health.min(100)) / 100.0);
    draw_rectangle(bar.x, bar.y, 24.0, 3.0, FAINT);
    draw_rectangle(bar.x, bar.y, 24.0 * health, 3.0, GREEN);
    let name = printable(&avatar.name);
    let left = at.x - measure_text(&name, None, 16, 1.0).width / 2.0;
    draw_text(&name, left.round(), (at.y - BODY - 8.0).round(), 16.0, LIGHTGRAY);
}

fn blend<const N: usize>(from: [f32; N], to: [f32; N], part: f32) -> [f32; N] {
    std::array::from_fn(|axis| from[axis] + (to[axis] - from[axis]) * part)
}

fn blend_poses(from: Pose, to: Pose, part: f32) -> Pose {
    // Nobody runs this far between two updates: it started afresh, and must not glide there.
    if Vec2::from(from.ground()).distance(to.ground().into()) > 3.0 {
        return to;
    }
    Pose {
        position: blend(from.position, to.position, part),
        look: blend(from.look, to.look, part),
    }
}

/// Text from the wire, cut to what the built-in font can draw on a line.
fn printable(text: &str) -> String {
    text.chars().take(100).map(|c| if matches!(c, ' '..='~') { c } else { '?' }).collect()
}
