// Plays a perceptron's updates. They are fetched when first wanted, not on every drag.

import { call } from "../app/api.js";
import { byId, onClick, reporting } from "../app/dom.js";
import { count, counted } from "../app/format.js";
import { requestBody } from "../app/scene.js";
import { state, update, watch } from "../app/store.js";

const histories = new WeakMap();
let timer = null;

/** Positions count the updates from 0. The one after the last is the finished model. */
const end = () => state.result?.model?.training?.updates ?? 0;
const position = () => state.replay?.position ?? end();

/** The model's own settings, as the server resolved them, give the same updates again. */
async function updatesOf({ scene, model }) {
  if (!histories.has(scene)) {
    const json = { ...requestBody(scene), ...model.settings, history: true };
    histories.set(scene, call("preview", { json }));
  }
  try {
    return (await histories.get(scene)).history.items;
  } catch (problem) {
    histories.delete(scene);
    pause();
    throw problem;
  }
}

async function seek(wanted) {
  const { scene, result } = state;
  if (result?.scene !== scene || !result.model) return;
  const step = (await updatesOf(result))[wanted];
  if (scene !== state.scene) return;
  if (!step) pause();
  update({
    replay: step ? { ...step, position: wanted, cause: scene.points[step.index].id } : null,
  });
}

function pause() {
  clearInterval(timer);
  timer = null;
  byId("play").textContent = "Play";
}

/** Slow enough to follow when there are few updates, and over in about ten seconds. */
async function play() {
  const delay = Math.min(Math.max(10_000 / end(), 40), 700);
  const stride = Math.ceil(end() / 250);
  timer = setInterval(
    reporting(() => seek(state.replay ? position() + stride : 0)),
    delay,
  );
  byId("play").textContent = "Pause";
  await seek(state.replay ? position() : 0);
}

function jump(target) {
  return reporting(() => {
    pause();
    return seek(target());
  });
}

function draw({ scene, replay }) {
  byId("player").hidden = scene.settings.algorithm !== "perceptron" || scene.isPicture;
  for (const control of byId("player").querySelectorAll("button, input")) control.disabled = !end();
  Object.assign(byId("step"), { max: end(), value: position() });
  byId("step-text").textContent = replay
    ? `Update ${count(position() + 1)} of ${count(end())}, epoch ${count(replay.epoch)}`
    : `Result after ${counted(end(), "update")}`;
}

export function startPlayer() {
  onClick("play", () => (timer ? pause() : play()));
  byId("step-back").addEventListener(
    "click",
    jump(() => Math.max(position() - 1, 0)),
  );
  byId("step-on").addEventListener(
    "click",
    jump(() => (state.replay ? position() + 1 : 0)),
  );
  byId("step").addEventListener(
    "input",
    jump(() => byId("step").valueAsNumber),
  );
  watch(["scene"], pause);
  watch(["scene", "result", "replay"], draw);
}
