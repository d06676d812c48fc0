// The package in a real browser, from a plain script and from a fresh Vite project.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { build, createServer, preview } from "vite";
import { example, packageSite, run, serve, temporaryFolder, TICKWIRE, until, useBrowser, WEB } from "./support.js";

const open = useBrowser();

/** A page whose `client` has joined the swarm, whose `pad` is its own, and whose `chat` is what it has heard. */
async function joinSwarm(t, dots, carrier) {
  const url = await run(t, example("swarm"), ["127.0.0.1:0", String(dots)]).says("web on ");
  const page = await open(t, await packageSite(t));
  const join = async (url, carrier) => {
    window.client = await window.tickwire.connect(url, { credentials: "Ada", carrier });
    window.chat = [];
    client.onMessage("Chat", (text) => window.chat.push(text));
    window.pad = await new Promise((resolve) => client.onSpawned("Pad", resolve));
  };
  await page.evaluate(join, url, carrier);
  return page;
}

for (const carrier of ["webtransport", "websocket"]) {
  test(`every shape and every kind of call crosses by ${carrier}`, async (t) => {
    const page = await joinSwarm(t, 0, carrier);
    const hears = (text) => until(text, () => page.evaluate((it) => window.chat.some((line) => line.includes(it)), text));
    await hears("welcome");
    assert.equal(await page.evaluate(() => client.carrier), carrier);

    const [sent, echoed] = await page.evaluate(async () => {
      const everything = {
        ...{ flag: true, small: -128, wide: 2 ** 32 - 1, huge: 2n ** 64n - 1n, low: -(2n ** 63n) + 5n, float: 0.1 },
        ...{ text: "né 🦦".repeat(5000), who: 65535, what: window.pad.id, maybe: null, pairs: [["a", [0.5, -2]]] },
        ...{ turn: 0, pose: [0, 0, 0, 1], moods: ["Calm", { Chasing: 3 }, { At: { x: -7 } }] },
      };
      const show = (value) => JSON.stringify(value, (_, it) => (typeof it === "bigint" ? `${it}n` : it));
      return [show(everything), show(await window.pad.request("Echo", everything))];
    });
    assert.deepEqual(JSON.parse(echoed), JSON.parse(sent));

    await page.evaluate(() => {
      const { pad, chat } = window;
      pad.listen("double", (value, previous) => chat.push(`double ${previous} ${value}`));
      pad.set("count", 21);
      pad.onCall("Wave", (_, caller) => chat.push(`wave ${caller === client.id}`));
      pad.call("Wave");
      pad.onCall("Shout", (text) => chat.push(`shout ${text.length}.`));
      // One fits a datagram, and the other needs a stream of its own. Either may be lost.
      window.shouting = setInterval(() => [10, 5000].forEach((length) => pad.call("Shout", "!".repeat(length))), 200);
      pad.onCall("Ask", async (number) => {
        if (number === 0) throw new Error("not zero");
        return `got ${number}`;
      });
      for (const number of [5, 0]) client.send("AskMe", [pad.id, number]);
      client.send("Chat", "hello");
    });
    const expected = ["double undefined 0", "double 0 42", "wave true", "shout 10.", "shout 5000.", "got 5", "not zero", "hello"];
    for (const text of expected) await hears(text);

    const outcome = await page.evaluate(async () => {
      const flag = await client.spawn("Flag", { text: "mine" }, window.pad);
      const wasListed = client.owned("Flag")[0] === flag && flag.parent === window.pad && flag.get("size") === 7;
      flag.set("size", 0);
      const parent = await new Promise((resolve) => flag.onParentChanged(resolve));
      flag.despawn();
      const gone = await new Promise((resolve) => client.onDespawned("Flag", resolve));
      clearInterval(window.shouting);
      client.disconnect();
      const { reason } = await new Promise((resolve) => client.onDisconnected(resolve));
      return [wasListed, parent === undefined, gone === flag, flag.state, reason, window.pad.get("double")];
    });
    assert.deepEqual(outcome, [true, true, true, { text: "mine", size: 0 }, "Left", 42]);
  });
}

