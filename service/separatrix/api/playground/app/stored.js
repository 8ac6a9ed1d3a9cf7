// Fetches what the page shows of a saved model.

import { call, modelPath } from "./api.js";
import { makePoint } from "./scene.js";
import { DRAWING_SETTINGS, FILE_SETTINGS, knownSettings } from "./settings.js";

const MOST_VECTORS = 100_000;
const LEAST_FIDELITY = 0.6;

/** Whether the points on show are all that the model was trained on, just as they were given. */
export const isWholePlane = ({ model, points, rows }) =>
  model?.n_features === 2 && points.length > 0 && points.length === rows;

/** Each kind of mistake on unseen rows, the commonest first. */
export function mistakesOf(validation) {
  const { classes, confusion_matrix } = validation ?? {};
  return (confusion_matrix ?? [])
    .flatMap((counts, at) =>
      counts.map((rows, other) => ({ rows, truth: classes[at], guess: classes[other] })),
    )
    .filter(({ rows, truth, guess }) => rows && truth !== guess)
    .sort((one, other) => other.rows - one.rows);
}

/** Many classes seldom fit one plane. The pair that is hardest to tell apart is shown instead. */
function firstView({ classes, validation }, { fidelity }) {
  if (classes.length <= 2 || (fidelity ?? 1) >= LEAST_FIDELITY) return {};
  const [worst] = mistakesOf(validation);
  return { classes: worst ? [worst.truth, worst.guess] : classes.slice(0, 2) };
}

/** The parts of a model's scene that the server holds. */
export async function load(scene, signal) {
  const { modelId, trainedWith } = scene;
  const get = (part, query) => call(modelPath(modelId, part), { query, signal });
  const [model, sample, boundary] = await Promise.all([
    scene.model ?? get(),
    get("sample", scene.view ?? {}),
    get("boundary", { ...scene.view, resolution: 2 }),
  ]);
  const view = scene.view ?? firstView(model, boundary.view);
  if (view.classes && !scene.view) return load({ ...scene, model, view }, signal);
  const points = sample.places.map(([x, y], row) => ({
    ...makePoint(x, y, sample.labels[row]),
    predicted: sample.predicted[row],
    isSupport: sample.support[row],
  }));
  const rows = sample.total;
  const isPicture = Boolean(model.input ?? trainedWith) || !isWholePlane({ model, points, rows });
  const settings = knownSettings(model.settings, isPicture ? FILE_SETTINGS : DRAWING_SETTINGS);
  const hasTitles = model.feature_names || model.n_features > 2;
  return {
    modelId: model.id,
    model,
    points,
    rows,
    isPicture,
    view,
    classes: view.classes ?? model.classes,
    window: boundary.window,
    axisNames: hasTitles ? boundary.view.axis_titles : null,
    ...(!trainedWith && { settings, trainedWith: settings }),
  };
}

/** A result like a preview's. Only a drawing's has each point's score and alpha. */
export async function storedResult({ model, points, view, isPicture }, window, signal) {
  const ask = (part, options) => call(modelPath(model.id, part), { ...options, signal });
  const geometry = ask("boundary", { query: { ...window, ...view } });
  if (isPicture) {
    const vectors = points.filter(({ isSupport }) => isSupport).map(({ id }) => [id, null]);
    return { model, boundary: await geometry, vectors: new Map(vectors) };
  }
  const [boundary, support, predictions] = await Promise.all([
    geometry,
    model.n_support ? ask("support-vectors", { query: { limit: MOST_VECTORS } }) : { items: [] },
    ask("predict", { json: { points: points.map(({ x, y }) => [x, y]) } }),
  ]);
  const byPlace = new Map(
    support.items.map((vector) => [`${vector.point} ${vector.label}`, vector]),
  );
  const found = points.map(({ id, x, y, label }) => [id, byPlace.get(`${[x, y]} ${label}`)]);
  return { model, boundary, predictions, vectors: new Map(found.filter(([, vector]) => vector)) };
}
