// The workbench's first page: what can be done there, and the rulesets.

import { card, div, fill, html, link, muted } from "./dom.js";

// A title, what it is for, and the ruleset, tool and file that show it best.
const STARTS = [
  ["Tune a verdict", "Drag the corners of a fuzzy set, and see which verdicts change.", "go", "sets", "verdict.fml"],
  ["Edit a rule", "Decide what counts as a mistake. Problems are shown as you type.", "go", "text", "mistakes.dl"],
  ["Ask why, or why not", "Run the rules on some facts, and open the proof of any conclusion.", "loans", "ask"],
  ["Extend an ontology", "Add classes, properties and things, and see what follows from them.", "loans", "tree", "lending.ttl"],
  ["Learn rules", "Learn from examples, and accept or reject each rule.", "cubes", "learn"],
  ["Change the coach", "Its words in each language, and when it says them.", "coach", "text", "en.toml"],
];

export function overview(root, rulesets, mayUse, actions) {
  const isThere = (name, file) => rulesets.some((one) => one.name === name && (!file || one.files.includes(file)));
  const starts = STARTS.filter(([, , name, tool, file]) => isThere(name, file) && mayUse(tool));
  fill(root, div("stack",
    card("Rulesets", muted("All that Kosumi knows is in these files. A save is checked first, shows what it changes, and can be undone."),
      div("row rulesets", actions, rulesets.map((one) => Object.assign(link(`workbench/${encodeURIComponent(one.name)}`, one.name), { className: "button" })))),
    div("starts-grid", starts.map(([title, about, ...path]) => Object.assign(
      link(`workbench/${path.join("/")}`, html("h2", {}, title), muted(about)), { className: "card" })))));
}
