// Starting a learning run, and accepting or rejecting each rule that it gives.

import { api, get, go, post } from "./api.js";
import { button, counted, div, field, fill, form, html, input, muted, poll, problemList, select, submit, tick } from "./dom.js";
import { hasDraft, openDraft, reviewAndSave } from "./saving.js";

const GENERATED = ["cubes", "firm"];

function unusedName(ruleset, number = 1) {
  const name = number > 1 ? `learned${number}.dl` : "learned.dl";
  return ruleset.files.includes(name) || hasDraft(ruleset.name, name) ? unusedName(ruleset, number + 1) : name;
}

export async function learning(root, { path, ruleset, address, life }) {
  const derived = (await get(`${path}/relations`)).filter((one) => one.is_derived);
  const goals = derived.sort((a, b) => b.is_output - a.is_output).map((one) => one.name);
  const result = div("stack");
  let run = await get(`${path}/learning`);

  async function start(values) {
    const examples = values.examples.split(/\n\s*\n/).filter((text) => text.trim());
    show(await post(`${path}/learning`, { goal: values.goal, examples, generate: examples.length ? 0 : Number(values.generate ?? 0), alone: "alone" in values }));
  }

  function show(next) {
    run = next;
    const stop = () => api("DELETE", `${path}/learning`).then(() => show({}));
    fill(result, run.state === "running" && div("row", html("progress", { class: "grow", value: run.progress || null }), button("Stop", stop)),
      run.state === "failed" && (problemList(run.diagnostics ?? []) || html("p", { class: "error" }, run.error)),
      run.state === "done" && choices());
  }

  function choices() {
    const accepted = new Set();
    const summary = html("h2", {}, `${counted(run.rules.length, "rule")} for ${run.goal}, from ${counted(run.examples, "example")}`);
    const count = muted();
    const cards = run.rules.map((rule) => {
      const decide = (isAccepted) => {
        accepted[isAccepted ? "add" : "delete"](rule.number);
        card.className = `learned ${isAccepted ? "accepted" : "rejected"}`;
        count.textContent = `${accepted.size} accepted`;
      };
      const card = div("learned", html("pre", {}, rule.text), div("row", button("Accept", () => decide(true)), button("Reject", () => decide(false)),
        muted(`From ${rule.fact} in example ${rule.example}. It applies in ${counted(rule.examples, "example")}${rule.kept ? "" : ", and costs more time than it saves"}.`)));
      return card;
    });
    const save = async ({ file }) => {
      if (!accepted.size) throw new Error("Accept at least one rule first.");
      const { text } = await post(`${path}/learning/accept`, { file, rules: [...accepted] });
      // A copy is saved, so that an unsaved draft of the same file stays as it is.
      const draft = await openDraft(ruleset.name, file);
      await reviewAndSave({ ...draft, text, base: draft.saved, set() {} }, () => go(address("text", file)),
        draft.saved && `This replaces all that is in ${file}. To keep that, save these rules under another name.`);
    };
    const acceptAll = () => cards.forEach((card) => card.querySelector("button").click());
    return [div("row", summary, cards.length > 1 && button("Accept all", acceptAll)), cards,
      !cards.length && muted(`${run.goal} holds in none of the examples, or needs no rule there. Try other examples, or another goal.`), cards.length > 0 && form(save,
      div("row ends", field("Save the accepted rules as", input("file", { value: unusedName(ruleset), required: true })), submit("Review and save them"), count))];
  }

  fill(root, muted("Kosumi proves each example by the saved rules, and generalises each proof into one rule that goes straight to the goal."),
    form(start, div("row ends", field("Goal", select("goal", goals, run.goal)),
      GENERATED.includes(ruleset.name) && field("Examples to make", input("generate", { type: "number", min: 0, value: 20 })), tick("The learned rules run without the theory", "alone")),
      field("Examples as facts, with a blank line between two. Left empty, each of the ruleset's folders of facts files is one",
        html("textarea", { name: "examples", rows: 4, spellcheck: "false" })), submit("Start learning")), result);
  show(run);
  poll(life, async () => run.state === "running" && show(await get(`${path}/learning`)), 400);
}
