// The fields that forms for records and for searches share.

import { post } from "./api.js";
import { counted, field, html, input, notify, select } from "./dom.js";

export const ENGINES = { builtin: "Kosumi", mogo: "MoGo", katago: "KataGo" };

export const searchFields = () => [
  field("Engine", select("engine", ENGINES)),
  field("Visits a move", input("visits", { type: "number", min: 1, placeholder: "automatic", title: "Positions searched for each move. More is stronger, and slower." })),
];
export const searchOf = ({ engine, visits }) => ({ engine, visits: Number(visits) || null });
export const playedField = (played) => field("I played", select("played", [["", "Neither side"], ["B", "Black"], ["W", "White"], ["BW", "Both"]], played));

// Where no file can be read, the answer is `nothing` with the errors, as if only some had failed.
export const postFiles = (path, form, nothing) => post(path, new FormData(form))
  .catch((problem) => (problem.diagnostics ? { ...nothing, errors: problem.diagnostics } : Promise.reject(problem)));

export function tellAdded(noun, added, known, errors, remark = "") {
  const parts = [added && `${counted(added, noun)} added`, known && `${counted(known, noun)} already here${remark}`,
    errors.length && `${errors.length} could not be read`].filter(Boolean);
  notify(added || known ? `${parts.join("; ")}.` : `No ${noun} could be read.`, errors.length ? "bad" : "");
}

// The input covers the whole zone, so files can be dropped on it.
export function dropZone(invitation) {
  const label = html("span", {}, invitation);
  const show = () => (label.textContent = files.files.length > 1 ? counted(files.files.length, "file") : files.files[0]?.name ?? invitation);
  const files = input("files", { type: "file", multiple: true, required: true, onchange: show, "aria-label": invitation });
  queueMicrotask(() => files.form?.addEventListener("reset", () => (label.textContent = invitation)));
  return html("div", { class: "drop" }, label, files);
}
