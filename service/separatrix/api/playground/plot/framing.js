// Which part of the plane is in view. It holds every point, until the user pans or zooms.

import { byId, onClick, say } from "../app/dom.js";
import { counted } from "../app/format.js";
import { state, update, watch } from "../app/store.js";
import { resized, shifted, SQUARE, viewport } from "./viewport.js";

const PADDING = 0.04;
const MOST_ZOOM = 1000;
export const ZOOM_STEP = 1.5;

const marked = ({ scene, probe }) => [...scene.points, ...(probe ? [probe] : [])];

/** The scene's own window, made large enough for every point. */
function fitted() {
  const frame = { ...(state.scene.window ?? SQUARE) };
  for (const axis of ["x", "y"]) {
    const values = marked(state).map((point) => point[axis]);
    const [low, high] = [`${axis}_min`, `${axis}_max`];
    const reach = Math.max(frame[high], ...values) - Math.min(frame[low], ...values);
    frame[low] = Math.min(frame[low], Math.min(...values) - PADDING * reach);
    frame[high] = Math.max(frame[high], Math.max(...values) + PADDING * reach);
  }
  return frame;
}

export const fit = () => update({ frame: fitted(), isZoomed: false });

/** Magnify by `factor` about a place in pixels, the middle by default. */
export function zoom(factor, place) {
  const [{ window, shares }, whole] = [viewport(state), fitted()];
  const magnified = (factor * (whole.x_max - whole.x_min)) / (window.x_max - window.x_min);
  if (factor > 1 ? magnified > MOST_ZOOM : magnified < 1 / MOST_ZOOM) return;
  const frame = resized(window, [1 / factor, 1 / factor], place && shares(...place));
  update({ frame, isZoomed: true });
}

export function pan([right, down]) {
  const { window, width, height } = viewport(state);
  update({ frame: shifted(window, [right / width, down / height]), isZoomed: true });
}

function outOfView() {
  const { shows } = viewport(state);
  return marked(state).filter((point) => !shows(point)).length;
}

let fittedFor = {};

/** An edit within the view leaves it still, or the plane would slide from under the pointer. */
function keepInView({ scene: { window }, size, probe, frame, isZoomed }) {
  const isSame = Object.entries({ window, size, probe }).every(
    ([key, now]) => fittedFor[key] === now,
  );
  fittedFor = { window, size, probe };
  if (!frame || (!isZoomed && (!isSame || outOfView()))) fit();
}

function draw({ isZoomed }) {
  const hidden = outOfView();
  say("out-of-view", hidden ? `${counted(hidden, "point")} out of view` : "");
  byId("fit").disabled = !isZoomed;
  byId("plot").classList.toggle("zoomed", isZoomed);
}

export function startFraming() {
  watch(["scene", "size", "probe"], keepInView);
  watch(["scene", "size", "probe", "frame"], draw);
  onClick("zoom-in", () => zoom(ZOOM_STEP));
  onClick("zoom-out", () => zoom(1 / ZOOM_STEP));
  onClick("fit", fit);
}
