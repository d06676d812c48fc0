// Turns the keyboard, the mouse and two thumbs into each step's controls.
//
// A thumb makes a stick wherever it lands: on the left half to run, and on the right to aim and fire.

import { byId } from "../dom.js";
import { distance, FIELD, type Point } from "./field.js";
import type { Controls } from "./rules.js";

/** In pixels: how far a stick goes, and how far before it counts. */
export const STICK_REACH = 44;
const DEAD_ZONE = 10;
/** In metres: how far ahead a player aims when it has no mouse. */
const AIM_DISTANCE = 6;

export interface Stick {
  pointer: number;
  origin: Point;
  /** From the origin, up to `STICK_REACH`. */
  offset: Point;
}

export const sticks: { run?: Stick; aim?: Stick } = {};

/** The keys and buttons that are down, and those that went down since the last step, however briefly. */
const held = new Set<string>();
const tapped = new Set<string>();
let mouse: Point | undefined;
let facing: Point = [1, 0];

const KEYS: Record<string, string> = {
  KeyW: "north",
  ArrowUp: "north",
  KeyS: "south",
  ArrowDown: "south",
  KeyA: "west",
  ArrowLeft: "west",
  KeyD: "east",
  ArrowRight: "east",
  Space: "rifle",
  KeyE: "rocket",
};

/** `toField` turns a place on the canvas into one on the field. */
export function takeControls(position: Point, toField: (pixel: Point) => Point): Controls {
  const isDown = (action: string) => Number(held.has(action) || tapped.has(action));
  const heading = tilt(sticks.run) ?? [isDown("east") - isDown("west"), isDown("south") - isDown("north")];
  const aiming = tilt(sticks.aim);
  const turned = aiming ?? heading;
  const length = distance([0, 0], turned);
  if (length > 0) facing = [turned[0] / length, turned[1] / length];
  const aim = mouse === undefined ? ahead(position) : withinRange(toField(mouse));
  const controls = { heading, aim, rifle: aiming !== undefined || isDown("rifle") > 0, rocket: isDown("rocket") > 0 };
  tapped.clear();
  return controls;
}

function ahead([x, y]: Point): Point {
  return [x + facing[0] * AIM_DISTANCE, y + facing[1] * AIM_DISTANCE];
}

function withinRange([x, y]: Point): Point {
  const most = FIELD[0] + AIM_DISTANCE;
  return [Math.max(-most, Math.min(x, most)), Math.max(-most, Math.min(y, most))];
}

function tilt(stick: Stick | undefined): Point | undefined {
  if (stick === undefined || distance([0, 0], stick.offset) < DEAD_ZONE) return undefined;
  return [stick.offset[0] / STICK_REACH, stick.offset[1] / STICK_REACH];
}

function setDown(action: string, isDown: boolean): void {
  if (!isDown) return void held.delete(action);
  held.add(action);
  tapped.add(action);
}

function onKey(event: KeyboardEvent): void {
  const action = KEYS[event.code];
  if (action === undefined) return;
  if (event.type === "keyup") return setDown(action, false);
  // A text field needs every key, and another control only those that work it.
  const isTyping = event.target instanceof HTMLInputElement && ["text", "search"].includes(event.target.type);
  const isForControl = event.target !== document.body && !event.code.startsWith("Key");
  if (isTyping || isForControl || event.ctrlKey || event.metaKey || event.altKey) return;
  if (byId("game", HTMLElement).hidden) return;
  event.preventDefault();
  setDown(action, true);
}

function onPointer(event: PointerEvent): void {
  const at: Point = [event.offsetX, event.offsetY];
  if (event.type === "pointerdown") canvas.setPointerCapture(event.pointerId);
  if (event.pointerType === "mouse") return onMouse(event, at);
  mouse = undefined;
  if (event.type === "pointerdown") {
    sticks[at[0] < canvas.clientWidth / 2 ? "run" : "aim"] = { pointer: event.pointerId, origin: at, offset: [0, 0] };
  }
  for (const side of ["run", "aim"] as const) {
    const stick = sticks[side];
    if (stick?.pointer !== event.pointerId) continue;
    const scale = Math.min(1, STICK_REACH / distance(stick.origin, at));
    stick.offset = [(at[0] - stick.origin[0]) * scale, (at[1] - stick.origin[1]) * scale];
    if (event.type === "pointerup" || event.type === "pointercancel") delete sticks[side];
  }
}

function onMouse(event: PointerEvent, at: Point): void {
  mouse = at;
  // A second button comes as a move, and a plain move names no button.
  if (event.button === 0) setDown("rifle", (event.buttons & 1) !== 0);
  if (event.button === 2) setDown("rocket", (event.buttons & 2) !== 0);
}

const canvas = byId("field", HTMLCanvasElement);
canvas.onpointerdown = canvas.onpointermove = canvas.onpointerup = canvas.onpointercancel = onPointer;
canvas.oncontextmenu = (event) => event.preventDefault();
const rocketButton = byId("rocket", HTMLButtonElement);
rocketButton.onpointerdown = () => setDown("rocket", true);
rocketButton.onpointerup = rocketButton.onpointercancel = () => setDown("rocket", false);
addEventListener("keydown", onKey);
addEventListener("keyup", onKey);
addEventListener("blur", () => held.clear());
