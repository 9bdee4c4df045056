// Dragging the corners of fuzzy sets, beside the verdicts that follow from them.

import { post, remembered } from "./api.js";
import { reviewedGames } from "./asking.js";
import { chip, counted, div, field, fill, html, input, latest, muted, select, situationText, svg, words } from "./dom.js";

const [LEFT, RIGHT, TOP, BOTTOM] = [14, 466, 22, 102];
const PALETTE = ["#2f6db5", "#5fb0b7", "#d9b36c", "#e08445", "#b8453e", "#8a63b8", "#5d9c4e", "#cf6fa5", "#7a7a7a"];
// The height of the corner that each of a shape's parameters places.
const CORNERS = {
  trapezoid: [0, 1, 1, 0], triangular: [0, 1, 0], rectangular: [1, 1], singleton: [1], leftLinear: [1, 0], rightLinear: [0, 1],
  s: [0, 1], z: [1, 0], pi: [0, 1],
};
const colorOf = (index) => PALETTE[index % PALETTE.length];
const short = (value) => (typeof value === "number" ? String(Number(value.toPrecision(4))) : value);

// Each handle is at `x` and `y`, and gives the parameters for a new x. It pushes its neighbours along.
function handlesOf({ shape, parameters }) {
  const withOne = (index, value) => parameters.map((old, i) => (i === index ? value : old));
  if (/gaussian/i.test(shape)) {
    const [middle, sigma] = parameters;
    const side = shape === "rightGaussian" ? -1 : 1;
    return [{ x: middle, y: 1, moved: (x) => withOne(0, x) },
      { x: middle + side * sigma, y: 0.607, moved: (x) => withOne(1, Number(Math.abs(x - middle).toPrecision(6)) || sigma) }];
  }
  const stride = shape === "pointSet" ? 2 : 1;
  const heights = stride === 2 ? parameters.filter((_, i) => i % 2) : CORNERS[shape] ?? [];
  const pushed = (index, x) => parameters.map((old, i) => (i % stride ? old : i === index ? x : Math[i < index ? "min" : "max"](old, x)));
  return heights.map((y, n) => ({ x: parameters[n * stride], y, moved: (x) => pushed(n * stride, x) }));
}

export async function sets(root, { draft, ruleset }) {
  const games = await reviewedGames(ruleset);
  const [plots, verdicts, controls, trouble] = [div("stack"), div("stack"), div("stack"), div("")];
  const state = remembered(`sets ${ruleset.name}/${draft.file}`, { probe: { inputs: {}, axes: [], output: "" }, game: null });
  const { probe } = state;
  const strips = div("");
  let [game, judged] = [(games.find(([id]) => id === state.game) ?? games[0])?.[0], ""];
  const [chosen, moves] = [remembered(`picked sets ${ruleset.name}/${draft.file}`, {}), new Map()];
  let [view, drawn] = [null, []];

  const update = latest(async () => {
    try {
      do {
        const [key, move] = moves.entries().next().value ?? [];
        moves.delete(key);
        view = await post(`${draft.path}/sets`, { file: draft.file, text: draft.text, move, ...probe });
        if (move) draft.set(view.text);
      } while (moves.size);
      fill(trouble);
    } catch (problem) {
      fill(trouble, html("p", { class: "error" }, problem.message));
    }
    Object.assign(state, { probe, game });
    if (!drawn.length) layOut();
    view.variables.forEach((variable, i) => drawn[i]?.(variable));
    fill(verdicts, view.verdicts && verdictMap(view, pickPoint));
    // A whole game takes longer to judge than the map, so that waits until the hand is still.
    if (!game || moves.size || plots.querySelector(".handle:active") || judged === (judged = `${game} ${draft.text}`)) return;
    strips.className = "stale";
    fill(strips, gameStrips((await post(`${draft.path}/sets`, { file: draft.file, text: draft.text, game })).game)).className = "";
  });

  function pickPoint(inputs) {
    Object.assign(probe.inputs, inputs);
    for (const slider of controls.querySelectorAll("input")) slider.value = probe.inputs[slider.name] ?? slider.value;
    update();
  }

  function layOut() {
    const move = (variable, term, parameters) => update(moves.set(`${variable}\n${term}`, { variable, term, parameters }));
    const made = view.variables.map((variable) => variable.terms.length > 0 && plot(variable, chosen, move, () => view.verdicts?.inputs[variable.name]));
    drawn = made.map((one) => one.show);
    fill(plots, muted("Drag a corner, or pick a set by its name and type its numbers."), made.map((one) => one.element));
    if (!view.verdicts) return;
    const names = (isOutput) => view.variables.filter((one) => one.is_output === isOutput).map((one) => one.name);
    probe.axes = view.verdicts.axes;
    const choice = (label, options, value, set) => field(label, select(label, options, value, { onchange: (event) => update(set(event.target.value)) }));
    fill(controls, div("fields",
      view.variables.filter((one) => !one.is_output).map(({ name, low, high }) => field(name, input(name, {
        type: "range", min: low, max: high, step: "any", value: view.verdicts.inputs[name],
        oninput: (event) => update((probe.inputs[name] = Number(event.target.value))),
      }))),
      names(false).length > 2 && ["Across", "Up"].map((label, i) => choice(label, names(false), probe.axes[i], (name) => (probe.axes[i] = name))),
      names(true).length > 1 && choice("Output", names(true), probe.output, (name) => (probe.output = name)),
      games.length > 1 && choice("Game", games, game, (id) => (game = Number(id)))));
  }

  fill(root, trouble, div("split", plots, div("stack sticky", verdicts, strips, controls)));
  if (!draft.text.trim()) return fill(root, div("empty", "Add a variable under Fuzzy rules first."));
  fill(plots, html("progress"));
  view = await post(`${draft.path}/sets`, { file: draft.file, text: draft.text, ...probe });
  await update();
}

