// The board. One unit is one line, and a point is row * size + column from the top left.

const COLUMNS = "ABCDEFGHJKLMNOPQRST";
const pointName = (point, size) => COLUMNS[point % size] + (size - Math.floor(point / size));
const lifeColor = (degree) => `hsl(${135 * degree ** 1.6} 78% ${48 - 8 * degree}%)`;

function centre(point, size) {
  return { cx: point % size, cy: Math.floor(point / size) };
}

function pointOf(name, size) {
  return name === "pass" ? null : (size - Number(name.slice(1))) * size + COLUMNS.indexOf(name[0]);
}

function emptyBoard(size) {
  const last = size - 1;
  const gradient = (id, light, dark) =>
    svg("radialGradient", { id, cx: "35%", cy: "30%", r: "75%" },
      svg("stop", { offset: 0, "stop-color": light }), svg("stop", { offset: 1, "stop-color": dark }));
  const parts = [
    svg("defs", {}, gradient("stone-1", "#5a5a5a", "#0c0c0c"), gradient("stone-2", "#fff", "#d5d3cc")),
    svg("rect", { x: -1.2, y: -0.8, width: size + 1, height: size + 1, rx: 0.25, class: "wood" }),
  ];
  const font = { class: "coordinate", "font-size": 0.2 + size / 120 };
  for (let i = 0; i < size; i++) {
    parts.push(
      svg("path", { d: `M0 ${i}H${last}M${i} 0V${last}`, class: "grid" }),
      svg("text", { x: i, y: last + 0.82, ...font }, COLUMNS[i]),
      svg("text", { x: -0.82, y: i, ...font }, String(size - i)));
  }
  const edge = size >= 13 ? 3 : 2;
  const lines = size % 2 ? [edge, last / 2, last - edge] : [edge, last - edge];
  for (const cx of lines) {
    for (const cy of lines) {
      const isSide = (cx === last / 2) !== (cy === last / 2);
      if (size >= 17 || !isSide) parts.push(svg("circle", { cx, cy, r: 0.09, class: "star" }));
    }
  }
  return parts;
}

const stone = (color, point, size, note = "") =>
  svg("circle", { ...centre(point, size), r: 0.46, fill: `url(#stone-${color})`, class: "stone" },
    svg("title", {}, pointName(point, size) + note));

function showOnBoard(size, parts) {
  byId("board").setAttribute("viewBox", `-1.2 -0.8 ${size + 1} ${size + 1}`);
  byId("board").replaceChildren(...parts);
}

// A line played on the stones of `start`, with its moves numbered. The colour `first` begins it.
function drawLine(size, start, first, line, captures) {
  const [parts, stones] = [emptyBoard(size), [...start]];
  line.forEach((name, i) => {
    if (name !== "pass") stones[pointOf(name, size)] = (first === "B") === (i % 2 === 0) ? "1" : "2";
    for (const point of captures[i]) stones[point] = "0";
  });
  stones.forEach((color, point) => color !== "0" && parts.push(stone(color, point, size)));
  for (const [point, step] of new Map(line.map((name, i) => [pointOf(name, size), i + 1]))) {
    const { cx, cy } = centre(point, size);
    if (point !== null) parts.push(svg("text", { x: cx, y: cy, class: `step on-${stones[point]}` }, String(step)));
  }
  showOnBoard(size, parts);
}

function drawBoard(board, number, move, mistake) {
  const { size } = board;
  const parts = emptyBoard(size);
  const groupAt = new Map();
  const showLife = byId("show-life").checked;
  board.groups[number].forEach((group, index) => {
    const [, degree, , stones] = group;
    for (const point of stones) groupAt.set(point, group);
    if (!showLife) return;
    const halo = stones.map((point) => svg("circle", { ...centre(point, size), r: 0.66 }));
    const look = { fill: lifeColor(degree), opacity: 0.9 - 0.62 * degree ** 3 };
    parts.push(svg("g", { class: "life", "data-group": index, ...look }, ...halo));
  });
  [...board.stones[number]].forEach((color, point) => {
    if (color === "0") return;
    const degree = groupAt.get(point)?.[1];
    const note = degree === undefined ? "" : `: ${percent(degree)} alive`;
    parts.push(stone(color, point, size, note));
  });
  const played = move?.point ? pointOf(move.point, size) : null;
  if (move && byId("show-top").checked) {
    move.top.forEach((top, rank) => {
      const point = pointOf(top.point, size);
      if (point === null) return;
      const { cx, cy } = centre(point, size);
      const kind = point === played ? `on-stone ${move.color}` : rank ? "" : "best";
      parts.push(svg("g", { class: `top ${kind}` },
        svg("circle", { cx, cy, r: 0.4 }), svg("text", { x: cx, y: cy }, String(rank + 1))));
    });
  }
  if (played !== null) {
    const kind = mistake ? "last mistake" : `last ${move.color}`;
    parts.push(svg("circle", { ...centre(played, size), r: 0.32, class: kind }));
  }
  for (const name of mistake?.area ?? []) {
    const dot = { r: 0.11, class: "mistake", "pointer-events": "none" }; // A move may lie under it.
    parts.push(svg("circle", { ...centre(pointOf(name, size), size), ...dot }));
  }
  showOnBoard(size, parts);
}
