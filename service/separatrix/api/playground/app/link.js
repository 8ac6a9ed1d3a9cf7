// A scene as JSON, and as a URL. It rides in the fragment, which browsers never send to a server.

import { makePoint, makeScene, modelScene } from "./scene.js";

export function packDrawing({ points, classes, settings, window, axisNames, preset }) {
  const rows = points.map(({ x, y, label }) => [x, y, classes.indexOf(label)]);
  return { version: 1, rows, classes, settings, window, axisNames, preset };
}

export function unpackDrawing({ version, rows, classes, settings, window, axisNames, preset }) {
  const points = rows.map(([x, y, position]) => makePoint(x, y, classes[position]));
  const isSound =
    version === 1 &&
    Array.isArray(classes) &&
    points.every(
      ({ x, y, label }) => Number.isFinite(x) && Number.isFinite(y) && label !== undefined,
    ) &&
    (!window || (window.x_min < window.x_max && window.y_min < window.y_max));
  if (!isSound) throw new TypeError("not a drawing");
  return makeScene({ points, classes, settings, window, axisNames, preset });
}

const through = (content, stream) => new Response(new Blob([content]).stream().pipeThrough(stream));

export const pageAddress = (modelId) =>
  location.href.split("#")[0] + (modelId ? `#${new URLSearchParams({ model: modelId })}` : "");

export async function linkTo(scene) {
  if (scene.modelId) return pageAddress(scene.modelId);
  const json = JSON.stringify(packDrawing(scene));
  const bytes = new Uint8Array(await through(json, new CompressionStream("deflate")).arrayBuffer());
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `${pageAddress()}#scene=${text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

async function inflate(text) {
  const bytes = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) =>
    letter.charCodeAt(0),
  );
  return unpackDrawing(await through(bytes, new DecompressionStream("deflate")).json());
}

/** The scene that the page's address names, if any. */
export async function linkedScene() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (fragment.get("model")) return modelScene(fragment.get("model"));
  if (!fragment.has("scene")) return null;
  const problem = new Error("This link is damaged or cut short. Ask for it again.");
  return inflate(fragment.get("scene")).catch(() => makeScene({ problem }));
}
