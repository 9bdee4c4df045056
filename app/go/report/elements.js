// Building elements. Text always goes in as text, never as markup.

const byId = (id) => document.getElementById(id);
const percent = (rate) => `${Math.round(100 * rate)}%`;
const leadText = (lead) => `${lead >= 0 ? "B" : "W"}+${Math.abs(lead).toFixed(1)}`;
const COLOR_NAMES = { B: "Black", W: "White" };

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== null && child !== ""));
  return element;
}

const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS(byId("curves").namespaceURI, tag), attributes, children);
const row = (tag, cells, attributes = {}) =>
  html("tr", attributes, ...cells.map((cell) => html(tag, {}, cell)));
const dot = (color) => html("span", { class: `dot ${color}` });
const whyButton = (proof) =>
  proof === null ? "" : html("button", { class: "why", "data-proof": proof }, "Why?");
