// The controls for how a file is written, for when the server can't tell. They are named as the
// API's settings are.

import { html, option } from "../app/dom.js";
import { CONTROLS } from "../app/wording.js";

const CHOICES = {
  charset: {
    "": "UTF-8",
    "utf-16": "UTF-16",
    "windows-1252": "Western (Excel)",
    "windows-1250": "Central European",
    "windows-1251": "Cyrillic",
    cp932: "Japanese",
    gb18030: "Chinese",
    cp949: "Korean",
  },
  delimiter: {
    "": "Automatic",
    comma: "Comma",
    semicolon: "Semicolon",
    tab: "Tab",
    pipe: "Pipe",
    space: "Space",
  },
  header: { "": "Automatic", true: "Header", false: "Data" },
  decimal: { "": "Automatic", ".": "1.5", ",": "1,5" },
  date_order: { "": "Automatic", day_first: "Day first", month_first: "Month first" },
  missing: { "": "Automatic", impute: "Fill in", drop: "Skip the row" },
};
const NAMES = ["sheet", ...Object.keys(CHOICES)];

function control(name) {
  const choices = Object.entries(CHOICES[name] ?? {}).map(([value, text]) => option(value, text));
  const input = choices.length
    ? html("select", { name }, ...choices)
    : html("input", { name, placeholder: "Automatic", autocomplete: "off" });
  return html("label", { class: "switch" }, CONTROLS[name], input);
}

/** Fills a `details` element with the controls, set as in `query`. */
export function offerReading(details, query = {}) {
  if (!details.firstChild)
    details.append(
      html("summary", {}, "How the file is written"),
      html("fieldset", {}, ...NAMES.map(control)),
    );
  for (const input of details.querySelectorAll("[name]")) input.value = query[input.name] ?? "";
  details.open = NAMES.some((name) => name in query);
}

/** The settings that the user has stated. */
export function statedReading(details) {
  const inputs = [...details.querySelectorAll("[name]")].filter(({ value }) => value);
  return Object.fromEntries(inputs.map(({ name, value }) => [name, value]));
}

/** Brings the controls into sight if a message tells the user to set one. */
export function revealReading(details, message) {
  if (NAMES.some((name) => message.includes(CONTROLS[name])))
    Object.assign(details, { hidden: false, open: true });
}
