// Paints the field. All lengths are in metres, but for text and the thumbs' sticks.

import { byId, clearCanvas } from "../dom.js";
import { STICK_REACH, sticks } from "./controls.js";
import { type Box, CRATE_REACH, direction, FIELD, moved, PLAYER_RADIUS, type Point } from "./field.js";
import { BLAST_RADIUS, FULL_HEALTH } from "./rules.js";

/** On a small screen the view follows the player, and does not shrink below this many pixels a metre. */
const LEAST_SCALE = 19;
/** In pixels: kept free beside the field, and above and below it for the scores and the help. */
const MARGIN: Point = [20, 58];
const LIFETIMES_MS = { shot: 220, hit: 300, blast: 420 };

export interface Figure {
  name: string;
  colour: string;
  position: Point;
  aim: Point;
  health: number;
}

export interface Picture {
  focus: Point;
  walls: Box[];
  crates: Point[];
  players: Figure[];
  rockets: { colour: string; position: Point; direction: Point }[];
}

type Effect = { type: "shot"; colour: string; from: Point; at: Point } | { type: "hit" | "blast"; at: Point };

const canvas = byId("field", HTMLCanvasElement);
let context: CanvasRenderingContext2D;
let effects: (Effect & { start: number })[] = [];
/** Pixels a metre, and the pixel at the field's middle. */
let scale = LEAST_SCALE;
let origin: Point = [0, 0];

export function addEffect(effect: Effect): void {
  if (!document.hidden) effects.push({ ...effect, start: performance.now() });
}

export function toField([x, y]: Point): Point {
  return [(x - origin[0]) / scale, (y - origin[1]) / scale];
}

export function paint({ focus, walls, crates, players, rockets }: Picture): void {
  context = clearCanvas(canvas);
  aimCamera(focus);
  context.save();
  context.translate(...origin);
  context.scale(scale, scale);
  context.lineCap = "round";
  paintGround();
  for (const wall of walls) paintBlock(wall, "#2b364b", "#435270");
  crates.forEach(paintCrate);
  rockets.forEach(paintRocket);
  paintEffects();
  players.forEach(paintPlayer);
  context.restore();
  players.forEach(paintName);
  paintSticks();
}

function aimCamera(focus: Point): void {
  const room: Point = [canvas.clientWidth / 2 - MARGIN[0], canvas.clientHeight / 2 - MARGIN[1]];
  scale = Math.max(LEAST_SCALE, Math.min(room[0] / FIELD[0], room[1] / FIELD[1]));
  const place = (axis: 0 | 1) => {
    const slack = Math.max(0, FIELD[axis] * scale - room[axis]);
    return room[axis] + MARGIN[axis] - Math.max(-slack, Math.min(focus[axis] * scale, slack));
  };
  origin = [place(0), place(1)];
}

function paintGround(): void {
  const [width, height] = FIELD;
  box({ centre: [0, 0], reach: FIELD }, 0.4);
  fill("#111723");
  stroke("#2a3549", 0.08);
  context.beginPath();
  for (let x = 2 - width; x < width; x += 2) segment([x, -height], [x, height]);
  for (let y = 2 - height; y < height; y += 2) segment([-width, y], [width, y]);
  stroke("#182030", 0.04);
  circle([0, 0], 4);
  stroke("#1e293c", 0.08);
}

function paintBlock({ centre, reach }: Box, body: string, edge: string): void {
  box({ centre: [centre[0] + 0.08, centre[1] + 0.2], reach }, 0.16);
  fill("#00000055");
  box({ centre, reach }, 0.16);
  fill(body);
  stroke(edge, 0.06);
}

function paintCrate([x, y]: Point): void {
  paintBlock({ centre: [x, y], reach: [CRATE_REACH, CRATE_REACH] }, "#5b4230", "#b98a5a");
  const inner = CRATE_REACH - 0.26;
  box({ centre: [x, y], reach: [inner, inner] }, 0.04);
  segment([x - inner, y - inner], [x + inner, y + inner]);
  segment([x - inner, y + inner], [x + inner, y - inner]);
  stroke("#8d6844", 0.07);
}

