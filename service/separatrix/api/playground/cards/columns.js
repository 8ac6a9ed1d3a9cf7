// The list of a file's columns in the upload dialog, and what each is to be used as.

import { byId, html, option } from "../app/dom.js";
import { count } from "../app/format.js";
import { CONTROLS } from "../app/wording.js";

export const KINDS = {
  number: "Numbers",
  date: "Dates",
  text: "Categories",
  words: "Words",
  identifiers: "Left out: identifiers",
  row_numbers: "Left out: row numbers",
  rare_categories: "Left out: rare values",
  empty: "Left out: empty",
};
/** The API's setting for each use that can be asked for. Only the first applies to the label. */
const USES = ["text_columns", "free_text_columns", "id_column", "exclude_columns"];

const LEARNT_FROM = ["number", "date", "text", "words"];
const KEEP = "columns";

const labelField = () => byId("upload-form").elements.label_column;
const selects = () => [...byId("upload-columns").querySelectorAll("select")];

function entry({ name, kind, distinct }, query) {
  const select = html(
    "select",
    { "aria-label": `Use of ${name}`, "data-column": name, "data-kind": kind },
    option(""),
    ...USES.filter((use) => CONTROLS[use] !== KINDS[kind]).map((use) => option(use, CONTROLS[use])),
    ...(LEARNT_FROM.includes(kind) ? [] : [option(KEEP, "Use it anyway")]),
  );
  select.value = [...USES, KEEP].find((use) => [query[use]].flat().includes(name)) ?? "";
  const about = html(
    "span",
    {},
    html("span", { title: name }, name),
    html("small", {}, `${count(distinct)} different`),
  );
  return html("li", {}, about, select);
}

/** The label is left for the user to choose unless the server, or an earlier choice, names it. */
export function offerColumns({ columns, label_column }, query) {
  const names = columns.map(({ name }) => name);
  labelField().replaceChildren(
    option("", "Choose what to predict"),
    ...names.map((name) => option(name)),
  );
  labelField().value =
    [query.label_column, label_column].find((name) => names.includes(name)) ?? "";
  // An identifier is no use to learn from, but it tells which row a prediction is for.
  const id = columns.find(({ kind }) => kind === "identifiers" || kind === "row_numbers");
  const choices = query.label_column ? query : { id_column: id?.name };
  byId("upload-columns").replaceChildren(...columns.map((column) => entry(column, choices)));
  markLabel();
}

export function markLabel() {
  for (const select of selects()) {
    const isLabel = select.dataset.column === labelField().value;
    const [automatic, , ...featureUses] = select.options;
    automatic.text = isLabel ? "Label" : KINDS[select.dataset.kind];
    for (const use of featureUses) use.disabled = isLabel;
    if (select.selectedOptions[0]?.disabled !== false) select.value = "";
  }
}

/** The choices, as the API's settings. */
export function columnChoices() {
  const chosen = (use) =>
    selects()
      .filter(({ value }) => value === use)
      .map(({ dataset }) => dataset.column);
  const { id_column: ids, ...lists } = Object.fromEntries(USES.map((use) => [use, chosen(use)]));
  if (ids.length > 1) throw new Error("Only one column can be the ID.");
  // The API keeps a column that it would leave out only if it is told every column to use.
  const isUsed = ({ value, dataset: { column, kind } }) =>
    column !== labelField().value &&
    (value ? !["id_column", "exclude_columns"].includes(value) : LEARNT_FROM.includes(kind));
  const columns = chosen(KEEP).length
    ? selects()
        .filter(isUsed)
        .map(({ dataset }) => dataset.column)
    : [];
  const stated = Object.entries({
    label_column: labelField().value,
    id_column: ids[0],
    columns,
    ...lists,
  });
  return Object.fromEntries(stated.filter(([, value]) => value?.length));
}
