// Draws the scene and its result. All geometry comes from the server, ready to draw.

import { byId, svg } from "../app/dom.js";
import { isCurrent } from "../app/results.js";
import { pickedPoint } from "../app/scene.js";
import { ERASER, state, update, watch } from "../app/store.js";
import { axes } from "./axes.js";
import { hatch, lookOf, mark, region } from "./marks.js";
import { viewport } from "./viewport.js";

const outline = (points, view) =>
  `M${points.map(([x, y]) => view.toPixels(x, y).map((at) => at.toFixed(1))).join(" ")}`;

const strokes = (boundary, view) =>
  (boundary?.paths ?? []).map(({ level, points }) =>
    svg("path", { class: level ? "margin" : "boundary", d: outline(points, view) }),
  );

const circle = (kind, [cx, cy], r) => svg("circle", { class: kind, cx, cy, r });

let background = null;

function drawBackground({ scene, size }) {
  const view = viewport(state);
  const wanted = JSON.stringify([size, view.window, scene.axisNames, scene.classes.length]);
  if (wanted === background) return;
  background = wanted;
  for (const [name, value] of Object.entries({
    x: view.left,
    width: view.width,
    height: view.height,
  })) {
    byId("frame").setAttribute(name, value);
  }
  byId("axes").replaceChildren(...axes(view, scene.axisNames));
  byId("hatches").replaceChildren(...scene.classes.map((_, index) => hatch(index)));
}

function drawGeometry({ scene, result, replay }) {
  const view = viewport(state);
  const regions = (result?.boundary?.regions ?? []).map(({ label, polygons }) =>
    region(
      scene.classes.indexOf(label),
      polygons
        .flat()
        .map((ring) => `${outline(ring, view)}z`)
        .join(""),
    ),
  );
  const [fills, lines] = replay
    ? halfPlanes(replay, scene, view)
    : [regions, strokes(result?.boundary, view)];
  byId("regions").replaceChildren(...fills);
  byId("paths").replaceChildren(...lines);
  byId("rival").replaceChildren(...strokes(result?.rival?.boundary, view));
}

/** An update comes as bare weights, so two fixed half planes are turned and moved into place. */
function halfPlanes({ weights: [a, b], bias, classes }, scene, { window, left, width, height }) {
  const across = (a * (window.x_max - window.x_min)) / width;
  const down = (b * (window.y_min - window.y_max)) / height;
  const shift = -(a * window.x_min + b * window.y_max + bias) / Math.hypot(across, down);
  const far = 2 * (width + height);
  const place = Math.min(Math.max(shift || 0, -far / 2), far / 2);
  const matrix = new DOMMatrix().translate(left).rotateFromVector(across, down).translate(place);
  const through = (...corners) =>
    `M${corners
      .map(([x, y]) => matrix.transformPoint({ x: x * far, y: y * far }))
      .map(({ x, y }) => [x, y])
      .join(" ")}`;
  const half = (label, side) =>
    region(scene.classes.indexOf(label), through([0, -1], [side, -1], [side, 1], [0, 1]));
  return [
    [half(classes[0], -1), half(classes[1], 1)],
    [svg("path", { class: "boundary", d: through([0, -1], [0, 1]) })],
  ];
}

function drawPoints({ scene, result, replay }) {
  const view = viewport(state);
  const scale = Math.max(Math.min(1, view.width / 480, Math.sqrt(300 / scene.points.length)), 0.6);
  const vectors = (result?.rival ?? result)?.vectors;
  const culprits = replay ? [replay.cause] : (result?.culprits ?? []);
  const [marks, rings] = [[], []];
  for (const { id, x, y, label } of scene.points) {
    const place = view.toPixels(x, y);
    marks.push(mark(scene.classes.indexOf(label), ...place, scale));
    if (replay && !replay.classes.includes(label)) marks.at(-1).classList.add("aside");
    if (vectors?.has(id)) rings.push(circle("ring", place, 10 * scale));
    if (culprits.includes(id)) rings.push(circle("culprit", place, 16));
  }
  const ringStyle = {
    class: result?.rival ? "rival" : "",
    "stroke-width": rings.length > 150 ? 0.5 : 1.3,
  };
  byId("points").replaceChildren(svg("g", ringStyle, ...rings), ...marks);
}

function drawProbe({ scene, probe }) {
  if (!probe) return byId("probe").replaceChildren();
  const view = viewport(state);
  const [x, y] = view.toPixels(probe.x, probe.y);
  const index = lookOf(probe.label, scene.classes);
  const isLeft = x > view.left + view.width / 2;
  const side = { x: x + (isLeft ? -22 : 22), y, "text-anchor": isLeft ? "end" : "start" };
  const name = svg("text", { class: "probe-name", ...side }, String(probe.label));
  byId("probe").replaceChildren(circle("probe", [x, y], 15), mark(index, x, y, 1.5), name);
}

function drawPointer({ cursor, brush }) {
  const view = viewport(state);
  const point = pickedPoint();
  const [x, y] = [view.left + cursor[0] * view.width, cursor[1] * view.height];
  byId("pointer").replaceChildren(
    point
      ? circle("halo", view.toPixels(point.x, point.y), 15)
      : svg("path", { class: "crosshair", d: `M${x - 10} ${y}h20M${x} ${y - 10}v20` }),
  );
  byId("plot").classList.toggle("over-point", Boolean(point));
  byId("plot").classList.toggle("erasing", brush === ERASER);
}

export function startPlot() {
  const view = ["scene", "size", "frame"];
  watch(view, drawBackground);
  watch([...view, "result", "replay"], drawGeometry);
  watch([...view, "result", "replay"], drawPoints);
  watch([...view, "probe"], drawProbe);
  watch([...view, "picked", "cursor", "brush"], drawPointer);
  watch([...view, "result", "revision"], () =>
    byId("plot").setAttribute("aria-busy", !isCurrent(state)),
  );
  new ResizeObserver(([{ contentRect }]) =>
    update({ size: [contentRect.width, contentRect.height] }),
  ).observe(byId("canvas"));
}