function paintRocket({ colour, position, direction: way }: Picture["rockets"][number]): void {
  streak(moved(position, way, -1.8), position, "#ff9c50", 0.22);
  context.beginPath();
  segment(moved(position, way, -0.35), position);
  stroke(colour, 0.3);
}

function paintPlayer({ colour, position, aim, health }: Figure): void {
  if (health === 0) {
    circle(position, PLAYER_RADIUS);
    return stroke(`${colour}55`, 0.08);
  }
  const glow = context.createRadialGradient(...position, PLAYER_RADIUS, ...position, 1.7);
  glow.addColorStop(0, `${colour}38`);
  glow.addColorStop(1, `${colour}00`);
  circle(position, 1.7);
  fill(glow);
  context.beginPath();
  segment(position, moved(position, direction(position, aim), 1));
  stroke("#e6ebf4", 0.2);
  circle(position, PLAYER_RADIUS);
  fill(colour);
  circle(position, 0.17);
  fill("#0a0d13");

  const [left, top] = [position[0] - 0.6, position[1] - 1];
  for (const [share, style] of [[1, "#39445a"] as const, [health / FULL_HEALTH, colour] as const]) {
    context.beginPath();
    segment([left, top], [left + 1.2 * share, top]);
    stroke(style, 0.13);
  }
}

function paintName({ name, position, health }: Figure): void {
  context.font = "600 11px Inter, system-ui, sans-serif";
  context.textAlign = "center";
  context.fillStyle = health === 0 ? "#5d6a80" : "#c9d3e4";
  context.fillText(name, origin[0] + position[0] * scale, origin[1] + (position[1] - 1) * scale - 7, 120);
}

function paintEffects(): void {
  const now = performance.now();
  effects = effects.filter((effect) => now - effect.start < LIFETIMES_MS[effect.type]);
  for (const effect of effects) {
    const age = (now - effect.start) / LIFETIMES_MS[effect.type];
    context.globalAlpha = 1 - age;
    if (effect.type === "shot") {
      streak(effect.from, effect.at, effect.colour, 0.1);
      circle(effect.at, 0.14 + 0.2 * age);
      fill(effect.colour);
    } else if (effect.type === "hit") {
      circle(effect.at, PLAYER_RADIUS + 0.2 + 0.6 * age);
      stroke("#ffffff", 0.12);
    } else {
      circle(effect.at, BLAST_RADIUS * (1 - 0.7 * (1 - age) ** 3));
      fill("#ff8a3c77");
      stroke("#ffd9a0", 0.1);
    }
  }
  context.globalAlpha = 1;
}

function paintSticks(): void {
  for (const { origin: centre, offset } of Object.values(sticks)) {
    circle(centre, STICK_REACH);
    fill("#ffffff0d");
    stroke("#ffffff33", 1.5);
    circle(moved(centre, offset, 1), 20);
    fill("#ffffff44");
  }
}

/** A line that fades towards its tail. */
function streak(tail: Point, head: Point, colour: string, width: number): void {
  const fading = context.createLinearGradient(...tail, ...head);
  fading.addColorStop(0, `${colour}22`);
  fading.addColorStop(1, colour);
  context.beginPath();
  segment(tail, head);
  stroke(fading, width);
}

function box({ centre, reach }: Box, radius: number): void {
  context.beginPath();
  context.roundRect(centre[0] - reach[0], centre[1] - reach[1], 2 * reach[0], 2 * reach[1], radius);
}

function circle(centre: Point, radius: number): void {
  context.beginPath();
  context.arc(...centre, radius, 0, 2 * Math.PI);
}

function segment(from: Point, to: Point): void {
  context.moveTo(...from);
  context.lineTo(...to);
}

function fill(style: string | CanvasGradient): void {
  context.fillStyle = style;
  context.fill();
}

function stroke(style: string | CanvasGradient, width: number): void {
  context.strokeStyle = style;
  context.lineWidth = width;
  context.stroke();
}
