// The session's statistics, each as a figure and a graph of the last half minute.

import type { Stats } from "tickwire";
import { byId, clearCanvas, create } from "./dom.js";

export const SAMPLE_INTERVAL_MS = 200;
const KEPT_SAMPLES = 150;
/** A young graph is stretched to fill its tile, once it has this many. */
const LEAST_SPAN = 20;
/** Rates are taken over this many samples. */
const RATE_SAMPLES = 5;

type Counter = "bytesReceived" | "bytesSent" | "mispredictions";

interface Measure {
  label: string;
  hint: string;
  unit: string;
  digits: number;
  colour: string;
  /** The top of the graph is never below this, so that a calm link looks calm. */
  leastTop: number;
  of(stats: Stats, perSecond: (counter: Counter) => number): number;
}

const DELAY = { unit: "ms", digits: 0, colour: "#45e0be", leastTop: 100 };
const TRAFFIC = { unit: "kB/s", digits: 1, colour: "#7aa7ff", leastTop: 4 };
const TROUBLE = { digits: 0, colour: "#ff7285", leastTop: 10 };

const MEASURES: Measure[] = [
  { ...DELAY, label: "Round trip", hint: "From a ping to its answer", of: (it) => it.roundTrip },
  { ...DELAY, label: "View delay", hint: "How old the others are as you see them", of: (it) => it.viewDelay },
  { ...TRAFFIC, label: "Download", hint: "Without headers", of: (_, rate) => rate("bytesReceived") / 1000 },
  { ...TRAFFIC, label: "Upload", hint: "Without headers", of: (_, rate) => rate("bytesSent") / 1000 },
  { ...TROUBLE, label: "Loss", hint: "Each way, over the last 64 pings", unit: "%", of: (it) => it.loss * 100 },
  {
    ...TROUBLE,
    label: "Mispredictions",
    hint: "Steps that the server corrected",
    unit: "a second",
    of: (_, rate) => rate("mispredictions"),
  },
];

class Graph {
  readonly #measure: Measure;
  readonly #figure = create("b", "–");
  readonly #canvas = create("canvas");
  readonly #samples: number[] = [];

  constructor(measure: Measure) {
    this.#measure = measure;
    const tile = create("figure", create("figcaption", measure.label, this.#figure), this.#canvas);
    tile.title = measure.hint;
    byId("graphs", HTMLElement).append(tile);
  }

  add(stats: Stats | undefined, perSecond: (counter: Counter) => number): void {
    const { unit, digits } = this.#measure;
    const value = stats === undefined ? 0 : this.#measure.of(stats, perSecond);
    this.#figure.textContent = stats === undefined ? "–" : `${value.toFixed(digits)} ${unit}`;
    if (this.#samples.push(value) > KEPT_SAMPLES) this.#samples.shift();
    this.#draw();
  }

  #draw(): void {
    const { clientWidth: width, clientHeight: height } = this.#canvas;
    const { colour, leastTop } = this.#measure;
    const context = clearCanvas(this.#canvas);
    const top = Math.max(leastTop, ...this.#samples);
    const last = this.#samples.length - 1;
    const xOf = (index: number) => width * (1 - (last - index) / Math.max(last, LEAST_SPAN));
    context.beginPath();
    this.#samples.forEach((value, index) => context.lineTo(xOf(index), height - 3 - (value / top) * (height - 5)));
    context.strokeStyle = colour;
    context.lineWidth = 1.5;
    context.lineJoin = "round";
    context.stroke();
    context.lineTo(width, height);
    context.lineTo(xOf(0), height);
    context.fillStyle = `${colour}24`;
    context.fill();
  }
}

const graphs = MEASURES.map((measure) => new Graph(measure));
const recent: { time: number; stats: Stats }[] = [];

export function addSample(stats: Stats | undefined): void {
  const time = performance.now();
  const oldest = recent[0];
  if (stats === undefined) recent.length = 0;
  else if (recent.push({ time, stats }) > RATE_SAMPLES) recent.shift();
  // The counts start again with each connection.
  const perSecond = (counter: Counter) =>
    stats && oldest ? (Math.max(0, stats[counter] - oldest.stats[counter]) * 1000) / (time - oldest.time) : 0;
  for (const graph of graphs) graph.add(stats, perSecond);
}
