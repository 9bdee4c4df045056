// Running the saved rules on some facts, and asking why a fact holds or why not.

import { get, post } from "./api.js";
import { button, div, field, fill, form, html, input, muted, select, submit, table } from "./dom.js";
import { stopButton } from "./saving.js";

const ROWS_SHOWN = 100;
const TAGS = { given: "fact", absent: "no such fact", aggregate: "total", fuzzy: "fuzzy system", fuzzy_rule: "fuzzy rule", axiom: "axiom" };
const place = ({ file, line }) => file && html("span", { "data-file": file, "data-line": line }, `${file}${line ? `:${line}` : ""}`);
const cell = (value) => (typeof value === "number" ? String(Number(value.toPrecision(6))) : value);

export async function reviewedGames(ruleset) {
  const { games } = ruleset.name === "go" ? await get("games", { scope: "reviewed" }) : { games: [] };
  return games.map((game) => [game.id, `${game.black || "Black"} vs ${game.white || "White"} (${game.file})`]);
}

export async function asking(root, { path, ruleset, draft, openAt }) {
  const [relations, games] = await Promise.all([get(`${path}/relations`), reviewedGames(ruleset)]);
  const [answer, rows] = [html("div", { id: "answer" }), div("stack")];
  const given = relations.filter((one) => !one.is_derived && !one.name.includes("."));
  const pattern = (relation) => `${relation.name}(${relation.columns.map(() => "_").join(", ")})`;
  const facts = html("textarea", {
    name: "facts", rows: 3, spellcheck: "false",
    placeholder: given.slice(0, 3).map((one) => `${one.name}(${one.columns.join(", ")}).`).join("\n"),
  });
  const game = games.length > 0 && select("game", games);
  const data = () => (facts.value.trim() ? { facts: facts.value } : game ? { game: Number(game.value) } : {});
  const fact = input("fact", { required: true, list: "patterns", spellcheck: "false", class: "code" });
  const wanted = select("relation", [["", "The outputs"], ...relations.map((one) => one.name)], ruleset.name === "go" && "mistake");
  const waiting = async (target, work) => {
    fill(target, div("row", html("progress", { class: "grow" }), stopButton()));
    return work.finally(() => fill(target));
  };

  async function ask() {
    const { holds, proof, failures } = await waiting(answer, post(`${path}/why`, { fact: fact.value, ...data() }));
    fill(answer, html("h2", {}, holds ? "It holds, because" : "It does not hold. What each rule lacks:"), holds ? step(proof, 2) : failures.map(failure));
    answer.scrollIntoView({ block: "nearest" });
  }

  async function run() {
    const asked = { ...data(), relations: wanted.value ? [wanted.value] : [], max_rows: ROWS_SHOWN, as_facts: true };
    const result = await waiting(rows, post(`${path}/run`, asked));
    const why = (text) => button("Why?", () => ask((fact.value = text)), { class: "why" });
    const warnings = result.warnings.length > 0 && html("ul", { class: "problems", id: "warnings" }, result.warnings.map((text) => html("li", { class: "warning" }, text)));
    fill(rows, warnings, Object.entries(result.relations).map(([name, relation]) => div("", html("h2", {}, name),
      relation.rows.length ? table([...relation.columns, ""], relation.rows.map((row, i) => [...row.map(cell), why(relation.facts[i])])) : muted("No rows."),
      relation.truncated && muted(`Only the first ${ROWS_SHOWN} rows are shown.`))));
  }

  answer.addEventListener("click", ({ target: { dataset: { file, line } } }) => ruleset.files.includes(file) && openAt({ file, line: Number(line) }));
  fill(root, draft.isChanged && html("p", { class: "changed" }, "These are the saved rules, without your changes."), game && field("On the game", game),
    field(`${game ? "Or on" : "On"} these facts${game ? "" : ". Left empty, the ruleset's own facts files are read"}`, facts),
    div("split",
      div("stack", form(run, div("row ends", div("grow", field("Show", wanted)), submit("Run"))), rows),
      div("stack", form(ask, div("row ends", div("grow", field("A fact, with _ for any value", fact)), submit("Why, or why not?")),
        html("datalist", { id: "patterns" }, relations.map((one) => html("option", { value: pattern(one) }, one.columns.join(", "))))), answer)));
}

function branch(kind, content, below, isOpen) {
  if (!below) return div(`step leaf ${kind}`, content);
  const premises = div("premises");
  const unfold = () => premises.firstChild || fill(premises, below());
  if (isOpen) unfold();
  return html("details", { class: `step ${kind}`, open: isOpen, ontoggle: unfold }, html("summary", {}, content), premises);
}

function step(proof, levels) {
  const degree = proof.degree ?? proof.strength;
  const note = (proof.repeated && "proved above") || (proof.truncated && "ask about this fact to go deeper");
  return branch(proof.kind, [
    html("span", { class: "claim" }, TAGS[proof.kind] && html("span", { class: "tag" }, TAGS[proof.kind]), proof.sentence ?? html("code", {}, proof.fact),
      degree !== undefined && html("span", { class: "strength" }, html("meter", { value: degree }), degree.toFixed(2))),
    html("span", { class: "source" }, proof.sentence && html("code", {}, proof.fact), place(proof), note && ` · ${note}`),
  ], proof.children.length > 0 && (() => proof.children.map((child) => step(child, levels - 1))), levels > 0);
}

function failure(miss) {
  const below = () => [miss.failures.map(failure), miss.blocked_by && step(miss.blocked_by, 1)];
  return branch("failure", [html("code", {}, miss.condition), `: ${miss.reason}`, html("span", { class: "source" }, place(miss))],
    (miss.failures.length > 0 || miss.blocked_by) && below, true);
}
