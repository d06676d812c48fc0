// Loads the wasm. It is inside this file, so that no bundler or server needs to be told about it.

import init from "../generated/tickwire_js.js";
import packed from "../generated/tickwire_js_bg.wasm.lzma";
import { unpack } from "./lzma.js";

let loading: Promise<void> | undefined;
let memory: WebAssembly.Memory;
let view = new Float64Array();

export function load(): Promise<void> {
  return (loading ??= instantiate());
}

/** All of wasm's memory. */
export function cells(): Float64Array {
  // Growing the memory empties the old view.
  if (view.length === 0) view = new Float64Array(memory.buffer);
  return view;
}

async function instantiate(): Promise<void> {
  ({ memory } = await init({ module_or_path: unpack(packed) }));
}
