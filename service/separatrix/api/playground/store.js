// All that the page shows. Values are replaced, never changed, so a change is seen by identity.

export const state = {
  /** What the user has made, and what undo brings back: see scene.js. */
  scene: null,
  /** The plot's size in pixels. */
  size: null,
  /** What the server made of a scene: see training.js. */
  result: null,
  /** The position among the scene's classes that new points get, or ERASER. */
  brush: 0,
  /** The ID of the point under the pointer, or picked by keyboard. */
  picked: null,
  /** Where the keyboard would add a point, as shares of the plot's width and height. */
  cursor: [0.5, 0.5],
  /** The perceptron update on show in place of the result. */
  replay: null,
  past: [],
  future: [],
};

export const ERASER = -1;
const MOST_UNDOS = 200;
const watchers = [];

/** Call `react` whenever one of `keys` changes, once there is a scene and room to draw it. */
export function watch(keys, react) {
  watchers.push({ keys, react });
}

export function update(changes) {
  const wasReady = state.scene && state.size;
  const changed = Object.keys(changes).filter((key) => state[key] !== changes[key]);
  Object.assign(state, changes);
  if (!state.scene || !state.size) return;
  for (const { keys, react } of watchers) {
    if (!wasReady || keys.some((key) => changed.includes(key))) react(state);
  }
}

let lastGesture = null;

/** Show another scene. Calls with the same `gesture`, such as one drag, are undone together. */
export function show(scene, gesture = null) {
  const continues = !state.scene || (gesture !== null && gesture === lastGesture);
  lastGesture = gesture;
  enter(scene, continues ? state.past : [...state.past.slice(-MOST_UNDOS), state.scene], []);
}

export function undo() {
  lastGesture = null;
  if (state.past.length)
    enter(state.past.at(-1), state.past.slice(0, -1), [state.scene, ...state.future]);
}

export function redo() {
  lastGesture = null;
  if (state.future.length)
    enter(state.future[0], [...state.past, state.scene], state.future.slice(1));
}

function enter(scene, past, future) {
  update({
    scene,
    past,
    future,
    replay: null,
    brush: Math.min(state.brush, scene.classes.length - 1),
  });
}
