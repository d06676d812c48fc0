// Keeps one record for each entity, so that the game meets the same object wherever it looks.
//
// An entity can be named before its `spawned` event, by a step or by the timeline, and it is still
// drawn for a moment after its `despawned`. At those times its record is a guest.

import { Handlers } from "./handlers.js";
import type { KindDef } from "./schema.js";

/** Longer than the timeline is ever behind. */
const KEPT_AFTER_DESPAWN_MS = 5000;

export class EntityRecord {
  id: number;
  readonly kind: KindDef;
  /** Unknown until its event has come, or it has been asked for. */
  owner: number | undefined;
  /** Its values at its spawn. */
  first: Record<string, unknown> | undefined;
  /** Its last values, once it has despawned or the session is over. */
  last: Record<string, unknown> | undefined;
  /** The public object, once the game has met it. */
  entity: unknown;
  #handlers: Handlers | undefined;

  constructor(id: number, kind: KindDef) {
    this.id = id;
    this.kind = kind;
  }

  get handlers(): Handlers {
    return (this.#handlers ??= new Handlers());
  }
}

export class Roster {
  readonly live = new Map<number, EntityRecord>();
  readonly #guests = new Map<number, EntityRecord>();
  /** When each guest that has despawned can be dropped, soonest first. */
  readonly #departures = new Map<EntityRecord, number>();

  find(id: number): EntityRecord | undefined {
    return this.live.get(id) ?? this.#guests.get(id);
  }

  /** The record of an entity that the wasm has named. */
  meet(id: number, kind: KindDef): EntityRecord {
    let record = this.find(id);
    if (record?.kind !== kind) this.#guests.set(id, (record = new EntityRecord(id, kind)));
    return record;
  }

  spawn(id: number, kind: KindDef): EntityRecord {
    // One that went out of view and has come back starts afresh, with no handlers.
    if (this.#guests.get(id)?.last !== undefined) this.#guests.delete(id);
    const record = this.meet(id, kind);
    this.#guests.delete(id);
    this.live.set(id, record);
    return record;
  }

  despawn(record: EntityRecord): void {
    this.live.delete(record.id);
    this.#guests.set(record.id, record);
    const now = performance.now();
    for (const [departed, time] of this.#departures) {
      if (time > now) break;
      this.#departures.delete(departed);
      if (this.#guests.get(departed.id) === departed) this.#guests.delete(departed.id);
    }
    this.#departures.set(record, now + KEPT_AFTER_DESPAWN_MS);
  }

  /** Gives a predicted entity the id that the server has given it. */
  match(predicted: number, id: number): void {
    const record = this.#guests.get(predicted);
    if (record === undefined) return;
    this.#guests.delete(predicted);
    record.id = id;
    this.#guests.set(id, record);
  }

  withdraw(predicted: number): void {
    this.#guests.delete(predicted);
  }
}
