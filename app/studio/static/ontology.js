// An ontology as a tree by label, with what is stated of each entity beside what follows.

import { go, post, remembered } from "./api.js";
import { button, dialog, div, field, fill, form, html, input, muted, problemList, select, submit, table } from "./dom.js";
import { openDraft } from "./drafts.js";

const KINDS = { class: "Classes", "object property": "Relations", "data property": "Values", individual: "Things" };
const NOUNS = { class: "class", "object property": "relation", "data property": "kind of value", individual: "thing" };
const DATATYPES = { string: "Text", integer: "A whole number", decimal: "A number", boolean: "True or false", dateTime: "A time" };
const TRAITS = ["Transitive", "Symmetric", "Asymmetric", "Irreflexive", "Functional", "InverseFunctional"].map((name) => `owl:${name}Property`);
const MOST_LISTED = 300;
// What can be said of each kind: the predicate, its wording, and the kind or the list of its values.
const NOTES = [["rdfs:label", "is called"], ["rdfs:comment", "means"]];
const SAYINGS = {
  class: [["rdfs:subClassOf", "is a kind of", "class"], ["owl:equivalentClass", "is defined as", "class"], ["owl:disjointWith", "is never", "class"]],
  "object property": [["rdfs:domain", "leads from", "class"], ["rdfs:range", "leads to", "class"], ["rdfs:subPropertyOf", "implies", "object property"],
    ["owl:inverseOf", "is the inverse of", "object property"], ["rdf:type", "is", TRAITS]],
  "data property": [["rdfs:domain", "belongs to", "class"], ["rdfs:range", "holds", Object.keys(DATATYPES).map((name) => `xsd:${name}`)],
    ["rdfs:subPropertyOf", "implies", "data property"], ["rdf:type", "is", ["owl:FunctionalProperty"]]],
  individual: [["rdf:type", "is a", "class"], ["owl:sameAs", "is the same as", "individual"], ["owl:differentFrom", "is not", "individual"]],
};

