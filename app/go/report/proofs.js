// Proofs as trees that unfold. proof_table.py describes the table.

const STEP_LABELS = {
  given: "fact", absent: "no such fact", aggregate: "total", fuzzy: "fuzzy system", fuzzy_rule: "fuzzy rule",
};

// The steps from this one down to the nearest fuzzy system, which start unfolded.
function pathToFuzzy(table, root) {
  const paths = [[root]];
  const seen = new Set();
  for (const path of paths) {
    const [kind, , , , , children] = table.steps[path.at(-1)];
    if (table.texts[kind] === "fuzzy") return path;
    for (const child of children ?? []) {
      if (!seen.has(child)) paths.push([...path, child]);
      seen.add(child);
    }
  }
  return [root];
}

function proofStep(table, number, openPath) {
  const step = table.steps[number];
  const [kind, fact, sentence, place] = step.slice(0, 4).map((text) => table.texts[text]);
  const [degree, children, leftOut] = step.slice(4);
  const meter = degree === null ? "" : html("span", { class: "strength" },
    html("meter", { value: degree }), degree.toFixed(2));
  const content = [
    html("span", { class: "claim" },
      STEP_LABELS[kind] ? html("span", { class: "tag" }, STEP_LABELS[kind]) : "",
      sentence || (degree === null ? html("code", {}, fact) : fact), meter),
    html("span", { class: "source" }, sentence ? html("code", {}, fact) : "", place),
  ];
  if (children?.length === 0) return html("div", { class: `step leaf ${kind}` }, ...content);
  const details = html("details", { class: `step ${kind}` }, html("summary", {}, ...content));
  const unfold = () => {
    if (details.children.length > 1) return;
    const rest = openPath[0] === number ? openPath.slice(1) : [];
    const note = children === null ? "The page stops here, to stay small." : leftOut && `… and ${leftOut} more`;
    details.append(html("div", { class: "premises" },
      ...(children ?? []).map((child) => proofStep(table, child, rest)),
      note ? html("div", { class: "step leaf muted" }, note) : ""));
  };
  details.addEventListener("toggle", unfold);
  if (openPath[0] === number) {
    details.open = true;
    unfold();
  }
  return details;
}

function showProof(table, roots) {
  byId("proof-tree").replaceChildren(...roots.map((root) => proofStep(table, root, pathToFuzzy(table, root))));
  byId("proof").showModal();
}
