// Converts values to and from the numbers that cross to the wasm. `wasm/src/tape.rs` has the format,
// and `tickwire types` writes the matching types.

import { Tag, takeText } from "../generated/tickwire_js.js";
import { part, type Shape } from "./schema.js";
import { cells } from "./wasm.js";

/** A value for the wasm. */
export type Written = [cells: Float64Array, texts: string[]];

const HALF = 2 ** 32;
const MAX_ENTITY = HALF - 1;
const MAX_CLIENT = 0xffff;

/** Reads what the wasm has just recorded. Read all of it before the next call into the wasm. */
export class Reader {
  #cells = cells();
  #at: number;

  constructor(start: number) {
    this.#at = start;
  }

  number(): number {
    return this.#cells[this.#at++] ?? NaN;
  }

  text(): string {
    const text = takeText(this.number());
    // That call may have grown the memory.
    this.#cells = cells();
    return text;
  }

  numbers(): number[] {
    const count = this.number();
    const numbers = [];
    for (let index = 0; index < count; index++) numbers.push(this.number());
    return numbers;
  }

  /** `undefined` if the wasm had no value to give. */
  optional(shape: Shape): unknown {
    return this.number() === 0 ? undefined : this.value(shape);
  }

  value(shape: Shape): unknown {
    if (shape.isNumber) return this.number();
    switch (shape.name) {
      case "array":
      case "list":
        return this.#items(part(shape, shape.parts.length - 1));
      case "struct": {
        const fields: Record<string, unknown> = {};
        for (const field of shape.parts) fields[field.label] = this.value(field);
        return fields;
      }
      case "bool":
        return this.number() !== 0;
      case "u8":
      case "u16":
      case "u32":
      case "i8":
      case "i16":
      case "i32":
        return this.number() * HALF + this.number();
      case "u64":
      case "i64":
        return (BigInt(this.number()) << 32n) + BigInt(this.number());
      case "string":
        return this.text();
      case "quaternion":
        return this.numbers();
      case "option":
        return this.number() === 0 ? null : this.value(part(shape, 0));
      case "tuple": {
        this.number();
        const items = shape.parts.map((item) => this.value(item));
        return items.length > 1 ? items : items[0];
      }
      case "enum": {
        const name = this.text();
        const variant = part(shape, shape.parts.findIndex((it) => it.label === name));
        const content = this.value(variant);
        return isUnit(variant) ? name : { [name]: content };
      }
      default:
        throw new Error(`this version cannot read the shape ${shape.name}`);
    }
  }

  #items(shape: Shape): unknown[] {
    const count = this.number();
    const items = new Array<unknown>(count);
    for (let index = 0; index < count; index++) items[index] = this.value(shape);
    return items;
  }
}

/** `path` names the value in an error. With `isPartial`, a struct's fields may be left out. */
export function write(shape: Shape, value: unknown, path: string, isPartial = false): Written {
  const writer = new Writer();
  if (isPartial) writer.fields(shape, value, path, true);
  else writer.value(shape, value, path);
  return [Float64Array.from(writer.cells), writer.texts];
}

export function nothing(): Written {
  return [new Float64Array(), []];
}

class Writer {
  readonly cells: number[] = [];
  readonly texts: string[] = [];

