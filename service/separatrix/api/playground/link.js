// A scene as a URL. It rides in the fragment, which browsers never send to a server.

import { savedScene } from "./library.js";
import { makePoint, makeScene } from "./scene.js";
import { reachOf } from "./viewport.js";

const through = (content, stream) => new Response(new Blob([content]).stream().pipeThrough(stream));

export async function linkTo({ saved, points, classes, settings, window, axisNames }) {
  const page = location.href.split("#")[0];
  if (saved) return `${page}#${new URLSearchParams({ model: saved.model.id })}`;
  const rows = points.map(({ x, y, label }) => [x, y, classes.indexOf(label)]);
  const json = JSON.stringify({ version: 1, rows, classes, settings, window, axisNames });
  const bytes = new Uint8Array(await through(json, new CompressionStream("deflate")).arrayBuffer());
  const text = btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
  return `${page}#scene=${text.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

async function unpack(text) {
  const bytes = Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (letter) =>
    letter.charCodeAt(0),
  );
  const { version, rows, classes, settings, window, axisNames } = await through(
    bytes,
    new DecompressionStream("deflate"),
  ).json();
  const points = rows.map(([x, y, position]) => makePoint(x, y, classes[position]));
  const isSound =
    version === 1 &&
    Array.isArray(classes) &&
    points.every(
      ({ x, y, label }) => Number.isFinite(x) && Number.isFinite(y) && label !== undefined,
    ) &&
    (!window || (window.x_min < window.x_max && window.y_min < window.y_max));
  if (!isSound) throw new TypeError("not a scene");
  return makeScene({ points, classes, settings, window, axisNames, reach: reachOf(points) });
}

/** The scene that the page's address names, if any. */
export async function linkedScene() {
  const fragment = new URLSearchParams(location.hash.slice(1));
  if (fragment.has("model")) return savedScene(fragment.get("model"));
  if (!fragment.has("scene")) return null;
  return unpack(fragment.get("scene")).catch(() => {
    throw new Error("This link is damaged or cut short. Ask for it again.");
  });
}
