// All that the pointer does, by keyboard.

import { byId } from "./dom.js";
import { addPoint, movePoint, pickedPoint, removePoint } from "./scene.js";
import { ERASER, redo, state, undo, update } from "./store.js";
import { toggleEraser } from "./toolbar.js";
import { clamped, viewport } from "./viewport.js";

const ARROWS = { arrowleft: [-1, 0], arrowright: [1, 0], arrowup: [0, -1], arrowdown: [0, 1] };

function nudge([right, down], pixels) {
  const [view, point] = [viewport(state), pickedPoint()];
  if (point) {
    const [x, y] = view.toPixels(point.x, point.y);
    movePoint(point.id, view.toData(x + right * pixels, y + down * pixels), `nudge ${point.id}`);
  } else {
    const [x, y] = state.cursor;
    update({
      cursor: [
        clamped(x + (right * pixels) / view.width),
        clamped(y + (down * pixels) / view.height),
      ],
    });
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
  escape: () => update({ picked: null }),
};

function onPlotKey(event) {
  const key = event.key.toLowerCase();
  if (!state.scene || event.ctrlKey || event.metaKey || event.altKey) return;
  if (key in ARROWS) nudge(ARROWS[key], event.shiftKey ? 50 : 10);
  else if (key in COMMANDS) COMMANDS[key]();
  else if (key >= 1 && key <= state.scene.classes.length) update({ brush: key - 1 });
  else return;
  event.preventDefault();
}

function onPageKey(event) {
  if (!(event.ctrlKey || event.metaKey) || document.querySelector("dialog[open]")) return;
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
