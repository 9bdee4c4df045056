// Running the open rules on some facts, and asking why a fact holds or why not.

import { download, get, post, remembered } from "./api.js";
import { button, div, field, fill, form, html, input, muted, problemList, select, submit, table, tick } from "./dom.js";
import { editsOf, openDraft } from "./drafts.js";
import { caseGrids } from "./facts.js";
import { results } from "./grid.js";
import { explanation } from "./proofs.js";
import { openAt, saveDrafts, stopButton } from "./saving.js";

const warningList = (texts) => texts.length > 0 && html("ul", { class: "problems", id: "warnings" }, texts.map((text) => html("li", { class: "warning" }, text)));

export async function reviewedGames(ruleset) {
  const { games } = ruleset.name === "go" ? await get("games", { scope: "reviewed" }) : { games: [] };
  return games.map((game) => [game.id, `${game.black || "Black"} vs ${game.white || "White"} (${game.file})`]);
}

// What the work gives goes into the target, and so does its failure. Only the latest is shown.
async function into(target, work) {
  const turn = (target.turn = {});
  target.classList.remove("stale");
  fill(target, div("row", html("progress", { class: "grow" }), stopButton()));
  const shown = await work().catch((problem) => problemList(problem.diagnostics ?? []) || html("p", { class: "error" }, problem.message));
  if (turn === target.turn) fill(target, shown);
}

export const caseOf = (ruleset) => remembered(`case ${ruleset.name}`, { source: null, cells: {}, relation: null, wanted: null, hasRun: false, fact: "", isPlain: false });

export async function asking(root, bench) {
  const { path, ruleset, draft, kindOf, isEditor } = bench;
  const isProgram = ["rules", "fuzzy", "ontology"].includes(kindOf(draft.file));
  const [outline, games] = await Promise.all([
    post(`${path}/outline`, { file: isProgram ? draft.file : null, edits: editsOf(ruleset.name) }), reviewedGames(ruleset)]);
  const program = () => ({ file: outline.file, edits: editsOf(ruleset.name) });
  const heading = muted("This runs ", html("strong", {}, outline.file), program().edits.length > 0 && ", with your unsaved changes", ".");
  if (kindOf(outline.file) === "fuzzy") return inference(root, heading, bench, program, outline);
  if (!outline.relations.length) return fill(root, div("empty", `${outline.file} has nothing to run yet. Declare a relation in its text.`));

  const state = caseOf(ruleset);
  const [answer, rows, grids] = [html("div", { id: "answer" }), div("stack"), div("")];
  const sources = [...games.map(([id, name]) => [`game ${id}`, `The game ${name}`]),
    ...outline.folders.map((name) => [`folder ${name}`, name ? `The files in ${name}` : "The ruleset's facts files"]), ["cells", "A case that I type or paste"]];
  const source = select("source", sources, state.source, { onchange: () => showSource(fill(rows), fill(answer)) });
  const wanted = select("relation", [["", "The outputs"], ...outline.relations.map((one) => one.name)], state.wanted ?? (ruleset.name === "go" && "mistake"));
  const fact = input("fact", { required: true, list: "patterns", spellcheck: "false", class: "code", value: state.fact });
  const pattern = (relation) => `${relation.name}(${relation.columns.map(() => "_").join(", ")})`;
  const asked = () => {
    const [, kind, name] = source.value.match(/^(\w+) ?(.*)/);
    return { ...program(), [kind]: { cells: state.cells, game: Number(name), folder: name }[kind] };
  };
  const outdate = () => [rows, answer].forEach((one) => one.classList.add("stale"));
  const showSource = () => fill(grids, (state.source = source.value) === "cells" && caseGrids(bench, program, outline, state, outdate));

  const ask = () => into(answer, async () => {
    const question = { ...asked(), fact: (state.fact = fact.value) };
    if (!state.isPlain) return explanation(await post(`${path}/why`, question));
    const { text } = await post(`${path}/plain-why`, question);
    return html("p", { class: "plain" }, text);
  });

  async function keepAsTest(shown) {
    const { file, text } = await post(`${path}/case`, { ...shown, edits: editsOf(ruleset.name) });
    (await openDraft(ruleset.name, file)).set(text);
    await saveDrafts(ruleset.name);
  }

  const run = () => into(rows, async () => {
    Object.assign(state, { wanted: wanted.value, hasRun: true });
    const given = structuredClone(asked());
    const shown = { ...given, relations: wanted.value ? [wanted.value] : [] };
    const { relations, warnings } = await post(`${path}/run`, { ...shown, as_facts: true });
    const why = (text) => button("Why?", () => ask((fact.value = text)).then(() => answer.scrollIntoView({ block: "nearest" })), { class: "why" });
    const exports = (relation) => [["csv", "CSV"], ["xlsx", "Workbook"]].map(([format, label]) =>
      button(label, () => download(`${relation}.${format}`, `${path}/export`, { ...given, relation, format }), { title: "Download all its rows" }));
    return [warningList(warnings), Object.entries(relations).map(([name, relation]) =>
      results(name, relation, remembered(`result ${ruleset.name}/${name}`, {}), (i) => why(relation.facts[i]), exports(name))),
    isEditor && !given.game && /\.dl$/i.test(outline.file) && div("row", button("Keep this case as a test", () => keepAsTest(shown)))];
  });

  answer.addEventListener("click", ({ target: { dataset: { file, line } } }) => ruleset.files.includes(file) && openAt(ruleset.name, { file, line: Number(line) }));
  const plain = tick("In plain words", "plain", { checked: state.isPlain, onchange: ({ target }) => ((state.isPlain = target.checked), fact.value && ask()) });
  fill(root, div("row ends", field("On", source), heading), grids,
    div("split",
      div("stack", form(run, div("row ends", div("grow", field("Show", wanted)), submit("Run"))), rows),
      div("stack", form(ask, div("row ends", div("grow", field("A fact, with _ for any value", fact)), submit("Why, or why not?")), plain,
        html("datalist", { id: "patterns" }, outline.relations.map((one) => html("option", { value: pattern(one) }, one.columns.join(", "))))), answer)));
  showSource();
  if (state.hasRun) run();
  if (outline.relations.some((one) => state.fact.startsWith(`${one.name}(`))) ask();
}

function inference(root, heading, { path, ruleset }, program, { file, variables }) {
  const [state, answer] = [remembered(`inputs ${ruleset.name}/${file}`, {}), div("stack")];
  const run = (values) => into(answer, async () => {
    const inputs = Object.fromEntries(Object.entries(values).map(([name, value]) => [name, (state[name] = Number(value))]));
    const { outputs, labels, rules, warnings } = await post(`${path}/run`, { ...program(), inputs });
    const short = (value) => (typeof value === "number" ? Number(value.toPrecision(5)) : value);
    return [warningList(warnings), html("div", { class: "figures", id: "outputs" }, Object.entries(outputs).map(([name, value]) => div("figure", muted(name), html("strong", {}, labels[name] ?? short(value))))),
      table(["The rules that fire", "Strength"], rules.filter((one) => one.strength > 0).map(({ rule, strength }) => [rule, short(strength)]))];
  });
  const fields = form(run, div("fields", variables.map(({ name, span: [low, high], labels }) => Object.keys(labels).length
    ? field(name, select(name, Object.entries(labels).map(([label, code]) => [code, label]), state[name]))
    : field(`${name}, from ${low} to ${high}`, input(name, { type: "number", step: "any", required: true, value: state[name] ?? (low + high) / 2 })))), submit("Run"));
  fill(root, heading, fields, answer);
  fields.requestSubmit();
}
