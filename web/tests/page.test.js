// The page that the command line serves, in a real browser. HIDDEN_SECONDS lengthens one test.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createSocket } from "node:dgram";
import { once } from "node:events";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { isFirefox, run, serve, temporaryFolder, TICKWIRE, until, useBrowser } from "./support.js";

const SKIRMISH = ["scene", "--game", "skirmish"];
const open = useBrowser();

const textOf = (page, selector) => page.$eval(selector, (element) => element.innerText);
const shows = (page, selector, text) => until(text, async () => (await textOf(page, selector)).includes(text));

/** The page's own player, once it is in the game. */
function me(page) {
  const look = () => {
    const player = window.client?.state === "connected" && client.owned("Player")[0];
    return player && { id: player.id, ...player.state };
  };
  return until("the player", () => page.evaluate(look));
}

async function holdUntil(page, key, what, look) {
  await page.keyboard.down(key);
  await until(what, look);
  await page.keyboard.up(key);
}

/** Runs and fires both weapons, and checks that a native client sees each. */
async function playBeforeNativeEyes(t, page, server) {
  const watcher = run(t, TICKWIRE, ["watch", ...server.native, "--json"]);
  const { id, position } = await me(page);
  const sees = (look) => watcher.lines.map((line) => JSON.parse(line)).some(look);
  await until("the spawn", () => sees((it) => it.event === "spawned" && it.entity === id));
  const isAway = (it) => it.entity === id && it.property === "position" && Math.abs(it.value[0] - position[0]) > 1;
  await holdUntil(page, position[0] < 0 ? "d" : "a", "a move", () => sees(isAway));
  await holdUntil(page, " ", "a shot", () => sees((it) => it.rpc === "Shot" && it.entity === id));
  await holdUntil(page, "e", "a rocket", () => sees((it) => it.kind === "Rocket" && it.parent === id));
}

test("a player joins by WebTransport, and shares the game with native ones", async (t) => {
  const server = await serve(t, SKIRMISH);
  const page = await open(t, `http://${server.web.replace("127.0.0.1", "localhost")}/`);
  await shows(page, "#carrier", "WebTransport");
  await playBeforeNativeEyes(t, page, server);

  run(t, TICKWIRE, ["bot", ...SKIRMISH, ...server.native, "--clients", "5", "--seconds", "600"]);
  await shows(page, "#scores", "bot1");
  await until("a bot's hit", async () => (await me(page)).health < 100);
});

test("with UDP blocked, a player joins by WebSocket", async (t) => {
  const server = await serve(t, SKIRMISH);
  const blackHole = createSocket("udp4").bind(0, "127.0.0.1");
  await once(blackHole, "listening");
  t.after(() => blackHole.close());
  const wasTried = once(blackHole, "message");
  const misdirect = (port) => {
    const { json } = Response.prototype;
    Response.prototype.json = async function () {
      return { ...(await json.call(this)), port };
    };
    Object.defineProperty(window, "client", {
      set(value) {
        Object.defineProperties(window, { client: { value }, joinedAt: { value: performance.now() } });
      },
      configurable: true,
    });
  };
  const page = await open(t, `http://${server.web}/`, (it) => it.evaluateOnNewDocument(misdirect, blackHole.address().port));
  await shows(page, "#carrier", "WebSocket");
  await wasTried;
  t.diagnostic(`in the game ${Math.round(await page.evaluate(() => window.joinedAt))} ms after the page was asked for`);
  await playBeforeNativeEyes(t, page, server);
});

test("with a certificate, the page and both carriers use TLS", async (t) => {
  const [cert, key] = ["cert.pem", "key.pem"].map((name) => join(temporaryFolder(t), name));
  const request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=localhost".split(" ");
  execFileSync("openssl", [...request, "-out", cert, "-keyout", key], { stdio: "ignore" });
  const server = await serve(t, [...SKIRMISH, "--cert", cert, "--key", key]);
  const page = await open(t, `https://${server.web}/`);
  await shows(page, "#carrier", "WebTransport");
  await page.click("#websocket");
  await shows(page, "#carrier", "WebSocket");
  await me(page);
});

test("a player who closes the page leaves at once, although its place could be kept", async (t) => {
  const server = await serve(t, [...SKIRMISH, "--grace", "600"]);
  const watcher = run(t, TICKWIRE, ["watch", ...server.native, "--json"]);
  for (const carrier of ["webtransport", "websocket"]) {
    const page = await open(t, `http://${server.web}/?carrier=${carrier}`);
    const { id } = await me(page);
    await sleep(500);
    await page.goto("about:blank");
    await until(`a goodbye by ${carrier}`, () => watcher.lines.some((it) => it.includes(`"despawned","entity":${id},`)));
  }
});

