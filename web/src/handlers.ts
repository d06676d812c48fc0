import type { Unsubscribe } from "./types.js";

/** The game's handlers, by the topic that each is for. */
export class Handlers {
  readonly #byTopic = new Map<string, Set<(...values: unknown[]) => unknown>>();

  add(topic: string, handler: (...values: never[]) => unknown): Unsubscribe {
    const handlers = this.#byTopic.get(topic) ?? new Set();
    // A wrapper of its own lets one function be added twice, and removed once.
    const wrapper = (...values: unknown[]) => handler(...(values as never[]));
    this.#byTopic.set(topic, handlers.add(wrapper));
    return () => void handlers.delete(wrapper);
  }

  of(topic: string): ((...values: unknown[]) => unknown)[] {
    return [...(this.#byTopic.get(topic) ?? [])];
  }

  /** A handler that throws is reported as any uncaught error is, and the session goes on. */
  emit(topic: string, ...values: unknown[]): void {
    for (const handler of this.of(topic)) {
      try {
        handler(...values);
      } catch (error) {
        reportError(error);
      }
    }
  }
}
