// One game: its report in a frame, and variations to try from any move of it.

import { api, download, get, go, post, refresh } from "./api.js";
import { button, card, complain, dialog, div, field, fill, form, html, input, link, muted, poll, submit, tick } from "./dom.js";
import { drawGoban, goban, outlookText, ranked, topTable } from "./goban.js";
import { players } from "./library.js";
import { pointName } from "./report.js";
import { playedField, searchFields, searchOf } from "./uploads.js";

export default async function review(root, [id, shown], life) {
  const path = `games/${Number(id)}`;
  const game = await get(path);
  const isWaiting = (job) => ["queued", "running"].includes(job?.state);
  let [move, line] = [Math.min(Number(shown ?? game.moves) || 0, game.moves), []];

  const analysis = () => form(
    (values) => post(`${path}/analysis`, { ...searchOf(values), played: values.played, komi: values.komi ? Number(values.komi) : null }).then(refresh),
    div("fields", searchFields(), playedField(game.job?.played),
      field("Komi", input("komi", { type: "number", step: 0.5, min: -150, max: 150, placeholder: "unchanged" }))), submit("Analyse"));
  const share = ({ target }) => api("PATCH", path, { shared: target.checked })
    .then(() => (game.shared = target.checked), complain).then(() => (target.checked = game.shared));
  const remove = () => confirm("Delete this game, with its review and the problems made from it?") && api("DELETE", path).then(() => go("games"));
  const stem = game.file.split("/").pop().replace(/\.\w+( #\d+)?$/, "$1");
  const downloads = () => dialog("Download", div("row", button("The record", () => download(`${stem}.sgf`, `${path}/sgf`)), game.verdict && [
    button("The annotated record", () => download(`${stem}-annotated.sgf`, `${path}/annotated`)),
    button("The report", () => download(`${stem}.html`, `${path}/report`))]));
  const tools = div("row tools", link("games", "‹ Library"), div("grow muted file", game.file),
    button("Try a variation", () => variation(path, move, line), { class: "primary" }),
    game.verdict && (game.is_mine || !game.owner) && button("Analyse again", () => dialog("Analyse again", analysis())),
    button("Download", downloads),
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
    const frame = html("iframe", { id: "report", src: `/api/${path}/report#${move}`, title: "The review", onload: () => frame.focus() });
    fill(root, tools, game.job?.error && html("p", { class: "error" }, game.job.error), frame);
    addEventListener("message", ({ source, data }) => {
      if (source !== frame.contentWindow) return;
      [move, line] = [Number(data.move), data.line];
      history.replaceState(null, "", `/#/${path}/${Number(data.shown ?? move)}`);
      const [row, column] = data.cell ?? [-1, -1];
      if ([row, column].every((n) => n >= 0 && n < game.size)) variation(path, move, [...line, pointName(row * game.size + column, game.size)]);
    }, { signal: life });
  }
}

async function variation(path, move, start) {
  const [board, side] = [goban(), div("stack")];
  let shown = [];
  const attempt = (line) => show(line).catch(complain);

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
  await show(start).catch(() => show([])).catch((problem) => fill(side, html("p", { class: "error" }, problem.message)));
}
