// The page's one piece of state, the current move, and everything that follows it.

const data = JSON.parse(byId("data").textContent);
const { moves, board } = data;
const mistakeAt = new Map(data.mistakes.map((mistake) => [mistake.number, mistake]));
const repeatAt = new Map(data.mistakes.flatMap(({ number, repeats }) => repeats.map((m) => [m, number])));
const biggest = data.mistakes.slice(0, data.mistakesListed);
const GROUPS_LISTED = 10;
const LINES = { punishment: "The punishment", better_line: "The better line" };
let current = Number(location.hash.match(/^#(\d+)$/)?.[1] ?? moves.length);
// While one of a mistake's lines is shown: its name, and how many of its moves are on the board.
let moveCursor, currentLine, depth;

const jumpButton = (number) => html("button", { class: "jump", "data-move": number },
  dot(moves[number - 1].color), `Move ${number} · ${moves[number - 1].point}`);

function lineButtons(mistake) {
  const button = (line, text) => html("button", { class: "line", "data-move": mistake.number, "data-line": line }, text);
  return [button("punishment", "Punishment"), button("better_line", `Better: ${mistake.better}`), whyButton(mistake.proofs)];
}

function showMove(move) {
  const title = byId("move-title");
  if (!move) {
    title.replaceChildren("Start of the game");
  } else {
    const rate = move.win_rate >= 0.5 ? `Black ${percent(move.win_rate)}` : `White ${percent(1 - move.win_rate)}`;
    title.replaceChildren(dot(move.color), `Move ${move.number}${move.point ? ` · ${move.point}` : ""}`,
      html("span", { class: "outlook" }, move.score_lead === null ? rate : `${rate} · ${leadText(move.score_lead)}`));
  }
  const [mistake, repeated] = [mistakeAt.get(current), repeatAt.get(current)];
  byId("move-mistake").replaceChildren(...(
    mistake ? [html("strong", {}, "Mistake. "), `${mistake.reasons.join(" ")} `, ...lineButtons(mistake)]
    : repeated ? ["This misses the same point as ", jumpButton(repeated)] : []));
  const verdicts = (move?.verdicts ?? []).map((v) => row("td", [v.system, v.text, whyButton(v.proof)]));
  byId("move-verdicts").replaceChildren(row("th", ["Judge", "Situation", ""]),
    ...(verdicts.length ? verdicts : [row("td", ["", "Too early to judge", ""], { class: "muted" })]));
  const own = (rate) => percent(move.color === "B" ? rate : 1 - rate);
  byId("top-moves")?.replaceChildren(row("th", ["Top choices", "Wins", "Lead", "Visits"]),
    ...(move?.top ?? []).map((top, rank) => row("td",
      [`${rank + 1}. ${top.point}`, own(top.win_rate), leadText(top.score_lead), String(top.simulations)],
      { class: top.point === move.point ? "played" : "" })));
}

function showGroups() {
  const isLast = current === board.groups.length - 1;
  const stake = ({ group: [, degree, importance] }) => importance * (1.05 - degree);
  const groups = board.groups[current].map((group, index) => ({ group, index }));
  const rows = groups.sort((a, b) => stake(b) - stake(a)).slice(0, GROUPS_LISTED).map(({ group, index }) => {
    const [color, degree, importance, stones] = group;
    const bar = html("span", { class: "bar" },
      html("i", { style: `width:${Math.max(100 * degree, 4)}%;background:${lifeColor(degree)}` }));
    const line = row("td", [
      html("span", {}, dot(color), pointName(stones[0], board.size)), String(stones.length), String(importance),
      html("span", {}, bar, percent(degree)), isLast ? whyButton(board.finalProofs[index]) : "",
    ]);
    const halo = () => document.querySelector(`.life[data-group="${index}"]`);
    line.onpointerenter = () => halo()?.classList.add("picked");
    line.onpointerleave = () => halo()?.classList.remove("picked");
    return line;
  });
  byId("groups-title").textContent = `Groups most at stake after move ${current}`;
  byId("groups").replaceChildren(row("th", ["Group", "Stones", "Importance", "Degree of life", ""]), ...rows);
}

function showMistakes() {
  const items = data.mistakes.map((mistake, rank) => html("li", {},
    html("div", {}, jumpButton(mistake.number), html("span", { class: "loss" }, `−${mistake.loss.toFixed(0)} points`),
      ...lineButtons(mistake)),
    rank < data.mistakesListed ? html("p", { class: "muted" }, mistake.reasons.join(" ")) : ""));
  const smaller = items.splice(data.mistakesListed);
  if (smaller.length) {
    items.push(html("li", {}, html("details", {}, html("summary", {}, `${smaller.length} smaller`), html("ol", {}, ...smaller))));
  }
  byId("mistakes").replaceChildren(...(items.length ? items : [html("li", {}, "No mistake could be verified.")]));
}

function showLine(mistake, move) {
  const isInstead = currentLine === "better_line";
  const whole = mistake[currentLine];
  const line = whole.slice(0, depth);
  const first = (move.color === "B") === isInstead ? "B" : "W";
  drawLine(board.size, board.stones[current - isInstead], first, line, mistake.captures[currentLine]);
  Object.assign(byId("slider"), { max: whole.length, value: depth });
  Object.assign(byId("board").dataset, { after: current - isInstead, line: line.join(" ") });
  byId("line-note").replaceChildren(html("strong", {}, `${LINES[currentLine]}, ${depth} of ${whole.length}: ${line.join(" ")}`),
    html("button", { class: "line", "data-move": current }, "Back to the game"));
}

function stepBy(count) {
  if (currentLine) goTo(current, currentLine, depth + count);
  else goTo(current + count);
}

function goTo(number, line, steps = 1) {
  currentLine = line;
  current = Math.max(0, Math.min(moves.length, number));
  Object.assign(byId("slider"), { max: moves.length, value: current });
  moveCursor(current);
  showMove(moves[current - 1]);
  if (!board) return;
  const mistake = mistakeAt.get(current);
  // The studio starts a variation from the position that this names.
  Object.assign(byId("board").dataset, { move: current, after: current, line: "" });
  byId("line-note").replaceChildren();
  depth = line && Math.max(0, Math.min(mistake[line].length, steps));
  if (line) showLine(mistake, moves[current - 1]);
  else drawBoard(board, current, moves[current - 1], mistake);
  for (const cursor of document.querySelectorAll("#histories .cursor")) cursor.setAttribute("d", `M${current} 0V1`);
  showGroups();
}

function layOut() {
  moveCursor = drawCurves(moves, biggest, (number) => goTo(number));
  goTo(current, currentLine, depth);
}

document.addEventListener("click", ({ target }) => {
  const { proof, step, move, line } = target.closest("button")?.dataset ?? {};
  if (target === byId("proof")) target.close();
  if (proof) showProof(data.proofs, proof.split(",").map(Number));
  if (step) stepBy(Number(step));
  if (move) {
    goTo(Number(move), line);
    byId("board").scrollIntoView({ behavior: "smooth", block: "nearest" });
  }
});
document.addEventListener("keydown", (event) => {
  if (event.key === "Escape" && !byId("proof").open) goTo(current);
  const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
  if (!step || event.altKey || event.metaKey || byId("proof").open) return;
  event.preventDefault();
  stepBy(step * (event.shiftKey ? 10 : 1));
});
document.addEventListener("input", ({ target }) => stepBy(target.id === "slider" ? target.value - (currentLine ? depth : current) : 0));
window.addEventListener("resize", layOut);

if (board) showMistakes();
if (board) showHistories(data.histories, moves.length);
layOut();
