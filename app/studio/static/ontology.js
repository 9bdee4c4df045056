// An ontology's graph, and a form that adds a class or a relation to the draft.

import { post } from "./api.js";
import { div, field, fill, form, html, input, muted, notify, select, submit, tick } from "./dom.js";

const KINDS = { class: "A class", "object property": "A relation between things", "data property": "A relation to a value" };
const TRAITS = ["transitive", "symmetric", "functional"];

export async function ontology(root, { draft }) {
  const [graph, details] = [div("graph fitted"), div("fields")];
  const kind = select("kind", KINDS, "class", { onchange: showDetails });
  let view;

  async function show(add) {
    view = await post(`${draft.path}/ontology`, { file: draft.file, text: draft.text, add });
    if (add) draft.set(view.text);
    const picture = html("img", { id: "graph", alt: "The classes and their relations", src: `data:image/svg+xml,${encodeURIComponent(view.svg)}` });
    fill(graph, picture);
    showDetails();
  }

  function showDetails() {
    const choice = (name, names) => select(name, [["", "—"], ...[...names].sort()]);
    const named = (wanted) => view.entities.filter((one) => one.kind === wanted).map((one) => one.name);
    fill(details, field("Is a kind of", choice("parent", named(kind.value))),
      kind.value !== "class" && [field("From", choice("domain", named("class"))),
        field("To", choice("range", kind.value === "data property" ? view.datatypes : named("class")))],
      kind.value === "object property" && div("", TRAITS.map((trait) => div("", tick(trait, trait)))));
  }

  async function add(values, element) {
    const { name, parent, domain, range, comment } = values;
    await show({ kind: kind.value, name, parent, domain, range, comment, traits: TRAITS.filter((trait) => trait in values) });
    notify(`${name} is in the draft.`);
    element.elements.name.value = element.elements.comment.value = "";
  }

  graph.addEventListener("click", () => graph.classList.toggle("fitted"));
  fill(root, html("progress"));
  await show();
  fill(root, form(add,
    div("fields wide", field("Add", kind),
      field("Its name", input("name", { required: true, pattern: String.raw`\p{L}[\p{L}\p{Nd}_]*`, title: "Letters, digits and _" })),
      details, field("What it means", input("comment"))), submit("Add it")),
  graph, muted("Pick the picture to see it at full size."));
}
