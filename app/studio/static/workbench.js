// A ruleset's files, and the tools for the one that is open. The address is ruleset/tool/file.

import { get, go, post, refresh, session } from "./api.js";
import { asking } from "./asking.js";
import { button, card, dialog, div, field, fill, form, html, input, latest, link, muted, problemText, select, submit } from "./dom.js";
import { editor } from "./editor.js";
import { learning } from "./learning.js";
import { ontology } from "./ontology.js";
import { overview } from "./overview.js";
import { hasDraft, history, openDraft, reviewAndSave } from "./saving.js";
import { sets } from "./sets.js";

const PAUSE_MILLISECONDS = 350;
const TOOLS = {
  sets: { title: "Fuzzy sets", show: sets, files: /\.(fml|xml|fll|fcl|fis)$/i },
  graph: { title: "Graph", show: ontology, files: /\.(ttl|nt|owl|rdf|owx)$/i },
  text: { title: "Text", show: text, forPlayers: true },
  ask: { title: "Run and ask why", show: asking, forPlayers: true },
  learn: { title: "Learn", show: learning },
  history: { title: "History", show: history },
};
// The list of files has these headings. A file stands under the last that fits it.
const KINDS = { Other: /./, "Fuzzy systems": TOOLS.sets.files, Ontologies: TOOLS.graph.files, Rules: /\.dl$/i, Tests: /\.test\./i };
let wantedPlace = null;
const kindOf = (file) => Object.keys(KINDS).findLast((kind) => KINDS[kind].test(file));

function newRuleset(rulesets) {
  const make = (values) => post("rulesets", { ...values, copy_of: values.copy_of || null }).then(() => go(`workbench/${values.name}`));
  const name = input("name", { required: true, pattern: "[A-Za-z0-9][A-Za-z0-9_\\-]*", title: "Letters, digits, _ and -" });
  dialog("A new ruleset", form(make,
    div("fields", field("Its name", name), field("Start from", select("copy_of", [["", "Nothing"], ...rulesets.map((one) => one.name)]))),
    submit("Make it")));
}

export default async function workbench(root, [name, toolName, ...parts], life) {
  const rulesets = await get("rulesets");
  const ruleset = rulesets.find((one) => one.name === name);
  const isEditor = session.role === "editor";
  const makeRuleset = isEditor && button("New ruleset", () => newRuleset(rulesets));
  if (!ruleset) return overview(root, rulesets, (key) => isEditor || key === "ask", makeRuleset);
  const file = parts.join("/") || ruleset.entry || "main.dl";
  const tools = Object.entries(TOOLS).filter(([, tool]) => (isEditor || tool.forPlayers) && (tool.files?.test(file) ?? true));
  const [current, tool] = tools.find(([key]) => key === toolName) ?? tools[0];
  const address = (key, path = file) => `workbench/${[ruleset.name, key, ...path.split("/")].map(encodeURIComponent).join("/")}`;
  const openAt = (place) => {
    wantedPlace = place;
    go(address("text", place.file));
  };
  const marked = (element, isCurrent) => Object.assign(element, { ariaCurrent: isCurrent ? "true" : null });
  const draft = await openDraft(ruleset.name, file);
  const [actions, body] = [div("row"), div("stack")];

  const discard = () => confirm("Discard your changes to this file?") && refresh(draft.set(draft.base));
  draft.onChange = () => fill(actions, isEditor && draft.isChanged
    && [button("Discard", discard), button("Review and save", () => reviewAndSave(draft), { class: "primary" })]);
  draft.onChange();
  addEventListener("keydown", (event) => {
    if (event.key !== "s" || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    if (!document.querySelector("dialog")) actions.querySelector(".primary")?.click();
  }, { signal: life });

  const newFile = () => dialog("A new file", form((values) => go(address("text", values.file)),
    field("Its name", input("file", { required: true, placeholder: "extra.dl" })), submit("Open it")));
  const files = [...new Set([...ruleset.files, file])];
  const entry = (one) => marked(link(address("open", one), one, hasDraft(ruleset.name, one) && " •"), one === file);
  const groups = ["Fuzzy systems", "Ontologies", "Rules", "Other", "Tests"].map((kind) => [kind, files.filter((one) => kindOf(one) === kind)]);
  fill(root, div("bench",
    card(null, field("Ruleset", select("ruleset", rulesets.map((one) => one.name), ruleset.name,
      { onchange: (event) => go(`workbench/${encodeURIComponent(event.target.value)}`) })),
    html("div", { class: "files" }, groups.map(([kind, some]) => some.length > 0 && [html("h3", {}, kind), some.map(entry)])),
    isEditor ? div("row", button("New file", newFile), makeRuleset) : muted("Only an editor can change these files.")),
    card(null, div("row heading", html("h2", {}, file), div("tabs", tools.map(([key, one]) => marked(link(address(key), one.title), key === current))),
      div("grow"), actions), body)));
  root.querySelector(".files [aria-current]").scrollIntoView({ block: "nearest", inline: "center" });
  try {
    await tool.show(body, { ...draft, draft, ruleset, address, openAt, isEditor, life });
  } catch (problem) {
    fill(body, html("p", { class: "error" }, problem.message));
  }
}

function text(root, { draft, ruleset, openAt, isEditor, life }) {
  const found = html("ul", { class: "problems", id: "problems" });
  let pause;
  const check = latest(async () => {
    const problems = await post(`${draft.path}/check`, { file: draft.file, text: draft.text });
    const isHere = (one) => one.file === draft.file;
    area.mark(problems.filter(isHere));
    fill(found, problems.length ? problems.map((one) => html("li", {
      class: one.severity,
      onclick: () => (isHere(one) ? area.goTo(one.line, one.column) : ruleset.files.includes(one.file) && openAt(one)),
    }, problemText(one))) : html("li", { class: "fine" }, "No problems."));
  });
  const area = editor(draft.file, draft.text, isEditor && ((typed) => {
    draft.set(typed);
    clearTimeout(pause);
    pause = setTimeout(() => life.aborted || check(), PAUSE_MILLISECONDS);
  }));
  const layOut = async () => refresh(draft.set((await post(`${draft.path}/format`, { file: draft.file, text: draft.text })).text));
  fill(root, area.element, isEditor && div("row starts", div("grow", found), /\.(dl|fml|xml)$/i.test(draft.file) && button("Format", layOut)));
  if (wantedPlace?.file === draft.file) area.goTo(wantedPlace.line, wantedPlace.column);
  wantedPlace = null;
  if (isEditor && draft.text) check();
}
