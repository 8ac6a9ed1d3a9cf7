// The rows around the plot: the classes, the eraser, undo and redo, and the legend.

import { byId, html, onClick, svg } from "../app/dom.js";
import { changePoints } from "../app/scene.js";
import { ERASER, redo, state, undo, update, watch, watchValue } from "../app/store.js";
import { mark } from "./marks.js";

export function toggleEraser() {
  if (!byId("erase").disabled) update({ brush: state.brush === ERASER ? 0 : ERASER });
}

export const classChip = (label, index) => [
  svg("svg", { viewBox: "-8 -8 16 16", "aria-hidden": true }, mark(index)),
  html("span", {}, String(label)),
];

const brushButton = (label, brush) =>
  html(
    "button",
    { click: () => update({ brush }), title: `Add points of class ${label}` },
    ...classChip(label, brush),
  );

/** A picture's classes are only a legend. */
const legendEntry = (label, index) => html("span", { title: label }, ...classChip(label, index));

function offerClasses(classes) {
  const { isPicture } = state.scene;
  byId("brushes").replaceChildren(...classes.map(isPicture ? legendEntry : brushButton));
  byId("brushes").ariaLabel = isPicture ? "Classes" : "Class of new points";
}

function drawTools({ scene, brush, past, future }) {
  byId("brushes")
    .querySelectorAll("button")
    .forEach((button, index) => button.setAttribute("aria-pressed", index === brush));
  byId("erase").setAttribute("aria-pressed", brush === ERASER);
  byId("undo").disabled = !past.length;
  byId("redo").disabled = !future.length;
  byId("erase").disabled = byId("clear").disabled = scene.isPicture || !scene.points.length;
  document.body.classList.toggle("picture", scene.isPicture);
}

function drawLegend({ result, replay, probe }) {
  const svm = result?.rival ?? result;
  byId("legend-rival").hidden = !result?.rival;
  byId("legend-margin").hidden = !svm?.boundary?.paths.some(({ level }) => level);
  byId("legend-ring").hidden = !svm?.vectors?.size;
  byId("legend-cause").hidden = !replay;
  byId("legend-probe").hidden = !probe;
}

export function startToolbar() {
  onClick("erase", toggleEraser);
  onClick("undo", undo);
  onClick("redo", redo);
  onClick("clear", () => changePoints([]));
  watchValue(["scene"], ({ scene }) => scene.classes, offerClasses);
  watch(["scene", "brush"], drawTools);
  watch(["result", "replay", "probe"], drawLegend);
}