test("a mistake is named, and costs no session", async (t) => {
  const page = await joinSwarm(t, 0);
  const errors = await page.evaluate(async () => {
    const { pad } = window;
    const mistakes = [
      () => pad.set("count", 256),
      () => pad.set("cuont", 1),
      () => pad.call("Shout", 5),
      () => client.send("AskMe", [pad.id]),
      () => client.drawn("dot"),
      () => pad.request("Echo", { flag: true, small: 0.5 }),
      () => pad.set("double", 1),
    ];
    const errors = [];
    for (const mistake of mistakes) await (async () => mistake())().catch((error) => errors.push(error.message));
    client.send("Chat", "still here");
    return errors;
  });
  assert.deepEqual(errors.slice(0, 6), [
    "count must be a whole number from 0 to 255, but is 256",
    '"cuont" is no property of Pad; there are: name, count, double',
    "Shout must be a string, but is 5",
    "AskMe must be an array of 2, but is an array of 1",
    '"dot" is no kind; there are: Dot, Pad, Flag',
    "Echo.small must be a whole number from -128 to 127, but is 0.5",
  ]);
  assert.equal(errors.length, 7);
  await until("the echo", () => page.evaluate(() => window.chat.includes("still here")));
});

test("a thousand moving entities are drawn on their circle", async (t) => {
  const page = await joinSwarm(t, 1000);
  await until("all dots", () => page.evaluate(() => client.drawn("Dot").length === 1000));
  const { times, radii, places } = await page.evaluate(async () => {
    const [times, places] = [[], new Set()];
    let positions;
    for (let frame = 0; frame < 240; frame++) {
      await new Promise(requestAnimationFrame);
      const start = performance.now();
      positions = client.drawn("Dot").map((dot) => dot.draw("position"));
      times.push(performance.now() - start);
      places.add(String(positions[0]));
    }
    return { times: times.slice(60), radii: positions.map((it) => Math.hypot(...it)), places: places.size };
  });
  times.sort((a, b) => a - b);
  t.diagnostic(`a frame's drawing takes ${times[90].toFixed(2)} ms at the median, and ${times[171].toFixed(2)} ms at 95 %`);
  assert.ok(places > 10 && radii.length === 1000 && radii.every((radius) => radius > 40 && radius < 50.1));
});

test("a page from another site is refused, and told what to do", async (t) => {
  const server = await serve(t, ["scene"]);
  const origin = await packageSite(t);
  const page = await open(t, origin);
  const error = await page.evaluate((url) => window.tickwire.connect(url).catch((it) => it.message), server.web);
  assert.ok(error.includes(`--web-origin ${origin}`), error);
});

test("packed, it is small, and runs in a fresh Vite project with its types", async (t) => {
  const root = temporaryFolder(t);
  const npm = (cwd, ...args) => execFileSync("npm", [...args, "--silent"], { cwd, encoding: "utf8" }).trim();
  const tarball = join(root, npm(WEB, "pack", "--ignore-scripts", "--pack-destination", root));
  t.diagnostic(`the tarball has ${statSync(tarball).size} bytes`);
  assert.ok(statSync(tarball).size < 150_000);
  writeFileSync(join(root, "package.json"), '{ "type": "module" }');
  npm(root, "install", "--offline", tarball);

  const server = await serve(t, ["scene", "--game", "skirmish", "--web-origin", "*"]);
  const input = execFileSync(TICKWIRE, ["serve", "scene", "--game", "skirmish", "--print-schema"]);
  writeFileSync(join(root, "scene.ts"), execFileSync(TICKWIRE, ["types"], { input }));
  writeFileSync(join(root, "index.html"), '<script type="module" src="/main.ts"></script>');
  const main = `import { connect } from "tickwire";
    import { schema } from "./scene";
    const client = await connect("http://${server.web}", { schema, credentials: "Ada" });
    client.onSpawned("Player", (player) => {
      const name: string = player.get("name");
      if (player.isOwned) document.title = "in as " + name;
      // @ts-expect-error: a name is no number
      void (player.get("name") satisfies number);
      // @ts-expect-error: there is no such property
      void (() => player.draw("speed"));
    });`;
  writeFileSync(join(root, "main.ts"), main);
  const strict = "--noEmit --strict --target es2022 --module esnext --moduleResolution bundler main.ts".split(" ");
  execFileSync(join(WEB, "node_modules/.bin/tsc"), strict, { cwd: root, stdio: "inherit" });

  const listen = { host: "127.0.0.1", port: 0 };
  const config = { root, logLevel: "warn", server: listen, preview: listen };
  await build(config);
  for (const site of [await (await createServer(config)).listen(), await preview(config)]) {
    t.after(() => site.close());
    const page = await open(t, site.resolvedUrls.local[0]);
    await until("the join", async () => (await page.title()) === "in as Ada");
  }
});
