// Added to a report in the studio's frame. It tells the studio which move is shown, and which
// point of the board was picked to start a variation.

// The studio's own bars take some height, and the board must fit above its buttons.
document.getElementById("board").style.maxHeight = "max(320px, 100vh - 190px)";

for (const kind of ["click", "keyup", "input", "pointerup"]) {
  addEventListener(kind, (event) => {
    const diagram = document.getElementById("board");
    const isOnBoard = kind === "click" && event.composedPath().includes(diagram);
    const at = isOnBoard && new DOMPoint(event.clientX, event.clientY).matrixTransform(diagram.getScreenCTM().inverse());
    // A marked top choice stands in place of the move that is shown, and not after it.
    const isInstead = isOnBoard && event.target.closest(".top") !== null;
    const { move, after, line } = diagram.dataset;
    const cell = at ? [Math.round(at.y), Math.round(at.x)] : null;
    parent.postMessage({ shown: move, move: after - isInstead, line: line ? line.split(" ") : [], cell }, "*");
  });
}
