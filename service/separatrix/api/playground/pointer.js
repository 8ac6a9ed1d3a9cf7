// Adding, dragging and removing points with a mouse, a pen or a finger.

import { byId } from "./dom.js";
import { addPoint, movePoint, removePoint } from "./scene.js";
import { ERASER, state, update } from "./store.js";
import { viewport } from "./viewport.js";

const REACH = { mouse: 11, other: 20 };
const WOBBLE = 4;

/** While a button is down: where it went down, and the point that it holds. */
let press = null;

function pixels({ clientX, clientY }) {
  const { left, top } = byId("plot").getBoundingClientRect();
  return [clientX - left, clientY - top];
}

const apart = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);

function pointAt(event) {
  const [view, place] = [viewport(state), pixels(event)];
  let [nearest, distance] = [null, REACH[event.pointerType] ?? REACH.other];
  for (const { id, x, y } of state.scene.points) {
    const away = apart(view.toPixels(x, y), place);
    if (away <= distance) [nearest, distance] = [id, away];
  }
  return nearest;
}

function down(event) {
  if (!event.isPrimary) return;
  const id = pointAt(event);
  if (event.button === 2 && id) removePoint(id);
  if (event.button !== 0) return;
  press = { id, start: pixels(event), moved: false };
  byId("plot").setPointerCapture(event.pointerId);
  update({ picked: id });
  if (state.brush === ERASER && id) removePoint(id, press);
}

function move(event) {
  if (!event.isPrimary) return;
  if (!press) return update({ picked: pointAt(event) });
  press.moved ||= apart(press.start, pixels(event)) > WOBBLE;
  if (!press.moved) return;
  const id = state.brush === ERASER ? pointAt(event) : press.id;
  if (id && state.brush === ERASER) removePoint(id, press);
  else if (id) movePoint(id, viewport(state).toData(...pixels(event)), press);
}

function up(event) {
  if (!event.isPrimary || !press) return;
  const [view, [x, y]] = [viewport(state), press.start];
  const isInside = x >= view.left && y <= view.height;
  if (isInside && !press.id && !press.moved && state.brush !== ERASER) addPoint(view.toData(x, y));
  press = null;
}

export function startPointer() {
  const on = (type, handle) =>
    byId("plot").addEventListener(type, (event) => state.scene && handle(event), {
      passive: false,
    });
  on("pointerdown", down);
  on("pointermove", move);
  on("pointerup", up);
  on("pointercancel", () => (press = null));
  on("pointerleave", (event) => event.pointerType === "touch" || update({ picked: null }));
  on("contextmenu", (event) => event.preventDefault());
  // A finger on a point drags it. Anywhere else, it scrolls the page.
  on("touchstart", (event) => press?.id && event.preventDefault());
}
