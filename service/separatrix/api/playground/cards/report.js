// What a saved model was trained on, and how it did on rows that it had not seen.

import { byId, html, listItems, onClick } from "../app/dom.js";
import { count, counted, KERNELS, number, percent } from "../app/format.js";
import { state, watchValue } from "../app/store.js";
import { mistakesOf } from "../app/stored.js";
import { KINDS } from "./columns.js";

const MOST_COLUMNS_LISTED = 200;
const FEW_CLASSES = 6;

const cell = (text, attributes = {}) => html("td", attributes, text);
const heading = (text, scope) => html("th", { scope, title: text }, html("span", {}, String(text)));
const row = (...cells) => html("tr", {}, ...cells);

function fillTable(id, headings, rows) {
  const head = html("thead", {}, row(...headings.map((text) => heading(text, "col"))));
  byId(id).replaceChildren(head, html("tbody", {}, ...rows));
}

function drawMatrix(id, { classes, confusion_matrix }) {
  const rows = confusion_matrix.map((counts, truth) => {
    const total = counts.reduce((sum, next) => sum + next, 0);
    const cells = counts.map((rows, guess) => {
      const title = `${count(rows)} of class ${classes[truth]} predicted as ${classes[guess]}`;
      const shaded = cell(count(rows), {
        title,
        class: rows ? (truth === guess ? "right" : "wrong") : "none",
      });
      shaded.style.setProperty("--share", Math.sqrt(rows / total || 0));
      return shaded;
    });
    return row(heading(classes[truth], "row"), ...cells);
  });
  const isLarge = classes.length > FEW_CLASSES;
  fillTable(id, ["", ...classes], rows);
  byId(id).classList.toggle("large", isLarge);
  byId(id).classList.toggle("wordy", isLarge && classes.some((label) => String(label).length > 3));
}

function enlarge() {
  drawMatrix("large-matrix", state.scene.model.validation);
  byId("matrix-dialog").showModal();
}

/** A large matrix hides its worst cells, so they are also named. */
const commonestMistakes = (validation) =>
  mistakesOf(validation)
    .slice(0, validation.classes.length > FEW_CLASSES ? 3 : 0)
    .map(
      ({ rows, truth, guess }) => `“${truth}” was taken for “${guess}” ${counted(rows, "time")}.`,
    );

function drawValidation(validation) {
  const { n_points, accuracy, baseline_accuracy, balanced_accuracy, roc_auc } = validation;
  byId("validation").replaceChildren(
    ...listItems([
      `Each of ${counted(n_points, "row")} was predicted by a model that had not seen it, and ${percent(accuracy)} were right. ` +
        `The baseline, always guessing the commonest class, gets ${percent(baseline_accuracy)}.`,
      `Balanced accuracy is ${percent(balanced_accuracy)}${roc_auc === null ? "" : `, and AUC is ${number(roc_auc)}`}.`,
      ...commonestMistakes(validation),
    ]),
  );
  byId("matrix").closest("figure").hidden = !validation.confusion_matrix;
  byId("enlarge").hidden = validation.classes.length <= FEW_CLASSES;
  if (validation.confusion_matrix) drawMatrix("matrix", validation);
}

function drawSearch({ candidates, best, folds, n_points }, settings) {
  const orNone = (value, write) => (value === null ? "–" : write(value));
  const isBest = (one) => ["kernel", "C", "gamma"].every((key) => one[key] === best[key]);
  const rows = candidates
    .toSorted(
      (one, other) =>
        isBest(other) - isBest(one) || other.folds - one.folds || other.score - one.score,
    )
    .map((candidate) => {
      const { kernel, C, gamma, score } = candidate;
      const texts = [
        KERNELS[kernel ?? settings.kernel],
        orNone(C, number),
        orNone(gamma, number),
        orNone(score, percent) + (candidate.folds < folds ? ", dropped early" : ""),
      ];
      return html(
        "tr",
        { class: isBest(candidate) ? "best" : "" },
        ...texts.map((text) => cell(text)),
      );
    });
  byId("search-title").textContent =
    `The search tried ${counted(candidates.length, "setting")}${n_points ? ` on ${counted(n_points, "row")}` : ""}`;
  fillTable("search", ["Kernel", "C", "Gamma", "Score"], rows);
}

function use({ kind, categories, filled }) {
  const read = categories ? `${count(categories.length)} categories` : KINDS[kind];
  return filled ? `${read}, ${count(filled)} filled in` : read;
}

const whyUnused = (reason) =>
  reason === "id_column" ? "ID" : (KINDS[reason] ?? "Left out by choice");

function drawColumns({ columns, ignored_columns, label_column }) {
  const entries = [
    [label_column.name, "Label", "target"],
    ...ignored_columns.map(({ name, reason }) => [name, whyUnused(reason), "unused"]),
    ...columns.map((column) => [column.name, use(column), ""]),
  ];
  const rows = entries
    .slice(0, MOST_COLUMNS_LISTED)
    .map(([name, text, kind]) => html("tr", { class: kind }, heading(name, "row"), cell(text)));
  const more = entries.length - rows.length;
  if (more) rows.push(row(cell(`and ${count(more)} more`)));
  byId("columns-summary").textContent =
    `${counted(columns.length, "column")} used, ${count(ignored_columns.length)} left out`;
  byId("columns").replaceChildren(html("tbody", {}, ...rows));
}

function draw(model) {
  const { validation, search, input, settings } = model ?? {};
  byId("quality").hidden = !validation;
  byId("search").closest("details").hidden = !search;
  byId("columns").closest("section").hidden = !input?.label_column;
  if (validation) drawValidation(validation);
  if (search) drawSearch(search, settings);
  if (input?.label_column) drawColumns(input);
}

export function startReport() {
  onClick("enlarge", enlarge);
  watchValue(["scene"], ({ scene }) => scene.model, draw);
}
