// A game in progress, for a player or a watcher. All that is shown comes over the socket.

import { api, get, go, post } from "./api.js";
import { coach } from "./coach.js";
import { COLORS, button, card, chip, complain, counted, div, dot, fill, html, muted, other, poll, released, svg, table } from "./dom.js";
import { drawGoban, goban, outlookText, ranked, topTable } from "./goban.js";
import { seated } from "./lobby.js";
import { drawCurves, pointName, pointOf } from "./report.js";

const RETRY_MILLISECONDS = 1500;

export default async function match(root, [id], life) {
  const path = `matches/${Number(id)}`;
  let game = await get(path);
  let [socket, isConnected, isDrawDue, toldAt] = [null, true, false, Date.now()];
  const speaker = await coach(life, connect);
  const [board, seats, status, controls, advice] = [goban(), div("seats"), div("status"), div("row"), div("advice")];
  const curves = svg("svg", { id: "curves", role: "img", "aria-label": "Win rate, simulations and situation for each move" });
  status.id = "status";

  const handlers = {
    state(event) {
      if (event.moves.length < game.moves.length) speaker.takeBack();
      [game, toldAt] = [event, Date.now()];
    },
    move({ number, color, point, ...position }) {
      game.moves[number - 1] = { number, color, point };
      Object.assign(game, position);
      toldAt = Date.now();
      if (!game.you || game.you.includes(color)) speaker.moveOn();
    },
    advice(event) {
      game.advice = event;
      if (event.number) Object.assign(game.moves[event.number - 1], event);
    },
    say: speaker.say,
  };

  function connect() {
    socket?.close();
    if (life.aborted) return;
    const own = (socket = new WebSocket(`${location.origin.replace("http", "ws")}/api/${path}/socket?language=${speaker.language()}`));
    own.onopen = () => (isConnected = true);
    own.onmessage = ({ data }) => {
      const event = JSON.parse(data);
      if (own !== socket || life.aborted) return;
      handlers[event.type]?.(event);
      if (event.type !== "say") drawSoon();
    };
    own.onclose = () => {
      if (own !== socket || life.aborted) return;
      isConnected = false;
      draw();
      const again = (problem) => (problem?.status < 429 ? go("play", complain(problem)) : own === socket && connect());
      setTimeout(() => life.aborted || get(path).then(() => again(), again), RETRY_MILLISECONDS);
    };
  }

  const play = (point) => post(`${path}/moves`, { point, number: game.moves.length + 1 });
  const propose = (dead, accept) => post(`${path}/count`, { dead, accept });

  function toggleDead(name) {
    const string = stringAt(game.stones, game.size, pointOf(name, game.size));
    const { dead } = game.count;
    return propose(dead.includes(name) ? dead.filter((one) => !string.includes(one)) : [...dead, ...string], false);
  }

  // Several events often come at once, and a tab in the background need not draw at all.
  async function drawSoon() {
    if (isDrawDue) return;
    isDrawDue = true;
    await new Promise(requestAnimationFrame).then(released);
    isDrawDue = false;
    if (!life.aborted) draw();
  }

  const drawSeats = () => fill(seats, Object.entries(COLORS).map(([color, name]) =>
    div(`seat ${game.stage === "playing" && game.to_play === color ? "to-play" : ""}`,
      html("strong", {}, dot(color), seated(game)[name.toLowerCase()]),
      game.clocks[color] && clockOf(game.clocks[color], game.clock.period, (Date.now() - toldAt) / 1000), muted(seatText(game, color)))));

  function draw() {
    const isMyTurn = game.stage === "playing" && game.you.includes(game.to_play);
    const isCounting = game.stage === "scoring" && game.count && game.you;
    const current = game.advice?.number === game.moves.length && game.stage === "playing" ? game.advice : null;
    const act = isMyTurn ? play : isCounting && toggleDead;
    drawGoban(board, {
      ...game, toPlay: isMyTurn && game.to_play, last: game.moves.at(-1)?.point, ...game.count, marked: game.count?.disputed,
      labels: current && (isMyTurn || !game.you) ? ranked(current.top) : [], onPick: act && ((name) => act(name).catch(complain)),
    });
    drawSeats();
    const isAsked = game.you && game.take_back_for && game.take_back_for !== game.you;
    fill(status, html("h2", {}, isConnected ? statusText(game, isMyTurn) : "Reconnecting…"),
      game.trouble && html("p", { class: "error" }, game.trouble),
      game.take_back_for && html("p", { class: "changed" }, `${COLORS[game.take_back_for]} asks to take a move back.`),
      game.count && [sumOf(game), !game.result && agreement(game)]);
    const isAlone = game.you.length === 2 || !game.black || !game.white;
    fill(controls,
      game.you && game.stage === "playing" && [
        button("Pass", () => play("pass"), { disabled: !isMyTurn }),
        game.take_back_for ? [isAsked && button("Allow it", () => post(`${path}/undo`), { class: "primary" }),
          button(isAsked ? "Refuse it" : "Withdraw the request", () => api("DELETE", `${path}/undo`))]
          : button(isAlone ? "Take back" : "Ask to take back", () => post(`${path}/undo`), { disabled: !game.moves.some((move) => game.you.includes(move.color)) })],
      isCounting && [
        button("Accept the count", () => propose(game.count.dead, true), { class: "primary", disabled: game.count.accepted.includes(game.you) || game.count.disputed.length > 0 }),
        button("Play on", () => post(`${path}/undo`))],
      game.you && !game.result && button("Resign", () => confirm("Resign this game?") && post(`${path}/resign`)),
      game.game && button("Review the game", () => go(`games/${game.game}`), { class: "primary" }),
      game.is_host && isAlone && (game.result || !game.you) && button("Remove", () => api("DELETE", path).then(() => go("play"))));
    const known = game.advice;
    fill(advice, div("row", html("h2", { class: "grow", id: "outlook" }, known ? outlookText(known) : "The engine is starting…"),
      known?.situation && chip(known.situation)),
    known?.top.length > 0 && game.stage === "playing" && div(current ? "" : "stale", topTable(known.top, game.moves[known.number]?.color ?? game.to_play)));
    drawCurves(game.moves.filter((move) => "win_rate" in move), [], () => {});
  }

  if (life.aborted) return;
  fill(root, div("split board-first", board,
    div("stack", div("row", status, controls), speaker.element, seats, card(null, advice), card("Black's win rate and lead", curves))));
  draw();
  connect();
  if (game.clock) poll(life, async () => drawSeats(), 250);
  addEventListener("resize", drawSoon, { signal: life });
  life.addEventListener("abort", () => socket.close());
}

