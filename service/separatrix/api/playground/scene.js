// A scene is points and settings. This file makes scenes, and edits the one on show.

import { show, state } from "./store.js";

export const DEFAULT_SETTINGS = {
  algorithm: "svm",
  kernel: "linear",
  hard_margin: false,
  C: 1,
  gamma: 0.3,
  degree: 3,
  coef0: 1,
  variant: "pocket",
  max_epochs: 100,
  compare: false,
  scaling: "none",
};

let lastId = 0;

export const makePoint = (x, y, label) => ({ id: ++lastId, x, y, label });

export function makeScene(parts) {
  const known = Object.entries(parts.settings ?? {}).filter(
    ([name, value]) => name in DEFAULT_SETTINGS && typeof value === typeof DEFAULT_SETTINGS[name],
  );
  return {
    points: [],
    classes: ["A", "B", "C"],
    /** The user's own data fills its window. Without one, both axes have the same scale. */
    window: null,
    axisNames: null,
    preset: null,
    /** The saved model on show, until something is edited. */
    saved: null,
    /** Where the points came from: `{rows, features, upload}`. */
    source: null,
    ...parts,
    settings: { ...DEFAULT_SETTINGS, ...Object.fromEntries(known) },
  };
}

/** The names of the settings that apply, given the others. */
export function applicable({ algorithm, kernel, hard_margin }) {
  if (algorithm === "perceptron")
    return ["algorithm", "variant", "max_epochs", "compare", "scaling"];
  const ofKernel = { linear: [], rbf: ["gamma"], poly: ["gamma", "degree", "coef0"] }[kernel] ?? [];
  return [
    "algorithm",
    "kernel",
    "hard_margin",
    ...(hard_margin ? [] : ["C"]),
    ...ofKernel,
    "scaling",
  ];
}

/** The settings as the API takes them. */
export function requestSettings(settings) {
  const sent = applicable(settings).filter(
    (name) => name !== "compare" && settings[name] !== false,
  );
  return Object.fromEntries(sent.map((name) => [name, settings[name]]));
}

export const requestBody = ({ points, settings }) => ({
  points: points.map(({ x, y }) => [x, y]),
  labels: points.map(({ label }) => label),
  ...requestSettings(settings),
});

export function changeSettings(changes, gesture) {
  show({ ...state.scene, saved: null, settings: { ...state.scene.settings, ...changes } }, gesture);
}

export function changePoints(points, gesture) {
  show({ ...state.scene, saved: null, preset: null, points }, gesture);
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
