// The win-rate and simulation curves, over the strip of situations. Returns what moves the cursor.

function drawCurves(moves, mistakes, onPick) {
  const chart = byId("curves");
  const width = Math.max(chart.clientWidth, 280);
  const [left, right] = [38, width - 38];
  const [rateTop, rateBottom, simTop, simBottom, stripTop, stripBottom] = [8, 168, 200, 250, 258, 276];
  const count = Math.max(moves.length, 1);
  const x = (number) => left + ((right - left) * number) / count;
  const rateY = (rate) => rateBottom - (rateBottom - rateTop) * rate;
  const line = (some, y) => some.map((move) => `${x(move.number).toFixed(1)},${y(move).toFixed(1)}`).join(" ");
  const label = (text, at, y, anchor, kind = "") =>
    svg("text", { x: at, y, "text-anchor": anchor, class: `axis ${kind}` }, text);
  const parts = [svg("rect", { x: left, y: rateTop, width: right - left, height: rateBottom - rateTop, class: "plot" })];

  const rates = line(moves, (move) => rateY(move.win_rate));
  parts.push(
    svg("polygon", { points: `${x(1)},${rateY(0.5)} ${rates} ${x(count)},${rateY(0.5)}`, class: "rate-area" }),
    svg("path", { d: `M${left} ${rateY(0.5)}H${right}`, class: "middle" }),
    ...[0, 0.5, 1].map((rate) => label(percent(rate), left - 5, rateY(rate), "end")));
  if (moves.some((move) => move.score_lead !== null)) {
    const reach = 10 * Math.ceil(Math.max(1, ...moves.map((move) => Math.abs(move.score_lead))) / 10);
    parts.push(
      svg("polyline", { points: line(moves, (move) => rateY(0.5 + move.score_lead / reach / 2)), class: "lead" }),
      label(`B+${reach}`, right + 4, rateTop, "start", "lead-key"),
      label(`W+${reach}`, right + 4, rateBottom, "start", "lead-key"));
  }
  parts.push(svg("polyline", { points: rates, class: "rate" }));
  for (const { number } of mistakes) {
    parts.push(svg("circle", { cx: x(number), cy: rateY(moves[number - 1].win_rate), r: 3.5, class: "mistake" }));
  }

  const most = Math.max(1, ...moves.map((move) => move.simulations));
  const simY = (move) => simBottom - ((simBottom - simTop) * move.simulations) / most;
  parts.push(
    label("Simulations for the move played:", left, simTop - 12, "start"),
    label("Black", left + 185, simTop - 12, "start", "key B"),
    label("White", left + 222, simTop - 12, "start", "key W"),
    label(most >= 1000 ? `${Math.round(most / 1000)}k` : String(most), left - 5, simTop, "end"),
    label("0", left - 5, simBottom, "end"),
    ...["W", "B"].map((color) => svg("polyline", {
      points: line(moves.filter((move) => move.color === color), simY), class: `simulations ${color}`,
    })));

  for (const move of moves.filter((move) => move.situation)) {
    parts.push(svg("rect", {
      x: x(move.number - 1), y: stripTop, width: x(1) - left + 0.5, height: stripBottom - stripTop,
      class: `situation ${move.situation}`,
    }));
  }
  parts.push(svg("rect", { x: left, y: stripTop, width: right - left, height: stripBottom - stripTop, class: "frame" }));
  const tick = [10, 20, 50, 100, 200, 500].find((step) => count / step <= 7) ?? 1000;
  for (let number = 0; number <= count; number += tick) {
    parts.push(label(String(number), x(number), stripBottom + 11, "middle"));
  }

  const cursor = svg("path", { class: "cursor" });
  chart.setAttribute("viewBox", `0 0 ${width} ${stripBottom + 20}`);
  chart.replaceChildren(...parts, cursor);
  chart.onpointerdown = chart.onpointermove = (event) => {
    if (!event.buttons) return;
    const box = chart.getBoundingClientRect();
    onPick(Math.round(((((event.clientX - box.left) * width) / box.width - left) / (right - left)) * count));
  };
  return (number) => cursor.setAttribute("d", `M${x(number)} ${rateTop}V${stripBottom}`);
}
