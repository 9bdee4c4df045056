// A fuzzy system's rules as a table of sentences, and its variables.

import { post } from "./api.js";
import { button, dialog, div, field, fill, form, html, input, muted, select, submit, table } from "./dom.js";

export async function sentences(root, { draft }) {
  let view;

  async function change(what) {
    view = await post(`${draft.path}/sentences`, { file: draft.file, text: draft.text, change: what });
    if (what) draft.set(view.text);
    draw();
  }

  const variables = (isOutput) => view.variables.filter((one) => one.is_output === isOutput && one.terms.length > 0);
  const firstOf = (variable) => ({ variable: variable.name, term: variable.terms[0], hedge: "" });

  function editRule(given, number) {
    const rule = structuredClone(given);
    const parts = div("stack");

    function clauseRow(clause, i, list, word) {
      const variable = view.variables.find((one) => one.name === clause.variable);
      const choice = (key, options, label, then = (value) => (clause[key] = value)) =>
        select(key, options, clause[key], { "aria-label": `${word} ${i + 1}: ${label}`, onchange: ({ target }) => then(target.value) });
      const names = [...new Set([clause.variable, ...variables(list === rule.then).map((one) => one.name)])];
      const connector = select("connector", ["and", "or"], rule.is_and ? "and" : "or",
        { "aria-label": "And, or or", onchange: ({ target }) => drawParts((rule.is_and = target.value === "and")) });
      return div("row clause", i && list === rule.conditions ? connector : html("strong", {}, i ? "and" : word),
        choice("variable", names, "variable", (name) => drawParts((list[i] = firstOf(view.variables.find((one) => one.name === name))))), "is",
        choice("hedge", [...new Set(["", clause.hedge, ...view.hedges])].map((one) => [one, one.replaceAll("_", " ") || "—"]), "hedge"),
        choice("term", variable?.terms ?? [clause.term], "term"),
        list.length > 1 && button("×", () => drawParts(list.splice(i, 1)), { "aria-label": `Remove ${word} ${i + 1}` }));
    }

    function drawParts() {
      const more = (list, label) => {
        const some = variables(list === rule.then);
        const unused = some.find((one) => !list.some((clause) => clause.variable === one.name));
        return (unused || list !== rule.then) && div("row", button(label, () => drawParts(list.push(firstOf(unused ?? some[0])))));
      };
      fill(parts, rule.conditions.map((...one) => clauseRow(...one, "If")), more(rule.conditions, "Add a condition"),
        rule.then.map((...one) => clauseRow(...one, "Then")), more(rule.then, "Add a conclusion"));
    }

    drawParts();
    const keep = ({ weight }) => change({ number, rule: { conditions: rule.conditions, then: rule.then, is_and: rule.is_and, weight: Number(weight) } }).then(() => box.close());
    const box = dialog(number === null ? "A new rule" : `The rule ${rule.name}`, form(keep, parts,
      div("row ends", field("Its weight", input("weight", { type: "number", min: 0, max: 1, step: "any", value: rule.weight, required: true })), submit("Put it in the draft"))));
  }

  // FML has no system of one variable, so the first two come together.
  function newVariables() {
    const roles = view.variables.length ? [null] : ["input", "output"];
    const add = (values) => change({
      variables: roles.map((role, i) => ({
        name: values[`name${i}`].trim(), is_output: (role ?? values.role) === "output", low: Number(values[`low${i}`]), high: Number(values[`high${i}`]),
        terms: values[`terms${i}`].split(",").map((one) => one.trim()).filter(Boolean),
      })),
    }).then(() => box.close());
    const number = (name, value) => input(name, { type: "number", step: "any", required: true, value });
    const box = dialog(view.variables.length ? "A new variable" : "An input and an output", form(add, roles.map((role, i) =>
      div("fields", field(role ? `The ${role}'s name` : "Its name", input(`name${i}`, { required: true })), field("From", number(`low${i}`, 0)), field("To", number(`high${i}`, 100)),
        div("whole", field("Its terms, from the lowest, with commas", input(`terms${i}`, { required: true, value: "low, medium, high" }))),
        !role && field("It is", select("role", { input: "An input", output: "An output" })))),
    muted("The terms share the range evenly at first. Drag them into shape under Fuzzy sets."), submit("Put it in the draft")));
  }

  function draw() {
    const [inputs, outputs] = [variables(false), variables(true)];
    const worded = (sentence) => sentence.split(/\b(if|and|or|then|else)\b(?=\s)/).map((part, i) => (i % 2 ? html("b", {}, part) : part));
    const blank = () => ({ conditions: inputs.slice(0, 3).map(firstOf), then: [firstOf(outputs[0])], is_and: true, weight: 1 });
    const alias = draft.file.split("/").pop().split(".")[0].replace(/\W/g, "_");
    fill(root, view.rules.length ? table(["Name", "Rule", ""], view.rules.map((rule, number) => [html("span", { class: "muted" }, rule.name),
      [worded(rule.sentence), rule.weight !== 1 && ` (weight ${rule.weight})`],
      [rule.is_editable && button("Edit", () => editRule(rule, number)), " ", view.is_editable && button("Delete", () => change({ number }))]]), { id: "sentences" })
      : div("empty", inputs.length && outputs.length ? "There are no rules yet." : "A fuzzy system needs an input and an output, and then rules."),
    view.is_editable ? div("row", button("Add a rule", () => editRule(blank(), null), { disabled: !inputs.length || !outputs.length }), button("Add a variable", newVariables))
      : muted("A file in this format is changed in its text."),
    view.variables.length > 0 && table(["Variable", "Terms", ""], view.variables.map(({ name, is_output: isOutput, terms }) =>
      [[html("span", { class: "tag" }, isOutput ? "output" : "input"), name], terms.join(", "), view.is_editable && button("Delete", () => change({ without: name }))]), { id: "variables" }),
    view.rules.length > 0 && muted("To use it, a rule file writes ", html("code", {}, `.import "${draft.file}" as ${alias}`), ", and a rule ",
      html("code", {}, `${alias}(${view.variables.map((one) => one.name.toLowerCase().replace(/\W/g, "_")).join(", ")})`), "."));
  }

  await change();
}
