// Using a saved model: on a typed row, or on a file of rows.

import { call, download, modelPath } from "../app/api.js";
import { byId, html, listItems, onClick, onFile, say } from "../app/dom.js";
import { number } from "../app/format.js";
import { latest } from "../app/latest.js";
import { changeView, isLoading } from "../app/scene.js";
import { state, update, watchValue } from "../app/store.js";
import { inPageWords } from "../app/wording.js";
import { lookOf } from "../plot/marks.js";
import { classChip } from "../plot/toolbar.js";
import { offerReading, revealReading, statedReading } from "./reading.js";
import { offerRow, typedRow } from "./row.js";

const RIVALS = 3;
const PARTS = 6;
let isTried = false;
/** Whether Predict was pressed. Typing alone must not scroll the page. */
let isAsked = false;

/** A name, a bar that fills `share` of its room, and a figure. */
function bar(name, share, figure, kind = "") {
  const fill = html("span", { class: `bar ${kind}` });
  fill.style.setProperty("--share", share);
  return html(
    "li",
    {},
    html("span", { title: name }, String(name)),
    fill,
    html("span", {}, figure),
  );
}

function partName({ name, value, index, id, label }) {
  if (name === undefined) return `Like row ${id ?? index}: ${label}`;
  const isWord = state.scene.model.input?.columns.every((column) => column.name !== name);
  return value === null || isWord
    ? name
    : `${name}: ${typeof value === "number" ? number(value, 4) : value}`;
}

function drawExplanation({ classes, parts, base, rest }, label) {
  const sign = label === classes.at(-1) ? 1 : -1; // a positive part favours the last class
  const named = [
    ...parts.map((part) => [partName(part), part.contribution]),
    ["All the rest", rest],
    ["Starting score", base],
  ];
  const largest = Math.max(...named.map(([, value]) => Math.abs(value))) || 1;
  const decimals = Math.min(Math.max(2 - Math.floor(Math.log10(largest)), 0), 12);
  const entry = ([name, value]) => {
    const isFor = sign * value >= 0;
    const figure = `${isFor ? "+" : "−"}${Math.abs(value).toFixed(decimals)}`;
    return bar(name, Math.abs(value) / largest, figure, isFor ? "" : "against");
  };
  const rival = classes.find((other) => other !== label);
  say("why-title", `Why “${label}”${rival === undefined ? "" : ` and not “${rival}”`}`);
  byId("why").replaceChildren(
    ...named.filter(([, value]) => Math.abs(value) >= 10 ** -decimals / 2).map(entry),
  );
}

function drawAnswer({ labels: [label], top: [top], explanations, warnings }) {
  const chances = top.filter(({ probability }) => probability !== null);
  byId("label").replaceChildren(...classChip(label, lookOf(label, state.scene.classes)));
  byId("chances").replaceChildren(
    ...chances.map((one) =>
      bar(one.label, one.probability, `${(100 * one.probability).toFixed(1)}%`),
    ),
  );
  drawExplanation(explanations[0], label);
  byId("answer-notes").replaceChildren(...listItems(warnings.map(inPageWords)));
}

async function predict(signal) {
  const { model, view, subject } = state.scene;
  const query = {
    ...view,
    top_k: Math.min(RIVALS, model.classes.length),
    explain: PARTS,
    places: true,
  };
  return call(modelPath(model.id, "predict"), { json: typedRow(model), query, signal }).then(
    (answer) => ({ model, subject, answer }),
    (problem) => ({ model, subject, problem }),
  );
}

function deliver({ model, subject, answer, problem }) {
  if (model !== state.scene.model || subject !== state.scene.subject) return;
  byId("answer").hidden = !answer;
  byId("answer").ariaBusy = pending > 0;
  say("trial-problem", problem?.message ?? "");
  if (answer) drawAnswer(answer);
  if (isAsked) byId(answer ? "answer" : "trial-problem").scrollIntoView({ block: "nearest" });
  isAsked = false;
  const [x, y] = answer?.places[0] ?? [];
  update({ probe: answer ? { x, y, label: answer.labels[0] } : null });
  if (answer) followLabel(answer);
}

/** A pair of classes that the page chose gives way to the row's label and its runner-up. */
function followLabel({ labels: [label], top: [top] }) {
  const { view, isViewChosen } = state.scene;
  if (isViewChosen || !view?.classes || view.classes.includes(label)) return;
  changeView({ classes: [label, top.find((one) => one.label !== label).label] }, false);
}

/** How many changes to the row the request under way has not seen. */
let pending = 0;

const refresh = latest((signal) => {
  pending = 0;
  return state.scene.model ? predict(signal) : {};
}, deliver);

function tryRow() {
  isTried = true;
  pending += 1;
  byId("answer").ariaBusy = true;
  refresh();
}

async function score(file) {
  const { model } = state.scene;
  const name = `${file.name.replace(/(\.\w+)?(\.gz|\.bz2|\.zip)?$/, "")}-predictions.csv`;
  const request = {
    file,
    query: statedReading(byId("trial-reading")),
    headers: { Accept: "text/csv" },
  };
  say("scoring", `Scoring ${file.name}…`);
  say("trial-problem", "");
  const [outcome, problem] = await download(name, modelPath(model.id, "predict"), request).then(
    (warnings) => [[`Downloaded ${name}.`, ...warnings].join(" "), ""],
    ({ message }) => ["", `${file.name}: ${message}`],
  );
  if (model !== state.scene.model) return;
  say("scoring", outcome);
  say("trial-problem", problem);
  revealReading(byId("trial-reading"), problem);
}

function reset(model) {
  isTried = false;
  byId("trial").hidden = !model;
  byId("answer").hidden = true;
  say("trial-problem", "");
  say("scoring", "");
  byId("trial-reading").hidden = true;
  offerReading(byId("trial-reading"));
  if (model) offerRow(model);
}

export function startTrial() {
  watchValue(["scene"], ({ scene }) => scene.model, reset);
  // Another view puts the same row in another place.
  watchValue(
    ["scene"],
    ({ scene }) => scene.classes,
    () => isTried && !isLoading(state.scene) && tryRow(),
  );
  byId("row").addEventListener("input", tryRow);
  byId("trial").addEventListener("submit", (event) => {
    event.preventDefault();
    isAsked = true;
    tryRow();
  });
  onClick("choose-rows", () => byId("rows-file").click());
  onFile("rows-file", score);
}