function seatText(game, color) {
  const isEngine = !game[COLORS[color].toLowerCase()];
  const extra = color === "W" ? `komi ${game.komi}` : game.handicap > 0 && `handicap ${game.handicap}`;
  return [`${game.captures[color]} captured`, extra, isEngine && game.adaptive && game.you && "adapts"].filter(Boolean).join(" · ");
}

function clockOf({ seconds, periods, runs }, period, passed) {
  const left = Math.max(Math.ceil(seconds - (runs ? passed : 0)), 0);
  const main = left - periods * period;
  const spare = main > 0 ? periods : Math.ceil(left / (period || 1));
  const shown = main > 0 || !left ? Math.max(main, 0) : left - (spare - 1) * period;
  const rest = spare > 0 && (main > 0 ? ` + ${spare} × ${period} s` : ` · ${counted(spare, "period")}`);
  return html("p", { class: `clock ${runs && shown <= 10 ? "error" : ""}` },
    html("b", {}, `${Math.floor(shown / 60)}:${String(shown % 60).padStart(2, "0")}`), rest);
}

function sumOf({ komi, count: { areas, handicap_points: handicap } }) {
  const rows = Object.entries(areas).map(([color, { stones, territory }]) => {
    const parts = [stones, territory, ...[komi, ...(handicap ? [handicap] : [])].map((extra) => (color === "W" ? extra : ""))];
    return [[dot(color), COLORS[color]], ...parts, html("b", {}, parts.reduce((sum, part) => sum + Number(part)))];
  });
  return table(["", "Stones", "Territory", "Komi", ...(handicap ? ["Handicap"] : []), "Sum"], rows, { id: "sum" });
}

function agreement({ you, count: { accepted, disputed } }) {
  if (disputed.length) {
    return html("p", { class: "error" }, "The engine disputes the marked stones. Change them back, or play on and capture what you hold to be dead.");
  }
  const waiting = accepted && `${COLORS[accepted]} has accepted this count${you === accepted ? `, and waits for ${COLORS[other(accepted)]}` : ""}. `;
  return muted(waiting, you && "Pick a group to mark it dead or alive.");
}

function resultText(result) {
  const [winner, margin] = result.split("+");
  if (margin === "F") return `${COLORS[winner]} wins: ${COLORS[other(winner)]}'s account was removed`;
  return margin ? `${COLORS[winner]} wins ${{ R: "by resignation", T: "on time" }[margin] ?? `by ${counted(Number(margin), "point")}`}` : "A draw";
}

function statusText(game, isMyTurn) {
  if (game.result) return resultText(game.result);
  if (game.stage === "scoring") return game.count ? `The count: ${game.count.result === "0" ? "a draw" : game.count.result}` : "Counting…";
  const last = game.moves.at(-1);
  const turn = isMyTurn && game.you.length === 1 ? "Your turn" : `${COLORS[game.to_play]} to play`;
  return `${last?.point === "pass" ? `${COLORS[last.color]} passed` : `Move ${game.moves.length + 1}`} · ${turn}`;
}

function stringAt(stones, size, start) {
  const found = new Set(stones[start] === "0" ? [] : [start]);
  for (const point of found) {
    const sides = [point - size, point + size, point % size ? point - 1 : -1, (point + 1) % size ? point + 1 : -1];
    for (const side of sides) if (stones[side] === stones[start]) found.add(side);
  }
  return [...found].map((point) => pointName(point, size));
}
