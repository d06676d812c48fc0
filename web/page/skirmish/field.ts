// The walls and geometry of the server's `skirmish/field.rs`.
//
// The server counts in 32-bit floats. Rounding each operation in the same way gives the same bits,
// so the page predicts exactly what the server does.

export type Point = [x: number, y: number];

export interface Box {
  centre: Point;
  reach: Point;
}

export const f32 = Math.fround;

/** Half the field's width and half its height. */
export const FIELD: Point = [20, 12];
export const PLAYER_RADIUS = 0.5;
export const CRATE_REACH = f32(0.9);

export function rounded([x, y]: Point): Point {
  return [f32(x), f32(y)];
}

/** Whether a box that reaches this far from its middle is in a wall or off the field. */
export function isBlocked(walls: Box[], centre: Point, reach: number): boolean {
  const grown = ([x, y]: Point, by: number) => rounded([x + by, y + by]);
  const isIn = (wall: Box) => overlap(centre, wall.centre, grown(wall.reach, reach));
  return !overlap(centre, [0, 0], grown(FIELD, -reach)) || walls.some(isIn);
}

/** Whether two points are within `reach` of each other along both axes. */
export function overlap(a: Point, b: Point, reach: Point): boolean {
  return Math.abs(f32(a[0] - b[0])) < reach[0] && Math.abs(f32(a[1] - b[1])) < reach[1];
}

export function moved(from: Point, way: Point, length: number): Point {
  return rounded([from[0] + f32(way[0] * length), from[1] + f32(way[1] * length)]);
}

export function distance(a: Point, b: Point): number {
  const [x, y] = rounded([b[0] - a[0], b[1] - a[1]]);
  return f32(Math.sqrt(f32(f32(x * x) + f32(y * y))));
}

/** Of length 1. It is east if the points are the same. */
export function direction(from: Point, to: Point): Point {
  const length = distance(from, to);
  return length > 0 ? rounded([f32(to[0] - from[0]) / length, f32(to[1] - from[1]) / length]) : [1, 0];
}

/** Where a shot from one point through another ends, and whether one of `targets` stops it. */
export function trace(walls: Box[], from: Point, aim: Point, targets: Point[]): { end: Point; isHit: boolean } {
  const way = direction(from, aim);
  let range = crossing(from, way, { centre: [0, 0], reach: FIELD }).leaves;
  for (const wall of walls) {
    const { enters, leaves } = crossing(from, way, wall);
    if (enters <= leaves) range = Math.min(range, enters);
  }
  let isHit = false;
  for (const target of targets) {
    const along = (target[0] - from[0]) * way[0] + (target[1] - from[1]) * way[1];
    if (along >= 0 && along < range && distance(moved(from, way, along), target) <= PLAYER_RADIUS) {
      range = along;
      isHit = true;
    }
  }
  return { end: moved(from, way, range), isHit };
}

/** A ray is in a box while it is between both pairs of its sides. */
function crossing(from: Point, way: Point, box: Box): { enters: number; leaves: number } {
  let [enters, leaves] = [0, Infinity];
  for (const axis of [0, 1] as const) {
    const sides = [-1, 1].map((side) => (box.centre[axis] + side * box.reach[axis] - from[axis]) / way[axis]);
    enters = Math.max(enters, Math.min(...sides));
    leaves = Math.min(leaves, Math.max(...sides));
  }
  return { enters, leaves };
}
