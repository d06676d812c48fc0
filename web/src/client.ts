import type { Entity } from "./entity.js";
import type { DisconnectError } from "./events.js";
import { parseTerm } from "./schema.js";
import { Session } from "./session.js";
import { Reader, write } from "./tape.js";
import type {
  AnyScene,
  Carrier,
  ClientState,
  Conditions,
  ConnectOptions,
  Given,
  Kind,
  Name,
  Properties,
  SceneTypes,
  Stats,
  Unsubscribe,
} from "./types.js";
import { load } from "./wasm.js";

/**
 * Joins the scene of the server whose web port is at `url`, such as `http://localhost:8080`, or `/`
 * for the page's own. It rejects with a `DisconnectError` if the server is gone, full or refuses.
 */
export async function connect<S extends SceneTypes = AnyScene>(
  url: string | URL,
  options: ConnectOptions<S> = {},
): Promise<Client<S>> {
  await load();
  const session = await new Promise((resolve, reject) => new Session(String(url), options, { resolve, reject }));
  return new Client(session as Session);
}

/** One player's session, and its copy of the scene. It keeps itself alive, even in a hidden tab. */
export class Client<S extends SceneTypes = AnyScene> {
  readonly #session: Session;

  /** @internal */
  constructor(session: Session) {
    this.#session = session;
  }

  /** The id that the server gave this client. */
  get id(): number {
    return this.#session.id;
  }

  get state(): ClientState {
    return this.#session.state;
  }

  /** What carries the connection, while there is one. */
  get carrier(): Carrier | undefined {
    return this.#session.core?.carrier() as Carrier | undefined;
  }

  /** The schema's full text. */
  get schema(): string {
    return this.#session.schema.text;
  }

  /** The names of the schema's kinds. */
  get kinds(): Kind<S>[] {
    return [...this.#session.schema.kinds.keys()];
  }

  /** An estimate of the server's clock. */
  get serverTime(): number | undefined {
    return this.#session.core?.serverTime();
  }

  /** The time on the server's clock that is being drawn. */
  get drawnTime(): number | undefined {
    return this.#session.frame?.drawnTime();
  }

  /** How long the game's step is, if the server has one. */
  get stepInterval(): number | undefined {
    return this.#session.core?.stepInterval();
  }

  /** How the session is going, until it is over. */
  stats(): Stats | undefined {
    const place = this.#session.core?.stats();
    if (place === undefined) return undefined;
    const tape = new Reader(place);
    return {
      loss: tape.number(),
      roundTrip: tape.number(),
      jitter: tape.number(),
      viewDelay: tape.number(),
      inputDelay: tape.number(),
      mispredictions: tape.number(),
      bytesSent: tape.number(),
      bytesReceived: tape.number(),
    };
  }

  /** The entity with this id, if it is in view. */
  entity(id: number): Entity<S> | undefined {
    const record = this.#session.roster.live.get(id);
    return record && this.#session.entity<S>(record);
  }

  /** The entities in view, of one kind or of all. */
  entities<K extends Kind<S> = Kind<S>>(kind?: K): Entity<S, K>[] {
    const session = this.#session;
    const wanted = kind === undefined ? undefined : session.schema.kinds.find(kind);
    const records = [...session.roster.live.values()].filter((it) => wanted === undefined || it.kind === wanted);
    return records.map((record) => session.entity<S, K>(record));
  }

  /** The entities of a kind that this client owns. */
  owned<K extends Kind<S>>(kind: K): Entity<S, K>[] {
    return this.entities(kind).filter((entity) => entity.isOwned);
  }

  /**
   * The entities of a kind that are to be drawn now: those that exist at the drawn time, and those that
   * are predicted. Take their values with `draw`.
   */
  drawn<K extends Kind<S>>(kind: K): Entity<S, K>[] {
    const session = this.#session;
    const definition = session.schema.kinds.find(kind);
    const place = session.frame?.drawn(kind);
    if (place === undefined) return this.entities(kind);
    return new Reader(place).numbers().map((id) => session.entity<S, K>(session.roster.meet(id, definition)));
  }

  /** Starts the game's next step if it is due. Call it in a loop before drawing, and `play` once each time. */
  pollStep(): boolean {
    this.#session.endFrame();
    return this.#session.core?.pollStep() ?? false;
  }

  /** Asks the server for an entity of a kind that clients may spawn. */
  async spawn<K extends Kind<S>>(
    kind: K,
    values: Partial<Properties<S, K>>,
    parent?: { id: number },
  ): Promise<Entity<S, K>> {
    const session = this.#session;
    const definition = session.schema.kinds.find(kind);
    const request = session.sender.spawn(kind, parent?.id ?? 0, ...write(definition.values, values, kind, true));
    const id = await session.awaitReply(request, parseTerm("entity"));
    return session.entity<S, K>(session.roster.meet(id as number, definition));
  }

  /** Sends one of the schema's messages. */
  send<M extends Name<S["messages"]>>(message: M, ...[value]: Given<S["messages"][M]>): void {
    this.#session.sender.send(message, ...write(this.#session.schema.messages.find(message), value, message));
  }

  /** Adds latency, jitter and loss to the real link's, to show how the game feels on a bad one. */
  setConditions({ latency = 0, jitter = 0, loss = 0 }: Conditions): void {
    this.#session.core?.setConditions(latency, jitter, loss);
  }

  /** Says goodbye. It is harmless if the session is over. */
  disconnect(): void {
    if (this.state !== "disconnected") this.#session.sender.disconnect();
  }

  /** Calls `handler` for each entity of a kind that is in view, now and as more come. */
  onSpawned<K extends Kind<S>>(kind: K, handler: (entity: Entity<S, K>) => void): Unsubscribe {
    for (const entity of this.entities(kind)) handler(entity);
    return this.#session.handlers.add(`spawned ${kind}`, handler);
  }

  /** Tells when an entity of a kind despawns or goes out of view. */
  onDespawned<K extends Kind<S>>(kind: K, handler: (entity: Entity<S, K>) => void): Unsubscribe {
    this.#session.schema.kinds.find(kind);
    return this.#session.handlers.add(`despawned ${kind}`, handler);
  }

  onMessage<M extends Name<S["messages"]>>(message: M, handler: (value: S["messages"][M]) => void): Unsubscribe {
    this.#session.schema.messages.find(message);
    return this.#session.handlers.add(`message ${message}`, handler);
  }

  /** Tells when the connection has broken, and the client has begun to dial again. */
  onSuspended(handler: (cause: DisconnectError) => void): Unsubscribe {
    return this.#session.handlers.add("suspended", handler);
  }

  /** Tells when the client is back, with its id and its entities. What it missed has come as events. */
  onResumed(handler: () => void): Unsubscribe {
    return this.#session.handlers.add("resumed", handler);
  }

  /** Tells when the session is over, for any reason. */
  onDisconnected(handler: (cause: DisconnectError) => void): Unsubscribe {
    return this.#session.handlers.add("disconnected", handler);
  }
}
