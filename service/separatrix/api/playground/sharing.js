// The request behind the plot, and copying it or a link to the scene.

import { address } from "./api.js";
import { byId, reporting, toast } from "./dom.js";
import { storedKey } from "./key.js";
import { linkTo } from "./link.js";
import { requestBody, requestSettings } from "./scene.js";
import { state, watch } from "./store.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curlWords(scene) {
  const { saved, source } = scene;
  if (!saved) {
    const json = JSON.stringify(requestBody(scene));
    return [quoted(address("models")), "-H 'Content-Type: application/json'", `-d ${quoted(json)}`];
  }
  if (!source.upload) return [quoted(address(`models/${saved.model.id}/boundary`))];
  const url = address("models", { ...requestSettings(scene.settings), ...source.upload.query });
  return [
    quoted(url),
    "-H 'Content-Type: text/csv'",
    `--data-binary ${quoted(`@${source.upload.file.name}`)}`,
  ];
}

function curl(scene) {
  // The key itself stays out, as commands get pasted into chats and tickets.
  const key = storedKey() ? ['-H "Authorization: Bearer $SEPARATRIX_API_KEY"'] : [];
  return `curl ${[...curlWords(scene), ...key].join(" \\\n  ")}`;
}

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

function summary({ saved, source, settings }) {
  if (saved && !source.upload) return `GET /v1/models/${saved.model.id}/boundary`;
  const fields = Object.entries(requestSettings(settings));
  if (saved)
    return `POST /v1/models\n  ?${fields.map((field) => field.join("=")).join("\n  &")}\n  &…`;
  const lines = fields.map(([name, value]) => `  "${name}": ${JSON.stringify(value)}`);
  return `POST /v1/models\n{ "points": […], "labels": […],\n${lines.join(",\n")} }`;
}

export function startSharing() {
  byId("copy-curl").addEventListener("click", () =>
    copy(curl(state.scene), "The command is copied."),
  );
  byId("share").addEventListener(
    "click",
    reporting(async () => copy(await linkTo(state.scene), "The link is copied.")),
  );
  watch(["scene"], ({ scene }) => (byId("request").textContent = summary(scene)));
}
