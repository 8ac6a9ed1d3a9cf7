// Keeps `state.result` in step with the scene. A result names points by ID, not by row, so it
// still fits while the next one is on its way.

import { viewport } from "../plot/viewport.js";
import { call } from "./api.js";
import { latest } from "./latest.js";
import { isLoading, loseModel, requestBody } from "./scene.js";
import { amend, askAgain, state, update, watch } from "./store.js";
import { load, storedResult } from "./stored.js";

const DELAYS_MS = { slow: 300, silent: 5000 };
const RETRY_MS = 2000;
const INPUTS = ["scene", "size", "frame", "revision"];

export const isCurrent = ({ result }) => INPUTS.every((key) => result?.[key] === state[key]);

async function resultOf(scene, window, signal) {
  if (isLoading(scene)) return { loaded: await load(scene, signal) };
  if (!scene.modelId && new Set(scene.points.map(({ label }) => label)).size < 2)
    return { problem: scene.problem };
  const { algorithm, compare } = scene.settings;
  const [result, rival] = await Promise.all([
    (scene.modelId ? storedResult : preview)(scene, window, signal),
    algorithm === "perceptron" && compare ? widest(scene, window, signal) : null,
  ]);
  return { ...result, rival };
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
  const svm = (hard_margin) => {
    const settings = { ...scene.settings, algorithm: "svm", kernel: "linear", hard_margin };
    return preview({ ...scene, settings }, window, signal);
  };
  return svm(true).catch((problem) =>
    problem.code === "not_separable" ? svm(false) : Promise.reject(problem),
  );
}

async function fetchResult(signal) {
  const inputs = Object.fromEntries(INPUTS.map((key) => [key, state[key]]));
  const { scene } = inputs;
  const outcome = await resultOf(scene, viewport(state).window, signal).catch((problem) => ({
    problem,
    culprits: problem.rows?.map((row) => scene.points[row]?.id),
  }));
  return { ...outcome, ...inputs };
}

let retry = null;

function deliver(result) {
  const { scene, loaded, problem } = result;
  const isRefused = scene.modelId && ["not_found", "unauthorized"].includes(problem?.code);
  clearTimeout(retry);
  if (problem?.isPassing) retry = setTimeout(askAgain, RETRY_MS);
  if (loaded) {
    if (isLoading(state.scene)) amend(loaded);
  } else if (isRefused && state.scene.model) loseModel();
  else update({ result });
}

/** Keeps `state.delay`. The clock starts again at each result, so a brisk drag isn't marked. */
function watchDelay() {
  let [timers, timed] = [[], null];
  watch([...INPUTS, "result"], ({ result }) => {
    if (timers.length && result === timed && !isCurrent(state)) return;
    timers.forEach(clearTimeout);
    [timers, timed] = [[], result];
    if (isCurrent(state)) return update({ delay: null });
    timers = Object.entries(DELAYS_MS).map(([delay, wait]) => setTimeout(update, wait, { delay }));
  });
}

export function startResults() {
  const refresh = latest(fetchResult, deliver);
  let asked = {};
  watch(INPUTS, () => {
    if (INPUTS.every((key) => asked[key] === state[key])) return;
    const isNewSubject = asked.scene?.subject !== state.scene.subject;
    asked = { ...state };
    refresh(isNewSubject);
  });
  watchDelay();
  // A saved model may be deleted from another tab.
  document.addEventListener("visibilitychange", () => {
    if (!document.hidden && state.scene?.modelId) askAgain();
  });
}
