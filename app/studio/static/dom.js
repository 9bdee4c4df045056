// Building elements. Text always goes in as text, never as markup.

export const byId = (id) => document.getElementById(id);
export const percent = (rate) => `${Math.round(100 * rate)}%`;
export const leadText = (lead) => `${lead >= 0 ? "B" : "W"}+${Math.abs(lead).toFixed(1)}`;
export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
export const words = (name) => name.replace(/(?<=[a-z])(?=[A-Z])/g, " ");
export const when = (seconds) => new Date(1000 * seconds).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
export const COLORS = { B: "Black", W: "White" };
export const other = (color) => (color === "B" ? "W" : "B");

const SITUATIONS = {
  BlackObviousAdvantage: "Black is clearly ahead", BlackPossibleAdvantage: "Black seems to be ahead",
  UncertainSituation: "The game is close",
  WhitePossibleAdvantage: "White seems to be ahead", WhiteObviousAdvantage: "White is clearly ahead",
};
export const situationText = (name) => (Object.hasOwn(SITUATIONS, name) ? SITUATIONS[name] : words(name));

// Children may be nested in arrays. Those that are null, false or empty are left out.
export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : value);
  }
  return fill(element, children);
}

export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const div = (kind, ...children) => html("div", { class: kind || null }, children);
export const muted = (...children) => html("p", { class: "muted" }, children);
export const card = (title, ...children) => html("section", { class: "card" }, title && html("h2", {}, title), children);
export const link = (path, ...children) => html("a", { href: `/#/${path}` }, children);
export const dot = (color) => html("span", { class: `dot ${color}` });
export const chip = (name) => html("span", { class: "chip" }, html("i", { class: `swatch ${name}` }), situationText(name));
export const field = (label, control) => html("label", { class: "field" }, html("span", {}, label), control);
export const input = (name, attributes = {}) => html("input", { name, autocomplete: "off", ...attributes });
export const tick = (label, name, attributes = {}) =>
  html("label", { class: "tick" }, input(name, { type: "checkbox", ...attributes }), label);
export const submit = (label) => html("button", { class: "primary" }, label);

export function select(name, options, chosen, attributes = {}) {
  const pairs = Array.isArray(options) ? options.map((one) => (Array.isArray(one) ? one : [one, one])) : Object.entries(options);
  return html("select", { name, ...attributes },
    pairs.map(([value, label]) => html("option", { value, selected: String(value) === String(chosen) }, label)));
}

export const table = (heads, rows, attributes = {}) => div("scrolls", html("table", attributes,
  heads && html("thead", {}, html("tr", {}, heads.map((head) => html("th", {}, head)))),
  html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((cell) => html("td", {}, cell)))))));

export const problemText = ({ file, line, cause, hint }) => `${file}${line ? `:${line}` : ""}: ${cause}${hint ? ` (${hint})` : ""}`;
export const problemList = (problems) =>
  problems.length > 0 && html("ul", { class: "problems" }, problems.map((one) => html("li", { class: one.severity }, problemText(one))));

export function notify(text, kind = "", ...more) {
  const notice = html("div", { class: `notice ${kind}`, onclick: () => notice.remove() }, text, more);
  byId("notices").append(notice);
  for (const isShown of [false, true]) byId("notices").togglePopover(isShown); // So that it lies over an open dialog.
  setTimeout(() => notice.remove(), kind || more.length ? 9000 : 4000);
}

export const complain = (problem) => notify(problem.message, "bad", problemList((problem.diagnostics ?? []).slice(0, 4)));

// The element is marked busy while the work runs, and takes no second click.
async function busy(element, work) {
  if (element.ariaBusy === "true") return;
  element.ariaBusy = "true";
  try {
    await work();
  } catch (problem) {
    complain(problem);
  } finally {
    element.ariaBusy = null;
  }
}

export const button = (label, work, attributes = {}) =>
  html("button", { type: "button", ...attributes, onclick: (event) => busy(event.currentTarget, work) }, label);

// `work` is given the named fields' values, and the form.
export function form(work, ...children) {
  const element = html("form", {}, children);
  element.addEventListener("submit", (event) => {
    event.preventDefault();
    busy(element, () => work(Object.fromEntries(new FormData(element)), element));
  });
  return element;
}

export function dialog(title, ...children) {
  const box = html("dialog", { "aria-label": title, onclose: () => box.remove() },
    div("row heading", html("h2", {}, title), button("Close", () => box.close())), children);
  byId("view").append(box);
  box.showModal();
  return box;
}

// A click is lost if its element is replaced between the press and the release. So whatever
// redraws without being asked waits for this.
let isPressing = false;
for (const type of ["pointerdown", "pointermove", "pointerup", "pointercancel"]) {
  addEventListener(type, (event) => (isPressing = event.buttons === 1), true);
}
export async function released() {
  while (isPressing) await new Promise(requestAnimationFrame);
}

// Calls the work with the newest arguments, never twice at once.
export function latest(work) {
  let waiting = null;
  let isRunning = false;
  return async (...values) => {
    waiting = values;
    if (isRunning) return;
    isRunning = true;
    while (waiting) {
      const taken = waiting;
      waiting = null;
      await work(...taken).catch(complain);
    }
    isRunning = false;
  };
}

export async function poll(life, work, milliseconds = 1000) {
  while (!life.aborted) {
    await new Promise((resolve) => setTimeout(resolve, milliseconds));
    if (!life.aborted && !document.hidden) await work().catch(() => {});
  }
}
