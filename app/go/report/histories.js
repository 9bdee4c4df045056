// Each notable group's degree of life after every move, with the move at which it died or settled.

function showHistories(histories, count) {
  const rows = histories.map(({ color, stones, since, until, degrees, fate, fate_move: move, proof }) => {
    const bars = degrees.map((degree, i) => {
      const height = Math.max(degree, 0.1);
      return svg("rect", { x: since + i - 0.5, y: 1 - height, width: 1.05, height, fill: lifeColor(degree) });
    });
    const look = { viewBox: `-0.5 0 ${count + 1} 1`, preserveAspectRatio: "none", role: "img" };
    const chart = svg("svg", { ...look, "aria-label": `Life from move ${since} to ${until}` },
      ...bars, svg("path", { class: "cursor" }));
    const ending = html("button", { class: "jump", "data-move": move ?? until },
      fate ? `${fate} at ${move}` : `${percent(degrees.at(-1))} at ${until}`);
    return row("td", [html("span", {}, dot(color), `${stones[0]} (${stones.length})`), chart, ending, whyButton(proof)]);
  });
  byId("histories").replaceChildren(...rows);
  byId("histories-card").hidden = !rows.length;
}
