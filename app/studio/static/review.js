// One game: its report in a frame, and variations to try from any move of it.

import { api, get, go, post, refresh } from "./api.js";
import { button, card, complain, dialog, div, fill, form, html, link, muted, poll, submit, tick } from "./dom.js";
import { drawGoban, goban, outlookText, ranked, topTable } from "./goban.js";
import { players } from "./library.js";
import { pointName } from "./report.js";
import { playedField, searchFields, searchOf } from "./uploads.js";

export default async function review(root, [id], life) {
  const path = `games/${Number(id)}`;
  const game = await get(path);
  const isWaiting = (job) => ["queued", "running"].includes(job?.state);
  let [move, line] = [game.moves, []];

  const analysis = () => form(
    (values) => post(`${path}/analysis`, { ...searchOf(values), played: values.played }).then(refresh),
    div("fields", searchFields(), playedField()), submit("Analyse"));
  const share = (event) => api("PATCH", path, { shared: event.target.checked }).catch(complain);
  const remove = () => confirm("Delete this game and its review?") && api("DELETE", path).then(() => go("games"));
  const tools = div("row tools", link("games", "‹ Library"), div("grow"),
    button("Try a variation", () => variation(path, move, line), { class: "primary" }),
    game.verdict && (game.is_mine || !game.owner) && button("Analyse again", () => dialog("Analyse again", analysis())),
    html("a", { class: "button", href: `/api/${path}/sgf` }, "Download"),
    game.is_mine && [button("Delete", remove), tick("Shared", "shared", { checked: game.shared, onchange: share })]);

  if (isWaiting(game.job)) {
    const [bar, state] = [html("progress"), muted("Waiting for its turn.")];
    fill(root, tools, div("welcome", card(players(game), state, bar,
      button("Cancel", () => api("DELETE", `jobs/${game.job.id}`).finally(refresh)))));
    poll(life, async () => {
      const job = await get(`jobs/${game.job.id}`);
      if (!isWaiting(job)) refresh();
      if (job.state === "running") state.textContent = job.progress < 1 ? "Searching each position." : "Verifying the mistakes.";
      if (job.progress) bar.value = job.progress;
    }, 500);
  } else if (!game.verdict) {
    fill(root, tools, div("welcome", card(players(game),
      game.job?.error ? html("p", { class: "error" }, game.job.error) : muted("This game has not been analysed."), analysis())));
  } else {
    const frame = html("iframe", { id: "report", src: `/api/${path}/report`, title: "The review", onload: () => frame.focus() });
    fill(root, tools, game.job?.error && html("p", { class: "error" }, game.job.error), frame);
    addEventListener("message", ({ source, data }) => {
      if (source !== frame.contentWindow) return;
      [move, line] = [Number(data.move), data.line];
      const [row, column] = data.cell ?? [-1, -1];
      if ([row, column].every((n) => n >= 0 && n < game.size)) variation(path, move, [...line, pointName(row * game.size + column, game.size)]);
    }, { signal: life });
  }
}

async function variation(path, move, start) {
  const [board, side] = [goban(), div("stack")];
  let shown = [];
  const attempt = (line) => button("", () => show(line)).click();

  async function show(line) {
    const view = await post(`${path}/variation`, { move, line });
    shown = line;
    drawGoban(board, { ...view, toPlay: view.to_play, numbered: line, labels: ranked(view.top), onPick: (name) => attempt([...shown, name]) });
    fill(side, html("h2", { id: "variation-outlook" }, outlookText(view)),
      muted(line.length ? line.map((name, i) => `${i + 1}. ${name}`).join("  ") : "Play on the board, for both sides."),
      div("row", button("Back", () => show(line.slice(0, -1)), { disabled: !line.length }),
        button("Best move", () => show([...line, view.top[0]?.point ?? "pass"])), button("Pass", () => show([...line, "pass"]))),
      topTable(view.top, view.to_play));
  }

  dialog(`A variation after move ${move}`, div("split", board, side));
  fill(side, muted("Thinking…"));
  await show(start).catch(() => attempt([]));
}
