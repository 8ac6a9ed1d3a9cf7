// The choice of how a model of many features or classes is laid on the plane.

import { byId, option, say } from "../app/dom.js";
import { featureName, percent } from "../app/format.js";
import { changeView } from "../app/scene.js";
import { state, watch, watchValue } from "../app/store.js";

const MOST_FEATURES = 2000;
export const FAITHFUL = 0.9;
const NAMES = ["x", "y", "first", "second"];

const field = (name) => byId("views").elements[name];
const byPosition = (names) => names.map((name, position) => option(position, name));

function offer(model) {
  if (!model) return;
  const { n_features, classes } = model;
  const features = Array.from(
    { length: n_features <= MOST_FEATURES ? n_features : 0 },
    (_, position) => featureName(model, position),
  );
  field("x").replaceChildren(option("", "Best view"), ...byPosition(features));
  field("y").replaceChildren(...byPosition(features));
  field("first").replaceChildren(option("", "All classes"), ...byPosition(classes));
  field("second").replaceChildren(...byPosition(classes));
  byId("view-axes").hidden = features.length <= 2;
  byId("view-classes").hidden = classes.length <= 2;
}

function draw({ scene: { isPicture, model, view } }) {
  byId("views").hidden = !isPicture || !model;
  if (byId("views").hidden) return;
  const pair = view.classes?.map((label) => model.classes.indexOf(label));
  const chosen = [...(view.axes?.split(",") ?? ["", ""]), ...(pair ?? ["", ""])];
  NAMES.forEach((name, at) => (field(name).value = chosen[at]));
  field("y").parentElement.hidden = !view.axes;
  field("second").parentElement.hidden = !view.classes;
}

/** Two different positions, or null if the first select is on its opening choice. */
function twoOf(firstName, secondName) {
  if (field(firstName).value === "") return null;
  const [first, second] = [firstName, secondName].map((name) => Number(field(name).value));
  return [first, second === first ? Number(first === 0) : second];
}

function choose() {
  const [axes, pair] = [twoOf("x", "y"), twoOf("first", "second")];
  const classes = pair?.map((position) => state.scene.model.classes[position]);
  changeView({ ...(axes && { axes: axes.join() }), ...(classes && { classes }) }, true);
}

function drawFidelity({ scene, result }) {
  const { kind, fidelity } = result?.boundary?.view ?? {};
  const isFlattened = kind && kind !== "plane" && scene.points.length > 0;
  say("fidelity", isFlattened ? `${percent(fidelity)} faithful` : "");
  byId("fidelity").classList.toggle("low", fidelity < FAITHFUL);
}

export function startViews() {
  watch(["result"], drawFidelity);
  watchValue(["scene"], ({ scene }) => scene.model, offer);
  watch(["scene"], draw);
  byId("views").addEventListener("change", choose);
}