  value(shape: Shape, value: unknown, path: string): void {
    switch (shape.name) {
      case "bool":
        if (typeof value !== "boolean") throw mismatch(path, "true or false", value);
        return this.#tag(Tag.Bool, Number(value));
      case "u8":
      case "u16":
      case "u32":
      case "u64":
      case "i8":
      case "i16":
      case "i32":
      case "i64":
        return this.#integer(shape.name, value, path);
      case "string":
        if (typeof value !== "string") throw mismatch(path, "a string", value);
        this.texts.push(value);
        return this.#tag(Tag.String, 0);
      case "entity":
        return this.#tag(Tag.Entity, Number(whole(value, 1n, BigInt(MAX_ENTITY), path)));
      case "client":
        return this.#tag(Tag.Client, Number(whole(value, 0n, BigInt(MAX_CLIENT), path)));
      case "option":
        if (value === null || value === undefined) return this.#tag(Tag.Option, 0);
        this.#tag(Tag.Option, 1);
        return this.value(part(shape, 0), value, path);
      case "list":
        return this.#items(undefined, () => part(shape, 0), value, path);
      case "array":
        return this.#items(Number(part(shape, 0).name), () => part(shape, 1), value, path);
      case "quaternion":
        return this.#items(4, () => ({ label: "", name: "f64", parts: [] }), value, path);
      case "tuple": {
        const count = shape.parts.length;
        if (count > 1) return this.#items(count, (index) => part(shape, index), value, path);
        this.#tag(Tag.List, count);
        return shape.parts.forEach((only) => this.value(only, value, path));
      }
      case "struct":
        return this.fields(shape, value, path, false);
      case "enum":
        return this.#variant(shape, value, path);
      default:
        if (typeof value !== "number" || !Number.isFinite(value)) throw mismatch(path, "a finite number", value);
        return this.#tag(Tag.Float, value);
    }
  }

  fields(shape: Shape, value: unknown, path: string, isPartial: boolean): void {
    if (!isObject(value)) throw mismatch(path, "an object", value);
    const fields = shape.parts.filter(({ label }) => !isPartial || value[label] !== undefined);
    this.#tag(Tag.Struct, fields.length);
    for (const field of fields) {
      this.texts.push(field.label);
      this.value(field, value[field.label], `${path}.${field.label}`);
    }
  }

  #tag(tag: Tag, cell: number): void {
    this.cells.push(tag, cell);
  }

  #integer(name: string, value: unknown, path: string): void {
    const count = 1n << BigInt(name.slice(1));
    const least = name.startsWith("i") ? -count / 2n : 0n;
    const integer = whole(value, least, least + count - 1n, path);
    this.#tag(Tag.Integer, Number(integer >> 32n));
    this.cells.push(Number(BigInt.asUintN(32, integer)));
  }

  #items(count: number | undefined, shapeAt: (index: number) => Shape, value: unknown, path: string): void {
    const isList = Array.isArray(value) || ArrayBuffer.isView(value);
    const items = isList ? Array.from(value as ArrayLike<unknown>) : undefined;
    if (items === undefined || (count !== undefined && items.length !== count)) {
      throw mismatch(path, count === undefined ? "an array" : `an array of ${count}`, value);
    }
    this.#tag(Tag.List, items.length);
    items.forEach((item, index) => this.value(shapeAt(index), item, `${path}[${index}]`));
  }

  #variant(shape: Shape, value: unknown, path: string): void {
    const entries = isObject(value) ? Object.entries(value) : [[value, undefined]];
    const [name, content] = entries.length === 1 ? (entries[0] ?? []) : [];
    const variant = shape.parts.find(({ label }) => label === name);
    if (variant === undefined) {
      const choices = shape.parts.map((it) => (isUnit(it) ? `"${it.label}"` : `{ ${it.label}: … }`));
      throw mismatch(path, `one of ${choices.join(", ")}`, value);
    }
    this.#tag(Tag.Variant, 0);
    this.texts.push(variant.label);
    this.value(variant, content, `${path}.${variant.label}`);
  }
}

function whole(value: unknown, least: bigint, most: bigint, path: string): bigint {
  const integer = typeof value === "number" && Number.isInteger(value) ? BigInt(value) : value;
  if (typeof integer === "bigint" && integer >= least && integer <= most) return integer;
  throw mismatch(path, `a whole number from ${least} to ${most}`, value);
}

function isUnit(shape: Shape): boolean {
  return shape.name === "tuple" && shape.parts.length === 0;
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

function mismatch(path: string, expected: string, value: unknown): TypeError {
  let found = isObject(value) ? "an object" : String(value);
  if (Array.isArray(value)) found = `an array of ${value.length}`;
  if (typeof value === "string") found = JSON.stringify(value);
  return new TypeError(`${path} must be ${expected}, but is ${found}`);
}
