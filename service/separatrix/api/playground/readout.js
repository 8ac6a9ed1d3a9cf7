// The result in words and figures.

import { byId, html } from "./dom.js";
import { count, duration, number, withMinus } from "./format.js";
import { watch } from "./store.js";

const NONE = "–";

/** How near the boundary comes to a point, if every point is on its right side. */
function clearance({ model, predictions }) {
  const distances = model.training?.accuracy === 1 ? predictions?.distances : null;
  return distances
    ? number(distances.reduce((least, next) => Math.min(least, Math.abs(next)), Infinity))
    : NONE;
}

function svmMargin({ margin, pairs }) {
  const margins = (pairs ?? [{ margin }])
    .map((pair) => pair.margin)
    .filter((value) => value !== null);
  return margins.length ? number(Math.min(...margins)) : NONE;
}

function figures(result) {
  const { training, n_support, pairs } = result.model ?? {};
  if (!training)
    return ["Accuracy", "Margin", "Support vectors", "Trained in"].map((name) => [name, NONE]);
  const middle = n_support
    ? [
        [pairs ? "Least margin" : "Margin", svmMargin(result.model)],
        ["Support vectors", count(n_support), `of ${count(training.n_points)}`],
      ]
    : [
        ["Margin", clearance(result)],
        result.rival
          ? ["SVM's margin", clearance(result.rival)]
          : ["Updates", count(training.updates)],
      ];
  // Rounded down, so that 100% means no mistakes.
  const accuracy = Math.floor(training.accuracy * 1000 + 1e-9) / 10;
  return [["Accuracy", `${accuracy}%`], ...middle, ["Trained in", ...duration(training.seconds)]];
}

/** A fit that didn't converge says so itself, in its warnings. */
function outcome({ converged, epochs, duality_gap }) {
  if (!converged) return [];
  if (epochs) return [`It converged: epoch ${count(epochs)} had no mistakes.`];
  return [
    `This is the exact optimum: the duality gap over all points is ${number(duality_gap, 1)}.`,
  ];
}

function origin({ saved, source, points }) {
  if (!source) return [];
  const isSample = source.rows > source.shown;
  if (!saved)
    return isSample || source.features > 2
      ? [`Trained on the ${count(points.length)} points on show, in two features.`]
      : [];
  const columns = saved.model.input?.columns ?? [];
  const filled = columns.reduce((sum, column) => sum + column.filled, 0);
  const dates = columns.slice(0, 2).filter(({ kind }) => kind === "date");
  return [
    `Saved as “${saved.model.name ?? saved.model.id}”.`,
    ...(filled ? [`Empty cells that were filled in: ${count(filled)}.`] : []),
    ...dates.map(({ name }) => `“${name}” is in days since 1970-01-01.`),
    ...(isSample
      ? [`The plot shows ${count(source.shown)} of its ${count(source.rows)} rows.`]
      : []),
    ...(source.features > 2
      ? [
          `This is a slice: the first two of ${count(source.features)} features, with the rest at their means.`,
        ]
      : []),
  ];
}

function notes({ scene, model, boundary }) {
  if (!model) return [];
  const isFlat = !boundary.line && model.weights;
  return [
    ...origin(scene),
    ...(isFlat ? [boundary.reason] : []),
    ...outcome(model.training ?? {}),
    ...model.warnings,
  ];
}

const term = (value) => `${value < 0 ? "−" : "+"} ${number(Math.abs(value))}`;

function headline({ model, boundary, problem }, replay) {
  if (replay)
    return `${number(replay.weights[0])}x ${term(replay.weights[1])}y ${term(replay.bias)} = 0`;
  if (!model) return problem ? "No boundary" : "Add points of two classes";
  if (boundary.line) return withMinus(boundary.line.equation);
  if (model.pairs) return `${model.classes.length} classes, one against one`;
  return model.weights ? "No line" : `Σ αᵢ yᵢ k(xᵢ, x) ${term(model.bias)} = 0`;
}

function message({ problem, culprits }) {
  if (problem?.code !== "not_separable" || !culprits.length) return problem?.message ?? "";
  return `No hard margin exists: the ${culprits.length} circled points alone can't be separated. Move one, or turn off Hard margin.`;
}

function draw({ result }) {
  if (!result) return;
  byId("figures").replaceChildren(
    ...figures(result).map(([name, value, unit = ""]) =>
      html("div", {}, html("dt", {}, name), html("dd", {}, `${value} `, html("small", {}, unit))),
    ),
  );
  byId("notes").replaceChildren(...notes(result).map((note) => html("li", {}, note)));
  // Setting the same text again would have a screen reader repeat it throughout a drag.
  if (byId("problem").textContent !== message(result))
    byId("problem").textContent = message(result);
  const svm = result.rival ?? result;
  byId("legend-rival").hidden = !result.rival;
  byId("legend-margin").hidden = !svm.boundary?.paths.some(({ level }) => level);
  byId("legend-ring").hidden = !svm.vectors?.size;
}

export function startReadout() {
  watch(["result"], draw);
  watch(
    ["result", "replay"],
    ({ result, replay }) => (byId("equation").textContent = result && headline(result, replay)),
  );
}
