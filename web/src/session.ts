// One session's wasm, and the loop that turns its events into calls of the game's handlers.
//
// Nothing here waits for a frame. The wasm wakes it when something arrives or is due, and whatever
// the game sends leaves in a microtask, once the game's own code has returned.

import { Core } from "../generated/tickwire_js.js";
import { Entity } from "./entity.js";
import { type Event, EventReader } from "./events.js";
import { Handlers } from "./handlers.js";
import { type EntityRecord, Roster } from "./roster.js";
import type { SchemaDef, Shape } from "./schema.js";
import { nothing, Reader, write } from "./tape.js";
import type { AnyScene, ClientState, ConnectOptions, Kind, SceneTypes } from "./types.js";

interface Waiter {
  resolve(value: unknown): void;
  reject(error: Error): void;
}

export class Session {
  id = 0;
  state: ClientState = "connected";
  readonly roster = new Roster();
  readonly handlers = new Handlers();
  /** Whether a step function is running, and so the wasm is busy. */
  isStepping = false;
  /** Absent once the session is over. */
  #core: Core | undefined;
  readonly #reader = new EventReader();
  readonly #waiters = new Map<number, Waiter>();
  readonly #joining: Waiter;
  /** Events wait here just after the welcome, until the game has had its turn to add handlers. */
  #held: Event[] | undefined;
  #hasJoined = false;
  #isFlushDue = false;
  #isInFrame = false;

  constructor(url: string, options: ConnectOptions<SceneTypes>, joining: Waiter) {
    const { credentials = "" } = options;
    const bytes = typeof credentials === "string" ? new TextEncoder().encode(credentials) : credentials;
    this.#joining = joining;
    this.#core = new Core(url, bytes, { ...options, wake: () => this.#poll() });
  }

  get schema(): SchemaDef {
    return this.#reader.schema;
  }

  /** The wasm, for reading. */
  get core(): Core | undefined {
    if (this.isStepping) throw new Error("inside a step function, use only its step");
    return this.#core;
  }

  /** The wasm, for drawing. All that one task draws is drawn at the same time. */
  get frame(): Core | undefined {
    const core = this.core;
    if (!this.#isInFrame) {
      this.#isInFrame = true;
      queueMicrotask(() => (this.#isInFrame = false));
      core?.beginFrame();
    }
    return core;
  }

  /** The wasm, for something that sends. */
  get sender(): Core {
    const core = this.core;
    if (core === undefined) throw new Error("the client is not connected");
    if (!this.#isFlushDue) {
      this.#isFlushDue = true;
      queueMicrotask(() => this.#poll());
    }
    return core;
  }

  /** Makes the next draw take the time anew, since steps have been played. */
  endFrame(): void {
    this.#isInFrame = false;
  }

  entity<S extends SceneTypes = AnyScene, K extends Kind<S> = Kind<S>>(record: EntityRecord): Entity<S, K> {
    return (record.entity ??= new Entity(this, record)) as Entity<S, K>;
  }

  awaitReply(request: number, shape: Shape): Promise<unknown> {
    this.#reader.replies.set(request, shape);
    return new Promise((resolve, reject) => this.#waiters.set(request, { resolve, reject }));
  }

  #poll(): void {
    this.#isFlushDue = false;
    if (this.#core === undefined) return;
    this.#dispatch(this.#reader.readAll(new Reader(this.#core.poll())));
  }

  #dispatch(events: Event[]): void {
    for (const event of events) {
      if (this.#held === undefined) this.#handle(event);
      else this.#held.push(event);
    }
  }

  #handle(event: Event): void {
    const { roster, handlers } = this;
    const record = "id" in event ? roster.find(event.id) : undefined;
    switch (event.type) {
      case "connected":
        return this.#join(event.client);
      case "spawned": {
        const spawned = roster.spawn(event.id, this.schema.kinds.find(event.kind));
        spawned.owner = event.owner;
        // The wasm is ahead of its events, and may already have let it go.
        spawned.first = event.values as Record<string, unknown>;
        handlers.emit(`spawned ${event.kind}`, this.entity(spawned));
        return;
      }
      case "despawned":
        if (record === undefined) return;
        record.last = event.values as Record<string, unknown>;
        roster.despawn(record);
        return handlers.emit(`despawned ${event.kind}`, this.entity(record));
      case "changed":
        return record?.handlers.emit(`changed ${event.property}`, event.value, event.previous);
      case "mispredicted":
        return record?.handlers.emit("mispredicted", event.property, event.value, event.previous);
      case "ownerChanged":
        if (record !== undefined) record.owner = event.owner;
        return record?.handlers.emit("ownerChanged", event.owner);
      case "parentChanged":
        return record?.handlers.emit("parentChanged", this.entity(record).parent);
      case "matched":
        return roster.match(event.predicted, event.id);
      case "withdrawn":
        return roster.withdraw(event.id);
      case "call":
        if (event.request !== 0) return void this.#answer(record, event);
        return record?.handlers.emit(`call ${event.rpc}`, event.value, event.caller);
      case "reply":
        return this.#takeWaiter(event.request)?.resolve(event.value);
      case "failure":
        return this.#takeWaiter(event.request)?.reject(new Error(event.text));
      case "message":
        return handlers.emit(`message ${event.name}`, event.value);
      case "suspended":
        this.state = "suspended";
        return handlers.emit("suspended", event.error);
      case "resumed":
        this.state = "connected";
        return handlers.emit("resumed");
      case "disconnected":
        return this.#end(event.error);
    }
  }

  #join(id: number): void {
    this.id = id;
    this.#hasJoined = true;
    this.#joining.resolve(this);
    const held: Event[] = (this.#held = []);
    setTimeout(() => {
      this.#held = undefined;
      this.#dispatch(held);
    });
  }

  #end(error: Error): void {
    for (const record of this.roster.live.values()) record.last = this.entity(record).state;
    this.state = "disconnected";
    this.#core?.free();
    this.#core = undefined;
    if (this.#hasJoined) this.handlers.emit("disconnected", error);
    else this.#joining.reject(error);
  }

  /** The first handler's result is the reply, and its exception the error. */
  async #answer(record: EntityRecord | undefined, call: Event & { type: "call" }): Promise<void> {
    let [answer, error]: [ReturnType<typeof nothing>, string?] = [nothing()];
    try {
      const [handler] = record?.handlers.of(`call ${call.rpc}`) ?? [];
      const shape = record?.kind.rpcs.find(call.rpc).reply;
      if (handler === undefined || shape === undefined) throw new Error(`nothing answers ${call.rpc}`);
      answer = write(shape, await handler(call.value, call.caller), `the reply to ${call.rpc}`);
    } catch (thrown) {
      error = thrown instanceof Error ? thrown.message : String(thrown);
    }
    if (this.#core !== undefined) this.sender.reply(call.request, error, ...answer);
  }

  #takeWaiter(request: number): Waiter | undefined {
    const waiter = this.#waiters.get(request);
    this.#waiters.delete(request);
    return waiter;
  }
}
