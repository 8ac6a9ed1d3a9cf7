// Adding, dragging and removing points, and moving the view, with a mouse, a pen or fingers.

import { byId } from "../app/dom.js";
import { addPoint, movePoint, removePoint } from "../app/scene.js";
import { ERASER, state, update } from "../app/store.js";
import { pan, zoom } from "./framing.js";
import { viewport } from "./viewport.js";

const REACH = { mouse: 11, other: 20 };
const WOBBLE = 4;
const TAP_SHOWS_MS = 3000;

/** While a button is down: where it went down, and the point that it holds. */
let press = null;
/** Where each pointer that is down was last seen. */
const places = new Map();
let letGo = null;

function pixels({ clientX, clientY }) {
  const { left, top } = byId("plot").getBoundingClientRect();
  return [clientX - left, clientY - top];
}

const apart = ([x, y], [otherX, otherY]) => Math.hypot(x - otherX, y - otherY);

function pointAt(event) {
  const [view, place] = [viewport(state), pixels(event)];
  let [nearest, distance] = [null, REACH[event.pointerType] ?? REACH.other];
  for (const point of state.scene.points.filter(view.shows)) {
    const away = apart(view.toPixels(point.x, point.y), place);
    if (away <= distance) [nearest, distance] = [point.id, away];
  }
  return nearest;
}

function down(event) {
  const id = pointAt(event);
  if (event.button === 2 && id) removePoint(id);
  if (event.button !== 0) return;
  clearTimeout(letGo);
  if (event.isPrimary) places.clear();
  places.set(event.pointerId, pixels(event));
  byId("plot").setPointerCapture(event.pointerId);
  const held = state.scene.isPicture ? null : id;
  const isErasing = state.brush === ERASER;
  press = event.isPrimary ? { held, isErasing, start: pixels(event), moved: false } : null;
  update({ picked: press && id });
  if (press?.isErasing && id) removePoint(id, press);
}

function move(event) {
  const [before, now] = [places.get(event.pointerId), pixels(event)];
  if (!before) return update({ picked: pointAt(event) });
  if (press && !(press.moved ||= apart(press.start, now) > WOBBLE)) return;
  places.set(event.pointerId, now);
  const [, otherFinger] = [...places].find(([id]) => id !== event.pointerId) ?? [];
  if (otherFinger) pinch(otherFinger, before, now);
  else if (press?.isErasing) erase(pointAt(event));
  else if (press?.held) movePoint(press.held, viewport(state).toData(...now), press);
  else if (event.pointerType !== "touch" || state.isZoomed)
    pan([now[0] - before[0], now[1] - before[1]]);
}

const erase = (id) => id && removePoint(id, press);

/** Zooms by the change in the fingers' distance, and follows the place between them. */
function pinch(still, before, now) {
  zoom(
    Math.max(apart(still, now), 1) / Math.max(apart(still, before), 1),
    [0, 1].map((axis) => (still[axis] + before[axis]) / 2),
  );
  pan([0, 1].map((axis) => (now[axis] - before[axis]) / 2));
}

function up(event) {
  const isTap = event.type === "pointerup" && press && !press.moved;
  if (isTap && !press.held && !press.isErasing) {
    const [view, [x, y]] = [viewport(state), press.start];
    if (x >= view.left && y <= view.height) addPoint(view.toData(x, y));
  }
  // A finger never hovers away, so what it picked is let go here.
  if (event.pointerType === "touch")
    letGo = setTimeout(update, isTap ? TAP_SHOWS_MS : 0, { picked: null });
  places.delete(event.pointerId);
  press = null;
}

/** The wheel scrolls the page, unless Ctrl is held (as in a pinch) or the plot was clicked. */
function wheel(event) {
  const canScroll = document.documentElement.scrollHeight > innerHeight;
  if (canScroll && !event.ctrlKey && !event.metaKey && document.activeElement !== byId("plot"))
    return;
  event.preventDefault();
  zoom(Math.exp(-Math.min(Math.max(event.deltaY, -30), 30) / 150), pixels(event));
}

export function startPointer() {
  const on = (type, handle) =>
    byId("plot").addEventListener(type, (event) => state.frame && handle(event), {
      passive: false,
    });
  on("pointerdown", down);
  on("pointermove", move);
  on("pointerup", up);
  on("pointercancel", up);
  on("pointerleave", (event) => event.pointerType === "touch" || update({ picked: null }));
  on("contextmenu", (event) => event.preventDefault());
  on("wheel", wheel);
  // One finger drags a point, and two move the view. Until they have, a finger scrolls the page.
  on("touchstart", (event) => (press?.held || places.size > 1) && event.preventDefault());
}
