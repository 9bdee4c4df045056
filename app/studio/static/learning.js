// Starting a learning run, and accepting or rejecting each rule that it gives.

import { api, get, go, post, refresh, remembered } from "./api.js";
import { caseOf } from "./asking.js";
import { button, div, field, fill, form, html, input, link, muted, poll, problemList, select, submit, tick } from "./dom.js";
import { draftsOf } from "./drafts.js";
import { reviewAndSave } from "./saving.js";

const METHODS = {
  labels: "New rules, from rows that do and do not hold",
  fuzzy: "A fuzzy system, from a table",
  explanation: "Faster rules, from proofs of examples",
};

export async function learning(root, { path, ruleset, draft, kindOf, address, life }) {
  const file = kindOf(draft.file) === "rules" && ruleset.files.includes(draft.file) && !/^learned\d*\.dl$/.test(draft.file) ? draft.file : null;
  const state = remembered(`learning ${ruleset.name}`, { method: "labels", goals: {}, marks: {} });
  const outline = await post(`${path}/outline`, { file }).catch(() => ({ relations: [], folders: [] }));
  const [result, fields] = [div("stack"), div("stack")];
  let run = await get(`${path}/learning`);

  function goalField(relations) {
    const names = relations.sort((a, b) => b.is_output - a.is_output).map((one) => one.name);
    const keep = ({ target }) => showFields((state.goals = { ...state.goals, [state.method]: target.value }));
    return names.length > 0 && field("Goal", select("goal", names, state.goals[state.method], { onchange: keep }));
  }

  const lesson = (asked, ...children) => form(async (values) => {
    state.marks = {};
    show(await post(`${path}/learning`, { method: state.method, file: outline.file, goal: values.goal, ...asked(values) }));
  }, children, submit("Start learning"));
  const seconds = () => field("Seconds, at most", input("seconds", { type: "number", min: 1, value: 20, required: true }));

  const FIELDS = {
    explanation() {
      const goal = goalField(outline.relations.filter((one) => one.is_derived));
      if (!goal) return div("empty", "This method speeds up rules that exist. Write and save some first.");
      const sources = [...(outline.has_examples ? [["made", "20 that the studio makes"]] : []),
        ...(outline.folders.length ? [["folders", "Each folder of facts files"]] : []), ["cells", "The case typed under Run and ask why"]];
      const asked = ({ source, alone }) => ({ generate: source === "made" ? 20 : 0, cells: source === "cells" ? caseOf(ruleset).cells : null, alone: Boolean(alone) });
      return lesson(asked, muted(`Kosumi proves each example by ${outline.file}, and generalises each proof into one rule that goes straight to the goal.`),
        div("row ends", goal, field("Examples", select("source", sources)), tick("The learned rules run without the theory", "alone")));
    },
    labels() {
      const goal = goalField(outline.relations.filter((one) => !one.name.includes(".") && one.columns.length > 0));
      if (!goal) return div("empty", "Declare and save the relation to learn, and those that its rules may use.");
      const name = goal.lastChild.value;
      const labels = (suffix, text) => link(address("grid", `${name}${suffix}`), text, ruleset.files.includes(name + suffix) ? "" : " (none yet)");
      return lesson((values) => ({ seconds: Number(values.seconds) }),
        muted(`Kosumi looks for rules that fit the labels, from the other relations of ${outline.file} and the ruleset's facts. Rules that the goal has are kept or mended.`),
        div("row ends", goal, seconds()), html("p", {}, "Its labels: ", labels(".facts", "rows that hold"), ", and ", labels(".not.facts", "rows that do not"), "."));
    },
    fuzzy() {
      const tables = ruleset.files.filter((one) => kindOf(one) === "table" && !one.endsWith(".facts"));
      if (!tables.length) return div("empty", "Upload a table with a header first: a CSV file or a workbook.");
      return lesson((values) => ({ file: values.file, seconds: Number(values.seconds) }), muted("Kosumi chooses the inputs, their terms and a few rules that give one column from the others."),
        div("row ends", field("The table", select("file", tables, draft.file)), field("The column to learn", input("goal", { required: true, value: state.goals.fuzzy,
          oninput: ({ target }) => (state.goals = { ...state.goals, fuzzy: target.value }) })), seconds()));
    },
  };
  const showFields = () => fill(fields, FIELDS[state.method]());

  function show(next) {
    run = next;
    const stop = () => api("DELETE", `${path}/learning`).then(() => show({}));
    fill(result, run.state === "running" && div("row", html("progress", { class: "grow", value: run.progress || null }), button("Stop", stop)),
      run.state === "failed" && (problemList(run.diagnostics ?? []) || html("p", { class: "error" }, run.error)),
      run.state === "done" && choices());
  }

  function choices() {
    const mark = (rules, verdict) => show(run, (state.marks = { ...state.marks, ...Object.fromEntries(rules.map(({ number }) => [number, verdict])) }));
    const accepted = run.rules.map((rule) => rule.number).filter((number) => state.marks[number] === "accepted");

    async function save() {
      if (draftsOf(ruleset.name).some((one) => one.file === run.file)) throw new Error(`Save or discard your changes to ${run.file} first.`);
      const edit = await post(`${path}/learning/accept`, { rules: accepted });
      const tryThem = () => api("DELETE", `${path}/learning`).then(() => refresh(go(address("ask", edit.file))));
      await reviewAndSave(ruleset.name, "Save", () => ({ edits: [edit] }), tryThem);
    }

    return [div("row", html("p", { id: "learned", class: "grow" }, run.summary), run.rules.length > 1 && button("Accept all", () => mark(run.rules, "accepted"))),
      run.rules.map((rule) => div(`learned ${state.marks[rule.number] ?? ""}`, html("pre", {}, rule.text),
        div("row", button("Accept", () => mark([rule], "accepted")), button("Reject", () => mark([rule], "rejected")), muted(rule.note)))),
      run.rules.length > 0 && div("row", button(`Review and save them in ${run.file}`, save, { class: "primary", disabled: !accepted.length }), muted(`${accepted.length} accepted`))];
  }

  fill(root, div("row ends", field("Learn", select("method", METHODS, state.method, { onchange: ({ target }) => showFields((state.method = target.value)) })),
    draftsOf(ruleset.name).length > 0 && html("p", { class: "changed" }, "Learning reads the saved files, without your changes.")), fields, result);
  showFields();
  show(run);
  poll(life, async () => run.state === "running" && show(await get(`${path}/learning`)), 400);
}
