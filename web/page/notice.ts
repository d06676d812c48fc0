// What covers the stage while there is no game to show.

import type { DisconnectError, DisconnectReason } from "tickwire";
import { byId } from "./dom.js";

const TITLES: Partial<Record<DisconnectReason, string>> = {
  ServerFull: "The server is full",
  ShutDown: "The server shut down",
  Kicked: "The server refused you",
  Transport: "The server is out of reach",
  HandshakeTimeout: "The server does not answer",
  IdleTimeout: "The server has gone silent",
};

const notice = byId("notice", HTMLElement);
export const retryButton = byId("retry", HTMLButtonElement);

export function showNotice(title: string, text = "", offersRetry = false): void {
  byId("notice-title", HTMLElement).textContent = title;
  byId("notice-text", HTMLElement).textContent = text;
  retryButton.hidden = !offersRetry;
  notice.hidden = false;
}

export function hideNotice(): void {
  notice.hidden = true;
}

export function showFailure(error: DisconnectError, willRetry: boolean): void {
  const title = TITLES[error.reason] ?? "The session has ended";
  const cause = error.message.charAt(0).toUpperCase() + error.message.slice(1);
  const lines = [cause !== title && `${cause}.`, willRetry && "This page keeps trying, and joins as soon as it can."];
  showNotice(title, lines.filter(Boolean).join("\n"), !willRetry);
}
