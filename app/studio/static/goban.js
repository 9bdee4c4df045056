// A board to play on. Points go by name, such as "Q16".

import { COLORS, byId, dot, fill, html, leadText, percent, svg, table } from "./dom.js";
import { centre, emptyBoard, pointName, pointOf } from "./report.js";

// A board keeps its `cursor`, the point that the keyboard is on, from one drawing to the next.
export const goban = () => svg("svg", {
  id: "board", role: "application", tabindex: 0, "aria-label": "The Go board. The arrow keys move, and Enter plays.",
});

const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const DIGITS = { B: "1", W: "2" };
const MARGIN = 3;

// `labels` pairs points with texts, the best first. `numbered` is a line of moves to number.
// `letters` has a record's own marks, by point.
// With `crop`, only the part around the stones of that position is shown.
export function drawGoban(board, view) {
  const { size, stones, toPlay, onPick, last, labels = [], letters = {}, numbered = [], marked = [], dead = [], owners, crop } = view;
  const at = (name) => centre(pointOf(name, size), size);
  const frame = frameOf(size, crop);
  const isPoint = (name) => name && name !== "pass";
  const text = (name, label, kind) => {
    const { cx, cy } = at(name);
    const small = { "font-size": label.endsWith("%") ? "0.3px" : "0.46px" };
    return svg("g", { class: `top ${kind}` }, svg("circle", { cx, cy, r: 0.42 }), svg("text", { x: cx, y: cy, style: small }, label));
  };
  const square = ({ cx, cy }, side, attributes) =>
    svg("rect", { x: cx - side / 2, y: cy - side / 2, width: side, height: side, ...attributes });
  const colorAt = (name) => ({ 1: "B", 2: "W" })[stones[pointOf(name, size)]];
  const points = [...stones].map((color, point) => ({ color, point, name: pointName(point, size), ...centre(point, size) }));
  const ghost = svg("circle", { r: 0.46, class: "ghost", fill: `url(#stone-${DIGITS[toPlay]})`, visibility: "hidden" });
  let aimed = null;
  const aim = (one) => {
    aimed = one;
    ghost.setAttribute("visibility", one?.color === "0" && toPlay ? "visible" : "hidden");
    for (const axis of ["cx", "cy"]) ghost.setAttribute(axis, one?.[axis] ?? 0);
  };
  // Where points are smaller than a fingertip, the first touch aims and the second plays.
  const pick = (event, one) => {
    const isFiddly = event.pointerType === "touch" && event.target.getBoundingClientRect().width < 30;
    return isFiddly && toPlay && aimed !== one ? aim(one) : onPick(one.name);
  };
  const cursor = svg("rect", { class: "key-cursor", width: 1, height: 1 });
  const moveCursor = (column, row) => {
    const [x, y] = [column, row].map((n, axis) => Math.max(frame[axis], Math.min(frame[axis] + frame[2], n)));
    Object.entries({ x, y }).forEach(([axis, n]) => cursor.setAttribute(axis, n - 0.5));
    return (board.cursor = points[y * size + x]);
  };
  moveCursor(board.cursor?.cx ?? frame[0] + (frame[2] >> 1), board.cursor?.cy ?? frame[1] + (frame[2] >> 1));
  board.onkeydown = (event) => {
    const [step, isPick] = [ARROWS[event.key], ["Enter", " "].includes(event.key)];
    if ((!step && !isPick) || event.altKey || event.metaKey) return;
    event.preventDefault();
    if (isPick) return void (onPick && onPick(board.cursor.name));
    const { name } = moveCursor(board.cursor.cx + step[0], board.cursor.cy + step[1]);
    byId("spoken").textContent = `${name}, ${COLORS[colorAt(name)] ?? "empty"}`;
  };
  fill(board, emptyBoard(size),
    marked.filter(isPoint).map((name) => square(at(name), 1, { class: "marked" })),
    points.filter((one) => one.color !== "0").map(({ cx, cy, color, name }) =>
      svg("circle", { cx, cy, r: 0.46, fill: `url(#stone-${color})`, class: `stone ${dead.includes(name) ? "dead" : ""}` })),
    owners && points.filter((one) => ![one.color, "0"].includes(owners[one.point]))
      .map((one) => square(one, 0.3, { class: `territory of-${owners[one.point]}` })),
    Object.entries(letters).map(([name, letter]) => !numbered.includes(name)
      && text(name, letter, colorAt(name) ? `letter on-stone ${colorAt(name)}` : "letter")),
    numbered.map((name, i) => isPoint(name) && colorAt(name) && numbered.lastIndexOf(name) === i
      && text(name, String(i + 1), `on-stone ${colorAt(name)}`)),
    isPoint(last) && colorAt(last) && !numbered.length && svg("circle", { ...at(last), r: 0.26, class: `last ${colorAt(last)}` }),
    labels.map(([name, label], rank) => isPoint(name) && text(name, label, rank ? "" : "best")),
    onPick && [ghost, points.map((one) => square(one, 1, {
      class: "target", "data-point": one.name, onclick: (event) => pick(event, one),
      onpointerenter: (event) => event.pointerType !== "touch" && aim(one),
      onpointerleave: (event) => event.pointerType !== "touch" && aim(null),
    }))], cursor, margins(size, frame));
  board.setAttribute("viewBox", `${frame[0] - 1.2} ${frame[1] - 0.8} ${frame[2] + 2} ${frame[2] + 2}`);
}

// The first column and row that are shown, and how many lines follow them.
function frameOf(size, crop) {
  const used = [...(crop ?? "")].flatMap((color, point) => (color === "0" ? [] : [centre(point, size)]));
  const spans = ["cx", "cy"].map((axis) => used.map((one) => one[axis]))
    .map((some) => [Math.max(Math.min(...some) - MARGIN, 0), Math.min(Math.max(...some) + MARGIN, size - 1)]);
  const lines = used.length ? Math.max(8, ...spans.map(([low, high]) => high - low)) : size - 1;
  return [...spans.map(([low]) => Math.min(low, size - 1 - lines)), lines];
}

// A frame that cuts off the board's own coordinates gets them on margins laid over the cut.
function margins(size, [left, top, lines]) {
  const label = (x, y, text) => svg("text", { x, y, class: "coordinate", "font-size": 0.3 }, text);
  const steps = [...Array(lines + 1).keys()];
  return lines < size - 1 && [
    svg("path", { class: "wood", d: `M${left - 2} ${top - 1}h1.45v${lines + 1.55}h${lines + 2}v1h${-lines - 4}z` }),
    steps.map((i) => [label(left - 0.87, top + i, size - top - i), label(left + i, top + lines + 0.87, pointName(left + i, size)[0])]),
  ];
}

export const ranked = (top) => top.map((move, rank) => [move.point, String(rank + 1)]);

export const outlookText = ({ win_rate, score_lead }) =>
  `${win_rate >= 0.5 ? `Black ${percent(win_rate)}` : `White ${percent(1 - win_rate)}`} · ${leadText(score_lead)}`;

export const topTable = (top, color) => table(
  [[dot(color), `${COLORS[color]} to play`], "Wins", "Lead", "Visits", "Then"],
  top.map((move, rank) => [
    [html("b", { class: `rank ${rank ? "" : "best"}` }, rank + 1), move.point],
    percent(color === "B" ? move.win_rate : 1 - move.win_rate), leadText(move.score_lead), move.simulations,
    html("span", { class: "muted" }, move.line.slice(0, 3).join(" ")),
  ]), { id: "top-moves" });
