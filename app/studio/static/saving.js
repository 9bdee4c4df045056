// Saving a draft: first what it would change, then the save, and the way back.

import { api, get, post, refresh } from "./api.js";
import { button, counted, dialog, div, fill, html, muted, notify, problemList, table, when } from "./dom.js";

const SIGNS = { appeared: "added", vanished: "removed", changed: "" };

// A file's text as it is being edited. It lasts as long as the tab, and remembers where it began.
export async function openDraft(ruleset, file) {
  const key = `draft ${ruleset}/${file}`;
  const path = `rulesets/${encodeURIComponent(ruleset)}`;
  const address = `${path}/files/${file.split("/").map(encodeURIComponent).join("/")}`;
  const { text: saved } = await get(address).catch((problem) => (problem.status === 404 ? { text: "" } : Promise.reject(problem)));
  const draft = {
    file, path, address, text: saved, base: saved, ...JSON.parse(sessionStorage.getItem(key)), onChange() {},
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

export async function reviewAndSave(draft, afterwards = refresh) {
  const body = div("stack", muted("Checking, and comparing what the rules conclude…"), html("progress"), div("row", stopButton()));
  const box = dialog(`Save ${draft.file}`, body);
  const { file, text, base } = draft;

  async function save() {
    try {
      const saved = await api("PUT", draft.address, { text, base });
      draft.set(saved.text, saved.text);
      notify(saved.merged ? "Saved, together with someone else's edits. " : "Saved. ", "",
        saved.revision && button("Undo", () => undo(draft.path, saved.revision)));
    } catch (problem) {
      if (!problem.merged) throw problem;
      draft.set(problem.merged, problem.saved);
      notify("Someone else changed the same lines. Both versions are marked in the text: keep one, and save again.", "bad");
    }
    afterwards();
  }

  const report = await post(`${draft.path}/preview`, { file, text }).catch((problem) => Promise.reject(problem, box.close()));
  fill(body, problemList(report.diagnostics), report.can_save ? behaviour(report) : muted("A file with errors is not saved."),
    report.can_save && div("row footer", button("Save", save, { class: "primary" }), button("Keep editing", () => box.close())));
}

function behaviour({ diff, tried_on: data, tests }) {
  const changed = diff.some((group) => group.changes.length);
  const failed = tests?.failed ?? [];
  return html("div", { id: "diff", class: "stack" },
    html("h2", {}, changed ? "These conclusions change" : data.length ? "No conclusion changes" : "There are no facts to compare on"),
    data.length > 0 && muted(`Tried on ${data.join(", ")}.`),
    diff.map((group) => div("group",
      group.causes.map((edit) => [html("strong", {}, `${edit.kind.replaceAll("_", " ")} ${edit.name}`),
        edit.old && html("pre", { class: "removed" }, edit.old), edit.new && html("pre", { class: "added" }, edit.new)]),
      Object.entries(group.counts).map(([relation, count], i) => html("details", { open: i < 2 },
        html("summary", {}, `${relation}: ${counted(count, "change")}`),
        group.changes.filter((one) => one.relation === relation).map((one) => html("pre", { class: SIGNS[one.kind] }, one.text)))))),
    tests && html("p", { class: failed.length ? "error" : "muted" }, `Tests: ${tests.passed} pass${failed.length ? `, ${failed.length} fail` : ""}.`),
    failed.map((test) => html("details", {}, html("summary", {}, `${test.file}:${test.line} ${test.test}`), html("pre", {}, test.detail))));
}

async function undo(path, revision) {
  await post(`${path}/revisions/${revision}/undo`);
  notify("The save is undone.");
  refresh();
}

export async function history(root, { path }) {
  const revisions = await get(`${path}/revisions`);
  fill(root, revisions.length ? table(["File", "By", "When", ""], revisions.map((one) =>
    [one.file, one.author, when(one.time), button("Undo", () => undo(path, one.id))]), { id: "history" })
    : div("empty", "Nothing has been saved in this ruleset yet."));
}
