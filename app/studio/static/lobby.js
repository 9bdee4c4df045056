// Starting a game, and the games that one may join or watch.

import { get, go, isTurnOf, post, session } from "./api.js";
import { card, div, field, fill, form, html, input, link, muted, other, poll, released, select, submit, tick } from "./dom.js";
import { players } from "./library.js";
import { ENGINES, searchFields, searchOf } from "./uploads.js";

const ADVICE = {
  engine: { me: "The top moves", none: "None" },
  user: { both: "For both players", me: "For me", them: "For my opponent", none: "None" },
};

const CLOCKS = {
  "": "None", "60 10 3": "1 min, then 3 × 10 s", "300 20 3": "5 min, then 3 × 20 s", "600 30 3": "10 min, then 3 × 30 s",
  "1800 30 5": "30 min, then 5 × 30 s", "3600 60 5": "1 h, then 5 × 60 s", "600 0 1": "10 min in all",
};

export const seated = ({ black, white, engine }) => ({ black: black ?? ENGINES[engine], white: white ?? ENGINES[engine] });

export default async function lobby(root, _, life) {
  const people = (await get("users")).map((user) => user.name).filter((name) => name !== session.name);
  const opponents = [["engine", "The engine"], ...people.map((name) => [`user ${name}`, name]),
    [`user ${session.name}`, "A person at this screen"], ["itself", "Watch the engine play itself"]];
  const list = div("");
  let shown = "";

  async function start(values) {
    const color = values.color || "BW"[Math.floor(2 * Math.random())];
    const seats = {
      [color]: values.opponent === "itself" ? null : session.name,
      [other(color)]: values.opponent.startsWith("user ") ? values.opponent.slice(5) : null,
    };
    const [main, period, periods] = values.clock.split(" ").map(Number);
    const match = await post("matches", {
      clock: values.clock ? { main, period, periods } : null,
      black: seats.B, white: seats.W, ...searchOf(values), adaptive: "adaptive" in values, shared: "shared" in values,
      size: Number(values.size), komi: Number(values.komi), handicap: Number(values.handicap),
      advised: { both: "BW", me: color, them: other(color), none: "" }[values.advised ?? "both"],
    });
    go(`play/${match.match}`);
  }

  async function showMatches() {
    const matches = await get("matches");
    await released();
    if (shown === (shown = JSON.stringify(matches))) return;
    fill(list, matches.length ? html("ul", { class: "list", id: "matches" }, matches.map((match) => {
      const isMyTurn = isTurnOf(session.name, match);
      return html("li", {}, div("grow", link(`play/${match.id}`, players(seated(match))), muted(`${match.size}×${match.size}`)),
        html("span", { class: isMyTurn ? "chip turn" : "muted" }, match.result ?? (isMyTurn ? "Your turn" : "in progress")));
    })) : div("empty", "No games have been played here yet."));
  }

  const komi = input("komi", { type: "number", step: 0.5, min: -150, max: 150, value: 7.5, required: true });
  const handicaps = [[0, "None"], 2, 3, 4, 5, 6, 7, 8, 9];
  const opponent = select("opponent", opponents, null, { onchange: showWhatApplies });
  const color = field("I play", select("color", [["B", "Black"], ["W", "White"], ["", "Either"]]));
  const [advice, adapting] = [field("Advice", select("advised", [])), tick("The engine adapts its strength to mine", "adaptive")];
  const clock = field("Clock", select("clock", CLOCKS));

  function showWhatApplies() {
    const kind = opponent.value.split(" ")[0];
    color.hidden = advice.hidden = clock.hidden = kind === "itself";
    adapting.hidden = adapting.firstChild.disabled = kind !== "engine";
    advice.lastChild.replaceWith(select("advised", ADVICE[kind] ?? []));
  }

  showWhatApplies();
  fill(root, div("split narrow-first",
    card("New game", form(start,
      div("fields",
        div("whole", field("Opponent", opponent)), color,
        field("Board", select("size", [9, 11, 13, 15, 17, 19].map((n) => [n, `${n}×${n}`]), 9)),
        field("Handicap", select("handicap", handicaps, 0, { onchange: (event) => (komi.value = Number(event.target.value) ? 0.5 : 7.5) })),
        field("Komi", komi), searchFields(), advice, clock),
      adapting, tick("Let the other users watch", "shared"),
      submit("Start the game"), muted("Games without advice count toward your ability."))),
    card("Games", list)));
  await showMatches();
  poll(life, showMatches, 3000);
}
