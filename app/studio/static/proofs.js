// A proof, or why there is none, as a tree that unfolds.

import { div, fill, html } from "./dom.js";

const TAGS = { given: "fact", absent: "no such fact", aggregate: "total", fuzzy: "fuzzy system", fuzzy_rule: "fuzzy rule", axiom: "axiom" };
const place = ({ file, line }) => file && html("span", { "data-file": file, "data-line": line }, `${file}${line ? `:${line}` : ""}`);

function branch(kind, content, below, isOpen) {
  if (!below) return div(`step leaf ${kind}`, content);
  const premises = div("premises");
  const unfold = () => premises.firstChild || fill(premises, below());
  if (isOpen) unfold();
  return html("details", { class: `step ${kind}`, open: isOpen, ontoggle: unfold }, html("summary", {}, content), premises);
}

function step(proof, levels) {
  const degree = proof.degree ?? proof.strength;
  const note = (proof.repeated && "proved above") || (proof.truncated && "ask about this fact to go deeper");
  return branch(proof.kind, [
    html("span", { class: "claim" }, TAGS[proof.kind] && html("span", { class: "tag" }, TAGS[proof.kind]), proof.sentence ?? html("code", {}, proof.fact),
      degree !== undefined && html("span", { class: "strength" }, html("meter", { value: degree }), degree.toFixed(2))),
    html("span", { class: "source" }, proof.sentence && html("code", {}, proof.fact), place(proof), note && ` · ${note}`),
  ], proof.children.length > 0 && (() => proof.children.map((child) => step(child, levels - 1))), levels > 0);
}

function failure(miss) {
  const below = () => [miss.failures.map(failure), miss.blocked_by && step(miss.blocked_by, 1)];
  return branch("failure", [html("code", {}, miss.condition), `: ${miss.reason}`, html("span", { class: "source" }, place(miss))],
    (miss.failures.length > 0 || miss.blocked_by) && below, true);
}

export const explanation = ({ holds, proof, failures }) =>
  [html("h2", {}, holds ? "It holds, because" : "It does not hold. What each rule lacks:"), holds ? step(proof, 2) : failures.map(failure)];
