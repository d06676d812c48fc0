//! Playing skirmish: the whole of a predicted client, but for its sockets.

use std::time::Duration;

use macroquad::prelude::*;
use scene_sync::{Client, ClientConfig, ClientEvent, EntityId, SceneError};
use tickwire_core::Instant;
use tickwire_games::skirmish::{
    self, BLAST_RADIUS, Blast, CRATE_REACH, Controls, Crate, FIELD, FULL_HEALTH, Match,
    PLAYER_RADIUS, Phase, Player, Point, Rocket, Shot, Wall, blend,
};

/// For how long a trail or a blast is drawn.
const AFTERGLOW: Duration = Duration::from_millis(180);
const HELP: &str = "WASD: run   left button: rifle   right button: rocket   R: ready   L: rewind";

pub fn config() -> ClientConfig {
    skirmish::client_config().delay_events(true)
}

#[derive(Default)]
pub struct Game {
    /// Each with the time at which it was first drawn.
    effects: Vec<(Instant, Effect)>,
}

enum Effect {
    Trail(Point, Point),
    Blast(Point),
}

impl Game {
    /// Events are delayed, so each comes as its moment is drawn.
    pub fn follow(&mut self, now: Instant, client: &Client, event: &ClientEvent) {
        let ClientEvent::Call(call) = event else { return };
        if let Some(Blast { position }) = call.get() {
            self.effects.push((now, Effect::Blast(position)));
        } else if let Some(Shot { end, .. }) = call.get()
            && client.owner(call.entity()) != client.id()
            && let Some(from) = client.draw(now, call.entity(), Player::POSITION, blend)
        {
            self.effects.push((now, Effect::Trail(from, end)));
        }
    }

    pub fn act(&mut self, now: Instant, client: &mut Client) -> Result<(), SceneError> {
        let Some(me) = client.owned::<Player>().next() else { return Ok(()) };
        for (key, switch) in [(KeyCode::R, Player::IS_READY), (KeyCode::L, Player::WANTS_REWIND)] {
            if is_key_pressed(key) {
                client.set(me, switch, client.get(me, switch) == Some(false))?;
            }
        }
        let controls = controls();
        while client.poll_step(now) {
            let before = client.predicted(me, Player::RELOAD);
            client.play(me, Player::POSITION, controls, skirmish::step)?;
            // One's own trail is drawn at once, and does not wait for the server's.
            if client.predicted(me, Player::RELOAD) > before
                && !controls.rocket
                && let Some(from) = client.draw(now, me, Player::POSITION, blend)
            {
                let others = players(now, client).filter(|it| it.0 != me && it.1.health > 0);
                let (end, _) =
                    skirmish::trace(from, controls.aim, others.map(|it| ((), it.1.position)));
                self.effects.push((now, Effect::Trail(from, end)));
            }
        }
        Ok(())
    }

    pub fn draw(&mut self, now: Instant, client: &Client) {
        clear_background(Color::from_hex(0x000e_1116));
        draw_box([0.0; 2], FIELD, Color::from_hex(0x1a_20_2a));
        for (_, wall) in client.drawn::<Wall>(now) {
            draw_box(wall.centre, wall.reach, Color::from_hex(0x4a_56_68));
        }
        for (id, _) in client.drawn::<Crate>(now) {
            let position = client.draw(now, id, Crate::POSITION, blend);
            position.inspect(|&at| draw_box(at, [CRATE_REACH; 2], BROWN));
        }
        for (id, _) in client.drawn::<Rocket>(now) {
            let position = client.draw(now, id, Rocket::POSITION, blend);
            position.inspect(|&at| draw_disc(at, 0.2, ORANGE));
        }
        for (id, player) in players(now, client) {
            draw_player(&player, if client.owner(id) == client.id() { YELLOW } else { SKYBLUE });
        }
        self.effects.retain(|(since, _)| now - *since < AFTERGLOW);
        for (since, effect) in &self.effects {
            let left = 1.0 - (now - *since).div_duration_f32(AFTERGLOW);
            match *effect {
                Effect::Trail(from, to) => draw_stroke(from, to, 1.5, WHITE.with_alpha(left)),
                Effect::Blast(at) => draw_disc(at, BLAST_RADIUS, ORANGE.with_alpha(left / 2.0)),
            }
        }
        draw_hud(client);
    }
}

