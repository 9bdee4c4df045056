// Problems with graded hints, and the player's progress.

import { api, get, post, remembered, session } from "./api.js";
import { coach } from "./coach.js";
import {
  COLORS, button, card, complain, counted, div, dot, fill, form, html, muted, other, problemList, select, submit, svg, tick,
} from "./dom.js";
import { drawGoban, goban } from "./goban.js";
import { dropZone, postFiles, tellAdded } from "./uploads.js";

const OUTCOMES = { alone: "Solved, with no help.", helped: "Solved, with a hint.", shown: "This is the solution." };
const SOURCES = { all: "All problems", mistakes: "From my mistakes", imported: "Imported", starters: "Starters" };
const TRENDS = { up: "You have improved.", down: "Your latest answers were weaker than your first." };
const signed = (value) => `${value < 0 ? "−" : "+"}${Math.abs(value).toFixed(2)}`;

export default async function practice(root, _, life) {
  const speaker = await coach(life);
  const [board, task, progress, errors] = [goban(), div("stack"), div(""), div("")];
  const state = remembered("practice", { source: "all" });
  const source = select("source", SOURCES, state.source, { "aria-label": "Which problems", onchange: () => next().catch(complain) });
  const send = (path, body) => post(`attempts${path}?language=${speaker.language()}`, body);
  let [crop, isSending, askings] = [null, false, 0];

  // `diagrams` is a line to step through: the solution, or the refutation of a wrong move.
  function show(attempt, remark, diagrams = attempt.solution) {
    const { id, outcome, hint, line, played } = attempt;
    const act = (path, body) => send(`/${id}/${path}`, body);
    const answer = async (point) => {
      const after = await act("moves", { point });
      const reply = after.reply && `${COLORS[other(attempt.to_play)]} answers at ${after.reply}.`;
      const verdict = after.right ? !after.outcome && "Good." : `Not ${point}.`;
      const said = [verdict, reply, !after.outcome && after.comment].filter(Boolean).join(" ");
      show(after, said && html("p", { class: after.right ? "" : "error" }, said), after.right ? after.solution : after.refutation);
    };
    const pick = (point) => {
      if (isSending) return;
      isSending = true;
      answer(point).catch(complain).finally(() => (isSending = false));
    };
    const stepper = div("stack");
    const draw = (view) => drawGoban(board, {
      size: attempt.size, letters: { ...attempt.labels, ...(played && played !== "pass" && { [played]: "×" }) }, crop, toPlay: attempt.to_play, ...view,
    });
    const pose = () => fill(stepper, draw({ stones: attempt.stones, last: attempt.last, numbered: line, marked: hint?.points, onPick: pick }));
    const stepTo = (step) => {
      const moves = diagrams.slice(1, step + 1).map((one) => one.point);
      draw({ stones: diagrams[step].stones, numbered: moves, toPlay: null, onPick: !outcome && pose });
      const by = (sign, label, count) => button(sign, () => stepTo(step + count).querySelector(`[aria-label="${label}"]`).focus(),
        { "aria-label": label, disabled: !diagrams[step + count] });
      return fill(stepper, div("row", by("‹", "Previous move", -1), by("›", "Next move", 1),
        html("span", { class: "grow", id: "step" }, `${step} of ${diagrams.length - 1}: ${moves.join(" ")}`), !outcome && button("Try again", pose, { class: "primary" })),
      outcome && html("p", {}, diagrams[step].comment));
    };
    if (diagrams.length) stepTo(outcome === "shown" ? 1 : outcome ? line.length : diagrams.length - 1);
    else pose();
    const remove = () => confirm("Remove this problem?") && api("DELETE", `problems/${attempt.problem}`).then(showProgress).then(next);
    const conclusion = outcome === "shown" && diagrams.length > 2 && diagrams[line.length]?.comment;
    fill(task, div("row", html("h2", { class: "grow" }, dot(attempt.to_play), `${COLORS[attempt.to_play]} to play`),
      html("span", { class: "chip" }, `difficulty ${signed(attempt.difficulty)}`)),
    outcome && html("p", { id: "outcome", class: outcome }, OUTCOMES[outcome]), remark, stepper, hint && speaker.element,
    muted([attempt.title, attempt.task].filter(Boolean).join(" · "), played && ` That was ${played}.`),
    muted([attempt.explanation, conclusion && `In the end: ${conclusion}`].filter(Boolean).join(" ")),
    div("row", outcome ? button("Next problem", next, { class: "primary" }) : [
      button(`Hint ${Math.min(attempt.hints + 1, 3)} of 3`, async () => show(await act("hint")), { disabled: attempt.hints === 3 }),
      button("Show the solution", async () => show(await act("solution"))), button("Play a pass", () => answer("pass")),
      button("Skip", () => act("skip").then(next))], attempt.is_mine && button("Remove", remove), source));
    speaker.clear();
    if (hint) speaker.say(hint);
    if (outcome) showProgress();
  }

  async function next() {
    const asked = ++askings;
    const attempt = await send("", { source: (state.source = source.value) });
    if (asked !== askings) return;
    // The view has room for the moves around the stones, but a game needs the whole board.
    crop = attempt.from_game ? null : attempt.stones;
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
        ability.trend && [figure(`First ${ability.compared}`, ability.before), figure(`Latest ${ability.compared}`, ability.after)]),
      ability.compared > 0 && muted(TRENDS[ability.trend] ?? "Your first and your latest answers do not differ by more than chance."),
      ability.history.length > 1 && chart(ability.history),
      muted(`From ${sources.join(", and ")}, by the ${ability.model} model. `,
        "You solve about half of the problems whose difficulty equals your ability.")]);
    for (const option of source.options) {
      const count = ability.available[option.value];
      const isEmpty = !count && ["mistakes", "imported"].includes(option.value);
      Object.assign(option, { disabled: isEmpty, textContent: `${SOURCES[option.value]}${count ? ` (${count})` : ""}` });
      if (isEmpty && option.selected) source.value = "all";
    }
    return ability;
  }

  async function upload(_, element) {
    const { added, known, errors: problems } = await postFiles("problems", element, { added: 0 });
    tellAdded("problem", added, known, problems);
    fill(errors, problemList(problems));
    element.reset();
    if (!(await showProgress()).available.imported) return;
    source.value = "imported";
    await next();
  }

  fill(root, div("split board-first", board, div("stack", card(null, task), card("Your ability", progress),
    card("Import problems", form(upload, dropZone("Choose or drop SGF problems, or an archive of them"),
      div("row", submit("Import"), session.role === "editor" && tick("For every user", "shared")),
      muted("A life-and-death problem that has no solution in its file is read out, which takes a few seconds.")), errors))));
  drawGoban(board, { size: 9, stones: "0".repeat(81) });
  fill(task, muted("Finding a problem for you…"), html("progress"));
  await showProgress();
  await next();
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
