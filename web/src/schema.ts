// A schema's text, read as far as is needed to convert values. The wasm has already checked it.

const NUMBERS = ["f32", "f64", "range", "fixed", "angle", "entity", "client"];

/** Any part of the text, which is `[label:]name[(parts)][=default]` all the way down. */
export interface Term {
  label: string;
  name: string;
  parts: Term[];
  /** Set on the shapes that are one plain number, which are most of what is drawn. */
  isNumber?: boolean;
}

/** The type of a value, such as `array(2,f32)`. */
export type Shape = Term;

export interface PropertyDef {
  shape: Shape;
  input: Shape | undefined;
  /** The number by which the wasm knows its name, once it has been drawn. */
  interned?: number;
}

export interface KindDef {
  name: string;
  properties: Table<PropertyDef>;
  rpcs: Table<{ arguments: Shape; reply: Shape | undefined }>;
  /** All its properties, as a struct. */
  values: Shape;
}

export interface SchemaDef {
  text: string;
  kinds: Table<KindDef>;
  messages: Table<Shape>;
}

/** Things by name. A name that is not there is the caller's mistake, and the error lists those that are. */
export class Table<T> extends Map<string, T> {
  readonly #what: string;

  constructor(what: string, terms: Term[], define: (term: Term) => T) {
    super(terms.map((term) => [term.label, define(term)]));
    this.#what = what;
  }

  find(name: string): T {
    const found = this.get(name);
    if (found !== undefined) return found;
    throw new TypeError(`"${name}" is no ${this.#what}; there are: ${[...this.keys()].join(", ") || "none"}`);
  }
}

export function parseSchema(text: string): SchemaDef {
  const scene = parseTerm(text);
  return {
    text,
    kinds: new Table("kind", part(scene, 0).parts, defineKind),
    messages: new Table("message", part(scene, 1).parts, (shape) => shape),
  };
}

export function parseTerm(text: string): Term {
  const tokens = (text.replace(/=0x[0-9a-f]*/g, "").match(/[(),:]|[^(),:]+/g) ?? []).reverse();
  const takes = (mark: string) => tokens.at(-1) === mark && tokens.pop() !== undefined;
  function term(): Term {
    const first = tokens.pop() ?? "";
    const [label, name] = takes(":") ? [first, tokens.pop() ?? ""] : ["", first];
    const parts = [];
    if (takes("(")) {
      while (tokens.length > 0 && !takes(")")) {
        parts.push(term());
        takes(",");
      }
    }
    return { label, name, parts, isNumber: NUMBERS.includes(name) };
  }
  return term();
}

export function part(term: Term, index: number): Term {
  const found = term.parts[index];
  if (found === undefined) throw new Error(`this version cannot read the schema's "${term.name}"`);
  return found;
}

function defineKind(kind: Term): KindDef {
  const name = kind.label;
  const properties = new Table<PropertyDef>(`property of ${name}`, part(kind, 2).parts, (property) => ({
    shape: part(property, 1),
    input: property.parts[2],
  }));
  const rpcs = new Table(`RPC of ${name}`, part(kind, 3).parts, (rpc) => ({
    arguments: part(rpc, 2),
    reply: rpc.parts[3],
  }));
  const fields = [...properties].map(([label, { shape }]) => ({ ...shape, label }));
  return { name, properties, rpcs, values: { label: "", name: "struct", parts: fields } };
}
