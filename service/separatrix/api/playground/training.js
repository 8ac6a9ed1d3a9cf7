// Keeps `state.result` in step with the scene. A result names points by ID, not by row, so it
// still fits while the next one is on its way.

import { call } from "./api.js";
import { latest } from "./latest.js";
import { requestBody } from "./scene.js";
import { state, update, watch } from "./store.js";
import { viewport } from "./viewport.js";

const MOST_VECTORS = 100_000;

async function resultOf(scene, window, signal) {
  if (!scene.saved && new Set(scene.points.map(({ label }) => label)).size < 2) return { scene };
  try {
    const [result, rival] = await Promise.all([
      scene.saved ? stored(scene, window, signal) : preview(scene, window, signal),
      scene.settings.algorithm === "perceptron" && scene.settings.compare
        ? widest(scene, window, signal)
        : null,
    ]);
    return { ...result, scene, rival };
  } catch (problem) {
    return { scene, problem, culprits: problem.rows?.map((row) => scene.points[row].id) };
  }
}

async function preview(scene, window, signal) {
  const reply = await call("preview", {
    json: requestBody(scene),
    query: { ...window, predictions: true },
    signal,
  });
  const vectors = reply.support_vectors?.items ?? [];
  return {
    ...reply,
    vectors: new Map(vectors.map((vector) => [scene.points[vector.index].id, vector])),
  };
}

/** The SVM to lay over a perceptron: the widest margin if there is one, or else a soft one. */
function widest(scene, window, signal) {
  const svm = (hard_margin) =>
    preview(
      {
        ...scene,
        settings: { ...scene.settings, algorithm: "svm", kernel: "linear", hard_margin },
      },
      window,
      signal,
    );
  return svm(true).catch((problem) =>
    problem.code === "not_separable" ? svm(false) : Promise.reject(problem),
  );
}

async function stored({ saved: { model, rows }, points }, window, signal) {
  const path = `models/${model.id}`;
  const [boundary, support, predictions] = await Promise.all([
    call(`${path}/boundary`, { query: window, signal }),
    model.n_support
      ? call(`${path}/support-vectors`, { query: { limit: MOST_VECTORS }, signal })
      : { items: [] },
    rows.length ? call(`${path}/predict`, { json: { points: rows }, signal }) : null,
  ]);
  const byPlace = new Map(
    support.items.map((vector) => [`${vector.point} ${vector.label}`, vector]),
  );
  const found = points.map(({ id, label }, row) => [id, byPlace.get(`${rows[row]} ${label}`)]);
  return { model, boundary, predictions, vectors: new Map(found.filter(([, vector]) => vector)) };
}

export function startTraining() {
  const refresh = latest(
    async (signal) => ({
      size: state.size,
      ...(await resultOf(state.scene, viewport(state).window, signal)),
    }),
    (result) => update({ result }),
  );
  watch(["scene", "size"], refresh);
}
