// The row above the plot: the classes, the eraser, undo and redo.

import { byId, html, svg } from "./dom.js";
import { mark } from "./marks.js";
import { changePoints } from "./scene.js";
import { ERASER, redo, state, undo, update, watch } from "./store.js";

export const toggleEraser = () => update({ brush: state.brush === ERASER ? 0 : ERASER });

const brushButton = (label, brush) =>
  html(
    "button",
    { click: () => update({ brush }), title: `Add points of class ${label}` },
    svg("svg", { viewBox: "-8 -8 16 16", "aria-hidden": true }, mark(brush)),
    html("span", {}, String(label)),
  );

let shownClasses = null;

function draw({ scene, brush, past, future }) {
  if (scene.classes !== shownClasses)
    byId("brushes").replaceChildren(...scene.classes.map(brushButton));
  shownClasses = scene.classes;
  [...byId("brushes").children].forEach((button, index) =>
    button.setAttribute("aria-pressed", index === brush),
  );
  byId("erase").setAttribute("aria-pressed", brush === ERASER);
  byId("undo").disabled = !past.length;
  byId("redo").disabled = !future.length;
  byId("clear").disabled = !scene.points.length;
}

export function startToolbar() {
  byId("erase").addEventListener("click", toggleEraser);
  byId("undo").addEventListener("click", undo);
  byId("redo").addEventListener("click", redo);
  byId("clear").addEventListener("click", () => changePoints([]));
  watch(["scene", "brush"], draw);
}
