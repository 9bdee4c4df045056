// Making, uploading, renaming, deleting and downloading files and whole rulesets.

import { api, download, go, post, refresh } from "./api.js";
import { button, dialog, div, field, form, input, muted, select, submit } from "./dom.js";
import { draftsOf, encoded, keepDraft, openDraft, pathOf } from "./drafts.js";
import { reviewAndSave } from "./saving.js";

const KINDS = { ".dl": "Rules", ".facts": "Facts", ".fml": "A fuzzy system", ".ttl": "An ontology", ".test.dl": "Tests", ".md": "Notes" };
const show = (ruleset, file) => refresh(go(`workbench/${encodeURIComponent(ruleset)}${file ? `/open/${encoded(file)}` : ""}`));
const nameField = (value) => field("Its name", input("name", { value, required: true, pattern: "[A-Za-z0-9][A-Za-z0-9_\\-]*", title: "Letters, digits, _ and -" }));

export const base64 = (file) => new Promise((resolve, reject) => Object.assign(new FileReader(), {
  onload: ({ target }) => resolve(target.result.split(",")[1] ?? ""), onerror: () => reject(new Error(`${file.name} cannot be read.`)),
}).readAsDataURL(file));

// A chosen folder's files come without its own name, and without what is hidden in it.
function pickers() {
  const inputs = [input("files", { type: "file", multiple: true }), input("folder", { type: "file", webkitdirectory: true })];
  const named = (file) => (file.webkitRelativePath ? file.webkitRelativePath.replace(/^[^/]*\//, "") : file.name);
  const chosen = () => inputs.flatMap((one) => [...one.files]).filter((file) => !/(^|\/)\./.test(named(file)));
  return [[field("Files, or a zip of them", inputs[0]), field("Or a whole folder", inputs[1])],
    () => Promise.all(chosen().map(async (file) => ({ file: named(file), data: await base64(file) })))];
}

export function newRuleset(rulesets) {
  const [fields, read] = pickers();
  const make = async ({ name, copy_of: source }) => {
    await post("rulesets", { name, copy_of: source || null, uploads: await read() });
    show(name);
  };
  dialog("A new ruleset", form(make,
    div("fields", nameField(), field("Start from", select("copy_of", [["", "Nothing, or my own files"], ...rulesets.map((one) => one.name)]))), fields, submit("Make it")));
}

export function rulesetActions({ name, files, is_live: isLive }, isEditor) {
  const path = pathOf(name);

  async function newFile({ file, kind }) {
    const whole = /\.\w+$/.test(file) ? file : file + kind;
    if (!files.includes(whole) && !draftsOf(name).some((one) => one.file === whole)) {
      await openDraft(name, whole); // The server refuses a name that no file may have.
      keepDraft(name, whole, kind === ".test.dl" && files.includes("main.dl") ? '.include "main.dl"\n\n' : "", null);
    }
    show(name, whole);
  }

  function upload() {
    const [fields, read] = pickers();
    const box = dialog("Upload", form(async () => {
      const uploads = await read();
      if (!uploads.length) throw new Error("Choose some files first.");
      box.close();
      await reviewAndSave(name, "Upload", () => ({ uploads }));
    }, fields, muted("A file replaces the one of its name. You see what changes first."), submit("Review and upload")));
  }

  const moveDrafts = (to) => draftsOf(name).forEach(({ file, text, base }) => keepDraft(name, file, to ? keepDraft(to, file, text, base) : undefined));
  const rename = (values) => api("PATCH", path, values).then(() => show(values.name, moveDrafts(values.name)));
  const remove = () => confirm(`Delete the ruleset ${name}, for everyone?`) && api("DELETE", path).then(() => go("workbench", moveDrafts()));
  const more = () => dialog(`The ruleset ${name}`, div("row", button("Download as a zip", () => download(`${name}.zip`, `${path}/archive`)),
    isEditor && !isLive && button("Delete it", remove)), isEditor && !isLive && form(rename, div("row ends", nameField(name), submit("Rename it"))));
  return [isEditor && [button("New file", () => dialog("A new file", form(newFile,
    div("fields", field("Its name", input("file", { required: true })), field("Its kind", select("kind", KINDS))), submit("Open it")))),
  button("Upload", upload)], button("More", more, { "aria-label": "More about this ruleset" })];
}

export function fileActions({ name, files }, file, isEditor) {
  const propose = (verb, proposal, then) => {
    if (draftsOf(name).some((one) => one.file === file)) throw new Error(`Save or discard your changes to ${file} first.`);
    document.querySelector("dialog").close();
    return reviewAndSave(name, verb, () => proposal, () => show(name, then));
  };
  const more = () => dialog(file, div("row", button("Download", () => download(file.split("/").pop(), `${pathOf(name)}/originals/${encoded(file)}`)),
    isEditor && button("Delete it", () => propose("Delete", { removals: [file] }))),
  isEditor && form(({ to }) => propose("Rename", { renames: { [file]: to } }, to),
    div("row ends", div("grow", field("Its name", input("to", { value: file, required: true }))), submit("Rename it"))));
  return files.includes(file) && button("More", more, { "aria-label": "More about this file" });
}
