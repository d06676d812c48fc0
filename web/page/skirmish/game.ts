// Plays skirmish: in each frame it runs the steps that are due, and then paints.

import type { Client, Entity } from "tickwire";
import { byId, setText } from "../dom.js";
import { takeControls } from "./controls.js";
import { type Box, type Point, trace } from "./field.js";
import { colourOf, type Player, refreshHud } from "./hud.js";
import { addEffect, paint, type Picture, toField } from "./painter.js";
import { playStep } from "./rules.js";
import type { Scene } from "./scene.js";

const KINDS = ["Match", "Wall", "Crate", "Player", "Rocket"];

const prediction = byId("prediction", HTMLInputElement);
const interpolation = byId("interpolation", HTMLInputElement);
const compensation = byId("compensation", HTMLInputElement);

export function isSkirmish(client: Client): boolean {
  return KINDS.every((kind) => client.kinds.includes(kind));
}

/** Plays until the session is over. */
export function play(client: Client): void {
  const game = new Game(client as unknown as Client<Scene>);
  requestAnimationFrame(function frame() {
    if (client.state === "disconnected") return;
    requestAnimationFrame(frame);
    game.frame();
  });
}

class Game {
  readonly #client: Client<Scene>;
  readonly #walls: Box[] = [];
  /** Rifle shots that hit on this screen, and those that the server has counted. */
  #hits = { seen: 0, counted: 0 };

  constructor(client: Client<Scene>) {
    this.#client = client;
    client.onSpawned("Wall", (wall) => this.#walls.push(wall.state));
    client.onSpawned("Player", (player) => this.#watch(player));
    compensation.onchange = () => (this.#hits = { seen: 0, counted: 0 });
  }

  frame(): void {
    const [me] = this.#client.owned("Player");
    if (me !== undefined && this.#client.state === "connected") this.#runSteps(me);
    paint(this.#picture(me));
    refreshHud(this.#client, me);
    const { seen, counted } = this.#hits;
    const accuracy = `You saw ${seen} ${seen === 1 ? "hit" : "hits"}, and the server ${counted}.`;
    setText(byId("accuracy", HTMLElement), seen + counted > 0 ? accuracy : "Shots are judged by what you saw.");
  }

  #runSteps(me: Player): void {
    if (!me.get("is_ready")) me.set("is_ready", true);
    if (me.get("wants_rewind") !== compensation.checked) me.set("wants_rewind", compensation.checked);
    const shots: [from: Point, aim: Point][] = [];
    while (this.#client.pollStep()) {
      const controls = takeControls(me.predicted("position") ?? me.get("position"), toField);
      me.play("position", controls, (step, input) => {
        if (prediction.checked) playStep(step, input, this.#walls, (...shot) => shots.push(shot));
      });
    }
    for (const [from, aim] of shots) this.#showOwnShot(me, from, aim);
  }

  #showOwnShot(me: Player, from: Point, aim: Point): void {
    const others = this.#client.drawn("Player").filter((player) => player !== me && player.draw("health") > 0);
    const targets = others.map((player) => this.#positionOf(player));
    const { end, isHit } = trace(this.#walls, from, aim, targets);
    addEffect({ type: "shot", colour: colourOf(me), from, at: end });
    this.#hits.seen += Number(isHit);
  }

  #watch(player: Player): void {
    player.onCall("Blast", ({ position }) => addEffect({ type: "blast", at: position }));
    player.onCall("Shot", ({ end, victim }) => {
      const isForeseen = player.isOwned && prediction.checked;
      if (!isForeseen) addEffect({ type: "shot", colour: colourOf(player), from: this.#positionOf(player), at: end });
      const target = this.#client.entities("Player").find((other) => other.id === victim);
      if (target === undefined) return;
      addEffect({ type: "hit", at: this.#positionOf(target) });
      this.#hits.counted += Number(isForeseen);
    });
  }

  #picture(me: Player | undefined): Picture {
    const client = this.#client;
    return {
      focus: me === undefined ? [0, 0] : this.#positionOf(me),
      walls: this.#walls,
      crates: client.drawn("Crate").map((crate) => this.#positionOf(crate)),
      players: client.drawn("Player").map((player) => ({
        name: player.get("name"),
        colour: colourOf(player),
        position: this.#positionOf(player),
        aim: player.draw("aim"),
        health: player.draw("health"),
      })),
      rockets: client.drawn("Rocket").map((rocket) => ({
        colour: colourOf(rocket),
        position: this.#positionOf(rocket),
        direction: rocket.draw("direction"),
      })),
    };
  }

  /** Without interpolation, a thing jumps to each update as it arrives. */
  #positionOf(entity: Player | Entity<Scene, "Crate"> | Entity<Scene, "Rocket">): Point {
    const thing = entity as Entity<Scene, "Crate">;
    const isSmooth = interpolation.checked || (thing.isOwned && prediction.checked);
    return isSmooth ? thing.draw("position") : (thing.predicted("position") ?? thing.get("position"));
  }
}
