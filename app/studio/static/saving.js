// Saving a draft: first what it would change, then the save, and the way back.

import { api, get, post, refresh } from "./api.js";
import { button, counted, dialog, div, fill, html, muted, notify, problemList, table, when } from "./dom.js";

const RUNNING = ["go", "coach", "play", "mogo"];
const SIGNS = { appeared: "added", vanished: "removed", changed: "" };

// A file's text as it is being edited. It lasts as long as the tab, and remembers where it began.
export async function openDraft(ruleset, file) {
  const key = `draft ${ruleset}/${file}`;
  const path = `rulesets/${encodeURIComponent(ruleset)}`;
  const address = `${path}/files/${file.split("/").map(encodeURIComponent).join("/")}`;
  const { text: saved } = await get(address).catch((problem) => (problem.status === 404 ? { text: "" } : Promise.reject(problem)));
  const draft = {
    ruleset, file, path, address, saved, text: saved, base: saved, ...JSON.parse(sessionStorage.getItem(key)), onChange() {},
    get isChanged() { return draft.text !== draft.base; },
    set(text, base = draft.base) {
      Object.assign(draft, { text, base });
      try {
        if (draft.isChanged) sessionStorage.setItem(key, JSON.stringify({ text, base }));
        else sessionStorage.removeItem(key);
      } catch {
        notify("This draft is too large to outlast the page.");
      }
      draft.onChange();
    },
  };
  return draft;
}

export const hasDraft = (ruleset, file) => sessionStorage.getItem(`draft ${ruleset}/${file}`) !== null;
export const stopButton = () => button("Stop", () => api("DELETE", "task"));

export async function reviewAndSave(draft, afterwards = refresh, warning = null) {
  const body = div("stack", muted("Checking, and comparing what the rules conclude…"), html("progress"), div("row", stopButton()));
  const box = dialog(`Save ${draft.file}`, body);
  const { file, text, base } = draft;

  function showClash(problem) {
    if (!problem.merged) throw problem;
    draft.set(problem.merged, problem.saved);
    notify("Someone else changed the same lines. Both versions are marked in the text: keep what is wanted, delete the marks, and save again.", "bad");
    afterwards();
  }

  function showSaved(saved) {
    draft.set(saved.text, saved.text);
    notify(saved.merged ? "Saved, together with someone else's edits. " : "Saved. ", "",
      saved.revision && button("Undo", () => undo(draft.path, saved.revision)));
    afterwards();
  }

  const save = () => api("PUT", `${draft.address}?tests=false`, { text, base }).then(showSaved, showClash);
  const report = await post(`${draft.path}/preview?tests=false`, { file, text, base }).catch((problem) => showClash(problem, box.close()));
  if (!report) return;
  if (!report.can_save) return fill(body, problemList(report.diagnostics), muted("A file with errors is not saved."));
  const [failures, tally] = [div(""), html("p", { id: "tests", class: "muted" }, "Running the ruleset's tests…")];
  fill(body, warning && html("p", { class: "error" }, warning), problemList(report.diagnostics), behaviour(report), failures,
    RUNNING.includes(draft.ruleset) && muted("The studio itself runs these rules, so the save takes effect for everyone."),
    div("row footer", button("Save", save, { class: "primary" }), button("Keep editing", () => box.close()), tally));
  post(`${draft.path}/tests`, { file, text, base }).then(({ tests }) => {
    const failed = tests?.failed ?? [];
    fill(tally, tests && `Tests: ${tests.passed} pass${failed.length ? `, ${failed.length} fail` : ""}.`).className = failed.length ? "error" : "muted";
    fill(failures, failed.map((test) => html("details", {}, html("summary", { class: "error" }, `${test.file}:${test.line} ${test.test}`), html("pre", {}, test.detail))));
  }, (problem) => fill(tally, `The tests did not finish. ${problem.message}`));
}

function behaviour({ diff, tried_on: data }) {
  const changed = diff.some((group) => group.changes.length);
  return html("div", { id: "diff", class: "stack" },
    html("h2", {}, changed ? "These conclusions change" : data.length ? "No conclusion changes" : "There are no facts to compare on"),
    data.length > 0 && muted(`Tried on ${data.join(", ")}.`),
    diff.map((group) => div("group",
      group.causes.map((edit) => [html("strong", {}, `${edit.kind.replaceAll("_", " ")} ${edit.name}`),
        edit.old && html("pre", { class: "removed" }, edit.old), edit.new && html("pre", { class: "added" }, edit.new)]),
      Object.entries(group.counts).map(([relation, count], i) => html("details", { open: i < 2 },
        html("summary", {}, `${relation}: ${counted(count, "change")}`),
        group.changes.filter((one) => one.relation === relation).map((one) => html("pre", { class: SIGNS[one.kind] }, one.text)))))));
}

async function undo(path, revision) {
  await post(`${path}/revisions/${revision}/undo?tests=false`);
  notify("The save is undone.");
  refresh();
}

async function showLines(path, { id, file, author }) {
  const { lines } = await get(`${path}/revisions/${id}`);
  dialog(`What ${author} changed in ${file}`,
    div("stack", div("group", lines.map((line) => html("pre", { class: { "+": "added", "-": "removed", "@": "muted" }[line[0]] }, line)))));
}

export async function history(root, { path }) {
  const revisions = await get(`${path}/revisions`);
  fill(root, revisions.length ? table(["File", "By", "When", ""], revisions.map((one) =>
    [one.file, one.author, when(one.time), [button("Show", () => showLines(path, one)), " ", button("Undo", () => undo(path, one.id))]]), { id: "history" })
    : div("empty", "Nothing has been saved in this ruleset yet."));
}
