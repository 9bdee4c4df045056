// Uploading games, the queue, and the library.

import { api, get, remembered } from "./api.js";
import {
  COLORS, button, card, chip, counted, div, dot, fill, form, html, input, latest, link, muted, poll,
  problemList, released, select, submit, tick,
} from "./dom.js";
import { dropZone, playedField, postFiles, searchFields, tellAdded } from "./uploads.js";

const PAGE = 25;
const SCOPES = { all: "All games", mine: "Mine", reviewed: "Reviewed" };

const player = (color, name) => html("span", { class: "player" }, dot(color), name || COLORS[color]);
export const players = (game) => (game.black || game.white
  ? [player("B", game.black), html("span", { class: "versus" }, "vs"), player("W", game.white)] : game.file);

export default async function library(root, _, life) {
  const [list, queue, errors] = [div(""), div(""), div("")];
  const state = remembered("library", { q: "", scope: "all", offset: 0 });
  const words = input("q", { type: "search", value: state.q, placeholder: "Player, event, date…", "aria-label": "Search", oninput: () => search(0) });
  const scope = select("scope", SCOPES, state.scope, { "aria-label": "Which games", onchange: () => search(0) });
  let [ended, waiting, jobsShown] = [null, 1, ""];

  const search = latest(async (from) => {
    const { games, total } = await get("games", { q: words.value, scope: scope.value, limit: PAGE, offset: from });
    await released();
    if (from && !games.length) return void search(0);
    Object.assign(state, { q: words.value, scope: scope.value, offset: from });
    const none = words.value || scope.value !== "all" ? "No game matches." : "No games yet. Upload some, or play one.";
    fill(list, total ? html("ul", { class: "list", id: "games" }, games.map(entry)) : div("empty", none),
      total > 0 && div("row", muted(total > PAGE && `${from + 1}–${from + games.length} of `, counted(total, "game")), div("grow"),
        total > PAGE && [button("Newer", () => search(from - PAGE), { disabled: !from }),
          button("Older", () => search(from + PAGE), { disabled: from + PAGE >= total })]));
  });

  async function showQueue() {
    const answer = await get("jobs", { limit: 5 });
    await released();
    const latestEnded = JSON.stringify(answer.jobs.filter((job) => job.state === "done"));
    if (latestEnded !== ended) search(state.offset);
    [ended, waiting] = [latestEnded, answer.waiting];
    const cancel = (path) => api("DELETE", path).finally(showQueue);
    const shown = answer.jobs.filter((job) => !["done", "cancelled"].includes(job.state));
    const states = JSON.stringify([waiting, shown.map((job) => [job.id, job.state])]);
    if (states !== jobsShown) {
      fill(queue, shown.length > 0 && card(`Queue${waiting ? ` · ${waiting} to go` : ""}`,
        html("ul", { class: "list", id: "queue" }, shown.map((job) => html("li", {},
          div("grow", link(`games/${job.game}`, job.file),
            job.state === "running" ? html("progress") : muted(job.error ?? job.state)),
          ["queued", "running"].includes(job.state) && button("Cancel", () => cancel(`jobs/${job.id}`))))),
        waiting > 1 && button("Cancel all", () => cancel("jobs"))));
    }
    jobsShown = states;
    const progress = shown.find((job) => job.state === "running")?.progress;
    if (progress) queue.querySelector("progress").value = progress;
  }

  async function upload({ played, shared }, element) {
    fill(errors);
    const answer = await postFiles("games", element, { games: [] });
    const added = answer.games.filter((game) => game.is_new).length;
    const taken = [shared && "shared", played && `taken as yours with ${COLORS[played] ?? "both sides"}`].filter(Boolean);
    tellAdded("game", added, answer.games.length - added, answer.errors, taken.length ? `, and now ${taken.join(" and ")}` : "");
    fill(errors, problemList(answer.errors));
    element.reset();
    await Promise.all([search(0), showQueue()]);
  }

  fill(root, div("split narrow-first",
    div("stack", card("Review games", form(upload,
      dropZone("Choose or drop SGF, GIB or NGF files, or a zip of them"),
      div("fields", searchFields(), playedField()), tick("Let the other users see them", "shared"), submit("Upload and analyse")), errors), queue),
    card(null, div("row", html("h2", { class: "grow" }, "Library"), words, scope), list)));
  await showQueue();
  let ticks = 0;
  poll(life, async () => (waiting || ++ticks % 10 === 0) && showQueue());
}

function entry(game) {
  const details = [game.date, game.event, `${game.size}×${game.size}`, counted(game.moves, "move"), game.result,
    (game.black || game.white) && game.file, game.is_mine ? game.shared && "shared" : game.owner && `shared by ${game.owner}`];
  return html("li", {}, div("grow", link(`games/${game.id}`, players(game)), muted(details.filter(Boolean).join(" · "))),
    game.verdict ? chip(game.verdict) : html("span", { class: "muted" }, "not reviewed"));
}
