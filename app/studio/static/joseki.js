// Walking the tree of corner sequences that were mined from the library.

import { get, go } from "./api.js";
import { button, card, counted, div, field, fill, html, input, latest, link, muted, percent, table } from "./dom.js";
import { drawGoban, goban } from "./goban.js";
import { players } from "./library.js";

const CORNER = [...Array(361).keys()].map((point) => (point === 7 * 19 + 11 || point === 18 ? "1" : "0")).join("");
let least = 2;

export default async function joseki(root, [written = ""]) {
  const line = written.split(",").filter(Boolean);
  const [board, moves] = [goban(), div("", muted("Mining the library's corners…"))];
  const to = (next) => `joseki/${next.join(",")}`;
  const named = (point) => (point === "pass" ? "tenuki" : point);

  const show = latest(async () => {
    const answer = await get("joseki", { line: line.join(","), min_count: least })
      .catch((problem) => void fill(moves, html("p", { class: "error" }, problem.message)));
    if (!answer) return;
    const { games, stones, next, played_in: playedIn, examples } = answer;
    const total = next.reduce((sum, move) => sum + move.count, 0);
    drawGoban(board, {
      size: 19, stones, crop: CORNER, numbered: line, toPlay: "BW"[line.length % 2],
      labels: next.slice(0, 12).map((move) => [move.point, percent(move.count / total)]), onPick: (name) => go(to([...line, name])),
    });
    const none = games ? "No further move was played that often." : ["Upload 19×19 games, or add a collection with ", html("code", {}, "kosumi games import"), "."];
    fill(moves, muted(`From ${counted(games, "game")}, with every corner turned to the upper right and Black first.`),
      next.length ? table(["Next", "", "Corners"], next.map((move) => [
        link(to([...line, move.point]), named(move.point)), html("progress", { value: move.count / total }), move.count.toLocaleString("en"),
      ]), { id: "joseki" }) : div("empty", none),
      playedIn > 0 && [html("h2", { class: "later" }, `Played in ${counted(playedIn, "game")}${playedIn > examples.length ? ", of which the latest added" : ""}`),
        html("ul", { class: "list", id: "games" }, examples.map((game) => html("li", {}, div("grow", link(`games/${game.id}/${game.move}`, players(game)),
          muted([game.date, game.event, `move ${game.move}`].filter(Boolean).join(" · "))))))]);
  });

  const choose = (event) => show((least = Math.max(1, Math.round(event.target.value))));
  fill(root, div("split board-first", board, card(line.length ? line.map(named).join(" · ") : "The empty corner",
    div("row ends", button("Back", () => go(to(line.slice(0, -1))), { disabled: !line.length }),
      button("Start again", () => go(to([])), { disabled: !line.length }), div("grow"),
      field("Played at least", input("least", { type: "number", min: 1, value: least, onchange: choose }))), moves)));
  drawGoban(board, { size: 19, stones: "0".repeat(361), crop: CORNER });
  await show();
}
