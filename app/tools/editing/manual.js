document.querySelector("nav input").addEventListener("input", (event) => {
  const wanted = event.target.value.trim().toLowerCase();
  for (const link of document.querySelectorAll("nav a")) {
    link.hidden = !link.textContent.toLowerCase().includes(wanted);
  }
});

const graph = document.getElementById("dependencies");
const nameOf = (node) => node.getAttribute("href").slice(1);

function showNeighbours(event) {
  const node = event.type.endsWith("out") ? null : event.target.closest("a");
  const near = new Set(node ? [nameOf(node)] : []);
  for (const edge of graph.querySelectorAll(".edge")) {
    const ends = edge.dataset.ends.split(" ");
    if (edge.classList.toggle("near", Boolean(node) && ends.includes(nameOf(node)))) {
      ends.forEach((end) => near.add(end));
    }
  }
  for (const other of graph.querySelectorAll("a")) {
    other.classList.toggle("near", near.has(nameOf(other)));
  }
  graph.classList.toggle("focused", Boolean(node));
}

for (const type of ["mouseover", "mouseout", "focusin", "focusout"]) {
  graph?.parentNode.addEventListener(type, showNeighbours);
}
