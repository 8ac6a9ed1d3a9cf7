// The aliases of the model on show: listing, giving and removing them.

import { call } from "../app/api.js";
import { byId, html, reporting, toast } from "../app/dom.js";
import { state, update, watch, watchValue } from "../app/store.js";

const LARGEST_PAGE = 1000;

const pathOf = (name) => `aliases/${encodeURIComponent(name)}`;

export async function allAliases(cursor) {
  const query = { limit: LARGEST_PAGE, ...(cursor && { cursor }) };
  const { items, next_cursor } = await call("aliases", { query });
  return next_cursor ? [...items, ...(await allAliases(next_cursor))] : items;
}

export const namesOf = (modelId, aliases) =>
  aliases.filter(({ model_id }) => model_id === modelId).map(({ name }) => name);

let asked = 0;

async function refresh() {
  const [{ model }, mine] = [state.scene, ++asked];
  const aliases = model ? namesOf(model.id, await allAliases()) : [];
  if (mine === asked) update({ aliases });
}

async function give(event) {
  event.preventDefault();
  const [{ id }, name] = [state.scene.model, event.target.elements.alias.value.trim()];
  const isTaken = (await allAliases()).some((one) => one.name === name && one.model_id !== id);
  if (
    isTaken &&
    !confirm(`“${name}” is another model's alias. Move it, and its callers, to this one?`)
  )
    return;
  await call(pathOf(name), { method: "PUT", json: { model_id: id } });
  event.target.reset();
  await refresh();
  toast(`“${name}” now stands for this model.`);
}

function entry(name) {
  const click = reporting(async () => {
    if (!confirm(`Remove “${name}”? Programs and tokens that use it will stop working.`)) return;
    await call(pathOf(name), { method: "DELETE" });
    await refresh();
  });
  const remove = {
    type: "button",
    class: "quiet",
    "aria-label": `Remove the alias ${name}`,
    click,
  };
  return html("li", {}, name, html("button", remove, "Remove"));
}

export function startAliases() {
  byId("alias-form").addEventListener("submit", reporting(give));
  watchValue(
    ["scene"],
    ({ scene }) => scene.model,
    () => {
      update({ aliases: [] });
      reporting(refresh)();
    },
  );
  watch(["aliases"], ({ aliases }) => byId("aliases").replaceChildren(...aliases.map(entry)));
}
