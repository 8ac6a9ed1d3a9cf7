// The result in words and figures. All of it describes one thing: the line or the model on show.

import { byId, html, listItems, say } from "../app/dom.js";
import {
  count,
  counted,
  duration,
  modelRecipe,
  number,
  percent,
  titleOf,
  withMinus,
} from "../app/format.js";
import { isLoading } from "../app/scene.js";
import { isOutdated } from "../app/settings.js";
import { watch, watchValue } from "../app/store.js";
import { inDrawingWords, inPageWords } from "../app/wording.js";
import { FAITHFUL } from "../plot/views.js";

const NONE = "–";
const VARIANTS = {
  pocket:
    "Pocket keeps the line that made the fewest mistakes, which need not be the last update's.",
  averaged: "Averaged gives the mean of all the lines on the way, so it is not the last update's.",
};

/** How near the boundary comes to a point, if every point is on its right side. */
function clearance({ model, predictions }) {
  const distances = model.training?.accuracy === 1 ? predictions?.distances : null;
  return distances
    ? number(distances.reduce((least, next) => Math.min(least, Math.abs(next)), Infinity))
    : NONE;
}

/** A line's margin is in the plot's units, whatever scaling it was trained with. */
function svmMargin(model) {
  const planes = model.pairs ?? [model];
  const margins = planes
    .map(({ weights, margin }) => (weights ? 1 / Math.hypot(...weights) : margin))
    .filter(Number.isFinite);
  const unit = planes[0].weights ? "" : "in kernel space";
  return margins.length ? [number(Math.min(...margins)), unit] : [NONE];
}

function drawingFigures(result) {
  const { training, n_support, pairs } = result.model;
  const middle = n_support
    ? [
        [pairs ? "Least margin" : "Margin", ...svmMargin(result.model)],
        ["Support vectors", count(n_support), `of ${count(training.n_points)}`],
      ]
    : [
        ["Margin", clearance(result)],
        result.rival
          ? ["SVM's margin", clearance(result.rival)]
          : ["Updates", count(training.updates)],
      ];
  return [
    ["Accuracy", percent(training.accuracy)],
    ...middle,
    ["Trained in", ...duration(training.seconds)],
  ];
}

/** The figures of one update's line, over the points of its own two classes. */
function replayFigures({ weights: [a, b], bias, classes, position, epoch }, points) {
  const own = points.filter(({ label }) => classes.includes(label));
  const right = own.filter(
    ({ x, y, label }) => label === classes[Number(a * x + b * y + bias > 0)],
  );
  return [
    ["Accuracy", percent(right.length / own.length)],
    ["Mistakes", count(own.length - right.length), `of ${count(own.length)}`],
    ["Update", count(position + 1)],
    ["Epoch", count(epoch)],
  ];
}

const pictureFigures = ({ training, validation }) => [
  ["On unseen rows", validation ? percent(validation.accuracy) : NONE],
  ["Baseline", validation ? percent(validation.baseline_accuracy) : NONE],
  ["On training rows", training ? percent(training.accuracy) : NONE],
  ["Trained in", ...(training ? duration(training.seconds) : [NONE])],
];

function figures({ scene, result, replay }) {
  if (scene.isPicture) return pictureFigures(scene.model ?? {});
  if (replay) return replayFigures(replay, scene.points);
  if (result?.model) return drawingFigures(result);
  return ["Accuracy", "Margin", "Support vectors", "Trained in"].map((name) => [name, NONE]);
}

/** A fit that didn't converge says so itself, in its warnings. */
function outcome({ training: { converged, epochs, duality_gap }, settings }) {
  const variant = VARIANTS[settings.variant];
  const isLastUpdate = !variant || (converged && settings.variant === "pocket");
  return [
    converged && epochs && `It converged: epoch ${count(epochs)} had no mistakes.`,
    converged &&
      !epochs &&
      `This is the exact optimum: the duality gap over all points is ${number(duality_gap, 1)}.`,
    !isLastUpdate && variant,
  ];
}

