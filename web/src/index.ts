export { Client, connect } from "./client.js";
export { Entity } from "./entity.js";
export { DisconnectError } from "./events.js";
export { Step } from "./step.js";
export type * from "./types.js";
