// Training on the user's own file. The server reads it, and trains it as a job.

import { call, events, Problem } from "./api.js";
import { byId, html, toast } from "./dom.js";
import { savedScene } from "./library.js";
import { requestSettings } from "./scene.js";
import { show, state, watch } from "./store.js";

const MOST_LIKELY_CLASSES = 20;
/** The settings that decide which columns there are, and those that only decide their values. */
const LAYOUT = ["charset", "delimiter", "header"];
const SPELLING = ["decimal", "date_order"];
let file = null;

function stated(names) {
  const pairs = names.map((name) => [name, byId("upload-form").elements[name].value]);
  return Object.fromEntries(pairs.filter(([, value]) => value));
}

function progress(text, share) {
  const [label, bar] = byId("upload-progress").children;
  byId("upload-progress").hidden = !text;
  const hasChoices = byId("upload-form").elements.x.length > 0;
  byId("upload-columns").disabled = byId("upload-train").disabled = Boolean(text) || !hasChoices;
  byId("upload-reading").lastElementChild.disabled = Boolean(text);
  label.textContent = text;
  if (share) bar.value = share;
  else bar.removeAttribute("value");
}

/** Run `work(signal)` in the dialog. Closing the dialog, by Cancel or Esc, aborts it. */
async function inDialog(work) {
  const [dialog, stop] = [byId("upload-dialog"), new AbortController()];
  dialog.addEventListener("close", () => stop.abort(), { signal: stop.signal });
  byId("upload-title").textContent = file.name;
  byId("upload-problem").textContent = "";
  if (!dialog.open) dialog.showModal();
  try {
    await work(stop.signal);
  } catch (problem) {
    if (stop.signal.aborted) return;
    byId("upload-problem").textContent = problem.message;
    const cures = [...LAYOUT, ...SPELLING].filter((name) => problem.message.includes(name));
    if (cures.length) byId("upload-reading").open = true;
  }
  if (!stop.signal.aborted) progress("");
}

function offer(name, columns, chosen) {
  const options = columns.map((column) => html("option", { value: column.name }, column.name));
  byId("upload-form").elements[name].replaceChildren(...options);
  byId("upload-form").elements[name].value = chosen?.name;
}

async function readColumns(signal) {
  for (const name of ["label", "x", "y"]) offer(name, []);
  progress("Reading the columns");
  const { columns, label_column } = await call("columns", { file, query: stated(LAYOUT), signal });
  const few = columns.filter(({ distinct }) => distinct > 1 && distinct <= MOST_LIKELY_CLASSES);
  const label =
    columns.find(({ name }) => name === label_column) ??
    few.find(({ kind }) => kind === "text") ??
    few.at(-1);
  const measures = columns.filter(({ kind }) => kind === "number" || kind === "date");
  const [x, y] = measures.filter((column) => column !== label);
  if (!y)
    throw new Error(
      "The plot needs a label and two columns of numbers, and this file doesn't have them.",
    );
  offer("label", columns, label);
  offer("x", measures, x);
  offer("y", measures, y);
}

async function follow(job, signal) {
  const cancel = () =>
    call(`jobs/${job.id}/cancel`, { method: "POST" }).then(
      ({ status }) =>
        toast(
          status === "succeeded"
            ? "It had finished already, and is saved."
            : "Training was cancelled.",
        ),
      (problem) => toast(problem.message),
    );
  try {
    for await (job of events(`jobs/${job.id}/events`, { signal })) {
      progress(job.status === "queued" ? "Waiting for a worker" : "Training", job.progress);
    }
  } finally {
    if (signal.aborted) cancel();
  }
  if (!job.model_id)
    throw new Problem(job.error ?? { detail: `The job is ${job.status}, with no model yet.` });
  return job.model_id;
}

async function train(upload, settings, signal) {
  progress("Sending the file");
  const query = { ...requestSettings(settings), ...upload.query, name: file.name.slice(0, 200) };
  // Not aborted, since the job's ID is needed to cancel it.
  const job = await call("models", { file, query, headers: { Prefer: "respond-async" } });
  show(await savedScene(await follow(job, signal), { upload, signal }));
  byId("upload-dialog").close();
}

async function trainOnChoice(signal) {
  const [label, x, y] = ["label", "x", "y"].map((name) => byId("upload-form").elements[name].value);
  if (new Set([label, x, y]).size < 3) throw new Error("Choose three different columns.");
  const upload = {
    file,
    axes: [x, y],
    query: {
      ...stated([...LAYOUT, ...SPELLING]),
      label_column: label,
      columns: JSON.stringify([x, y]),
    },
  };
  // The columns may be in any units, and real classes seldom allow a hard margin.
  await train(upload, { ...state.scene.settings, scaling: "standard", hard_margin: false }, signal);
}

function showChoices(shown) {
  for (const part of ["columns", "reading", "train"]) byId(`upload-${part}`).hidden = !shown;
}

function open(chosen) {
  if (!chosen || document.querySelector("dialog[open]")) return;
  file = chosen;
  byId("upload-form").reset();
  byId("upload-reading").open = false;
  showChoices(true);
  inDialog(readColumns);
}

function trainAgain() {
  const { source, settings } = state.scene;
  file = source.upload.file;
  showChoices(false);
  inDialog((signal) => train(source.upload, settings, signal));
}

function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") open(event.dataTransfer.files[0]);
}

export function startUpload() {
  for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, onDrag);
  byId("choose-file").addEventListener("click", () => byId("file").click());
  byId("file").addEventListener("change", ({ target }) => {
    open(target.files[0]);
    target.value = "";
  });
  byId("upload-form").addEventListener("submit", (event) => {
    event.preventDefault();
    inDialog(trainOnChoice);
  });
  byId("upload-reading").addEventListener("change", ({ target }) => {
    if (LAYOUT.includes(target.name)) inDialog(readColumns);
  });
  byId("train-file").addEventListener("click", trainAgain);
  watch(["scene"], ({ scene: { saved, source } }) => {
    byId("train-file").hidden = Boolean(saved) || !source?.upload || source.rows === source.shown;
  });
}
