// Example scenes, the same on every visit, and the buttons that load them.

import { byId, html, revealPlot, svg } from "../app/dom.js";
import { mark } from "../plot/marks.js";
import { makePoint, makeScene } from "../app/scene.js";
import { show, state, watch } from "../app/store.js";

const polar = (radius, turns) => [
  radius * Math.cos(2 * Math.PI * turns),
  radius * Math.sin(2 * Math.PI * turns),
];
const spot = (x, y) => () => [x, y];
const strip = (x, y, toX, toY) => (share) => [x + share * (toX - x), y + share * (toY - y)];
const circle = (radius) => (share) => polar(radius, share);
const moon = (side) => (share) => {
  const [x, y] = polar(2.7, share / 2);
  return [side * (x - 1.35), side * (1.6 * y - 1)];
};

/** Each group is [label, points, scatter, the centre for each share of the group]. */
const PRESETS = {
  Separable: {
    settings: { kernel: "linear", hard_margin: true },
    groups: [
      ["A", 24, 0.6, strip(-3.6, 1.4, 2.4, 3.6)],
      ["B", 24, 0.6, strip(-2.4, -2.4, 3.8, 0.6)],
    ],
  },
  Overlapping: {
    settings: { kernel: "linear" },
    groups: [
      ["A", 40, 1.2, spot(-1.3, 1)],
      ["B", 40, 1.2, spot(1.3, -1)],
    ],
  },
  XOR: {
    settings: { kernel: "poly", degree: 2 },
    groups: [
      ["A", 18, 0.75, spot(-2.2, 2.2)],
      ["B", 18, 0.75, spot(2.2, 2.2)],
      ["A", 18, 0.75, spot(2.2, -2.2)],
      ["B", 18, 0.75, spot(-2.2, -2.2)],
    ],
  },
  Circles: {
    settings: { kernel: "rbf", gamma: 0.1, C: 10 },
    groups: [
      ["A", 60, 0.35, circle(3.6)],
      ["B", 36, 0.42, circle(1.1)],
    ],
  },
  Moons: {
    settings: { kernel: "rbf", gamma: 0.25, C: 10 },
    groups: [
      ["A", 55, 0.33, moon(1)],
      ["B", 55, 0.33, moon(-1)],
    ],
  },
  "Three classes": {
    settings: { kernel: "linear" },
    groups: [
      ["A", 26, 0.9, spot(-2.4, 1.5)],
      ["B", 26, 0.9, spot(2.4, 1.7)],
      ["C", 26, 0.9, spot(0, -2.3)],
    ],
  },
};

function seededScatter() {
  let seed = 20_240_611;
  const uniform = () => (seed = (seed * 48_271) % 2_147_483_647) / 2_147_483_647;
  return (spread) => polar(spread * Math.min(Math.sqrt(-2 * Math.log(uniform())), 2.4), uniform());
}

export function presetScene(name) {
  const scatter = seededScatter();
  const points = PRESETS[name].groups.flatMap(([label, size, spread, centre]) =>
    Array.from({ length: size }, (_, index) => {
      const [[x, y], [dx, dy]] = [centre(index / (size - 1)), scatter(spread)];
      return makePoint(Number((x + dx).toFixed(2)), Number((y + dy).toFixed(2)), label);
    }),
  );
  return makeScene({ points, preset: name, settings: PRESETS[name].settings });
}

function load(name) {
  const scene = presetScene(name);
  const { algorithm, variant, compare } = state.scene.settings;
  show({ ...scene, settings: { ...scene.settings, algorithm, variant, compare } });
  revealPlot();
}

function thumbnail({ points, classes }) {
  const marks = points.map(({ x, y, label }) => mark(classes.indexOf(label), x * 14, -y * 14, 0.8));
  return svg("svg", { viewBox: "-70 -70 140 140", "aria-hidden": true }, ...marks);
}

export function startPresets() {
  const buttons = Object.keys(PRESETS).map((name) =>
    html(
      "button",
      { value: name, title: name, click: () => load(name) },
      thumbnail(presetScene(name)),
      name,
    ),
  );
  byId("presets").append(...buttons);
  watch(["scene"], ({ scene }) => {
    for (const button of buttons)
      button.setAttribute("aria-pressed", button.value === scene.preset);
  });
}
