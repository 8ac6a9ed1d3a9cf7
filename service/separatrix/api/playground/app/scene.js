// A scene is a drawing, or a saved model. This file makes scenes, and edits the one on show.

import { DRAWING_SETTINGS, FILE_SETTINGS, knownSettings, requestSettings } from "./settings.js";
import { amend, show, state } from "./store.js";

let lastId = 0;

export const makePoint = (x, y, label) => ({ id: ++lastId, x, y, label });

export const makeScene = ({ settings, ...parts } = {}) => ({
  /** Shared by a scene and all its edits. */
  subject: ++lastId,
  points: [],
  classes: ["A", "B", "C"],
  settings: knownSettings(settings, DRAWING_SETTINGS),
  /** What is in view however few the points are. Null for the square that the examples fill. */
  window: null,
  axisNames: null,
  preset: null,
  /** The saved model that this scene shows. A drawing has one only until its next edit. */
  modelId: null,
  model: null,
  /** True if the points are only a picture of the model's rows: never edited or trained on. */
  isPicture: false,
  /** Why there is nothing to show. */
  problem: null,
  ...parts,
});

/** A saved model's scene, which stored.js fills in. */
export const modelScene = (modelId, { upload = null, settings = null } = {}) => ({
  ...makeScene(),
  ...unloaded(),
  settings: settings ?? FILE_SETTINGS,
  modelId,
  /** How its file was sent: see upload.js. */
  upload,
  /** The settings that gave the model. `settings` differs once the user changes one. */
  trainedWith: settings,
  /** The API's `axes` and `classes`, for the picture. */
  view: null,
  /** Whether the user chose the view. Otherwise the page may change it. */
  isViewChosen: false,
});

/** `rows` is how many rows the model was trained on. */
const unloaded = () => ({ points: [], classes: [], axisNames: null, isPicture: true, rows: null });

export const isLoading = ({ isPicture, rows }) => isPicture && rows === null;

export const changeView = (view, isViewChosen) =>
  amend({ ...unloaded(), subject: ++lastId, view, isViewChosen });

/** The model was deleted, or this key can't see it. A drawing stays, unsaved. */
export function loseModel() {
  amend({ ...(state.scene.isPicture ? unloaded() : { modelId: null }), model: null });
}

export const requestBody = ({ points, settings }) => ({
  points: points.map(({ x, y }) => [x, y]),
  labels: points.map(({ label }) => label),
  ...requestSettings(settings, false),
  // With no C to state, the server would be free to weigh the classes.
  ...(settings.algorithm === "perceptron" && { class_weight: "none" }),
});

function edit(changes, gesture) {
  const unsaved = !state.scene.isPicture && { modelId: null, model: null, problem: null };
  show({ ...state.scene, ...unsaved, ...changes }, gesture);
}

export function changeSettings(changes, gesture) {
  edit({ settings: { ...state.scene.settings, ...changes } }, gesture);
}

export function changePoints(points, gesture) {
  if (!state.scene.isPicture) edit({ preset: null, points }, gesture);
}

export function addPoint([x, y]) {
  changePoints([...state.scene.points, makePoint(x, y, state.scene.classes[state.brush])]);
}

export function movePoint(id, [x, y], gesture) {
  changePoints(
    state.scene.points.map((point) => (point.id === id ? { ...point, x, y } : point)),
    gesture,
  );
}

export function removePoint(id, gesture) {
  changePoints(
    state.scene.points.filter((point) => point.id !== id),
    gesture,
  );
}

export const pickedPoint = () => state.scene.points.find(({ id }) => id === state.picked);
