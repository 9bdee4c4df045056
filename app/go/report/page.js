// The page's one piece of state, the current move, and everything that follows it.

const data = JSON.parse(byId("data").textContent);
const { moves, board } = data;
const mistakeAt = new Map(data.mistakes.map((mistake) => [mistake.number, mistake]));
const repeatAt = new Map(data.mistakes.flatMap(({ number, repeats }) => repeats.map((m) => [m, number])));
const biggest = data.mistakes.slice(0, data.mistakesListed);
const GROUPS_LISTED = 10;
let current = moves.length;
let moveCursor, currentLine;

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

function goTo(number, line) {
  currentLine = line;
  current = Math.max(0, Math.min(moves.length, number));
  byId("slider").value = current;
  moveCursor(current);
  showMove(moves[current - 1]);
  if (!board) return;
  const mistake = mistakeAt.get(current);
  // The studio starts a variation from the position that this names.
  byId("board").dataset.after = line === "better_line" ? current - 1 : current;
  byId("board").dataset.line = line ? mistake[line].join(" ") : "";
  if (line) drawLine(board.size, mistake.boards[line], mistake[line]);
  else drawBoard(board, current, moves[current - 1], mistake);
  for (const cursor of document.querySelectorAll("#histories .cursor")) cursor.setAttribute("d", `M${current} 0V1`);
  showGroups();
}

function layOut() {
  moveCursor = drawCurves(moves, biggest, goTo);
  goTo(current, currentLine);
}

document.addEventListener("click", ({ target }) => {
  const { proof, step, move, line } = target.closest("button")?.dataset ?? {};
  if (target === byId("proof")) target.close();
  if (proof) showProof(data.proofs, proof.split(",").map(Number));
  if (step) goTo(current + Number(step));
  if (move) {
    goTo(Number(move), line);
    byId("board").scrollIntoView({ behavior: "smooth", block: "nearest" });
  }
});
document.addEventListener("keydown", (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
  if (!step || event.altKey || event.metaKey || byId("proof").open) return;
  event.preventDefault();
  goTo(current + step * (event.shiftKey ? 10 : 1));
});
document.addEventListener("input", ({ target }) => goTo(target.id === "slider" ? Number(target.value) : current));
window.addEventListener("resize", layOut);

byId("slider").max = moves.length;
if (board) showMistakes();
if (board) showHistories(data.histories, moves.length);
layOut();
