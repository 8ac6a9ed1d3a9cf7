// The fields in which one row is typed. They follow the columns that the model was trained on.

import { byId, html, option } from "../app/dom.js";
import { featureName } from "../app/format.js";

const MOST_FIELDS = 120;
const DAY_MS = 86_400_000;

const tidy = (value) =>
  Number(value.toPrecision(Math.max(Math.ceil(Math.log10(Math.abs(value))), 4)));

const INPUTS = {
  number: ({ fill }) => html("input", { type: "number", step: "any", value: tidy(fill) }),
  date: ({ fill }) =>
    html("input", { type: "date", value: new Date(fill * DAY_MS).toISOString().slice(0, 10) }),
  text: ({ categories, fill }) =>
    Object.assign(html("select", {}, ...categories.map((category) => option(category))), {
      value: fill,
    }),
  words: () => html("textarea", { rows: 3, placeholder: "Type a text" }),
};

const labelled = (name, input) =>
  html("label", { class: "field" }, html("span", { title: name }, name), input);

/** Each field starts at its column's typical value. */
function fields(model) {
  const { input, n_features } = model;
  if (input?.columns.length)
    return input.columns.map((column) => labelled(column.name, INPUTS[column.kind](column)));
  if (n_features > MOST_FIELDS) {
    const placeholder = "All the numbers in order, or position:value pairs that count from 1";
    return [labelled("Features", html("textarea", { rows: 3, placeholder }))];
  }
  return Array.from({ length: n_features }, (_, at) =>
    labelled(featureName(model, at), INPUTS.number({ fill: 0 })),
  );
}

export const offerRow = (model) => byId("row").replaceChildren(...fields(model));

/** Whatever is not a number is sent as it was typed, for the server to name. */
const asNumber = (text) => (text.trim() && Number.isFinite(Number(text)) ? Number(text) : text);

function pasted(text, width) {
  const cells = text.split(/[\s,;[\]]+/).filter(Boolean);
  if (!cells.every((cell) => cell.includes(":"))) return cells.map(asNumber);
  const point = Array(width).fill(0);
  for (const [position, value] of cells.map((cell) => cell.split(":")))
    point[position - 1] = asNumber(value);
  return point;
}

/** The typed row, as the body of a predict request. */
export function typedRow({ input, n_features }) {
  const inputs = [...byId("row").querySelectorAll("input, select, textarea")];
  if (!input?.columns.length) {
    const isPasted = n_features > MOST_FIELDS;
    return {
      points: [
        isPasted ? pasted(inputs[0].value, n_features) : inputs.map(({ value }) => asNumber(value)),
      ],
    };
  }
  const cellOf = ({ type, value }) => (type === "number" ? (value ? Number(value) : null) : value);
  return {
    records: [Object.fromEntries(input.columns.map(({ name }, at) => [name, cellOf(inputs[at])]))],
  };
}
