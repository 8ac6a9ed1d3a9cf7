// The page's requests as curl commands, to be pasted into a POSIX shell.

import { address, modelPath } from "../app/api.js";
import { storedKey } from "../app/key.js";
import { requestBody } from "../app/scene.js";
import { requestSettings } from "../app/settings.js";

const quoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

function curl(url, ...options) {
  // The key itself stays out, as commands get pasted into chats and tickets.
  const key = storedKey() ? ['-H "Authorization: Bearer $SEPARATRIX_API_KEY"'] : [];
  return `curl ${[quoted(url), ...options, ...key].join(" \\\n  ")}`;
}

const withJson = (url, body) =>
  curl(url, "-H 'Content-Type: application/json'", `-d ${quoted(JSON.stringify(body))}`);

export const predictCommand = (name, row) => withJson(address(modelPath(name, "predict")), row);

/** Null for a model whose data the page never had. */
export function trainCommand(scene) {
  if (!scene.isPicture) return withJson(address("models"), requestBody(scene));
  if (!scene.upload) return null;
  const { fileName, query } = scene.upload;
  const url = address("models", { ...requestSettings(scene.trainedWith, true), ...query });
  // Within curl's own quotes, a comma or a semicolon is part of the name.
  return curl(url, `-F ${quoted(`file=@"${fileName.replace(/["\\]/g, "\\$&")}"`)}`);
}
