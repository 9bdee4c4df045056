// A text area with colours, line numbers and marked problems. Only the lines in view are drawn.

import { div, fill, html } from "./dom.js";

const LINE_HEIGHT = 20;
const STRING = String.raw`(?<string>"(?:\\.|[^"\\])*"?)`;
const NUMBER = String.raw`(?<number>(?<![\w.])\d+(?:\.\d+)?)`;
const HASHED = String.raw`(?<comment>(?<!\S)#.*)`;
const GRAMMARS = {
  dl: [String.raw`(?<sentence>\/\/\/.*)|(?<comment>\/\/.*|\/\*.*?(?:\*\/|$))`, STRING,
    String.raw`(?<keyword>(?<![\w)])\.[a-z]+|:-|!(?!=))|(?<name>[\w.]+(?=\())`, NUMBER],
  fml: [String.raw`(?<comment><!--.*?(?:-->|$))|(?<name><\/?[\w:]+|\/?>)`, STRING],
  ttl: [HASHED, STRING, String.raw`(?<keyword>@\w+|\b(?:owl|rdfs?|xsd):\w+|(?<!\S)a(?!\S))|(?<name><[^>\s]*>)`, NUMBER],
  toml: [HASHED, STRING, String.raw`(?<keyword>^\[.*\])|(?<name>^\w+(?= *=))`, NUMBER],
};
GRAMMARS.xml = GRAMMARS.owl = GRAMMARS.rdf = GRAMMARS.owx = GRAMMARS.fml;

function coloured(line, grammar) {
  const parts = [];
  let done = 0;
  for (const found of grammar && line.length < 2000 ? line.matchAll(grammar) : []) {
    const kind = Object.keys(found.groups).find((name) => found.groups[name]);
    parts.push(line.slice(done, found.index), html("span", { class: `is-${kind}` }, found[0]));
    done = found.index + found[0].length;
  }
  return [...parts, line.slice(done)];
}

export function editor(file, text, onChange) {
  const suffix = file.split(".").pop().toLowerCase();
  const grammar = GRAMMARS[suffix] && new RegExp(GRAMMARS[suffix].join("|"), "g");
  const [gutter, shadow] = [div("gutter"), div("shadow")];
  const area = html("textarea", { id: "text", spellcheck: "false", autocapitalize: "off", wrap: "off", readonly: !onChange, "aria-label": file });
  let problems = [];

  function draw() {
    const first = Math.floor(area.scrollTop / LINE_HEIGHT);
    const lines = area.value.split("\n").slice(first, first + 2 + Math.ceil(area.clientHeight / LINE_HEIGHT));
    const kindAt = (i) => ["error", "warning"].find((kind) => problems.some((one) => one.line === first + i + 1 && one.severity === kind));
    fill(gutter, lines.map((_, i) => div(kindAt(i), first + i + 1)));
    fill(shadow, lines.map((line, i) => div(kindAt(i), coloured(line, grammar))));
    gutter.style.translate = `0 ${first * LINE_HEIGHT - area.scrollTop}px`;
    shadow.style.translate = `${-area.scrollLeft}px ${first * LINE_HEIGHT - area.scrollTop}px`;
  }

  area.value = text;
  area.addEventListener("scroll", draw);
  area.addEventListener("input", () => draw(onChange(area.value)));
  new ResizeObserver(draw).observe(area);
  return {
    element: div("editor", gutter, div("sheet", shadow, area)),
    mark: (found) => draw((problems = found)),
    // With no column, the whole line is selected.
    goTo(line, column = 0) {
      const lines = area.value.split("\n");
      const offset = lines.slice(0, Math.max(line - 1, 0)).reduce((sum, one) => sum + one.length + 1, Math.max(column - 1, 0));
      area.focus();
      area.setSelectionRange(offset, offset + (column ? 0 : lines[line - 1]?.length ?? 0));
      area.scrollTop = (line - 6) * LINE_HEIGHT;
    },
  };
}
