// All that the page shows. Values are replaced, never changed, so a change is seen by identity.

export const state = {
  /** What the user has made or opened, and what undo brings back: see scene.js. */
  scene: null,
  /** What the server made of this scene, or of an earlier one of its subject: see results.js. */
  result: null,
  /** How long the result has been behind: null, "slow" or "silent". */
  delay: null,
  /** Raised to have the server asked again, when its answer may have changed. */
  revision: 0,
  /** The plot's size in pixels. */
  size: null,
  /** The part of the plane that is kept in view: see framing.js. */
  frame: null,
  /** Whether the user chose the frame. Otherwise it follows the points. */
  isZoomed: false,
  /** The position among the scene's classes that new points get, or ERASER. */
  brush: 0,
  /** The ID of the point under the pointer, or picked by keyboard. */
  picked: null,
  /** Where the keyboard would add a point, as shares of the plot's width and height. */
  cursor: [0.5, 0.5],
  /** The perceptron update on show in place of the result. */
  replay: null,
  /** The row that was typed in, as `{x, y, label}` on the plot. */
  probe: null,
  /** The names that stand for the saved model on show, the newest first. */
  aliases: [],
  /** The training of a file that is under way: see jobs.js. */
  job: null,
  /** A file that could not be trained on, as `{upload, settings, problem}`. */
  refusal: null,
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

/** Call `react` whenever `select(state)` gives another value. */
export function watchValue(keys, select, react) {
  let last = {};
  watch(keys, () => {
    const value = select(state);
    if (value !== last) react((last = value));
  });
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

export const askAgain = () => update({ revision: state.revision + 1 });

let lastGesture = null;

/** Show another scene. Calls with the same `gesture`, such as one drag, are undone together. */
export function show(scene, gesture = null) {
  const continues = !state.scene || (gesture !== null && gesture === lastGesture);
  lastGesture = gesture;
  enter(scene, continues ? state.past : [...state.past.slice(-MOST_UNDOS), state.scene], []);
}

/** Change the scene in a way that is no step to undo. */
export const amend = (changes) => enter({ ...state.scene, ...changes }, state.past, state.future);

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

/** Whatever belongs to one subject is dropped here, so that it is never shown with another. */
function enter(scene, past, future) {
  const isNew = scene.subject !== state.scene?.subject;
  const keepsBrush =
    state.brush === ERASER ? !isNew && scene.points.length : state.brush < scene.classes.length;
  update({
    ...(isNew && { result: null, frame: null, isZoomed: false, picked: null }),
    ...((isNew || !scene.model) && { probe: null }),
    scene,
    past,
    future,
    replay: null,
    brush: keepsBrush ? state.brush : 0,
  });
}