function plot(first, chosen, onMove, probed) {
  const { name, low, high } = first;
  const step = 10 ** Math.floor(Math.log10((high - low) / 100));
  const xOf = (value) => LEFT + ((RIGHT - LEFT) * (Math.max(low, Math.min(high, value)) - low)) / (high - low);
  const yOf = (degree) => BOTTOM - (BOTTOM - TOP) * degree;
  const [curves, handles, legend, numbers] = [svg("g"), svg("g"), div("terms"), div("row numbers")];
  const picture = svg("svg", { class: "sets", viewBox: "0 0 480 124", "data-variable": name }, curves, handles);
  let [variable, isDragging] = [first, false];
  const snapped = (value) => Number((Math.round(Math.max(low, Math.min(high, value)) / step) * step).toPrecision(10));

  function handle(term, index, corner, number) {
    const height = (y) => yOf(term.complement ? 1 - y : y);
    const dragged = (value) => {
      term.parameters = corner.moved(snapped(value));
      circle.setAttribute("cx", xOf(handlesOf(term)[number].x));
      onMove(name, term.name, term.parameters);
    };
    const circle = svg("circle", {
      class: "handle", cx: xOf(corner.x), cy: height(corner.y), r: 6, stroke: colorOf(index), "data-handle": `${term.name} ${number + 1}`,
      onpointerdown: (event) => {
        [isDragging, chosen[name]] = [true, term.name];
        circle.setPointerCapture(event.pointerId);
      },
      onpointermove: (event) => {
        const { x } = new DOMPoint(event.clientX, event.clientY).matrixTransform(picture.getScreenCTM().inverse());
        if (isDragging) dragged(low + ((x - LEFT) * (high - low)) / (RIGHT - LEFT));
      },
      onlostpointercapture: () => {
        isDragging = false;
        variable.terms[index].parameters = term.parameters;
        show(variable);
        onMove(name, term.name, term.parameters);
      },
    }, svg("title", {}, `${term.name}: ${short(corner.x)}`));
    return circle;
  }

  function show(next) {
    variable = next;
    const { xs, terms } = variable;
    const picked = terms.find((term) => term.name === chosen[name]);
    const at = probed();
    fill(curves, svg("rect", { x: LEFT, y: TOP, width: RIGHT - LEFT, height: BOTTOM - TOP, class: "plot" }),
      terms.map((term, i) => svg("polygon", {
        class: `set ${term === picked ? "picked" : ""}`, fill: colorOf(i), stroke: colorOf(i),
        points: `${LEFT},${BOTTOM} ${xs.map((x, k) => `${xOf(x)},${yOf(term.degrees[k])}`).join(" ")} ${RIGHT},${BOTTOM}`,
        onclick: () => show(variable, (chosen[name] = term.name)),
      })),
      [0, 1, 2, 3, 4].map((i) => svg("text", { x: LEFT + (i * (RIGHT - LEFT)) / 4, y: BOTTOM + 15, class: "axis", "text-anchor": "middle" }, short(low + (i * (high - low)) / 4))),
      at !== undefined && svg("path", { d: `M${xOf(at)} ${TOP - 8}V${BOTTOM}`, class: "middle" }));
    fill(legend, terms.map((term, i) => html("button", {
      type: "button", "aria-pressed": String(term === picked), onclick: () => show(variable, (chosen[name] = term === picked ? null : term.name)),
    }, html("i", { class: "swatch", style: { "--shade": colorOf(i) } }), words(term.name))));
    if (isDragging) return;
    // The picked set's handles come last, so that they lie on top of their neighbours'.
    const order = terms.map((term, i) => [term, i]).filter(([term]) => term.is_movable).sort(([a], [b]) => (a === picked) - (b === picked));
    fill(handles, order.map(([term, i]) => svg("g", { class: picked && term !== picked ? "faint" : null },
      handlesOf(term).map((corner, number) => handle({ ...term }, i, corner, number)))));
    if (numbers.contains(document.activeElement) && numbers.dataset.term === picked?.name) return;
    const typed = () => {
      const inputs = [...numbers.querySelectorAll("input")];
      if (inputs.every((one) => one.reportValidity())) onMove(name, picked.name, inputs.map((one) => Number(one.value)));
    };
    numbers.dataset.term = picked?.name;
    fill(numbers, picked && [html("span", { class: "muted" }, picked.shape), picked.is_movable
      ? picked.parameters.map((value, i) => input("parameter", { type: "number", step: "any", required: true, value, "aria-label": `${picked.name} ${i + 1}`, onchange: typed }))
      : muted("This set is changed in the text.")]);
  }

  return { show, element: div("variable", div("row", html("h2", {}, name), html("span", { class: "tag" }, first.is_output ? "output" : "input")), picture, legend, numbers) };
}

