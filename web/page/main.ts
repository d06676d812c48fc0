// Joins the server that served the page, and joins again whenever that is worth trying.
//
// `?name=Ada` gives the credentials, and `?carrier=websocket` the carrier. In the console, `client` is
// the session.

import { type Client, connect, DisconnectError, type DisconnectReason } from "tickwire";
import { byId } from "./dom.js";
import { hideNotice, retryButton, showFailure, showNotice } from "./notice.js";
import { showClient } from "./panel.js";
import { isSkirmish, play } from "./skirmish/game.js";

const RETRY_INTERVAL_MS = 2000;
/** These pass by themselves. */
const PASSING: DisconnectReason[] = ["Transport", "ShutDown", "ServerFull", "HandshakeTimeout", "IdleTimeout", "Backlog"];
const NAMES = ["Otter", "Heron", "Lynx", "Marten", "Osprey", "Badger", "Gecko", "Ibis", "Puffin", "Tapir"];

const query = new URLSearchParams(location.search);
const nameField = byId("name", HTMLInputElement);
const websocketOnly = byId("websocket", HTMLInputElement);

/** Aborted when the player asks for a new session, which ends the old one and its retries. */
let wanted = new AbortController();

function rejoin(): void {
  wanted.abort();
  wanted = new AbortController();
  showNotice("Connecting");
  join(wanted.signal).catch((error) => showNotice("The page has failed", String(error), true));
}

async function join(replaced: AbortSignal): Promise<void> {
  while (!replaced.aborted) {
    const { error, willRetry } = await playOneSession(replaced);
    if (replaced.aborted) return;
    if (/speaks .*, and not/.test(error.message)) {
      return showNotice("This server takes browsers", `This page shows only scenes, though: ${error.message}.`);
    }
    showFailure(error, willRetry);
    if (!willRetry) return;
    await new Promise((resolve) => setTimeout(resolve, RETRY_INTERVAL_MS));
  }
}

async function playOneSession(replaced: AbortSignal): Promise<{ error: DisconnectError; willRetry: boolean }> {
  let client: Client;
  try {
    client = await connect("./", {
      credentials: nameField.value.trim(),
      carrier: websocketOnly.checked ? "websocket" : undefined,
      delayEvents: true,
    });
  } catch (error) {
    if (!(error instanceof DisconnectError)) throw error;
    return { error, willRetry: PASSING.includes(error.reason) };
  }
  const ended = new Promise<DisconnectError>((resolve) => client.onDisconnected(resolve));
  if (replaced.aborted) {
    client.disconnect();
    return { error: await ended, willRetry: false };
  }
  replaced.onabort = () => client.disconnect();

  let isSuspended = false;
  client.onSuspended(() => {
    isSuspended = true;
    showNotice("Reconnecting", "The connection has broken. The server keeps your place for a while.");
  });
  client.onResumed(() => {
    isSuspended = false;
    hideNotice();
  });
  show(client);
  const error = await ended;
  // A server that has forgotten the old session may still take a new one.
  return { error, willRetry: isSuspended || PASSING.includes(error.reason) };
}

function show(client: Client): void {
  Object.assign(window, { client });
  const hasGame = isSkirmish(client);
  byId("game", HTMLElement).hidden = byId("mechanisms", HTMLElement).hidden = !hasGame;
  showClient(client, hasGame);
  hideNotice();
  if (hasGame) play(client);
}

nameField.value = query.get("name") ?? NAMES[Math.floor(Math.random() * NAMES.length)] ?? "";
websocketOnly.checked = query.get("carrier") === "websocket";
nameField.onchange = websocketOnly.onchange = retryButton.onclick = rejoin;
byId("rename", HTMLFormElement).onsubmit = (event) => {
  event.preventDefault();
  nameField.blur();
};
// Without a goodbye, the server would keep the player's place. Firefox has closed a WebSocket by `pagehide`,
// and a phone may fire no `beforeunload`.
for (const event of ["beforeunload", "pagehide"]) addEventListener(event, () => wanted.abort());
addEventListener("pageshow", rejoin);
