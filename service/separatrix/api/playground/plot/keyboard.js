// All that the pointer does, by keyboard.

import { byId } from "../app/dom.js";
import { addPoint, movePoint, pickedPoint, removePoint } from "../app/scene.js";
import { ERASER, redo, state, undo, update } from "../app/store.js";
import { fit, pan, zoom, ZOOM_STEP } from "./framing.js";
import { toggleEraser } from "./toolbar.js";
import { clamped, viewport } from "./viewport.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

function nudge([right, down], pixels) {
  const [view, point] = [viewport(state), pickedPoint()];
  if (state.scene.isPicture) pan([-right * pixels, -down * pixels]);
  else if (point) {
    const [x, y] = view.toPixels(point.x, point.y);
    movePoint(point.id, view.toData(x + right * pixels, y + down * pixels), `nudge ${point.id}`);
  } else {
    const [x, y] = state.cursor;
    const wanted = [x + (right * pixels) / view.width, y + (down * pixels) / view.height];
    const cursor = wanted.map((share) => clamped(share));
    update({ cursor });
    const isAtEdge = cursor.some((share, axis) => share !== wanted[axis]);
    if (isAtEdge) pan([-right * pixels, -down * pixels]);
  }
}

function pick(step) {
  const { points } = state.scene;
  const position = points.indexOf(pickedPoint());
  update({
    picked: points.at((position < 0 ? Math.min(step, 0) : position + step) % points.length)?.id,
  });
}

function remove() {
  if (pickedPoint()) removePoint(state.picked);
}

function enter() {
  if (state.brush === ERASER) return remove();
  const { toData, left, width, height } = viewport(state);
  update({ picked: null });
  addPoint(toData(left + state.cursor[0] * width, state.cursor[1] * height));
}

const COMMANDS = {
  enter,
  " ": enter,
  delete: remove,
  backspace: remove,
  n: () => pick(1),
  p: () => pick(-1),
  e: toggleEraser,
  "+": () => zoom(ZOOM_STEP),
  "=": () => zoom(ZOOM_STEP),
  "-": () => zoom(1 / ZOOM_STEP),
  0: fit,
  escape: () => update({ picked: null }),
};

function onPlotKey(event) {
  const key = event.key.toLowerCase();
  if (!state.frame || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key in ARROWS) nudge(ARROWS[key], event.shiftKey ? 50 : 10);
  else if (key in COMMANDS) COMMANDS[key]();
  else if (key >= 1 && key <= state.scene.classes.length) update({ brush: key - 1 });
  else return;
  event.preventDefault();
}

function onPageKey(event) {
  const isTyping = event.target.matches("textarea, .field input");
  if (!(event.ctrlKey || event.metaKey) || isTyping || document.querySelector("dialog[open]"))
    return;
  const command = { z: event.shiftKey ? redo : undo, y: redo }[event.key.toLowerCase()];
  if (!command) return;
  event.preventDefault();
  command();
}

export function startKeyboard() {
  byId("plot").addEventListener("keydown", onPlotKey);
  byId("plot").addEventListener("blur", () => update({ picked: null }));
  document.addEventListener("keydown", onPageKey);
}
