// How the WebTransport carrier hands its datagrams to the browser.

import assert from "node:assert/strict";
import { test } from "node:test";
import { example, isFirefox, packageSite, run, useBrowser } from "./support.js";

const open = useBrowser();

test("a frame's datagrams leave without waiting for the page's event loop", { skip: isFirefox }, async (t) => {
  const url = await run(t, example("swarm"), ["127.0.0.1:0", "0"]).says("web on ");
  const page = await open(t, await packageSite(t));
  const taken = await page.evaluate(async (url) => {
    const writers = [];
    const { getWriter } = WritableStream.prototype;
    WritableStream.prototype.getWriter = function () {
      writers.push(getWriter.call(this));
      return writers.at(-1);
    };
    await window.tickwire.connect(url, { credentials: "Ada", carrier: "webtransport" });

    // The carrier's first writer is that of its datagrams, and these are pings.
    let taken = 0;
    for (let number = 0; number < 20; number++) writers[0].write(Uint8Array.of(0x04, number)).then(() => taken++);
    // Promises settle meanwhile, but no task can run.
    for (let turn = 0; turn < 1000; turn++) await null;
    return taken;
  }, url);
  assert.equal(taken, 20);
});
