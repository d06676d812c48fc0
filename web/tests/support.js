// Starts what the tests play with: the command line, a real browser, and a site for the package.
//
// BROWSER_KIND is `chromium` or `firefox`, and CHROMIUM or FIREFOX can name the program.

import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, before } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import puppeteer from "puppeteer-core";

/** Long enough for a busy machine. It only turns a hang into a failure. */
const PATIENCE_MS = 120_000;

export const WEB = resolve(import.meta.dirname, "..");
const BUILT = join(process.env.CARGO_TARGET_DIR ?? join(WEB, "../target"), "debug");
export const TICKWIRE = process.env.TICKWIRE ?? join(BUILT, "tickwire");
export const example = (name) => join(BUILT, "examples", name);
export const isFirefox = process.env.BROWSER_KIND === "firefox";

/** Polls until `look` gives something true, and gives that. */
export async function until(what, look) {
  for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(50)) {
    const found = await look();
    if (found) return found;
  }
  throw new Error(`waited in vain for ${what}`);
}

/** Runs a program until the test ends. */
export function run(test, program, args, options = {}) {
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"], ...options });
  const exited = once(child, "exit");
  const lines = [];
  createInterface(child.stdout).on("line", (line) => lines.push(line));
  const stop = (signal = "SIGTERM") => (child.kill(signal), exited);
  test.after(() => stop("SIGKILL"));
  /** The rest of the first line that begins so. */
  const says = async (start) => (await until(start, () => lines.find((it) => it.startsWith(start)))).slice(start.length);
  return { lines, stop, says };
}

/** `tickwire serve`, on free ports unless `web` names one. */
export async function serve(test, args, web = "127.0.0.1:0") {
  const server = run(test, TICKWIRE, ["serve", ...args, "--listen", "127.0.0.1:0", "--web", web]);
  const native = [await server.says("listening on "), "--fingerprint", await server.says("fingerprint ")];
  return { ...server, web: await server.says("web on "), native };
}

export function temporaryFolder(test) {
  const folder = mkdtempSync(join(tmpdir(), "tickwire-"));
  test.after(() => rmSync(folder, { recursive: true }));
  return folder;
}

/** Starts a browser for this file's tests, and gives a function that opens a tab for one test. */
export function useBrowser() {
  let browser;
  before(async () => (browser = await puppeteer.launch(launchOptions())));
  after(() => browser?.close());
  return async function open(test, url, prepare = () => {}) {
    const page = await browser.newPage();
    const errors = [];
    // Firefox reports a WebSocket whose server has been killed as the page's error.
    page.on("pageerror", (error) => /^The connection to ws.* was interrupted/.test(error.message) || errors.push(error));
    test.after(async () => {
      await page.close();
      if (errors.length > 0) throw errors[0];
    });
    await prepare(page);
    await page.goto(url);
    return page;
  };
}

/** Another site, which has only the package's one file. Gives its origin. */
export async function packageSite(test) {
  const site = createServer((request, response) => {
    const isScript = request.url === "/tickwire.js";
    response.setHeader("content-type", isScript ? "text/javascript" : "text/html");
    const html = `<script type="module">import * as all from "/tickwire.js"; window.tickwire = all;</script>`;
    response.end(isScript ? readFileSync(join(WEB, "dist/tickwire.js")) : html);
  });
  await once(site.listen(0, "127.0.0.1"), "listening");
  test.after(() => site.close().closeAllConnections());
  return `http://127.0.0.1:${site.address().port}`;
}

function launchOptions() {
  const find = (program) => execFileSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" }).trim();
  const common = { acceptInsecureCerts: true, timeout: PATIENCE_MS, defaultViewport: { width: 960, height: 600 } };
  if (isFirefox) return { ...common, browser: "firefox", executablePath: find(process.env.FIREFOX ?? "firefox-esr") };
  return {
    ...common,
    executablePath: find(process.env.CHROMIUM ?? "chromium"),
    // A hidden tab is slowed as a player's is, and as it would be after five minutes.
    ignoreDefaultArgs: [
      "--disable-background-timer-throttling",
      "--disable-backgrounding-occluded-windows",
      "--disable-renderer-backgrounding",
    ],
    args: [
      "--enable-features=IntensiveWakeUpThrottling:grace_period_seconds/1",
      "--disable-component-update",
      "--disable-gpu",
      ...(process.getuid?.() === 0 ? ["--no-sandbox"] : []),
    ],
  };
}