export async function ontology(root, { draft, ruleset, address }) {
  const state = remembered(`ontology ${ruleset.name}/${draft.file}`, { kind: "class", term: "", filter: "" });
  const asked = () => ({ file: draft.file, edits: draft.edits, term: state.term });
  const [problems, tree, tabs, adding, detail] = [div(""), div("tree"), div("terms"), div("row small"), div("stack")];
  const filter = input("filter", { type: "search", value: state.filter, placeholder: "Find by name", "aria-label": "Find by name", oninput: () => drawTree((state.filter = filter.value)) });
  let view;
  const ofKind = (kind) => view.entities.filter((one) => one.kind === kind);

  async function show(term = state.term) {
    state.term = term;
    const next = await post(`${draft.path}/ontology`, asked());
    if (term !== state.term) return;
    view = next;
    fill(problems, problemList(view.problems));
    drawTree();
    drawDetail(view.entities.find((one) => one.term === term));
  }

  async function change(what) {
    const { text, term } = await post(`${draft.path}/ontology/change`, { ...asked(), ...what });
    draft.set(text);
    document.querySelector("dialog")?.close();
    await show(term);
  }

  function drawTree() {
    const some = ofKind(state.kind);
    const byTerm = new Map(some.map((one) => [one.term, one]));
    const parentsOf = (one) => [...one.stated, ...one.inferred].filter((term) => byTerm.has(term));
    const below = Map.groupBy(some.flatMap((one) => parentsOf(one).map((parent) => [parent, one])), ([parent]) => parent);
    const reach = (starts, next) => {
      const found = new Set(starts);
      for (const term of found) for (const other of next(term)) found.add(other);
      return found;
    };
    const opened = reach(byTerm.has(state.term) ? [state.term] : [], (term) => parentsOf(byTerm.get(term)));
    const name = (one, parent) => button(one.label, () => show(one.term), {
      "aria-current": one.term === state.term && "true", class: one.inferred.includes(parent) && "follows", title: one.inferred.includes(parent) && "It follows that it is here",
    });

    function branch(one, path) {
      const children = (below.get(one.term) ?? []).map(([, child]) => child).filter((child) => !path.includes(child.term));
      if (!children.length) return div("leaf", name(one, path.at(-1)));
      const inner = div("premises");
      const unfold = () => inner.firstChild || fill(inner, children.map((child) => branch(child, [...path, one.term])));
      const open = opened.has(one.term) || some.length < 40;
      if (open) unfold();
      return html("details", { open, ontoggle: unfold }, html("summary", {}, name(one, path.at(-1))), inner);
    }

    // Classes that are below each other in a circle have no top, so they stand at the top too.
    const reached = reach(some.filter((one) => !parentsOf(one).length).map((one) => one.term), (term) => (below.get(term) ?? []).map(([, child]) => child.term));
    const word = state.filter.toLowerCase();
    const tops = some.filter((one) => (word ? `${one.label} ${one.name}`.toLowerCase().includes(word) : !parentsOf(one).length || !reached.has(one.term)));
    fill(tree, tops.slice(0, MOST_LISTED).map((one) => (word ? div("leaf", name(one)) : branch(one, []))),
      tops.length > MOST_LISTED && muted(`${tops.length - MOST_LISTED} more. Find them by name.`), some.some((one) => one.inferred.length) && !word && muted("A class in italics is inferred to be there."),
      !tops.length && muted(word ? "None has that name." : "There are none yet."));
    fill(tabs, Object.entries(KINDS).map(([kind, title]) =>
      button(`${title} (${ofKind(kind).length})`, () => drawTree((state.kind = kind)), { "aria-pressed": String(kind === state.kind) })));
    fill(adding, view.is_editable ? button(`Add a ${NOUNS[state.kind]}`, newEntity) : button("Extend it in a file of my own", extend));
  }

  async function extend() {
    const { file, text } = await post(`${draft.path}/ontology/extension`, { file: draft.file });
    const own = await openDraft(ruleset.name, file);
    if (!own.text) own.set(text);
    go(address("tree", file));
  }

  function newEntity() {
    const { kind } = state;
    const parents = ofKind(kind === "individual" ? "class" : kind).map((one) => [one.term, one.label]);
    dialog(`A new ${NOUNS[kind]}`, form((values) => change({ new: { kind, ...values } }),
      div("fields", field("Its name", input("label", { required: true, maxlength: 200 })),
        field({ class: "It is a kind of", individual: "It is a" }[kind] ?? "It implies", select("parent", [["", "—"], ...parents], kind.endsWith("property") ? "" : state.term)),
        kind === "data property" && field("It holds", select("datatype", DATATYPES))), submit("Put it in the draft")));
  }

  function sayingsOf({ kind }) {
    const own = (of, values) => (kind === "individual" ? ofKind(of).map((one) => [one.term, one.label, values]) : []);
    return [...SAYINGS[kind], ...own("object property", "individual"), ...own("data property"), ...NOTES];
  }

  function statementForm(entity, old) {
    const sayings = sayingsOf(entity);
    const value = div("grow");
    const predicate = select("predicate", sayings.map((one) => one.slice(0, 2)), old?.predicate, { onchange: showValue });
    const list = `names-${old ? "edited" : "new"}`;

    function showValue() {
      const values = sayings[predicate.selectedIndex][2];
      const quoted = (label) => (values === "class" && /[^\p{L}\p{N}_-]/u.test(label) ? `'${label}'` : label);
      fill(value, Array.isArray(values) ? field("What", select("value", values.map((term) => [term, term.replace(/^\w+:|Property$/g, "")]), old?.value))
        : field(values === "class" ? "A class, or a definition such as: Pump and (part_of some Plant)" : "What", input("value", { required: true, list, value: old?.value, spellcheck: "false" })),
      html("datalist", { id: list }, ofKind(values).slice(0, 2000).map((one) => html("option", { value: quoted(one.label) }))));
    }

    showValue();
    return form((added) => change({ added, removed: old?.id }), div("row ends", field(entity.label, predicate), value, submit(old ? "Change it" : "State it")));
  }

  function drawDetail(entity) {
    if (!entity) return fill(detail, div("empty", view.entities.length ? "Pick one to see what is stated of it, and what follows." : "Begin with a class."));
    const alias = draft.file.split("/").pop().split(".")[0].replace(/\W/g, "_");
    const use = entity.kind === "individual" ? JSON.stringify(entity.name) : `${alias}.${entity.name}(${entity.kind === "class" ? "x" : "x, y"})`;
    const remove = () => confirm(`Delete ${entity.label}, and every statement that speaks of it?`) && change({ deletes: true });
    const actions = (one) => view.is_editable && one.is_here && [
      sayingsOf(entity).some(([predicate]) => predicate === one.predicate) && button("Edit", () => dialog("A statement", div("stack", statementForm(entity, one)))), " ",
      button("×", () => change({ removed: one.id }), { "aria-label": `Remove: ${one.text}` })];
    return fill(detail, div("row small", html("h2", { class: "grow" }, entity.label), view.is_editable && button("Delete", remove)),
      muted(entity.kind === "individual" ? "Rules and tables write " : "A rule writes ", html("code", { id: "use" }, use), ", after ", html("code", {}, `.import "${draft.file}" as ${alias}`), "."),
      view.stated.length > 0 && table(["Stated", ""], view.stated.map((one) => [one.text, actions(one)]), { id: "stated" }),
      view.is_editable && statementForm(entity),
      view.inferred.length > 0 && table(["Inferred", ""], view.inferred.map((text) => [text]), { id: "inferred" }));
  }

  await show();
  fill(root, problems, div("split tree-first", div("stack", tabs, filter, tree, adding), detail));
}

export async function graph(root, { draft }) {
  const { svg } = await post(`${draft.path}/ontology/picture`, { file: draft.file, edits: draft.edits });
  if (!svg) return fill(root, div("empty", "There are no classes to draw yet."));
  const picture = html("img", { id: "graph", alt: "The classes and their relations", src: `data:image/svg+xml,${encodeURIComponent(svg)}` });
  const frame = html("div", { class: "graph fitted", onclick: () => frame.classList.toggle("fitted") }, picture);
  return fill(root, frame, muted("Pick the picture to see it at full size."));
}
