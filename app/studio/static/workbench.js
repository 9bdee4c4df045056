// A ruleset's files, and the tools for the one that is open. The address is ruleset/tool/file.

import { get, go, refresh, session } from "./api.js";
import { asking } from "./asking.js";
import { button, card, div, field, fill, html, link, muted, problemList, select } from "./dom.js";
import { draftsOf, encoded, isText, keepDraft, keyOf, openDraft } from "./drafts.js";
import { editor } from "./editor.js";
import { factsFile } from "./facts.js";
import { fileActions, newRuleset, rulesetActions } from "./files.js";
import { learning } from "./learning.js";
import { graph, ontology } from "./ontology.js";
import { overview } from "./overview.js";
import { history, saveDrafts } from "./saving.js";
import { sentences } from "./sentences.js";
import { sets } from "./sets.js";

// A tool with a `kind` is for files of that kind.
const TOOLS = {
  sentences: { title: "Fuzzy rules", show: sentences, kind: "fuzzy" },
  sets: { title: "Fuzzy sets", show: sets, kind: "fuzzy" },
  tree: { title: "Classes and things", show: ontology, kind: "ontology" },
  graph: { title: "Graph", show: graph, kind: "ontology" },
  grid: { title: "Grid", show: factsFile, kind: "table", forPlayers: true },
  text: { title: "Text", show: editor, forPlayers: true },
  ask: { title: "Run and ask why", show: asking, forPlayers: true },
  learn: { title: "Learn", show: learning },
  history: { title: "History", show: history },
};
const HEADINGS = { fuzzy: "Fuzzy systems", ontology: "Ontologies", rules: "Rules", table: "Facts", other: "Other", test: "Tests" };

export default async function workbench(root, [name, toolName, ...parts], life) {
  const [rulesets, suffixes] = await Promise.all([get("rulesets"), get("suffixes")]);
  const ruleset = rulesets.find((one) => one.name === name);
  const isEditor = session.role === "editor";
  const makeRuleset = isEditor && button("New ruleset", () => newRuleset(rulesets), { class: !ruleset && "primary" });
  if (!ruleset) return overview(root, rulesets, (key) => isEditor || key === "ask", makeRuleset);
  const kindOf = (one) => (/\.test\./i.test(one) ? "test" : suffixes[`.${one.split(".").pop().toLowerCase()}`] ?? "other");
  const file = parts.join("/") || ruleset.entry || ruleset.files[0] || "main.dl";
  const draft = await openDraft(name, file);
  const hasClash = /^<{7} yours$/m.test(draft.text);
  const fits = (key, { kind, forPlayers }) => (isEditor || forPlayers) && (kind ? kind === kindOf(file) && !hasClash : key !== "text" || isText(file));
  const tools = Object.entries(TOOLS).filter((pair) => fits(...pair));
  const [current, tool] = tools.find(([key]) => key === toolName) ?? tools[0];
  const address = (key, path = file) => `workbench/${encodeURIComponent(name)}/${key}/${encoded(path)}`;
  const marked = (element, isCurrent) => Object.assign(element, { ariaCurrent: isCurrent ? "true" : null });
  const [listed, actions, body] = [div("files"), div("row"), div("stack")];

  const discard = () => confirm(`Discard your changes to ${file}?`) && refresh(keepDraft(name, file), ruleset.files.includes(file) || go(address("open", "")));
  let unsavedShown = null;
  draft.onChange = () => {
    const unsaved = isEditor ? draftsOf(name).map((one) => one.file) : [];
    if (unsavedShown === (unsavedShown = unsaved.join("\n"))) return;
    const files = [...new Set([...ruleset.files, ...unsaved, file])].sort();
    const entry = (one) => marked(link(address(current === "ask" && kindOf(one) === "rules" ? "ask" : "open", one), one, unsaved.includes(one) && " •"), one === file);
    fill(listed, Object.entries(HEADINGS).map(([kind, heading]) => [heading, files.filter((one) => kindOf(one) === kind)])
      .map(([heading, some]) => some.length > 0 && [html("h3", {}, heading), some.map(entry)]));
    fill(actions, unsaved.includes(file) && button("Discard", discard),
      unsaved.length > 0 && button("Review and save", () => saveDrafts(name), { class: "primary" }), fileActions(ruleset, file, isEditor));
  };
  draft.onChange();
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!document.querySelector("dialog")) actions.querySelector(".primary")?.click();
  }, { signal: life });
  // Another tab has changed this draft.
  addEventListener("storage", ({ key }) => key === keyOf(name, file) && refresh(), { signal: life });

  fill(root, div("bench",
    card(null, field("Ruleset", select("ruleset", rulesets.map((one) => one.name), name,
      { onchange: (event) => go(`workbench/${encodeURIComponent(event.target.value)}`) })),
    listed, div("row", rulesetActions(ruleset, isEditor), makeRuleset), !isEditor && muted("Only an editor can change these files.")),
    card(null, div("row heading", html("h2", { class: "grow" }, file), actions,
      div("tabs", tools.map(([key, one]) => marked(link(address(key), one.title), key === current)))), body)));
  listed.querySelector("[aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
  fill(body, html("progress"));
  try {
    await tool.show(body, { path: draft.path, draft, ruleset, kindOf, address, isEditor, life });
  } catch (problem) {
    fill(body, problemList(problem.diagnostics ?? []) || html("p", { class: "error" }, problem.message),
      current !== "text" && isText(file) && muted(link(address("text"), "Open the text")));
  }
}