fn controls() -> Controls {
    let axis = |less, more| f32::from(is_key_down(more)) - f32::from(is_key_down(less));
    Controls {
        heading: [axis(KeyCode::A, KeyCode::D), axis(KeyCode::W, KeyCode::S)],
        aim: ((Vec2::from(mouse_position()) - middle()) / scale()).into(),
        rifle: is_mouse_button_down(MouseButton::Left),
        rocket: is_mouse_button_down(MouseButton::Right),
    }
}

fn players(now: Instant, client: &Client) -> impl Iterator<Item = (EntityId, Player)> {
    client.drawn::<Player>(now).into_iter().filter_map(move |(id, player)| {
        Some((id, Player { position: client.draw(now, id, Player::POSITION, blend)?, ..player }))
    })
}

fn draw_player(player: &Player, colour: Color) {
    let colour = if player.health > 0 { colour } else { DARKGRAY };
    let position = Vec2::from(player.position);
    let muzzle = position + (Vec2::from(player.aim) - position).normalize_or_zero();
    draw_stroke(player.position, muzzle.into(), 3.0, colour);
    draw_disc(player.position, PLAYER_RADIUS, colour);
    let health = f32::from(player.health) / f32::from(FULL_HEALTH);
    draw_box((position - vec2(0.0, 0.8)).into(), [0.6 * health, 0.06], GREEN);
    let (label, at) = (format!("{} {}", player.name, player.score), on_screen(player.position));
    draw_text(
        &label,
        at.x - measure_text(&label, None, 16, 1.0).width / 2.0,
        at.y + 26.0,
        16.0,
        LIGHTGRAY,
    );
}

fn draw_hud(client: &Client) {
    let standing = client.entities::<Match>().pop().map(|(_, it)| match it.phase {
        Phase::Lobby => {
            format!("Warm-up. Once most are ready, the match starts in {} s", it.seconds_left)
        }
        Phase::Playing => format!("{} s left", it.seconds_left),
        Phase::Over => "The match is over".into(),
    });
    let stats = client.stats();
    let link = format!(
        "round trip {} ms   loss {:.0} %   view delay {} ms   input delay {} ms   mispredictions {}",
        stats.round_trip.as_millis(),
        100.0 * stats.loss,
        stats.view_delay.as_millis(),
        stats.input_delay.as_millis(),
        stats.mispredictions,
    );
    draw_text(standing.as_deref().unwrap_or("Connecting"), 12.0, 22.0, 22.0, WHITE);
    draw_text(&link, 12.0, screen_height() - 28.0, 18.0, LIGHTGRAY);
    draw_text(HELP, 12.0, screen_height() - 10.0, 18.0, GRAY);
}

fn draw_box(centre: Point, reach: Point, colour: Color) {
    let reach = Vec2::from(reach) * scale();
    let corner = on_screen(centre) - reach;
    draw_rectangle(corner.x, corner.y, 2.0 * reach.x, 2.0 * reach.y, colour);
}

fn draw_disc(centre: Point, radius: f32, colour: Color) {
    let centre = on_screen(centre);
    draw_circle(centre.x, centre.y, radius * scale(), colour);
}

fn draw_stroke(from: Point, to: Point, width: f32, colour: Color) {
    let (from, to) = (on_screen(from), on_screen(to));
    draw_line(from.x, from.y, to.x, to.y, width, colour);
}

fn on_screen(point: Point) -> Vec2 {
    middle() + Vec2::from(point) * scale()
}

fn middle() -> Vec2 {
    vec2(screen_width(), screen_height()) / 2.0
}

/// Pixels to a metre, with room around the field for the text.
fn scale() -> f32 {
    (middle() / (Vec2::from(FIELD) + vec2(0.5, 2.2))).min_element()
}
