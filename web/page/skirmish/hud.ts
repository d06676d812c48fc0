// The text over the field: the clock, the scores, and what has just happened.

import type { Client, Entity } from "tickwire";
import { byId, create, setText } from "../dom.js";
import type { Scene } from "./scene.js";

export type Player = Entity<Scene, "Player">;

const OWN_COLOUR = "#ffc857";
const COLOURS = ["#45e0be", "#7aa7ff", "#ff7fb0", "#b692ff", "#a4e05a", "#5fd4ff", "#ff7a6b", "#d5dcea"];
const PHASES = { Lobby: "Warm-up", Playing: "Match", Over: "Final scores" };
const MAX_SCORES = 7;

let shownScores = "";

export function colourOf(entity: { owner: number; isOwned: boolean }): string {
  return entity.isOwned ? OWN_COLOUR : (COLOURS[entity.owner % COLOURS.length] ?? OWN_COLOUR);
}

export function refreshHud(client: Client<Scene>, me: Player | undefined): void {
  const match = client.entities("Match")[0]?.state;
  if (match === undefined) return;
  const seconds = match.seconds_left;
  setText(byId("phase", HTMLElement), PHASES[match.phase]);
  setText(byId("clock", HTMLElement), `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`);

  const ranked = client.entities("Player").sort((a, b) => b.get("score") - a.get("score") || a.id - b.id);
  showScores(ranked.filter((player, place) => place < MAX_SCORES || player === me));

  let callout = "";
  if (me?.get("health") === 0) callout = `Back in ${me.get("respawn_in") + 1}`;
  if (match.phase === "Over" && ranked[0] !== undefined) callout = `${ranked[0].get("name")} wins`;
  setText(byId("callout", HTMLElement), callout);
}

function showScores(players: Player[]): void {
  const rows = players.map((player) => [player.get("name"), String(player.get("score")), colourOf(player)] as const);
  const scores = JSON.stringify(rows);
  if (scores === shownScores) return;
  shownScores = scores;
  const items = rows.map(([name, score, colour]) => {
    // A name in another script's direction must not reorder its score.
    const item = create("li", create("bdi", name), create("b", score));
    item.style.setProperty("--colour", colour);
    return item;
  });
  byId("scores", HTMLElement).replaceChildren(...items);
}
