// The model's settings.

import { byId } from "../app/dom.js";
import { number } from "../app/format.js";
import { changeSettings } from "../app/scene.js";
import { applicable, DRAWING_SETTINGS } from "../app/settings.js";
import { watch } from "../app/store.js";

function read(input) {
  if (input.type === "checkbox") return input.checked;
  if (input.type !== "range") return input.value;
  const value =
    "logarithmic" in input.dataset
      ? Number((10 ** input.value).toPrecision(2))
      : Number(input.value);
  return input.name === "max_epochs" ? Math.round(value) : value;
}

function write(input, value) {
  if (input.type === "checkbox") input.checked = value;
  else if (input.type === "radio") input.checked = input.value === value;
  else if (input.type !== "range") input.value = value;
  else {
    const place = value ?? DRAWING_SETTINGS[input.name];
    if (read(input) !== place)
      input.value = "logarithmic" in input.dataset ? Math.log10(place) : place;
    input.setAttribute("aria-valuetext", value ?? "automatic");
    input.parentElement.querySelector(".value").textContent = value ? number(value) : "auto";
  }
}

function draw({ scene: { settings, isPicture, model } }) {
  const [form, shown] = [byId("settings"), applicable(settings, isPicture)];
  form.inert = isPicture && !model;
  for (const input of form.querySelectorAll("[name]")) write(input, settings[input.name]);
  for (const row of form.querySelectorAll("[data-setting]"))
    row.hidden = !shown.includes(row.dataset.setting);
}

export function startControls() {
  let gesture = {};
  byId("settings").addEventListener("input", ({ target }) =>
    changeSettings({ [target.name]: read(target) }, gesture),
  );
  byId("settings").addEventListener("change", () => (gesture = {}));
  byId("settings").addEventListener("submit", (event) => event.preventDefault());
  watch(["scene"], draw);
}
