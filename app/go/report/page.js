// The page's one piece of state, the current move, and everything that follows it.

const data = JSON.parse(byId("data").textContent);
const { moves, board } = data;
const mistakeAt = new Map(data.mistakes.map((mistake) => [mistake.number, mistake]));
const biggest = data.mistakes.slice(0, data.mistakesListed);
const GROUPS_LISTED = 10;
let current = moves.length;
let moveCursor;

function showMove(move) {
  const title = byId("move-title");
  if (!move) {
    title.replaceChildren("Start of the game");
  } else {
    const rate = move.win_rate >= 0.5 ? `Black ${percent(move.win_rate)}` : `White ${percent(1 - move.win_rate)}`;
    title.replaceChildren(dot(move.color), `Move ${move.number}${move.point ? ` · ${move.point}` : ""}`,
      html("span", { class: "outlook" }, move.score_lead === null ? rate : `${rate} · ${leadText(move.score_lead)}`));
  }
  const mistake = mistakeAt.get(current);
  byId("move-mistake").replaceChildren(
    ...(mistake ? [html("strong", {}, "Mistake. "), `${mistake.reasons.join(" ")} `, whyButton(mistake.proof)] : []));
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
  const items = biggest.map((mistake) => {
    const move = moves[mistake.number - 1];
    const jump = html("button", { class: "jump", "data-move": move.number },
      dot(move.color), `Move ${move.number} · ${move.point}`);
    return html("li", {},
      html("div", {}, jump, html("span", { class: "loss" }, `−${mistake.loss.toFixed(1)} points`),
        html("span", { class: "better" }, `better: ${mistake.better}`), whyButton(mistake.proof)),
      html("p", { class: "muted" }, mistake.reasons.join(" ")),
      mistake.suggestion && html("p", { class: "muted" },
        `A hint from the learned rules: ${mistake.suggestion.point}. ${mistake.suggestion.reason}`));
  });
  byId("mistakes").replaceChildren(...(items.length ? items : [html("li", {}, "The rules found none.")]));
}

function goTo(number) {
  current = Math.max(0, Math.min(moves.length, number));
  byId("slider").value = current;
  moveCursor(current);
  showMove(moves[current - 1]);
  if (!board) return;
  drawBoard(board, current, moves[current - 1], mistakeAt.has(current));
  const harmed = mistakeAt.get(current)?.group?.stones ?? [];
  byId("board").append(...harmed.map((name) =>
    svg("circle", { ...centre(pointOf(name, board.size), board.size), r: 0.11, class: "mistake" })));
  for (const cursor of document.querySelectorAll("#histories .cursor")) cursor.setAttribute("d", `M${current} 0V1`);
  showGroups();
}

function layOut() {
  moveCursor = drawCurves(moves, biggest, goTo);
  goTo(current);
}

document.addEventListener("click", ({ target }) => {
  const { proof, step, move } = target.closest("button")?.dataset ?? {};
  if (target === byId("proof")) target.close();
  if (proof) showProof(data.proofs, Number(proof));
  if (step) goTo(current + Number(step));
  if (move) {
    goTo(Number(move));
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
