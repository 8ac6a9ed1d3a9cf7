// Taking a model away: saving it, giving it an alias, downloading it, and copying its requests.

import { call, download, modelPath } from "../app/api.js";
import { byId, onClick, reporting, say, toast } from "../app/dom.js";
import { titleOf } from "../app/format.js";
import { linkTo } from "../app/link.js";
import { makeScene, requestBody } from "../app/scene.js";
import { requestSettings } from "../app/settings.js";
import { amend, show, state, watch } from "../app/store.js";
import { isWholePlane } from "../app/stored.js";
import { predictCommand, trainCommand } from "./commands.js";
import { typedRow } from "./row.js";

async function copy(text, confirmation) {
  try {
    await navigator.clipboard.writeText(text);
    toast(confirmation);
  } catch {
    // Browsers keep the clipboard from pages on plain HTTP, other than localhost.
    byId("copy-text").value = text;
    byId("copy-dialog").showModal();
    byId("copy-text").select();
  }
}

async function save() {
  const name = byId("save-form").elements.title.value.trim() || null;
  const { scene } = state;
  const names = scene.axisNames?.length === 2 && { feature_names: scene.axisNames };
  const model = await call("models", { json: { ...requestBody(scene), ...names, name } });
  byId("save-form").reset();
  toast(`Saved as “${titleOf(model)}”.`);
  if (scene === state.scene) amend({ modelId: model.id, model });
}

function downloadModel() {
  const { model } = state.scene;
  return download(`${titleOf(model)}.json`, modelPath(model.id, "export"));
}

/** A file of two columns whose rows are all on show can become a drawing. */
function drawOnIt() {
  const { points, classes, window, axisNames, model } = state.scene;
  show(makeScene({ points, classes, window, axisNames, settings: model.settings }));
}

const addressed = () => state.aliases[0] ?? state.scene.model.id;

function summary({ model, settings }) {
  if (model) return `POST /v1/models/${addressed()}/predict`;
  const fields = Object.entries(requestSettings(settings, false));
  const lines = fields.map(([name, value]) => `  "${name}": ${JSON.stringify(value)}`);
  return `POST /v1/models\n{ "points": […], "labels": […],\n${lines.join(",\n")} }`;
}

function draw({ scene, result }) {
  const { model, isPicture, upload } = scene;
  byId("keep").hidden = isPicture && !model;
  for (const part of byId("keep").querySelectorAll("[data-saved]")) part.hidden = !model;
  byId("save").hidden = Boolean(model);
  byId("save").disabled = !result?.model;
  byId("copy-curl").hidden = isPicture && !upload;
  byId("draw-on-it").hidden = !isPicture || !isWholePlane(scene) || Boolean(scene.view.classes);
  say("request", summary(scene));
}

export function startKeeping() {
  const copyCommand = (command) => copy(command, "The command is copied.");
  onClick("copy-curl", () => copyCommand(trainCommand(state.scene)));
  onClick("copy-predict", () =>
    copyCommand(predictCommand(addressed(), typedRow(state.scene.model))),
  );
  onClick("share", async () => copy(await linkTo(state.scene), "The link is copied."));
  onClick("save", () => byId("save-dialog").showModal());
  onClick("download", downloadModel);
  onClick("draw-on-it", drawOnIt);
  byId("save-form").addEventListener("submit", reporting(save));
  watch(["scene", "result", "aliases"], draw);
}
