// What the model makes of the point under the pointer.

import { byId, html } from "../app/dom.js";
import { number } from "../app/format.js";
import { pickedPoint } from "../app/scene.js";
import { state, watch } from "../app/store.js";
import { viewport } from "./viewport.js";

const ROLES = {
  on_margin: "on the margin",
  inside_margin: "in the margin",
  misclassified: "misclassified",
};
const GAP = 18;

function facts(point, result) {
  const own = [
    ["Class", point.label],
    ["At", `${number(point.x, 4)}, ${number(point.y, 4)}`],
  ];
  const row = result?.predictions ? result.scene.points.findIndex(({ id }) => id === point.id) : -1;
  if (state.scene.isPicture)
    return [
      ...own,
      ["Predicted", point.predicted],
      ...(point.isSupport ? [["Support vector", "yes"]] : []),
    ];
  if (row < 0 || state.replay) return own;
  const [label, score] = [result.predictions.labels[row], result.predictions.scores[row]];
  return [
    ...own,
    ...(label === point.label ? [] : [["Predicted", label]]),
    ["Score", number(score[result.model.classes.indexOf(point.label)] ?? score)],
    ...(result.model.n_support ? supportFacts(result.vectors.get(point.id), point.label) : []),
  ];
}

function supportFacts(vector, label) {
  if (!vector) return [["Alpha", "0"]];
  if (!vector.pairs)
    return [
      ["Alpha", number(vector.alpha)],
      ["Lies", ROLES[vector.role]],
    ];
  const rival = ({ classes }) => String(classes.find((other) => other !== label)).slice(0, 10);
  return vector.pairs.slice(0, 6).map((pair) => [`Alpha v. ${rival(pair)}`, number(pair.alpha)]);
}

function draw({ result, size: [width, height] }) {
  const [tooltip, point] = [byId("tooltip"), pickedPoint()];
  const lines = point ? facts(point, result) : [];
  tooltip.replaceChildren(
    ...lines.map(([name, value]) =>
      html("p", {}, html("span", {}, `${name} `), html("span", {}, String(value))),
    ),
  );
  if (!point) return;
  const [x, y] = viewport(state).toPixels(point.x, point.y);
  const { offsetWidth, offsetHeight } = tooltip;
  tooltip.style.left = `${Math.max(Math.min(x - offsetWidth / 2, width - offsetWidth), 0)}px`;
  tooltip.style.top = `${y > Math.min(offsetHeight + GAP, height / 2) ? y - offsetHeight - GAP : y + GAP}px`;
}

export function startTooltip() {
  watch(["scene", "size", "frame", "result", "replay", "picked"], draw);
}
