// One step of the player: the server's `skirmish/rules.rs`, without what only the server decides.
// `tests/rules.test.js` checks that the two agree to the bit.

import type { Step } from "tickwire";
import {
  type Box,
  CRATE_REACH,
  direction,
  distance,
  f32,
  isBlocked,
  moved,
  overlap,
  PLAYER_RADIUS,
  type Point,
  rounded,
} from "./field.js";
import type { Scene } from "./scene.js";

export type Controls = Scene["kinds"]["Player"]["inputs"]["position"];
type PlayerStep = Step<Scene, "Player">;

export const FULL_HEALTH = 100;
export const BLAST_RADIUS = 2;
/** In metres a second. */
const RUNNING_SPEED = 6;
const ROCKET_SPEED = 14;
/** In milliseconds. */
const RIFLE_RELOAD = 150;
const ROCKET_RELOAD = 600;

/** `onShot` is told of each rifle shot once, as it is fired. */
export function playStep(
  step: PlayerStep,
  controls: Controls | undefined,
  walls: Box[],
  onShot: (from: Point, aim: Point) => void,
): void {
  const me = step.entity;
  flyRockets(step, walls);
  step.set(me, "reload", Math.max(0, step.get(me, "reload") - Math.floor(step.interval)));
  if (controls === undefined || step.get(me, "health") === 0) return;
  step.set(me, "aim", rounded(controls.aim));
  fire(step, controls, onShot);
  run(step, rounded(controls.heading), walls);
}

/** Each axis is tried alone, so that a player slides along a wall. */
function run(step: PlayerStep, heading: Point, walls: Box[]): void {
  const length = travel(step, f32(RUNNING_SPEED / Math.max(distance([0, 0], heading), 1)));
  const touching = f32(CRATE_REACH + PLAYER_RADIUS);
  const ways: Point[] = [
    [heading[0], 0],
    [0, heading[1]],
  ];
  let position = rounded(step.get(step.entity, "position"));
  axes: for (const way of ways) {
    const next = moved(position, way, length);
    if (isBlocked(walls, next, PLAYER_RADIUS)) continue;
    for (const crate of step.entities("Crate")) {
      const at = rounded(step.get(crate, "position"));
      const touches = (player: Point) => overlap(player, at, [touching, touching]);
      if (touches(next) && !touches(position)) {
        const pushed = moved(at, way, length);
        if (isBlocked(walls, pushed, CRATE_REACH)) continue axes;
        step.set(crate, "position", pushed);
      }
    }
    position = next;
  }
  step.set(step.entity, "position", position);
}

function fire(step: PlayerStep, controls: Controls, onShot: (from: Point, aim: Point) => void): void {
  const me = step.entity;
  const position = rounded(step.get(me, "position"));
  if (step.get(me, "reload") > 0) return;
  if (controls.rocket) {
    step.set(me, "reload", ROCKET_RELOAD);
    step.spawn("Rocket", { position, direction: direction(position, rounded(controls.aim)) }, me);
  } else if (controls.rifle) {
    step.set(me, "reload", RIFLE_RELOAD);
    if (!step.isReplay) onShot(position, controls.aim);
  }
}

/** The page foresees that its rocket hits a wall. Only the server knows where the others are. */
function flyRockets(step: PlayerStep, walls: Box[]): void {
  for (const rocket of step.children("Rocket")) {
    const way = rounded(step.get(rocket, "direction"));
    const position = moved(rounded(step.get(rocket, "position")), way, travel(step, ROCKET_SPEED));
    step.set(rocket, "position", position);
    if (isBlocked(walls, position, 0)) step.despawn(rocket);
  }
}

/** How far this speed goes in one step. */
function travel(step: PlayerStep, speed: number): number {
  return f32(speed * f32(step.interval / 1000));
}
