//! The walls, and some geometry. It uses only arithmetic and square roots, which give the same bits
//! on every platform, so that a browser predicts exactly what the server does.

use super::schema::{Point, Wall};

/// Half the field's width and half its height.
pub const FIELD: Point = [20.0, 12.0];
/// A player is shot as a circle, and collides as the box around that.
pub const PLAYER_RADIUS: f32 = 0.5;
/// Half the crate's side.
pub const CRATE_REACH: f32 = 0.9;

pub(super) const WALLS: [Wall; 6] = [
    Wall { centre: [-10.0, -5.0], reach: [0.5, 3.0] },
    Wall { centre: [10.0, 5.0], reach: [0.5, 3.0] },
    Wall { centre: [-10.0, 6.5], reach: [3.0, 0.5] },
    Wall { centre: [10.0, -6.5], reach: [3.0, 0.5] },
    Wall { centre: [0.0, -7.5], reach: [1.0, 1.0] },
    Wall { centre: [0.0, 7.5], reach: [1.0, 1.0] },
];

/// The point that is `part` of the way from one to another.
pub fn blend(from: Point, to: Point, part: f32) -> Point {
    [0, 1].map(|axis| from[axis] + (to[axis] - from[axis]) * part)
}

/// Where a shot from one point through another ends, and which of the players it hits first.
pub fn trace<T>(
    from: Point,
    aim: Point,
    players: impl IntoIterator<Item = (T, Point)>,
) -> (Point, Option<T>) {
    let way = direction(from, aim);
    let to_edge = |axis: usize| (FIELD[axis].copysign(way[axis]) - from[axis]) / way[axis];
    let to_walls = WALLS.iter().filter_map(|wall| distance_to_wall(from, way, wall));
    // From off the field the edge may be behind the shot, and infinitely far if they are parallel.
    let mut range = to_walls.fold(to_edge(0).min(to_edge(1)), f32::min).max(0.0);
    let mut victim = None;
    for (player, [x, y]) in players {
        let along = (x - from[0]) * way[0] + (y - from[1]) * way[1];
        let is_in_line = distance(moved(from, way, along), [x, y]) <= PLAYER_RADIUS;
        if is_in_line && (0.0..range).contains(&along) {
            range = along;
            victim = Some(player);
        }
    }
    (moved(from, way, range), victim)
}

/// Whether a box that reaches this far from its middle is in a wall or off the field.
pub(super) fn is_blocked(centre: Point, reach: f32) -> bool {
    let is_in = |wall: &Wall| overlap(centre, wall.centre, wall.reach.map(|it| it + reach));
    !overlap(centre, [0.0; 2], FIELD.map(|it| it - reach)) || WALLS.iter().any(is_in)
}

/// Whether two points are within `reach` of each other along both axes.
pub(super) fn overlap(a: Point, b: Point, reach: Point) -> bool {
    (0..2).all(|axis| (a[axis] - b[axis]).abs() < reach[axis])
}

pub(super) fn moved(from: Point, way: Point, length: f32) -> Point {
    [0, 1].map(|axis| from[axis] + way[axis] * length)
}

pub(super) fn distance(a: Point, b: Point) -> f32 {
    let [x, y] = [b[0] - a[0], b[1] - a[1]];
    (x * x + y * y).sqrt()
}

/// Of length 1. It is east if the points are the same.
pub(super) fn direction(from: Point, to: Point) -> Point {
    let length = distance(from, to);
    if length > 0.0 { [0, 1].map(|axis| (to[axis] - from[axis]) / length) } else { [1.0, 0.0] }
}

/// A ray is in a box while it is between both pairs of its sides.
fn distance_to_wall(from: Point, way: Point, wall: &Wall) -> Option<f32> {
    let (mut enters, mut leaves) = (0.0, f32::INFINITY);
    for axis in 0..2 {
        let sides = [-wall.reach[axis], wall.reach[axis]];
        let [a, b] = sides.map(|side| (wall.centre[axis] + side - from[axis]) / way[axis]);
        enters = a.min(b).max(enters);
        leaves = a.max(b).min(leaves);
    }
    (enters <= leaves).then_some(enters)
}

#[cfg(test)]
mod tests {
    use super::{Point, trace};

    #[test]
    fn a_shot_from_anywhere_ends_at_a_finite_point_and_not_behind_the_shooter() {
        // On and off the field, and on the lines of its edges and of some walls.
        let places = [-32.0, -20.0, -12.0, -10.5, 0.0, 1.0, 6.5, 12.0, 20.0, 27.0];
        let points: Vec<Point> = places.iter().flat_map(|&x| places.map(|y| [x, y])).collect();
        for &from in &points {
            for &aim in &points {
                let (end, _) = trace::<()>(from, aim, []);
                let ahead = |axis: usize| (end[axis] - from[axis]) * (aim[axis] - from[axis]);
                assert!(end.iter().all(|it| it.is_finite()), "{from:?} at {aim:?}");
                assert!(ahead(0) >= 0.0 && ahead(1) >= 0.0, "{from:?} at {aim:?}");
            }
        }
    }
}
