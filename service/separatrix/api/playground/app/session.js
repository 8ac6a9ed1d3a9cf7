// Keeps the tab's work through a reload: the scene, the last drawing and a training under way.

import { linkedScene, packDrawing, pageAddress, unpackDrawing } from "./link.js";
import { modelScene } from "./scene.js";
import { show, state, update, watch, watchValue } from "./store.js";

const STORED_AS = "separatrix-work";

function remember({ scene, past, job }) {
  const { modelId, upload, trainedWith } = scene;
  const drawing = [...past, scene].findLast((one) => !one.isPicture && !one.problem);
  const work = {
    drawing: drawing && packDrawing(drawing),
    saved: modelId && { modelId, upload, settings: scene.isPicture ? trainedWith : null },
    job: job?.id && job,
  };
  const withoutFiles = (_, value) => (value instanceof File ? null : value);
  sessionStorage.setItem(STORED_AS, JSON.stringify(work, withoutFiles));
}

async function followLink() {
  const scene = await linkedScene();
  if (scene) show(scene);
}

/** Shows what the address names, or else what the tab held, or else `welcome`. */
export async function startSession(welcome) {
  const { drawing, saved, job = null } = JSON.parse(sessionStorage.getItem(STORED_AS)) ?? {};
  const linked = await linkedScene();
  const isReload = saved && linked?.modelId === saved.modelId;
  const scenes = [
    drawing && unpackDrawing(drawing),
    isReload ? modelScene(saved.modelId, saved) : linked,
  ].filter(Boolean);
  watch(["scene", "job"], remember);
  // The address names a saved model, and never a drawing, which the next edit would outdate.
  watchValue(
    ["scene"],
    ({ scene }) => `${scene.subject} ${scene.modelId}`,
    () => history.replaceState(null, "", pageAddress(state.scene.modelId)),
  );
  update({ scene: scenes.pop() ?? welcome, past: scenes, job });
  addEventListener("hashchange", followLink);
}
