// Unpacks the wasm, which LZMA makes a sixth smaller than gzip does. The libraries that were tried
// either add a third of that saving back, or take ten times as long.
//
// It reads only what `web/build` writes: an .lzma file with lc=3, lp=0 and pb=0, and an end marker.
// The stream is a series of literals and matches. Each of their bits is range-coded with a
// probability that adapts, and the names here are those of the format's specification.

const HEADER_LEN = 13;
const STATES = 12;
/** In the states below this, the last thing was a literal. */
const LITERAL_STATES = 7;
const MIN_MATCH_LEN = 2;
const END_MARKER = 0xffffffff;

const PROBABILITY_BITS = 11;
const CERTAIN = 1 << PROBABILITY_BITS;
const ADAPTATION_SHIFT = 5;

function probabilities(count: number): Uint16Array {
  return new Uint16Array(count).fill(CERTAIN / 2);
}

class RangeDecoder {
  readonly #input: Uint8Array;
  #at = HEADER_LEN + 5;
  #range = 0xffffffff;
  #code: number;

  constructor(input: Uint8Array) {
    this.#input = input;
    this.#code = new DataView(input.buffer, input.byteOffset).getUint32(HEADER_LEN + 1);
  }

  bit(model: Uint16Array, index: number): number {
    const probability = model[index]!;
    const bound = (this.#range >>> PROBABILITY_BITS) * probability;
    const isOne = this.#code >= bound;
    if (isOne) {
      model[index] = probability - (probability >> ADAPTATION_SHIFT);
      this.#code -= bound;
      this.#range -= bound;
    } else {
      model[index] = probability + ((CERTAIN - probability) >> ADAPTATION_SHIFT);
      this.#range = bound;
    }
    this.#normalize();
    return Number(isOne);
  }

  /** A number whose bits have no model. */
  direct(bits: number): number {
    let number = 0;
    for (let place = 0; place < bits; place++) {
      this.#range >>>= 1;
      const isOne = this.#code >= this.#range;
      if (isOne) this.#code -= this.#range;
      number = 2 * number + Number(isOne);
      this.#normalize();
    }
    return number;
  }

  /** A number, highest bit first. Each bit's probability depends on those before it. */
  tree(model: Uint16Array, offset: number, bits: number): number {
    let node = 1;
    while (node < 1 << bits) node = 2 * node + this.bit(model, offset + node);
    return node - (1 << bits);
  }

  /** As `tree`, lowest bit first. */
  reverseTree(model: Uint16Array, offset: number, bits: number): number {
    const reversed = this.tree(model, offset, bits);
    let number = 0;
    for (let place = 0; place < bits; place++) number = 2 * number + ((reversed >> place) & 1);
    return number;
  }

  #normalize(): void {
    if (this.#range >= 1 << 24) return;
    if (this.#at === this.#input.length) throw new Error("the wasm is cut short");
    this.#range *= 256;
    this.#code = this.#code * 256 + this.#input[this.#at++]!;
  }
}

export function unpack(input: Uint8Array): Uint8Array<ArrayBuffer> {
  const decoder = new RangeDecoder(input);
  const [isMatch, isRep, isRepG0, isRepG1, isRepG2, isRep0Long] = [0, 1, 2, 3, 4, 5];
  const [choices, literals] = [probabilities(6 * STATES), probabilities(8 * 0x300)];
  const [matchLengths, repLengths] = [probabilities(274), probabilities(274)];
  const [slots, nearDistances, alignment] = [probabilities(4 * 64), probabilities(128), probabilities(16)];
  const output: number[] = [];
  /** The last four distances, less one, newest first. */
  const reps = [0, 0, 0, 0];
  let state = 0;

  const choice = (which: number) => decoder.bit(choices, which * STATES + state);
  const repeatedByte = () => output[output.length - 1 - reps[0]!]!;

  function literal(): number {
    const offset = 0x300 * ((output.at(-1) ?? 0) >> 5);
    // After a match, the byte that would have continued it guides the bits until one differs.
    let isGuided = state >= LITERAL_STATES;
    const guide = isGuided ? repeatedByte() : 0;
    let node = 1;
    for (let place = 7; place >= 0; place--) {
      const expected = (guide >> place) & 1;
      const bit = decoder.bit(literals, offset + (isGuided ? 0x100 * (1 + expected) : 0) + node);
      isGuided &&= bit === expected;
      node = 2 * node + bit;
    }
    return node - 0x100;
  }

  function length(model: Uint16Array): number {
    if (!decoder.bit(model, 0)) return MIN_MATCH_LEN + decoder.tree(model, 2, 3);
    if (!decoder.bit(model, 1)) return MIN_MATCH_LEN + 8 + decoder.tree(model, 10, 3);
    return MIN_MATCH_LEN + 16 + decoder.tree(model, 18, 8);
  }

  function distance(count: number): number {
    const slot = decoder.tree(slots, 64 * Math.min(count - MIN_MATCH_LEN, 3), 6);
    if (slot < 4) return slot;
    const bits = (slot >> 1) - 1;
    const base = (2 + (slot & 1)) * 2 ** bits;
    if (slot < 14) return base + decoder.reverseTree(nearDistances, base - slot, bits);
    return base + 16 * decoder.direct(bits - 4) + decoder.reverseTree(alignment, 0, 4);
  }

  for (;;) {
    const followsLiteral = state < LITERAL_STATES;
    let count = 0;
    if (!choice(isMatch)) {
      output.push(literal());
      state = state < 10 ? Math.max(0, state - 3) : state - 6;
    } else if (!choice(isRep)) {
      count = length(matchLengths);
      reps.pop();
      reps.unshift(distance(count));
      if (reps[0] === END_MARKER) return Uint8Array.from(output);
      state = followsLiteral ? 7 : 10;
    } else {
      const age = choice(isRepG0) && 1 + (choice(isRepG1) && 1 + choice(isRepG2));
      const isOneByte = age === 0 && !choice(isRep0Long);
      reps.unshift(...reps.splice(age, 1));
      count = isOneByte ? 1 : length(repLengths);
      state = followsLiteral ? 8 + Number(isOneByte) : 11;
    }
    for (; count > 0; count--) output.push(repeatedByte());
  }
}
