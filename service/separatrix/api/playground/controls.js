// The model's settings.

import { byId } from "./dom.js";
import { number } from "./format.js";
import { applicable, changeSettings } from "./scene.js";
import { watch } from "./store.js";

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
    if (read(input) !== value)
      input.value = "logarithmic" in input.dataset ? Math.log10(value) : value;
    input.setAttribute("aria-valuetext", value);
    input.parentElement.querySelector(".value").textContent = number(value);
  }
}

function draw({ scene: { settings } }) {
  const [form, shown] = [byId("settings"), applicable(settings)];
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
