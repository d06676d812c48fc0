// Reads the events that `wasm/src/events.rs` records.

import { parseSchema, parseTerm, type SchemaDef, type Shape } from "./schema.js";
import type { Reader } from "./tape.js";
import type { DisconnectReason } from "./types.js";

/** Why a session ended, was suspended or could not begin. Its message is fit to show to a player. */
export class DisconnectError extends Error {
  override readonly name = "DisconnectError";
  readonly reason: DisconnectReason;

  /** @internal */
  constructor(reason: DisconnectReason, message: string) {
    super(message);
    this.reason = reason;
  }
}

/** @internal */
export type Event =
  | { type: "connected"; client: number }
  | { type: "spawned" | "despawned"; id: number; owner: number; kind: string; values: unknown }
  | { type: "changed" | "mispredicted"; id: number; property: string; value: unknown; previous: unknown }
  | { type: "ownerChanged"; id: number; owner: number }
  | { type: "matched"; predicted: number; id: number }
  | { type: "withdrawn" | "parentChanged"; id: number }
  | { type: "call"; id: number; caller: number; rpc: string; value: unknown; request: number }
  | { type: "reply"; request: number; value: unknown }
  | { type: "failure"; request: number; text: string }
  | { type: "message"; name: string; value: unknown }
  | { type: "suspended" | "disconnected"; error: DisconnectError }
  | { type: "resumed" };

/** @internal */
export class EventReader {
  schema: SchemaDef = parseSchema("scene(kinds(),messages())");
  /** The shapes of the replies that are awaited, by request. */
  readonly replies = new Map<number, Shape>();

  readAll(tape: Reader): Event[] {
    const events = [];
    for (let type = tape.text(); type !== ""; type = tape.text()) {
      if (type === "schema") this.schema = parseSchema(tape.text());
      else events.push(this.#read(type as Event["type"], tape));
    }
    return events;
  }

  #read(type: Event["type"], tape: Reader): Event {
    const { kinds, messages } = this.schema;
    switch (type) {
      case "connected":
        return { type, client: tape.number() };
      case "spawned":
      case "despawned": {
        const head = { type, id: tape.number(), owner: tape.number(), kind: tape.text() };
        return { ...head, values: tape.optional(kinds.find(head.kind).values) };
      }
      case "changed":
      case "mispredicted": {
        const [id, kind, property] = [tape.number(), tape.text(), tape.text()];
        const { shape } = kinds.find(kind).properties.find(property);
        return { type, id, property, value: tape.optional(shape), previous: tape.optional(shape) };
      }
      case "ownerChanged":
        return { type, id: tape.number(), owner: tape.number() };
      case "matched":
        return { type, predicted: tape.number(), id: tape.number() };
      case "withdrawn":
      case "parentChanged":
        return { type, id: tape.number() };
      case "call": {
        const head = { type, id: tape.number(), caller: tape.number(), rpc: tape.text() };
        return { ...head, value: tape.optional(parseTerm(tape.text())), request: tape.number() };
      }
      case "reply": {
        const request = tape.number();
        return { type, request, value: tape.value(this.#takeReplyShape(request)) };
      }
      case "failure": {
        const request = tape.number();
        this.#takeReplyShape(request);
        return { type, request, text: tape.text() };
      }
      case "message": {
        const name = tape.text();
        return { type, name, value: tape.optional(messages.find(name)) };
      }
      case "suspended":
      case "disconnected":
        return { type, error: new DisconnectError(tape.text() as DisconnectReason, tape.text()) };
      case "resumed":
        return { type };
    }
  }

  #takeReplyShape(request: number): Shape {
    const shape = this.replies.get(request);
    if (shape === undefined) throw new Error("a reply came to no request");
    this.replies.delete(request);
    return shape;
  }
}
