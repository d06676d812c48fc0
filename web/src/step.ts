import { Operation } from "../generated/tickwire_js.js";
import type { Entity } from "./entity.js";
import type { EntityRecord } from "./roster.js";
import type { Shape } from "./schema.js";
import type { Session } from "./session.js";
import { nothing, Reader, write, type Written } from "./tape.js";
import type { AnyScene, Kind, Name, Properties, SceneTypes, StepFunction } from "./types.js";

/** Asks the wasm for one operation of a step. It gives the result's place on the tape. */
type Operate = (operation: Operation, id: number, name: string, ...value: Written) => number;
type Moment = [number: number, interval: number, isReplay: boolean];

/** What a step function works on. Whatever it sets, spawns or despawns is a prediction. */
export class Step<S extends SceneTypes = AnyScene, Own extends Kind<S> = Kind<S>> {
  /** The entity whose input this is. */
  readonly entity: Entity<S, Own>;
  /** The step's number, which is the same on the server. */
  readonly number: number;
  /** The time that the step covers. */
  readonly interval: number;
  /** Whether this step has run before. Play a sound only if it has not. */
  readonly isReplay: boolean;
  readonly #session: Session;
  readonly #operate: Operate;

  /** @internal */
  constructor(session: Session, record: EntityRecord, moment: Moment, operate: Operate) {
    this.entity = session.entity(record);
    [this.number, this.interval, this.isReplay] = moment;
    this.#session = session;
    this.#operate = operate;
  }

  get<K extends Kind<S>, P extends Name<Properties<S, K>>>(entity: Entity<S, K>, property: P): Properties<S, K>[P] {
    const shape = this.#shapeOf(entity.kind, property);
    const place = this.#operate(Operation.Get, entity.id, property, ...nothing());
    return new Reader(place).optional(shape) as Properties<S, K>[P];
  }

  /** The value is rounded as the server's is, so read it back before going on from it. */
  set<K extends Kind<S>, P extends Name<Properties<S, K>>>(
    entity: Entity<S, K>,
    property: P,
    value: Properties<S, K>[P],
  ): void {
    this.#operate(Operation.Set, entity.id, property, ...write(this.#shapeOf(entity.kind, property), value, property));
  }

  /** As `set`, for a value that nobody should draw on its way there. */
  teleport<K extends Kind<S>, P extends Name<Properties<S, K>>>(
    entity: Entity<S, K>,
    property: P,
    value: Properties<S, K>[P],
  ): void {
    const written = write(this.#shapeOf(entity.kind, property), value, property);
    this.#operate(Operation.Teleport, entity.id, property, ...written);
  }

  /** Adds an entity that the player owns. A property that has a default may be left out. */
  spawn<K extends Kind<S>>(kind: K, values: Partial<Properties<S, K>>, parent?: { id: number }): Entity<S, K> {
    const written = write(this.#session.schema.kinds.find(kind).values, values, kind, true);
    const [spawned] = this.#list(kind, this.#operate(Operation.Spawn, parent?.id ?? 0, kind, ...written));
    return spawned as Entity<S, K>;
  }

  /** Removes an entity and its descendants. */
  despawn(entity: { id: number }): void {
    this.#operate(Operation.Despawn, entity.id, "", ...nothing());
  }

  /** Each entity of a kind. This looks through the whole scene. */
  entities<K extends Kind<S>>(kind: K): Entity<S, K>[] {
    return this.#list(kind, this.#operate(Operation.Entities, 0, kind, ...nothing()));
  }

  /** The children of this step's entity that are of a kind, such as its rockets. */
  children<K extends Kind<S>>(kind: K): Entity<S, K>[] {
    return this.#list(kind, this.#operate(Operation.Children, 0, kind, ...nothing()));
  }

  #list<K extends Kind<S>>(kind: K, place: number): Entity<S, K>[] {
    const session = this.#session;
    const definition = session.schema.kinds.find(kind);
    return new Reader(place).numbers().map((id) => session.entity<S, K>(session.roster.meet(id, definition)));
  }

  #shapeOf(kind: string, property: string): Shape {
    return this.#session.schema.kinds.find(kind).properties.find(property).shape;
  }
}

/**
 * Runs the game's step function when the wasm asks, which is once for the new step and once for each
 * that is replayed. An exception must not unwind through the wasm, so it is carried round it.
 * @internal
 */
export class Stepper {
  readonly #session: Session;
  readonly #record: EntityRecord;
  readonly #input: Shape;
  readonly #step: StepFunction<AnyScene, string, unknown> | undefined;
  #thrown: [unknown] | undefined;

  constructor(session: Session, record: EntityRecord, input: Shape, step?: StepFunction<AnyScene, string, unknown>) {
    this.#session = session;
    this.#record = record;
    this.#input = input;
    this.#step = step;
  }

  play(property: string, input: Written): void {
    const core = this.#session.sender;
    this.#session.isStepping = true;
    try {
      core.play(this.#record.id, property, this, ...input);
    } catch (error) {
      this.#thrown ??= [error];
    }
    this.#session.isStepping = false;
    if (this.#thrown !== undefined) throw this.#thrown[0];
  }

  run(number: number, interval: number, isReplay: boolean, input: number, operate: Operate): boolean {
    try {
      const value = new Reader(input).optional(this.#input);
      this.#step?.(new Step(this.#session, this.#record, [number, interval, isReplay], operate), value);
      return true;
    } catch (error) {
      this.#thrown ??= [error];
      return false;
    }
  }
}
