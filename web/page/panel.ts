// The panel beside the stage: its tabs and sliders, and what it shows of the session.

import type { Client } from "tickwire";
import { byId, setText } from "./dom.js";
import { addSample, SAMPLE_INTERVAL_MS } from "./graphs.js";
import { inspector, refreshInspector } from "./inspector.js";

const CARRIERS = { webtransport: "WebTransport", websocket: "WebSocket" };

const network = byId("network", HTMLElement);
const tabs = byId("tabs", HTMLElement);
const networkTab = byId("show-network", HTMLButtonElement);
const inspectorTab = byId("show-inspector", HTMLButtonElement);
const latency = byId("latency", HTMLInputElement);
const jitter = byId("jitter", HTMLInputElement);
const loss = byId("loss", HTMLInputElement);

let client: Client | undefined;

/** Shows this client from now on. Without a game, the inspector takes the stage. */
export function showClient(next: Client, hasGame: boolean): void {
  client = next;
  applySliders();
  if (tabs.hidden === hasGame) {
    tabs.hidden = !hasGame;
    showTab(networkTab);
    inspector.hidden = hasGame;
    if (hasGame) network.after(inspector);
    else byId("stage", HTMLElement).prepend(inspector);
  }
  refresh();
}

function showTab(chosen: HTMLButtonElement): void {
  for (const tab of [networkTab, inspectorTab]) tab.ariaPressed = String(tab === chosen);
  network.hidden = chosen !== networkTab;
  inspector.hidden = chosen !== inspectorTab;
  refreshInspector(client);
}

function applySliders(): void {
  setText(byId("latency-value", HTMLElement), `${latency.value} ms`);
  setText(byId("jitter-value", HTMLElement), `± ${jitter.value} ms`);
  setText(byId("loss-value", HTMLElement), `${loss.value} %`);
  for (const slider of [latency, jitter, loss]) {
    slider.style.setProperty("--share", `${(100 * slider.valueAsNumber) / Number(slider.max)}%`);
  }
  client?.setConditions({
    latency: latency.valueAsNumber / 2,
    jitter: jitter.valueAsNumber,
    loss: loss.valueAsNumber / 100,
  });
}

function refresh(): void {
  const carrier = client?.state === "connected" ? client.carrier : undefined;
  const badge = byId("carrier", HTMLElement);
  badge.dataset.carrier = carrier ?? "";
  setText(badge, carrier === undefined ? "Offline" : CARRIERS[carrier]);
  addSample(carrier && client?.stats());
  refreshInspector(client);
}

for (const tab of [networkTab, inspectorTab]) tab.onclick = () => showTab(tab);
for (const slider of [latency, jitter, loss]) slider.oninput = applySliders;
applySliders();
setInterval(refresh, SAMPLE_INTERVAL_MS);
