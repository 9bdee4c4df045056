// A file's text in CodeMirror, with the language server's problems, completions, hovers and definitions.

import { post, remembered } from "./api.js";
import { button, complain, div, fill, html, latest, muted, problemText } from "./dom.js";
import { openAt, showTests, wantedPlace } from "./saving.js";

const PAUSE_MILLISECONDS = 350;
const STRING = ["string", /"(?:\\.|[^"\\])*"?/];
const NUMBER = ["number", /\d+(?:\.\d+)?/];
const HASHED = ["comment", /#.*/];
// Each token's style and pattern. A third part ends a comment that may run over several lines.
const GRAMMARS = {
  dl: [["meta", /\/\/\/.*/], ["comment", /\/\/.*/], ["comment", /\/\*/, /.*?\*\//], STRING,
    ["keyword", /[.#][a-z]+\b|:-|!(?!=)/], ["typeName", /[\w.]+(?=\()/], NUMBER, [null, /[\w.]+/]],
  xml: [["comment", /<!--/, /.*?-->/], ["typeName", /<\/?[\w:]+|\/?>/], STRING],
  ttl: [HASHED, STRING, ["keyword", /@\w+|(?:owl|rdfs?|xsd):\w+|a(?!\S)/], ["typeName", /<[^>\s]*>/], NUMBER, [null, /[\w:-]+/]],
  toml: [HASHED, STRING, ["keyword", /\[\w+\]/], ["typeName", /\w+(?= *=)/], NUMBER, [null, /\w+/]],
};
const LIKE = { h: "dl", fml: "xml", owl: "xml", rdf: "xml", owx: "xml", nt: "ttl" };
const THEME = {
  "&": { height: "100%", color: "var(--ink)" },
  "&.cm-focused": { outline: "0" },
  ".cm-scroller": { font: "inherit" },
  ".cm-content": { caretColor: "var(--ink)" },
  ".cm-gutters": { color: "var(--muted)", background: "var(--plot)", border: "0" },
  ".cm-activeLine": { background: "color-mix(in srgb, var(--accent) 11%, transparent)" },
  ".cm-tooltip, .cm-panels": { color: "var(--ink)", background: "var(--card)", borderColor: "var(--line)" },
  ".cm-tooltip": { maxWidth: "min(560px, 90vw)", borderRadius: "6px", boxShadow: "0 4px 16px #0003" },
  ".cm-button": { color: "#222" },
  ".hover": { padding: "6px 10px", font: "13px/1.45 system-ui, sans-serif", whiteSpace: "pre-wrap" },
  ".hover pre, .hover p": { margin: "3px 0", whiteSpace: "pre-wrap" },
  ".tok-comment": { color: "var(--muted)" },
  ".tok-meta": { color: "var(--good)" },
  ".tok-string, .tok-number": { color: "var(--lead)" },
  ".tok-keyword": { color: "light-dark(#8a3fb0, #d3a0f0)" },
  ".tok-typeName": { color: "var(--accent)" },
};

function token(grammar, stream, state) {
  for (const [style, pattern, end] of state.end ? [] : grammar) {
    if (stream.match(new RegExp(`^(?:${pattern.source})`)) && !(state.end = end)) return style;
    if (state.end) break;
  }
  if (!state.end) return void stream.next();
  if (stream.match(state.end)) state.end = null;
  else stream.skipToEnd();
  return "comment";
}

// A hover is Markdown of paragraphs and fenced code, in which all other marks are escaped.
const unmarked = (text) => text.split(/^`{3,}\w*$/m).map((part, i) =>
  part.trim() && (i % 2 ? html("pre", {}, part.trim()) : html("p", {}, part.trim().replace(/\\(.)|`/g, "$1").replaceAll("\n\n", "\n"))));

function codeMirror(cm, holder, { draft, ruleset, isEditor }, onChange, spot) {
  const suffix = draft.file.split(".").pop().toLowerCase();
  const grammar = GRAMMARS[LIKE[suffix] ?? suffix] ?? [];
  const ask = (offset, completes) => {
    const line = view.state.doc.lineAt(offset);
    const column = [...line.text.slice(0, offset - line.from)].length;
    return post(`${draft.path}/assist`, { file: draft.file, edits: draft.edits, line: line.number, column, completes });
  };
  const offsetOf = (number, column) => {
    const line = view.state.doc.line(Math.max(1, Math.min(number, view.state.doc.lines)));
    return line.from + [...line.text].slice(0, Math.max(column - 1, 0)).join("").length;
  };
  const define = (offset) => ask(offset, false).then(({ definition }) => definition && openAt(ruleset.name, definition), complain);

  async function complete(context) {
    if (!context.explicit && !context.matchBefore(/[\w"{@/>]|[\w\s]\.\w|^\s*\./)) return null;
    const { typed, offers } = await ask(context.pos, true);
    const hasBrackets = /^[\w?.]*\(/.test(context.state.sliceDoc(context.pos, context.pos + 80));
    const template = ({ text, columns }) => cm.snippet(`${text}(${columns.map((name) => `\${${name.replace(/\W/g, "_")}}`).join(", ")})\${}`);
    return {
      from: context.pos - typed, validFor: /^[\w.]*\w$/,
      options: offers.map((one) => ({ label: one.text, detail: one.detail, apply: one.columns && !hasBrackets ? template(one) : undefined })),
    };
  }

  async function explain(_, pos) {
    const { hover, definition } = await ask(pos, false);
    const link = definition && html("a", { href: location.href, onclick: (event) => event.preventDefault(openAt(ruleset.name, definition)) }, "Go to its definition (F12)");
    return hover && { pos, create: () => ({ dom: div("hover", unmarked(hover), link) }) };
  }

  // In a shadow root CodeMirror's styles need no inline style element, which the page forbids.
  const root = holder.attachShadow({ mode: "open" });
  const view = new cm.EditorView({
    root, parent: root, doc: draft.text, selection: { anchor: Math.min(spot.offset, draft.text.length) },
    extensions: [
      cm.lineNumbers(), cm.history(), cm.highlightActiveLine(), cm.highlightSelectionMatches(), cm.bracketMatching(), cm.EditorView.theme(THEME),
      cm.syntaxHighlighting(cm.classHighlighter), cm.EditorState.readOnly.of(!isEditor), cm.EditorView.lineWrapping,
      cm.StreamLanguage.define({ startState: () => ({}), token: (...at) => token(grammar, ...at), languageData: { commentTokens: { line: { dl: "//", ttl: "#", toml: "#" }[suffix] } } }),
      cm.EditorView.contentAttributes.of({ id: "text", "aria-label": draft.file }),
      cm.EditorView.updateListener.of(({ docChanged, selectionSet, state }) => {
        if (selectionSet) spot.offset = state.selection.main.head;
        if (docChanged) onChange(state.doc.toString());
      }),
      isEditor ? [cm.lintGutter(), cm.closeBrackets(), cm.autocompletion({ override: [complete], icons: false }), cm.hoverTooltip(explain),
        cm.keymap.of([{ key: "Tab", run: cm.acceptCompletion }, { key: "F12", run: () => Boolean(define(view.state.selection.main.head)) }]),
        cm.EditorView.domEventHandlers({ mousedown: (event) => (event.ctrlKey || event.metaKey) && Boolean(define(view.posAtCoords(event, false))) })] : [],
      cm.keymap.of([...cm.closeBracketsKeymap, ...cm.defaultKeymap, ...cm.searchKeymap, ...cm.historyKeymap, ...cm.lintKeymap]),
    ],
  });
  const moveTo = (anchor) => view.dispatch({ selection: { anchor }, effects: cm.EditorView.scrollIntoView(anchor, { y: "center" }) });
  moveTo(view.state.selection.main.head);
  return {
    destroy: () => view.destroy(),
    mark: (problems) => view.dispatch(cm.setDiagnostics(view.state, problems.map(({ line, column, end_column: end, severity, cause, hint }) => (
      { from: offsetOf(line, column), to: offsetOf(line, column ? end : Infinity), severity, message: hint ? `${cause} (${hint})` : cause })))),
    goTo: (line, column = 0) => view.focus(moveTo(offsetOf(line, column))),
    // The cursor stays after as many visible characters as before.
    replace(text) {
      const passed = view.state.sliceDoc(0, view.state.selection.main.head).replace(/\s/g, "").length;
      view.dispatch({ changes: { from: 0, to: view.state.doc.length, insert: text } });
      view.focus(moveTo(([...text.matchAll(/\S/g)][passed - 1]?.index ?? -1) + 1));
    },
  };
}

// For a package that was built where CodeMirror could not be fetched.
function textArea(holder, { draft, isEditor }, onChange) {
  const area = html("textarea", { id: "text", spellcheck: "false", wrap: "off", readonly: !isEditor, "aria-label": draft.file, oninput: () => onChange(area.value) }, draft.text);
  fill(holder, area).after(muted("This installation has no CodeMirror, so there is no colour or completion. Install Kosumi again where npm can be reached."));
  return {
    destroy() {}, mark() {}, replace: (text) => onChange((area.value = text)),
    goTo(line) {
      area.selectionStart = area.selectionEnd = area.value.split("\n").slice(0, line - 1).join("\n").length + (line > 1);
      area.focus();
    },
  };
}

export async function editor(root, bench) {
  const { draft, ruleset, isEditor, life } = bench;
  const cm = await import("./codemirror.js").catch(() => null);
  const [holder, found, tally, failures] = [div("editor"), html("ul", { class: "problems", id: "problems" }), html("p", { id: "tally" }), div("")];
  let pause;
  const check = latest(async () => {
    const text = draft.text;
    const problems = await post(`${draft.path}/check`, { file: draft.file, edits: draft.edits });
    if (text !== draft.text || life.aborted) return;
    const isHere = (one) => one.file === draft.file;
    area.mark(problems.filter(isHere));
    fill(found, problems.length ? problems.map((one) => html("li", {
      class: one.severity,
      onclick: () => (isHere(one) ? area.goTo(one.line, one.column) : ruleset.files.includes(one.file) && openAt(ruleset.name, one)),
    }, problemText(one))) : html("li", { class: "fine" }, "No problems."));
  });
  const onChange = (text) => {
    draft.set(text);
    clearTimeout(pause);
    pause = setTimeout(() => life.aborted || check(), PAUSE_MILLISECONDS);
  };
  const layOut = async () => area.replace((await post(`${draft.path}/format`, { file: draft.file, text: draft.text })).text);
  const test = async () => showTests(tally, failures, (await post(`${draft.path}/tests`, { edits: draft.edits })).tests);
  fill(root, holder, isEditor && div("row starts", div("grow", found, tally, failures),
    /\.(dl|fml|xml|ttl)$/i.test(draft.file) && button("Format", layOut), button("Run the tests", test)));
  const area = cm ? codeMirror(cm, holder, bench, onChange, remembered(`cursor ${ruleset.name}/${draft.file}`, { offset: 0 })) : textArea(holder, bench, onChange);
  life.addEventListener("abort", area.destroy);
  if (wantedPlace.file === draft.file && !life.aborted) {
    area.goTo(wantedPlace.line || 1, wantedPlace.column);
    delete wantedPlace.file;
  }
  if (isEditor && draft.text) check();
  else if (/\.dl$/i.test(draft.file)) fill(found, html("li", { class: "fine" }, "Begin with a relation, such as .decl order(item: symbol, count: number). Or upload a table, and let the studio declare it."));
}
