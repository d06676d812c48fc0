// Lists the entities of any scene, with their values.

import type { Client, Entity } from "tickwire";
import { byId, create, setText } from "./dom.js";

/** More cards, or longer values, would cost the game its frames. */
const MAX_CARDS = 200;
const MAX_ROWS = 100;
const MAX_VALUE_LENGTH = 400;

export const inspector = byId("inspector", HTMLElement);
const list = byId("entities", HTMLElement);
const filter = byId("filter", HTMLInputElement);
const cards = new WeakMap<Entity, Card>();

class Card {
  readonly element: HTMLElement;
  readonly #entity: Entity;
  readonly #owner = create("small");
  readonly #list = create("dl");

  constructor(entity: Entity) {
    this.#entity = entity;
    this.element = create("article", create("h4", `${entity.kind} ${entity.id}`, this.#owner), this.#list);
  }

  refresh(): void {
    const { owner, isOwned, parent } = this.#entity;
    const whose = isOwned ? "yours" : owner === 0 ? "the server’s" : `client ${owner}’s`;
    setText(this.#owner, parent === undefined ? whose : `${whose}, under ${parent.id}`);
    const texts = rowsOf(this.#entity.state, "").slice(0, MAX_ROWS).flat();
    if (this.#list.children.length !== texts.length) {
      this.#list.replaceChildren(...texts.map((_, place) => create(place % 2 === 0 ? "dt" : "dd")));
    }
    [...this.#list.children].forEach((cell, place) => setText(cell, texts[place] ?? ""));
  }
}

export function refreshInspector(client: Client | undefined): void {
  if (inspector.hidden) return;
  const all = client?.entities() ?? [];
  const wanted = filter.value.trim().toLowerCase();
  const matching = all.filter((entity) => `${entity.kind} ${entity.id}`.toLowerCase().includes(wanted));
  const shown = matching.sort(inListOrder).slice(0, MAX_CARDS);
  const share = shown.length < all.length ? `${shown.length} of ` : "";
  setText(byId("census", HTMLElement), `${share}${all.length} ${all.length === 1 ? "entity" : "entities"} in view`);

  const elements = shown.map((entity) => {
    const card = cards.get(entity) ?? new Card(entity);
    cards.set(entity, card);
    card.refresh();
    return card.element;
  });
  const isSame = elements.length === list.children.length && elements.every((it, at) => it === list.children[at]);
  if (!isSame) list.replaceChildren(...elements);
}

/** By kind. Children come and go, so they are last, where they move nothing else. */
function inListOrder(a: Entity, b: Entity): number {
  const isChild = (entity: Entity) => Number(entity.parent !== undefined);
  return isChild(a) - isChild(b) || a.kind.localeCompare(b.kind) || a.id - b.id;
}

/** A row for each property, and for each field of one that is a struct. */
function rowsOf(fields: object, prefix: string): [name: string, value: string][] {
  return Object.entries(fields).flatMap(([name, value]: [string, unknown]) => {
    if (typeof value === "object" && value !== null && !Array.isArray(value)) return rowsOf(value, `${prefix}${name}.`);
    const text = describe(value);
    return [[prefix + name, text.length > MAX_VALUE_LENGTH ? `${text.slice(0, MAX_VALUE_LENGTH)}…` : text]];
  });
}

function describe(value: unknown): string {
  if (typeof value === "number") return String(Number.isInteger(value) ? value : Number(value.toPrecision(6)));
  if (typeof value === "string") return JSON.stringify(value);
  if (Array.isArray(value)) return `[${value.slice(0, MAX_VALUE_LENGTH).map(describe).join(", ")}]`;
  if (typeof value !== "object" || value === null) return String(value);
  const fields = Object.entries(value).map(([name, field]) => `${name}: ${describe(field)}`);
  return `{ ${fields.join(", ")} }`;
}
