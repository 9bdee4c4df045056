// Problems with graded hints, and the player's progress.

import { get, post, session } from "./api.js";
import { coach } from "./coach.js";
import {
  COLORS, button, card, complain, counted, div, dot, fill, form, html, muted, notify, problemList, select, submit, svg, tick,
} from "./dom.js";
import { drawGoban, goban } from "./goban.js";
import { dropZone, postFiles } from "./uploads.js";

const OUTCOMES = { alone: "Solved, with no help.", helped: "Solved, with a hint.", shown: "This is the solution." };
const SOURCES = { all: "All problems", mistakes: "From my mistakes", imported: "Imported" };
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

export default async function practice(root, _, life) {
  const speaker = await coach(life);
  const [board, task, progress, errors] = [goban(), div("stack"), div(""), div("")];
  const source = select("source", SOURCES, "all", { "aria-label": "Which problems", onchange: () => next().catch(complain) });
  const send = (path, body) => post(`attempts${path}?language=${speaker.language()}`, body);
  let [crop, isSending, askings] = [null, false, 0];

  function show(attempt, remark) {
    const { id, outcome, hint, line } = attempt;
    const act = (path, body) => send(`/${id}/${path}`, body);
    const answer = async (point) => {
      const after = await act("moves", { point });
      const reply = after.reply && `${COLORS[attempt.to_play === "B" ? "W" : "B"]} answers at ${after.reply}.`;
      const verdict = after.right ? !after.outcome && "Good." : `Not ${point}.`;
      show(after, html("p", { class: after.right ? "" : "error" }, [verdict, reply, after.comment].filter(Boolean).join(" ")));
    };
    const pick = (point) => {
      if (isSending) return;
      isSending = true;
      answer(point).catch(complain).finally(() => (isSending = false));
    };
    drawGoban(board, {
      size: attempt.size, stones: attempt.stones, last: attempt.last, letters: attempt.labels, crop,
      toPlay: attempt.to_play, numbered: line, marked: hint?.points, onPick: !outcome && pick,
    });
    fill(task, div("row", html("h2", { class: "grow" }, dot(attempt.to_play), `${COLORS[attempt.to_play]} to play`),
      html("span", { class: "chip" }, `difficulty ${signed(attempt.difficulty)}`)),
    muted([attempt.title, attempt.task].filter(Boolean).join(" · ")),
    outcome && html("p", { id: "outcome", class: outcome }, OUTCOMES[outcome]), remark,
    div("row", outcome ? button("Next problem", next, { class: "primary" }) : [
      button(`Hint ${Math.min(attempt.hints + 1, 3)} of 3`, async () => show(await act("hint")), { disabled: attempt.hints === 3 }),
      button("Show the solution", async () => show(await act("solution"))), button("Play a pass", () => answer("pass"))], source));
    speaker.moveOn();
    if (hint) speaker.say(hint);
    speaker.element.hidden = !attempt.hints;
    if (outcome) showProgress();
  }

  async function next() {
    const asked = ++askings;
    const attempt = await send("", { source: source.value });
    if (asked !== askings) return;
    // The view has room for the moves around the stones, but a game needs the whole board.
    crop = attempt.from_game ? null : attempt.stones;
    speaker.clear();
    show(attempt);
  }

  async function showProgress() {
    const ability = await get("ability");
    const figure = (label, estimate, id) =>
      estimate && div("figure", muted(label), html("strong", { id }, signed(estimate.ability)), html("span", { class: "muted" }, ` ± ${estimate.error.toFixed(2)}`));
    const sources = [ability.problems > 0 && `${counted(ability.problems, "problem")}, ${ability.solved_alone} of them solved alone`,
      ability.moves > 0 && `${counted(ability.moves, "move")} in your games`].filter(Boolean);
    fill(progress, !sources.length ? muted("Solve a problem, or play a game without advice, for a first estimate.") : [
      div("figures", figure("Alone", ability.alone, "ability"), ability.problems > 0 && figure("With hints", ability.helped),
        figure(`Before: first ${ability.compared}`, ability.before), figure(`After: latest ${ability.compared}`, ability.after)),
      ability.history.length > 1 && chart(ability.history),
      muted(`From ${sources.join(", and ")}, by the ${ability.model} model. `,
        "You solve about half of the problems whose difficulty equals your ability.")]);
    for (const option of source.options) {
      const count = ability.available[option.value];
      Object.assign(option, { disabled: !count, textContent: `${SOURCES[option.value]} (${count})` });
    }
    return ability;
  }

  async function upload(_, element) {
    const { added, known, errors: problems } = await postFiles("problems", element, { added: 0 });
    notify(`${counted(added, "problem")} added${known ? `, ${known} already here` : ""}.`);
    fill(errors, problemList(problems));
    element.reset();
    if (!(await showProgress()).available.imported) return;
    source.value = "imported";
    await next();
  }

  speaker.element.hidden = true;
  fill(root, div("split board-first", board, div("stack", card(null, task), speaker.element, card("Your ability", progress),
    card("Import problems", form(upload, dropZone("Choose or drop SGF problems, or an archive of them"),
      div("row", submit("Import"), session.role === "editor" && tick("For every user", "shared")),
      muted("A life-and-death problem that has no solution in its file is read out, which takes a few seconds.")), errors))));
  drawGoban(board, { size: 9, stones: "0".repeat(81) });
  if ((await showProgress()).available.all) await next();
  else fill(task, html("h2", {}, "No problems yet"), muted("Import a set, or play a game: its review turns your mistakes into problems."));
}

// Ability after each problem, in a band of one standard error.
function chart(history) {
  const low = Math.floor(Math.min(...history.map((one) => one.ability - one.error)));
  const high = Math.ceil(Math.max(...history.map((one) => one.ability + one.error)));
  const [first, last] = [history[0].problems, history.at(-1).problems];
  const y = (value) => 8 + (92 * (high - value)) / (high - low);
  const line = (side) => history.map((one) => `${28 + (444 * (one.problems - first)) / (last - first)},${y(one.ability + side * one.error)}`);
  const label = (text, x, at, anchor) => svg("text", { x, y: at, class: "axis", "text-anchor": anchor }, text);
  return svg("svg", { class: "chart", viewBox: "0 0 480 120", role: "img", "aria-label": "Ability after each problem" },
    svg("rect", { x: 28, y: 8, width: 444, height: 92, class: "plot" }),
    svg("polygon", { points: [...line(1), ...line(-1).reverse()].join(" "), class: "rate-area" }),
    svg("polyline", { points: line(0).join(" "), class: "rate", fill: "none" }),
    label(high, 22, 8, "end"), label(low, 22, 100, "end"), label(`problem ${first}`, 28, 112, "start"), label(last, 472, 112, "end"));
}