function gameStrips({ name, moves, system, saved, draft }) {
  const numbers = Array.from({ length: moves }, (_, i) => i + 1);
  const changed = numbers.filter((m) => saved.situations[m] !== draft.situations[m]);
  const cells = (some, y, height, kind) => some.map((m) => svg("rect", { x: m - 1, y, width: 1.04, height, class: kind(m) }, svg("title", {}, `Move ${m}`)));
  const strip = (side, y) => cells(numbers.filter((m) => side.situations[m]), y, 10, (m) => `situation ${side.situations[m]}`);
  const overall = (side) => (side.overall ? situationText(side.overall) : "No verdict");
  return div("", html("h2", { id: "game-verdict" }, "In the game: ", overall(saved), saved.overall !== draft.overall && html("span", { class: "changed" }, ` → ${overall(draft)}`)),
    div("strips", div("muted", div("", "Saved"), div("", "Draft")),
      svg("svg", { viewBox: `0 0 ${moves || 1} 26`, preserveAspectRatio: "none", role: "img", "aria-label": "The situation after each move" },
        strip(saved, 0), strip(draft, 12), cells(changed, 23, 3, () => "mistake"))),
    div("terms key", [...new Set([saved, draft].flatMap((side) => Object.values(side.situations)))].map(chip)),
    html("p", { id: "moves-changed", class: changed.length ? "changed" : "muted" },
      `${name}${system === "default" ? "" : `, by ${system}`}: the verdict changes after ${changed.length} of ${counted(moves, "move")}.`));
}

function verdictMap({ variables, verdicts: { inputs, axes, output, columns, saved, draft } }, onPick) {
  const terms = variables.find((one) => one.name === output).terms.map((term) => term.name);
  const spans = axes.map((name) => variables.find((one) => one.name === name));
  const count = draft.values.length - 1;
  const [rows, height] = [count / columns, count === columns ? 6 : 1];
  const [least, most] = [Math.min(...draft.values.filter(Number.isFinite)), Math.max(...draft.values.filter(Number.isFinite))];
  const shade = (i) => (terms.length ? colorOf(terms.indexOf(draft.terms[i])) : `hsl(212 60% ${90 - (60 * (draft.values[i] - least)) / (most - least || 1)}%)`);
  const differs = (i) => (terms.length ? saved.terms[i] !== draft.terms[i] : saved.values[i] !== draft.values[i]);
  const cells = [...Array(count).keys()].map((i) => ({ i, x: i % columns, y: Math.floor(i / columns) }));
  const changed = cells.filter(({ i }) => differs(i));
  const share = ({ name, low, high }) => (inputs[name] - low) / (high - low);
  const reading = (side) => `${side.terms[count] ? `${words(side.terms[count])}, ` : ""}${short(side.values[count])}`;
  const pick = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    const shares = [(event.clientX - box.left) / box.width, (box.bottom - event.clientY) / box.height];
    onPick(Object.fromEntries(spans.map(({ name, low, high }, i) => [name, low + shares[i] * (high - low)])));
  };
  return div("", html("h2", {}, `${output} for each ${axes.join(" and ")}`),
    svg("svg", { class: "map", viewBox: `0 0 ${columns} ${rows * height}`, role: "img", "aria-label": `${output} for each input`, onclick: pick },
      svg("g", { "shape-rendering": "crispEdges" }, cells.map(({ i, x, y }) => svg("rect", { x, y, width: 1.02, height: height + 0.02, fill: shade(i) }))),
      changed.map(({ x, y }) => svg("circle", { cx: x + 0.5, cy: y + height / 2, r: 0.2, class: "differs" })),
      svg("circle", { cx: columns * share(spans[0]), cy: spans[1] ? rows * (1 - share(spans[1])) : height / 2, r: 0.7, class: "probe" })),
    div("ends-of muted", spans.map(({ name, low, high }, i) => html("span", {}, `${"→↑"[i]} ${name} from ${short(low)} to ${short(high)}`))),
    html("p", { id: "map-changed", class: changed.length ? "changed" : "muted" },
      changed.length ? `The verdict changes on ${Math.ceil((100 * changed.length) / count)}% of the map, where it is dotted.` : "The same as in the saved file."),
    html("p", { id: "probe" }, `At ${Object.entries(inputs).map(([name, value]) => `${name} ${short(value)}`).join(", ")}: `, html("strong", {}, reading(saved)),
      reading(saved) !== reading(draft) && html("strong", { class: "changed" }, ` → ${reading(draft)}`)));
}
