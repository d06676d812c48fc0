// Written by `tickwire types`. Run it again when the schema changes.

import type { Schema } from "tickwire";

export interface Scene {
  kinds: {
    Match: {
      properties: {
        phase: "Lobby" | "Playing" | "Over";
        seconds_left: number;
      };
      inputs: Record<never, never>;
      rpcs: Record<never, never>;
    };
    Wall: {
      properties: {
        centre: [number, number];
        reach: [number, number];
      };
      inputs: Record<never, never>;
      rpcs: Record<never, never>;
    };
    Crate: {
      properties: {
        position: [number, number];
      };
      inputs: Record<never, never>;
      rpcs: Record<never, never>;
    };
    Player: {
      properties: {
        name: string;
        position: [number, number];
        aim: [number, number];
        reload: number;
        health: number;
        respawn_in: number;
        score: number;
        is_ready: boolean;
        wants_rewind: boolean;
      };
      inputs: {
        position: { heading: [number, number]; aim: [number, number]; rifle: boolean; rocket: boolean };
      };
      rpcs: {
        Shot: { arguments: { end: [number, number]; victim: number | null } };
        Blast: { arguments: { position: [number, number] } };
      };
    };
    Rocket: {
      properties: {
        position: [number, number];
        direction: [number, number];
      };
      inputs: Record<never, never>;
      rpcs: Record<never, never>;
    };
  };
  messages: Record<never, never>;
}

/** Give it to `connect`, which then has these types, and checks them with the server. */
export const schema = "scene(kinds(Match:kind(server,goes,properties(phase:change(server,enum(Lobby:tuple(),Playing:tuple(),Over:tuple())),seconds_left:change(server,u16)),rpcs()),Wall:kind(server,goes,properties(centre:spawn(server,array(2,f32)),reach:spawn(server,array(2,f32))),rpcs()),Crate:kind(server,goes,properties(position:stream(server,array(2,range(-32,32,0.005)))),rpcs()),Player:kind(server,goes,properties(name:spawn(server,string),position:stream(server,array(2,range(-32,32,0.005)),struct(heading:array(2,range(-1,1,0.125)),aim:array(2,range(-32,32,0.005)),rifle:bool,rocket:bool)),aim:stream(server,array(2,range(-32,32,0.05))),reload:stream(server,u16),health:change(server,u8),respawn_in:change(server,u8),score:change(server,u16),is_ready:change(owner,bool),wants_rewind:change(owner,bool)),rpcs(Shot:unreliable(server,everyone,struct(end:array(2,range(-32,32,0.05)),victim:option(entity))),Blast:unreliable(server,everyone,struct(position:array(2,range(-32,32,0.05)))))),Rocket:kind(server,goes,properties(position:stream(server,array(2,range(-32,32,0.005))),direction:spawn(server,array(2,range(-1,1,0.001)))),rpcs())),messages())" as Schema<Scene>;
