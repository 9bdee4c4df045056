// A relation's rows as a grid to type or paste in, and results as a table to sort and filter.

import { post } from "./api.js";
import { button, complain, counted, dialog, div, field, fill, form, html, input, muted, notify, select, submit, table } from "./dom.js";
import { base64 } from "./files.js";

const PAGE = 50;

function pager(count, page, turn) {
  const last = Math.max(Math.ceil(count / PAGE) - 1, 0);
  return last > 0 && [button("‹", () => turn(page - 1), { disabled: !page, "aria-label": "Earlier rows" }),
    html("span", { class: "muted" }, `${page * PAGE + 1}–${Math.min((page + 1) * PAGE, count)}`),
    button("›", () => turn(page + 1), { disabled: page >= last, "aria-label": "Later rows" })];
}

// The `cells` that the server reads from a file, by relation. If it cannot, the user says how.
export function readTable(path, program, relation, file, isPasted) {
  const attempt = async (options) => {
    const table = { file: file.name, data: await base64(file) };
    const { cells, warnings } = await post(`${path}/cells`, { ...program, relation: relation.name, table, is_pasted: isPasted, ...options });
    for (const warning of warnings) notify(warning, "bad");
    return cells;
  };
  const askHow = (problem, options) => new Promise((resolve, reject) => {
    if (!problem.headings) return reject(problem);
    const again = ({ sheet = "", dates = "", ...chosen }) => {
      const headers = Object.fromEntries(Object.entries(chosen).filter(([, heading]) => heading).map(([name, heading]) => [name.slice(1), heading]));
      resolve(attempt({ sheet, dates, headers }).catch((next) => askHow(next, { sheet, dates, headers })));
      box.close();
    };
    const box = dialog(`Reading ${file.name}`, form(again, html("p", { class: "error" }, problem.message), !problem.headings.length && muted(problem.hint), div("fields",
      problem.headings.length > 0 && relation.columns.map((name) => field(`${name} is under`, select(`_${name}`, [["", "Its own name"], ...problem.headings], options.headers?.[name]))),
      !isPasted && field("The sheet", input("sheet", { value: options.sheet })),
      relation.types.some((type) => type.startsWith("time")) && field("Dates are written", input("dates", { value: options.dates, placeholder: "DD/MM/YYYY" }))), submit("Read it again")));
    box.addEventListener("close", () => resolve({}));
  });
  return attempt({}).catch((problem) => askHow(problem, {}));
}

// `rows` are lists of texts, and are changed in place. `read` gives the rows of a pasted table.
export function grid(relation, rows, onChange, read) {
  const { columns, types } = relation;
  const element = div("stack grid");
  let page = 0;
  const changed = () => onChange(rows.filter((row) => row.some(Boolean)));
  const focus = (y, x) => element.querySelector(`[data-cell="${y} ${x}"]`)?.focus();

  async function paste(event, y, x) {
    const text = event.clipboardData.getData("text/plain").replace(/\r?\n$/, "");
    if (!/[\t\n]/.test(text)) return;
    event.preventDefault();
    const block = text.split(/\r?\n/).map((line) => line.split("\t"));
    const isWhole = read && !x && block.some((cells) => cells.length >= columns.length);
    (isWhole ? await read(new File([text], "the pasted table")) ?? [] : block).forEach((cells, i) =>
      (rows[y + i] = columns.map((_, k) => cells[k - x] ?? rows[y + i]?.[k] ?? "")));
    draw(changed());
  }

  function rowOf(y) {
    const cell = (name, x) => input("cell", {
      value: rows[y]?.[x] ?? "", "data-cell": `${y} ${x}`, "aria-label": `${name}, row ${y + 1}`, spellcheck: "false",
      oninput: ({ target }) => {
        if (!rows[y]) target.closest("tbody").append(table(null, [rowOf(y + 1)]).querySelector("tr"));
        (rows[y] ??= columns.map(() => ""))[x] = target.value;
        changed();
      },
      onpaste: (event) => paste(event, y, x).catch(complain),
      onkeydown: (event) => {
        const step = { ArrowUp: -1, ArrowDown: 1, Enter: 1 }[event.key];
        if (step) event.preventDefault(focus(y + step, event.key === "Enter" ? 0 : x));
      },
    });
    return [html("span", { class: "muted" }, y + 1), ...columns.map(cell), button("×", () => draw(rows.splice(y, 1), changed()), { "aria-label": `Delete row ${y + 1}`, tabindex: -1 })];
  }

  function draw() {
    page = Math.min(page, Math.floor(rows.length / PAGE));
    const shown = [...Array(Math.min(rows.length + 1 - page * PAGE, PAGE)).keys()];
    fill(element, table(["", ...columns.map((name, x) => [name, " ", html("i", {}, types[x])]), ""], shown.map((i) => rowOf(page * PAGE + i))),
      div("row", pager(rows.length + 1, page, (to) => draw((page = to)))));
  }

  draw();
  return element;
}

const shownCell = (value) => (typeof value === "number" && !Number.isInteger(value) ? String(Number(value.toPrecision(6))) : Array.isArray(value) ? JSON.stringify(value) : value);
const compared = (a, b) => (typeof a === "number" && typeof b === "number" ? a - b : String(a ?? "").localeCompare(String(b ?? ""), undefined, { numeric: true }));

// `state` remembers the filter and the order. `last` gives each row's last cell, from its number.
export function results(name, { columns, rows, truncated }, state, last, actions) {
  const body = div("stack");
  const filter = input("filter", { type: "search", value: state.filter, placeholder: "Filter", "aria-label": `Filter ${name}`, oninput: () => draw(0, (state.filter = filter.value)) });

  function draw(page) {
    const [words, sign] = [filter.value.toLowerCase().split(/\s+/), state.isDescending ? -1 : 1];
    const numbers = [...rows.keys()].filter((i) => words.every((word) => rows[i].map(shownCell).join(" ").toLowerCase().includes(word)));
    if (state.column < columns.length) numbers.sort((a, b) => sign * compared(rows[a][state.column], rows[b][state.column]));
    const sortBy = (x) => draw(0, Object.assign(state, { isDescending: state.column === x && !state.isDescending, column: x }));
    const heads = columns.map((column, x) => button(`${column}${state.column === x ? (state.isDescending ? " ↓" : " ↑") : ""}`, () => sortBy(x), { class: "sorts" }));
    fill(body, rows.length > 0 && table([...heads, ""], numbers.slice(page * PAGE, (page + 1) * PAGE).map((i) => [...rows[i].map(shownCell), last(i)])),
      div("row", muted(numbers.length < rows.length && `${numbers.length} of `, truncated && "the first ", counted(rows.length, "row")),
        pager(numbers.length, page, draw), div("grow"), actions));
  }

  draw(0);
  return html("section", { class: "result", "data-relation": name }, div("row", html("h2", { class: "grow" }, name), rows.length > 1 && filter), body);
}
