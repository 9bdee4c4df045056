// Saving: first what it would change, then the save, and the way back.

import { api, get, go, post, refresh } from "./api.js";
import { button, counted, dialog, div, fill, html, muted, notify, problemList, table, tick, when } from "./dom.js";
import { draftsOf, encoded, keepDraft, pathOf } from "./drafts.js";

const SIGNS = { appeared: "added", vanished: "removed", changed: "" };

export const stopButton = () => button("Stop", () => api("DELETE", "task"));

// All drafts, or those of `files`. The others may be ticked too.
export function saveDrafts(ruleset, files, afterwards) {
  const drafts = draftsOf(ruleset);
  const ticks = drafts.map(({ file }) => tick(file, "file", { checked: files?.includes(file) ?? true }));
  const chosen = () => drafts.filter((_, i) => ticks[i].firstChild.checked).map((one) => ({ ...one, base: one.base ?? "" }));
  return reviewAndSave(ruleset, "Save", () => ({ edits: chosen() }), afterwards, drafts.length > 1 && div("row", ticks));
}

// `proposed` gives what the routes of previews and saves take. `choices` are fields that change it.
export async function reviewAndSave(ruleset, verb, proposed, afterwards = refresh, choices = null) {
  const [path, body] = [pathOf(ruleset), div("stack")];
  const box = dialog(`${verb}: what it would change`, div("stack", choices, body));
  let turns = 0;

  function showRefusal(problem, { edits }) {
    if (problem.is_stale) return preview(html("p", { class: "error" }, "Nothing was saved, since the ruleset has changed meanwhile. This is what it would change now."));
    if (!problem.merged || !edits) return fill(body, html("p", { class: "error" }, problem.message), problemList(problem.diagnostics ?? []));
    box.close();
    keepDraft(ruleset, problem.file, problem.merged, problem.saved);
    notify(`${problem.message}. Both versions are marked in the text: keep what is wanted, delete the marks, and save again.`, "bad");
    openAt(ruleset, { file: problem.file, line: problem.merged.split("\n").findIndex((line) => line.startsWith("<<<<<<<")) + 1 });
  }

  function showSaved({ merged, revision }, { edits = [], undo }) {
    for (const { file } of edits) keepDraft(ruleset, file);
    box.close();
    notify(undo ? "The save is undone. " : merged ? "Saved, together with the edits saved meanwhile. " : "Saved. ", "",
      revision && !undo && button("Undo", () => undoSave(ruleset, revision)));
    afterwards();
  }

  async function preview(remark) {
    const [turn, proposal] = [++turns, proposed()];
    fill(body, muted("Checking, and comparing what the rules conclude…"), html("progress"), div("row", stopButton()));
    const report = await post(`${path}/preview?tests=false`, proposal).catch((problem) => void (turn === turns && showRefusal(problem, proposal)));
    if (!report || turn !== turns) return;
    const leftOut = report.left_out.length > 0 && muted(`Left out, since rules read no such files: ${report.left_out.join(", ")}`);
    if (!report.can_save) return fill(body, problemList(report.diagnostics), muted("Nothing is saved with errors."));
    const [failures, tally] = [div(""), html("p", { id: "tests", class: "muted" }, "Running the ruleset's tests…")];
    const save = () => post(`${path}/save?tests=false`, { ...proposal, stamp: report.stamp })
      .then((saved) => showSaved(saved, proposal), (problem) => showRefusal(problem, proposal));
    fill(body, remark, problemList(report.diagnostics), leftOut, behaviour(report), failures, fileChanges(report.files, false),
      report.is_live && muted("The studio itself runs these rules, so this takes effect for everyone."),
      div("row footer", button(verb, save, { class: "primary" }), button("Not now", () => box.close()), tally));
    post(`${path}/tests`, proposal).then(({ tests }) => showTests(tally, failures, tests), (problem) => fill(tally, `The tests did not finish. ${problem.message}`));
  }

  if (choices) choices.addEventListener("change", () => preview());
  await preview();
}

export function showTests(tally, failures, tests) {
  const failed = tests?.failed ?? [];
  fill(tally, tests ? `Tests: ${tests.passed} pass${failed.length ? `, ${failed.length} fail` : ""}.` : "This ruleset has no tests.").className = failed.length ? "error" : "muted";
  fill(failures, failed.map((test) => html("details", {}, html("summary", { class: "error" }, `${test.file}:${test.line} ${test.test}`), html("pre", {}, test.detail))));
}

const cause = (edit) => [html("strong", {}, `${edit.kind.replaceAll("_", " ")} ${edit.name}`),
  edit.old && html("pre", { class: "removed" }, edit.old), edit.new && html("pre", { class: "added" }, edit.new)];

function behaviour({ diff, tried_on: data, is_compared: isCompared }) {
  const changed = diff.some((group) => group.changes.length);
  const isOfSeveral = new Set(diff.map((group) => group.program)).size > 1;
  const unchanged = data.length ? "No conclusion changes" : isCompared ? "There are no facts to compare on" : "No rules run both before and after, so nothing is compared";
  return html("div", { id: "diff", class: "stack" }, html("h2", {}, changed ? "These conclusions change" : unchanged),
    data.length > 0 && muted(`Tried on ${data.join(", ")}.`),
    diff.map((group) => div("group", isOfSeveral && muted(`In ${group.program}`),
      group.changes.length ? group.causes.map(cause)
        : html("details", {}, html("summary", {}, `${counted(group.causes.length, "edit")} with no effect here`), group.causes.map(cause)),
      Object.entries(group.counts).map(([relation, count], i) => html("details", { open: i < 2 },
        html("summary", {}, `${relation}: ${counted(count, "change")}`),
        group.changes.filter((one) => one.relation === relation).map((one) => html("pre", { class: SIGNS[one.kind] }, one.text)))))));
}

const fileChanges = (files, open) => div("group", files.length ? files.map(({ file, fate, lines }) =>
  html("details", { open }, html("summary", {}, `${file} is ${fate}`),
    lines.map((line) => html("pre", { class: { "+": "added", "-": "removed" }[line[0]] }, line)))) : muted("No file changes."));

const undoSave = (ruleset, undo) => reviewAndSave(ruleset, "Undo", () => ({ undo }));

// The editor takes the place when it next opens that file.
export let wantedPlace = {};
export function openAt(ruleset, place) {
  const before = location.href;
  wantedPlace = { ...place };
  go(`workbench/${encodeURIComponent(ruleset)}/text/${encoded(place.file)}`);
  if (location.href === before) refresh();
}

export async function history(root, { path, ruleset }) {
  const saves = await get(`${path}/revisions`);
  const show = async ({ id, author }) => dialog(`What ${author} changed in save ${id}`, div("stack", fileChanges(await get(`${path}/revisions/${id}`), true)));
  const what = ({ files, undoes }) => [undoes && html("span", { class: "tag" }, `undoes ${undoes}`),
    files.length > 3 ? `${files[0]} and ${files.length - 1} more` : files.join(", ")];
  fill(root, saves.length ? table(["Save", "Files", "By", ""], saves.map((one) => [one.id, what(one), [one.author, div("muted", when(one.time))],
    [button("Show", () => show(one)), " ", one.is_undone ? html("span", { class: "muted" }, "undone") : button("Undo", () => undoSave(ruleset.name, one.id))]]), { id: "history" })
    : div("empty", "Nothing has been saved in this ruleset yet."));
}