test("the sliders worsen the link, and the switches take effect", async (t) => {
  const server = await serve(t, SKIRMISH);
  const page = await open(t, `http://${server.web}/`);
  await me(page);
  await page.focus("#latency");
  await page.keyboard.press("End");
  await shows(page, "#latency-value", "400 ms");
  await until("a long round trip", async () => /Round trip\s+(3[5-9]|[4-9]\d)\d ms/.test(await textOf(page, "#graphs")));

  const lead = () => {
    const [player] = client.owned("Player");
    return Math.abs(player.predicted("position")[0] - player.get("position")[0]);
  };
  const inwards = (await me(page)).position[0] < 0 ? "d" : "a";
  await holdUntil(page, inwards, "a prediction", async () => (await page.evaluate(lead)) > 1);
  await page.click("#prediction");
  await page.click("#compensation");
  await until("the server to hear", async () => !(await me(page)).wants_rewind);
  // A prediction is ahead for as long as the player moves.
  const unled = new Set();
  await holdUntil(page, inwards, "a move with no prediction", async () => {
    if ((await page.evaluate(lead)) === 0) unled.add((await me(page)).position[0]);
    return unled.size > 4;
  });
});

test("two thumbs run and fire", { skip: isFirefox && "it cannot pose as a phone" }, async (t) => {
  const server = await serve(t, SKIRMISH);
  const phone = { width: 390, height: 844, hasTouch: true, isMobile: true };
  const page = await open(t, `http://${server.web}/`, (it) => it.setViewport(phone));
  const { position } = await me(page);
  const [left, right] = [await page.touchscreen.touchStart(90, 400), await page.touchscreen.touchStart(290, 400)];
  await left.move(90 - 50 * Math.sign(position[0]), 400);
  await until("a move", async () => Math.abs((await me(page)).position[0] - position[0]) > 1);
  await right.move(290, 350);
  await until("a shot", async () => (await me(page)).reload > 0);
});

test("names stay text, in the scores and in the inspector of any scene", async (t) => {
  const name = "<img src=x onerror=alert(1)>";
  for (const [game, selector] of [[SKIRMISH, "#scores"], [["scene"], "#entities"]]) {
    const server = await serve(t, game);
    const page = await open(t, `http://${server.web}/?name=${encodeURIComponent(name)}`);
    await shows(page, selector, name);
    assert.equal(await page.$("img"), null);
  }
});

test("it says when the server refuses, is full or is gone, and joins when it can", async (t) => {
  const server = await serve(t, [...SKIRMISH, "--max-clients", "1"]);
  const refused = await open(t, `http://${server.web}/?name=${"x".repeat(99)}`);
  await shows(refused, "#notice", "The server refused you");

  const watcher = run(t, TICKWIRE, ["watch", ...server.native, "--json"]);
  await watcher.says('{"schema"');
  const page = await open(t, `http://${server.web}/`);
  await shows(page, "#notice", "The server is full");
  await watcher.stop();
  await me(page);

  await server.stop();
  await shows(page, "#notice", "The server is out of reach");
  await serve(t, SKIRMISH, server.web);
  await me(page);
});

test("a player comes through a restart with its place", async (t) => {
  const args = [...SKIRMISH, "--state", join(temporaryFolder(t), "state")];
  const server = await serve(t, args);
  const page = await open(t, `http://${server.web}/`);
  await until("the match", () => page.evaluate(() => window.client?.entities("Match")[0]?.get("phase") === "Playing"));
  const start = await me(page);
  await holdUntil(page, start.position[1] < 0 ? "s" : "w", "a move", async () => (await me(page)).position[1] !== start.position[1]);
  await page.evaluate(() => void (window.first = client));

  await server.stop();
  await shows(page, "#notice", "Reconnecting");
  const before = await page.evaluate(() => client.owned("Player").map((it) => ({ id: it.id, ...it.state }))[0]);
  const next = await serve(t, args, server.web);
  // Its last steps may have been on their way.
  const after = await me(page);
  assert.deepEqual([after.id, after.name, after.position[0]], [before.id, before.name, before.position[0]]);
  assert.notEqual(after.position[1], start.position[1]);
  assert.ok(await page.evaluate(() => window.first === client));
  await playBeforeNativeEyes(t, page, next);
});

test("a hidden tab keeps its session", async (t) => {
  // Where nothing moves, nothing arrives unasked to wake the page.
  const server = await serve(t, [...SKIRMISH, "--idle-timeout", process.env.HIDDEN_SECONDS ? "10" : "4"]);
  const pages = [];
  for (const carrier of ["webtransport", "websocket"]) {
    const page = await open(t, `http://${server.web}/?carrier=${carrier}`);
    await me(page);
    await page.evaluate(() => void (window.first = client));
    pages.push(page);
  }
  await (await open(t, "about:blank")).bringToFront();
  await sleep(1000 * Number(process.env.HIDDEN_SECONDS ?? 8));
  for (const page of pages) {
    const found = await page.evaluate(() => [document.hidden, window.first === client, client.state]);
    assert.deepEqual(found, [true, true, "connected"]);
  }
  await pages[0].bringToFront();
  await playBeforeNativeEyes(t, pages[0], server);
});

test("play starts a game with bots, and prints its link", async (t) => {
  const game = run(t, TICKWIRE, ["play", "--bots", "2"]);
  const page = await open(t, await game.says("play at "));
  await me(page);
  await until("two bots", () => page.evaluate(() => client.entities("Player").length === 3));
  assert.deepEqual(await game.stop(), [0, null]);
});

test("on an arena server, the page says what it cannot show", async (t) => {
  const server = await serve(t, ["arena"]);
  await shows(await open(t, `http://${server.web}/`), "#notice", "tickwire-arena/1");
});
