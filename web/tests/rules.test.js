// The page's copy of skirmish against the server's.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build } from "esbuild";
import { example, TICKWIRE, WEB } from "./support.js";

/** Of each property that a step sets, as the schema declares it. */
const PRECISIONS = { position: 0.005, aim: 0.05, direction: 0.001 };

/** A step on plain objects, which rounds values as the library does. */
class PlainStep {
  interval = 16.667;
  entity = { position: [-5, 0], aim: [0, 0], reload: 0, health: 100 };
  crate = { position: [0, 0] };
  rockets = [];

  entities = () => [this.crate];
  children = () => [...this.rockets];
  get = (entity, property) => entity[property];
  despawn = (rocket) => (this.rockets = this.rockets.filter((other) => other !== rocket));

  set(entity, property, value) {
    const precision = PRECISIONS[property];
    const round = (part) => Math.sign(part) * Math.round(Math.abs(part) / precision) * precision;
    entity[property] = precision === undefined ? value : value.map(round);
  }

  spawn(_kind, values) {
    const rocket = {};
    for (const [property, value] of Object.entries(values)) this.set(rocket, property, value);
    this.rockets.push(rocket);
  }
}

/** As 32-bit floats, with no sign on zero. */
const exact = (values) => values.flat(2).map((number) => Math.fround(number) + 0);

test("the page's step gives the same bits as the server's", async () => {
  const entryPoints = [join(WEB, "page/skirmish/rules.ts")];
  const { outputFiles } = await build({ entryPoints, bundle: true, format: "esm", write: false });
  const { playStep } = await import(`data:text/javascript,${encodeURIComponent(outputFiles[0].text)}`);
  const lines = execFileSync(example("skirmish_steps"), { encoding: "utf8", maxBuffer: 1 << 24 }).trim().split("\n");
  const [boxes, ...steps] = lines.map((line) => JSON.parse(line));
  const walls = boxes.map(([centre, reach]) => ({ centre, reach }));

  const step = new PlainStep();
  for (const [number, [[heading, aim, rifle, rocket], expected]] of steps.entries()) {
    playStep(step, { heading, aim, rifle, rocket }, walls, () => {});
    const { entity: me, crate, rockets } = step;
    const found = [me.position, me.aim, me.reload, crate.position, rockets.map((it) => it.position)];
    assert.deepEqual(exact(found), exact(expected), `at step ${number}`);
  }
  const cratePlaces = new Set(steps.map(([, after]) => String(after[3])));
  assert.ok(steps.length > 9000 && cratePlaces.size > 100 && steps.some(([, after]) => after[4].length > 1));
});

test("the page's types are those of the server's schema", () => {
  const input = execFileSync(TICKWIRE, ["serve", "scene", "--game", "skirmish", "--print-schema"]);
  const types = execFileSync(TICKWIRE, ["types"], { input, encoding: "utf8" });
  assert.equal(readFileSync(join(WEB, "page/skirmish/scene.ts"), "utf8"), types);
});
