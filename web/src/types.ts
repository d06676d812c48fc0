// The types of the public API. All times are in milliseconds.

import type { Step } from "./step.js";

/** What `tickwire types` says of one kind. */
export interface KindTypes {
  properties: object;
  inputs: object;
  rpcs: object;
}

/** What `tickwire types` says of a scene. */
export interface SceneTypes {
  kinds: Record<string, KindTypes>;
  messages: object;
}

/* eslint-disable @typescript-eslint/no-explicit-any -- a script with no generated types may use any value */
/** The types of a scene whose schema is learnt from the server. */
export interface AnyScene {
  kinds: Record<
    string,
    {
      properties: Record<string, any>;
      inputs: Record<string, any>;
      rpcs: Record<string, { arguments: any; reply: any }>;
    }
  >;
  messages: Record<string, any>;
}
/* eslint-enable @typescript-eslint/no-explicit-any */

/** A schema's text, which carries the scene's types along. */
export type Schema<S extends SceneTypes = AnyScene> = string & { readonly types?: S };

export type Name<T> = keyof T & string;
export type Kind<S extends SceneTypes> = Name<S["kinds"]>;
export type Properties<S extends SceneTypes, K extends Kind<S>> = S["kinds"][K]["properties"];
export type Inputs<S extends SceneTypes, K extends Kind<S>> = S["kinds"][K]["inputs"];
export type Rpcs<S extends SceneTypes, K extends Kind<S>> = S["kinds"][K]["rpcs"];
export type ArgumentsOf<Rpc> = Rpc extends { arguments: infer A } ? A : never;
/** `void` for an RPC that is no request. */
export type ReplyOf<Rpc> = Rpc extends { reply: infer R } ? R : void;
/** A parameter list in which a value that holds nothing may be left out. */
export type Given<T> = undefined extends T ? [value?: T] : [value: T];

/** One step of the game for one player. It must do what the server's does, and keep no state. */
export type StepFunction<S extends SceneTypes, K extends Kind<S>, Input> = (
  step: Step<S, K>,
  input: Input | undefined,
) => void;

/** Stops a handler from being called. */
export type Unsubscribe = () => void;

export type Carrier = "webtransport" | "websocket";

/** While it is `suspended`, the client dials again by itself. */
export type ClientState = "connected" | "suspended" | "disconnected";

/** The names of Rust's `DisconnectReason`. */
export type DisconnectReason =
  | "Left"
  | "Kicked"
  | "ShutDown"
  | "ServerFull"
  | "WrongVersion"
  | "IncompatibleSchema"
  | "HandshakeTimeout"
  | "IdleTimeout"
  | "Backlog"
  | "Flooding"
  | "Protocol"
  | "Transport"
  | "Restarting"
  | "NotResumable"
  | "Other";

export interface ConnectOptions<S extends SceneTypes = AnyScene> {
  /** What the server's game judges the player by, such as a name, `NAME@ROOM` or a join token. */
  credentials?: string | Uint8Array;
  /** From `tickwire types`. Without it, the client takes the server's. */
  schema?: Schema<S>;
  /** Uses this carrier or none. By default WebTransport has 1 s, and WebSocket is then tried too. */
  carrier?: Carrier;
  /** Whether to come back after a broken connection, where the server offers that. Default true. */
  resume?: boolean;
  /** Whether each event waits until the time that is being drawn reaches it. Default false. */
  delayEvents?: boolean;
  /** How far behind the updates to draw. By default it adapts to the link. */
  interpolationDelay?: number;
  /** For how long a value moves on when its next update is late. Default 0. */
  extrapolation?: number;
  /** Over how long the error of a misprediction fades out. Default 120. */
  smoothing?: number;
  /** How often streamed properties and inputs go out. Default 1000 / 60. */
  sendInterval?: number;
}

/** What to add to the real link, in each direction. */
export interface Conditions {
  latency?: number;
  jitter?: number;
  /** From 0 to 1. */
  loss?: number;
}

/** How the session is going. Counts run from its start, or from when it last resumed. */
export interface Stats {
  /** The share of packets that are lost each way, from 0 to 1. */
  loss: number;
  roundTrip: number;
  jitter: number;
  /** The age of what is drawn. */
  viewDelay: number;
  /** The time from an input to the server's step that plays it. */
  inputDelay: number;
  mispredictions: number;
  bytesSent: number;
  bytesReceived: number;
}
