// The tutorial's finished game, judged by what its canvas shows.

import { test } from "node:test";
import { example, run, until, useBrowser } from "./support.js";

const open = useBrowser();

/** Joins the game. In the page, `window.middleOf` gives the x of what is drawn in a colour on one row, or NaN. */
async function join(t, query) {
  const url = await run(t, example("tag"), ["127.0.0.1:0"]).says("play at ");
  const page = await open(t, url + query);
  await page.evaluate(() => {
    const rgb = { gold: "255,215,0", gray: "128,128,128", lime: "0,255,0", skyblue: "135,206,235" };
    window.middleOf = (color, row) => {
      const { data } = document.querySelector("canvas").getContext("2d").getImageData(0, row, 640, 1);
      const xs = [...Array(640).keys()].filter((x) => data.slice(4 * x, 4 * x + 3).join() === rgb[color]);
      return (xs[0] + xs.at(-1)) / 2;
    };
  });
  await until("the player", () => page.evaluate(() => window.middleOf("gold", 180) > 0));
  return page;
}

test("the player runs ahead of where the server has it", async (t) => {
  const page = await join(t, "?lag=200");
  await page.evaluate(() => {
    // Each frame is looked at, since the player soon reaches the edge.
    requestAnimationFrame(function look() {
      window.wasAhead ||= window.middleOf("gold", 180) > window.middleOf("gray", 180);
      requestAnimationFrame(look);
    });
  });
  await page.keyboard.down("KeyD");
  await until("the server's dot to trail", () => page.evaluate(() => window.wasAhead));
});

test("a click on the bot is marked as a hit", async (t) => {
  const page = await join(t, "");
  const shoot = () => {
    const canvas = document.querySelector("canvas");
    const { left, top } = canvas.getBoundingClientRect();
    const x = window.middleOf("skyblue", 80);
    if (x > 0) canvas.dispatchEvent(new PointerEvent("pointerdown", { clientX: left + x, clientY: top + 80 }));
    return window.middleOf("lime", 80) > 0;
  };
  await until("a hit", () => page.evaluate(shoot));
});
