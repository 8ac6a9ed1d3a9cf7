// Saving a model, and opening or deleting saved ones.

import { call } from "./api.js";
import { byId, html, reporting, toast } from "./dom.js";
import { count, modelKind } from "./format.js";
import { makePoint, makeScene, requestBody } from "./scene.js";
import { show, state, watch } from "./store.js";

export async function savedScene(id, { upload = null, signal } = {}) {
  const path = `models/${encodeURIComponent(id)}`;
  const [model, sample, { window }] = await Promise.all([
    call(path, { signal }),
    call(`${path}/sample`, { signal }),
    call(`${path}/boundary`, { query: { resolution: 2 }, signal }),
  ]);
  return makeScene({
    points: sample.points.map(([x, y = 0], row) => makePoint(x, y, sample.labels[row])),
    classes: model.classes,
    settings: model.settings,
    window,
    axisNames: upload?.axes ?? model.feature_names?.slice(0, 2) ?? null,
    saved: { model, rows: sample.points },
    source: { rows: sample.total, shown: sample.points.length, features: model.n_features, upload },
  });
}

async function save() {
  const name = byId("save-form").elements.title.value.trim() || null;
  const { scene } = state;
  const names = scene.axisNames?.length === 2 && { feature_names: scene.axisNames };
  const model = await call("models", { json: { ...requestBody(scene), ...names, name } });
  byId("save-form").reset();
  toast(`Saved as “${name ?? model.id}”.`);
}

let opening = 0;

function entry(model) {
  const title = model.name ?? modelKind(model.settings);
  const size = model.training ? [`${count(model.training.n_points)} points`] : [];
  const when = new Date(model.created_at).toLocaleString(undefined, {
    dateStyle: "medium",
    timeStyle: "short",
  });
  const open = async () => {
    byId("library-dialog").close();
    const [mine, before] = [++opening, state.scene];
    const scene = await savedScene(model.id);
    if (mine === opening && before === state.scene) show(scene);
  };
  const remove = async () => {
    if (!confirm(`Delete “${title}” for good?`)) return;
    await call(`models/${model.id}`, { method: "DELETE" });
    item.remove();
  };
  const details = html("small", {}, [modelKind(model.settings), ...size, when].join(" · "));
  const item = html(
    "li",
    {},
    html(
      "button",
      { class: "quiet open", click: reporting(open) },
      html("span", {}, title),
      details,
    ),
    html(
      "button",
      { class: "quiet", "aria-label": `Delete ${title}`, click: reporting(remove) },
      "Delete",
    ),
  );
  return item;
}

async function list(cursor) {
  byId("library-more").hidden = true;
  const { items, next_cursor } = await call("models", {
    query: { limit: 20, ...(cursor && { cursor }) },
  });
  byId("library")[cursor ? "append" : "replaceChildren"](...items.map(entry));
  byId("library-empty").hidden = byId("library").children.length > 0;
  Object.assign(byId("library-more"), { hidden: !next_cursor, value: next_cursor });
  if (!cursor) byId("library-dialog").showModal();
}

export function startLibrary() {
  byId("save").addEventListener("click", () => byId("save-dialog").showModal());
  byId("save-form").addEventListener("submit", reporting(save));
  byId("open-library").addEventListener(
    "click",
    reporting(() => list(null)),
  );
  byId("library-more").addEventListener(
    "click",
    reporting(() => list(byId("library-more").value)),
  );
  watch(["scene", "result"], ({ scene, result }) => {
    byId("save").disabled = Boolean(scene.saved) || !result?.model;
  });
}
