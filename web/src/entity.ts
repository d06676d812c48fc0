import type { EntityRecord } from "./roster.js";
import type { Shape } from "./schema.js";
import type { Session } from "./session.js";
import { Stepper } from "./step.js";
import { Reader, write } from "./tape.js";
import type {
  AnyScene,
  ArgumentsOf,
  Given,
  Inputs,
  Kind,
  Name,
  Properties,
  ReplyOf,
  Rpcs,
  SceneTypes,
  StepFunction,
  Unsubscribe,
} from "./types.js";

const REQUEST_TIMEOUT_MS = 10_000;

/**
 * One entity of the kind `K`. It is the same object from its spawn, predicted or not, until it is last
 * drawn, so it can be a `Map`'s key. Its handlers end with it.
 */
export class Entity<S extends SceneTypes = AnyScene, K extends Kind<S> = Kind<S>> {
  readonly #session: Session;
  readonly #record: EntityRecord;

  /** @internal */
  constructor(session: Session, record: EntityRecord) {
    this.#session = session;
    this.#record = record;
  }

  /** Its number, as values of the shape `entity` give it. That of a predicted spawn changes once. */
  get id(): number {
    return this.#record.id;
  }

  get kind(): K {
    return this.#record.kind.name as K;
  }

  /** The id of the client that owns it. 0 is the server. */
  get owner(): number {
    return (this.#record.owner ??= this.#session.core?.owner(this.id) ?? this.#session.id);
  }

  /** Whether this client owns it. */
  get isOwned(): boolean {
    return this.owner === this.#session.id;
  }

  get parent(): Entity<S> | undefined {
    const record = this.#session.roster.find(this.#session.core?.parent(this.id) ?? 0);
    return record && this.#session.entity<S>(record);
  }

  /** A copy of its newest values. They stay readable after it has despawned. */
  get state(): Properties<S, K> {
    const names = [...this.#record.kind.properties.keys()] as Name<Properties<S, K>>[];
    return Object.fromEntries(names.map((name) => [name, this.get(name)]));
  }

  /** The newest value of a property. */
  get<P extends Name<Properties<S, K>>>(property: P): Properties<S, K>[P] {
    const { last, first } = this.#record;
    const shape = this.#shapeOf(property);
    if (last !== undefined) return last[property] as Properties<S, K>[P];
    let value = read(this.#session.core?.get(this.id, property), shape);
    if (value === undefined) value = first ? first[property] : this.predicted(property);
    return value as Properties<S, K>[P];
  }

  /**
   * A property as it is to be drawn now: predicted if this client's steps set it, and otherwise
   * blended on the timeline. For an entity that is not `drawn`, it is as `get` gives it.
   */
  draw<P extends Name<Properties<S, K>>>(property: P): Properties<S, K>[P] {
    const definition = this.#record.kind.properties.find(property);
    const core = this.#session.frame;
    const place = core?.draw(this.id, (definition.interned ??= core.intern(property)));
    const value = read(place, definition.shape);
    return value === undefined ? this.get(property) : (value as Properties<S, K>[P]);
  }

  /** A property after the latest step, with nothing blended. */
  predicted<P extends Name<Properties<S, K>>>(property: P): Properties<S, K>[P] | undefined {
    const shape = this.#shapeOf(property);
    return read(this.#session.core?.predicted(this.id, property), shape) as Properties<S, K>[P] | undefined;
  }

  /** Calls `handler` now, with no previous value, and whenever someone else changes the property. */
  listen<P extends Name<Properties<S, K>>>(
    property: P,
    handler: (value: Properties<S, K>[P], previous?: Properties<S, K>[P]) => void,
  ): Unsubscribe {
    handler(this.get(property));
    this.#session.core?.watch(property);
    return this.#record.handlers.add(`changed ${property}`, handler);
  }

  /** Whether this client may `set` the property. */
  hasAuthority(property: Name<Properties<S, K>>): boolean {
    this.#shapeOf(property);
    return this.#session.core?.hasAuthority(this.id, property) ?? false;
  }

  /** Writes a property over which this client has authority. */
  set<P extends Name<Properties<S, K>>>(property: P, value: Properties<S, K>[P]): void {
    this.#session.sender.set(this.id, property, ...write(this.#shapeOf(property), value, property));
  }

  /** As `set`, for a value that nobody should draw on its way there. */
  teleport<P extends Name<Properties<S, K>>>(property: P, value: Properties<S, K>[P]): void {
    this.#session.sender.teleport(this.id, property, ...write(this.#shapeOf(property), value, property));
  }

  /**
   * Sends this step's input, and predicts what it does. Call it once each time that `pollStep` is
   * true. Without `step`, nothing is predicted.
   */
  play<P extends Name<Inputs<S, K>>>(
    property: P,
    input: Inputs<S, K>[P],
    step?: StepFunction<S, K, Inputs<S, K>[P]>,
  ): void {
    const shape = this.#inputOf(property);
    const stepper = new Stepper(this.#session, this.#record, shape, step as StepFunction<AnyScene, string, unknown>);
    stepper.play(property, write(shape, input, "input"));
  }

  /** Sends an input to a server that has no fixed step, and applies inputs as they come. */
  sendInput<P extends Name<Inputs<S, K>>>(property: P, input: Inputs<S, K>[P]): void {
    this.#session.sender.sendInput(this.id, property, ...write(this.#inputOf(property), input, "input"));
  }

  /** Calls an RPC. */
  call<R extends Name<Rpcs<S, K>>>(rpc: R, ...[value]: Given<ArgumentsOf<Rpcs<S, K>[R]>>): void {
    this.#session.sender.call(this.id, undefined, rpc, ...this.#arguments(rpc, value));
  }

  /** Calls an RPC that goes to one client. */
  callTo<R extends Name<Rpcs<S, K>>>(client: number, rpc: R, ...[value]: Given<ArgumentsOf<Rpcs<S, K>[R]>>): void {
    this.#session.sender.call(this.id, client, rpc, ...this.#arguments(rpc, value));
  }

  /** Calls an RPC that has a reply. It rejects with the server's error, a timeout or the disconnection. */
  async request<R extends Name<Rpcs<S, K>>>(
    rpc: R,
    ...given: [...Given<ArgumentsOf<Rpcs<S, K>[R]>>, timeout?: number]
  ): Promise<ReplyOf<Rpcs<S, K>[R]>> {
    const [value, timeout = REQUEST_TIMEOUT_MS] = given as unknown as [unknown?, number?];
    const { reply } = this.#record.kind.rpcs.find(rpc);
    if (reply === undefined) throw new TypeError(`${rpc} has no reply, so use call`);
    const request = this.#session.sender.request(this.id, rpc, timeout, ...this.#arguments(rpc, value));
    return (await this.#session.awaitReply(request, reply)) as ReplyOf<Rpcs<S, K>[R]>;
  }

  /** Removes an entity that this client owns, if its kind is one that clients spawn. */
  despawn(): void {
    this.#session.sender.despawn(this.id);
  }

  /** Handles an RPC on this entity. For a request, what `handler` returns or throws is the answer. */
  onCall<R extends Name<Rpcs<S, K>>>(
    rpc: R,
    handler: (
      value: ArgumentsOf<Rpcs<S, K>[R]>,
      caller: number,
    ) => ReplyOf<Rpcs<S, K>[R]> | Promise<ReplyOf<Rpcs<S, K>[R]>>,
  ): Unsubscribe {
    this.#record.kind.rpcs.find(rpc);
    return this.#record.handlers.add(`call ${rpc}`, handler);
  }

  onOwnerChanged(handler: (owner: number) => void): Unsubscribe {
    return this.#record.handlers.add("ownerChanged", handler);
  }

  /** Tells when the server has moved it under another entity, or under none. */
  onParentChanged(handler: (parent: Entity<S> | undefined) => void): Unsubscribe {
    return this.#record.handlers.add("parentChanged", handler);
  }

  /** Tells when the server has corrected a predicted property. */
  onMispredicted(handler: (property: Name<Properties<S, K>>, value: unknown, previous: unknown) => void): Unsubscribe {
    return this.#record.handlers.add("mispredicted", handler);
  }

  #shapeOf(property: string): Shape {
    return this.#record.kind.properties.find(property).shape;
  }

  #inputOf(property: string): Shape {
    const { input } = this.#record.kind.properties.find(property);
    if (input === undefined) throw new TypeError(`${this.kind}.${property} takes no input`);
    return input;
  }

  #arguments(rpc: string, value: unknown) {
    return write(this.#record.kind.rpcs.find(rpc).arguments, value, rpc);
  }
}

function read(place: number | undefined, shape: Shape): unknown {
  return place === undefined ? undefined : new Reader(place).optional(shape);
}