function viewNotes({ model, points, rows, view, isViewChosen }, boundary) {
  if (!boundary || !points.length) return [];
  const { kind, fidelity } = boundary.view;
  const flattening = {
    slice: "The picture is a slice, with the other features at their means.",
    projection: `The picture flattens ${counted(model.n_features, "feature")}.`,
  }[kind];
  const canPair = !view.classes && model.classes.length > 2;
  const cure =
    kind === "slice" ? "Best view shows more." : canPair && "A pair of classes shows more.";
  return [
    view.classes &&
      !isViewChosen &&
      `No one picture shows all ${count(model.classes.length)} classes truly, so this one shows two.`,
    flattening &&
      `${flattening} ${percent(fidelity)} of the points lie in their predicted class's colour.`,
    fidelity < FAITHFUL && cure,
    points.length < rows && `The plot shows ${count(points.length)} of its ${count(rows)} rows.`,
  ];
}

function replayNotes({ classes: [first, second] }, { classes }) {
  const pair = `Each pair of classes has a perceptron of its own. This one parts ${first} from ${second}.`;
  return [
    classes.length > 2 && pair,
    "The circled point was on the wrong side, and moved the line to here.",
  ];
}

function notes({ scene, result, replay }) {
  const model = scene.model ?? result?.model;
  if (!model) return [];
  if (replay) return replayNotes(replay, model);
  const { boundary } = result ?? {};
  return [
    scene.model && `Saved as “${titleOf(scene.model)}”.`,
    ...(scene.isPicture ? viewNotes(scene, boundary) : outcome(model)),
    model.weights && !model.warnings.length && boundary?.reason,
    ...model.warnings.map(scene.isPicture ? inPageWords : inDrawingWords),
  ];
}

const term = (value) => `${value < 0 ? "−" : "+"} ${number(Math.abs(value))}`;

function headline({ scene, result, replay }) {
  const { model, boundary, problem } = result ?? {};
  if (replay)
    return `${number(replay.weights[0])}x ${term(replay.weights[1])}y ${term(replay.bias)} = 0`;
  if (boundary?.line && model.n_features <= 2) return withMinus(boundary.line.equation);
  if (scene.isPicture && scene.model) return modelRecipe(scene.model.settings);
  if (problem) return scene.points.length ? "No boundary" : "Nothing to show";
  if (!result) return isLoading(scene) ? "Opening…" : "Training…";
  if (!model) return "Add points of two classes";
  if (model.pairs) return `${model.classes.length} classes, one against one`;
  return model.weights ? "No line" : `Σ αᵢ yᵢ k(xᵢ, x) ${term(model.bias)} = 0`;
}

function complaint({ problem, culprits, scene }) {
  if (problem?.code === "not_found" && scene.modelId)
    return "This model isn't on the server. It was deleted, or it belongs to another key.";
  if (problem?.code !== "not_separable" || !culprits.length) return problem?.message ?? "";
  return `No hard margin exists: the ${culprits.length} circled points alone can't be separated. Move one, or turn off Hard margin.`;
}

function draw(state) {
  byId("equation").textContent = headline(state);
  byId("figures").replaceChildren(
    ...figures(state).map(([name, value, unit = ""]) =>
      html("div", {}, html("dt", {}, name), html("dd", {}, `${value} `, html("small", {}, unit))),
    ),
  );
  byId("notes").replaceChildren(...listItems(notes(state).filter(Boolean)));
  say("problem", complaint(state.result ?? {}));
}

/** Marks figures that are not those of the points and settings on show. */
function drawStaleness({ scene, result, delay }) {
  const isBehind = delay !== null && !scene.isPicture && result?.scene !== scene;
  const waiting = { slow: "Updating…", silent: "Waiting for the server…" }[delay];
  const isChanged = isOutdated(scene);
  say("staleness", isChanged ? "For the earlier settings" : (waiting ?? ""));
  document.body.classList.toggle("stale-figures", isBehind || isChanged);
  document.body.classList.toggle("stale-shapes", delay !== null);
}

/** On a small screen the figures of a model that has just opened lie below the fold. */
function revealFigures(model) {
  if (model) requestAnimationFrame(() => byId("figures").scrollIntoView({ block: "nearest" }));
}

export function startReadout() {
  watchValue(["scene"], ({ scene }) => scene.isPicture && scene.model, revealFigures);
  watch(["scene", "result", "replay"], draw);
  watch(["scene", "result", "delay"], drawStaleness);
}
