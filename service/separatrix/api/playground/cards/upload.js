// Opening the user's own file. The server reads it, and every model of it is trained on all of it.
//
// An upload is `{file, fileName, query}`: `query` has the name, the columns and how to read them.
// A reload keeps all but `file`.

import { call } from "../app/api.js";
import { byId, onClick, onFile, revealPlot, say } from "../app/dom.js";
import { counted } from "../app/format.js";
import { modelScene } from "../app/scene.js";
import { FILE_SETTINGS, isOutdated } from "../app/settings.js";
import { show, state, watch } from "../app/store.js";
import { columnChoices, markLabel, offerColumns } from "./columns.js";
import { startJob } from "./jobs.js";
import { offerReading, revealReading, statedReading } from "./reading.js";

/** The settings that decide which columns there are. */
const LAYOUT = ["sheet", "charset", "delimiter", "header"];
const EXPORTED_MODEL = /^\s*\{\s*"format"\s*:\s*"separatrix-model"/;
const NO_COLUMNS = { columns: [] };

/** What the dialog holds: an upload, its `settings`, and whether its file has been read. */
let draft = null;
let reading = null;

const field = (name) => byId("upload-form").elements[name];

/** Empty if the file can't be read, which sending it will explain. */
const openingOf = (file) =>
  file
    .slice(0, 200)
    .text()
    .catch(() => "");

function complain(problem) {
  say("upload-problem", problem?.message ?? "");
  revealReading(byId("upload-reading"), problem?.message ?? "");
}

function drawDraft(isRead, summary = "") {
  draft.isRead = isRead;
  say("upload-summary", summary);
  byId("upload-table").hidden = byId("upload-table").disabled =
    !byId("upload-columns").children.length;
  draw(state);
}

/** LIBSVM lines, arrays and JSON points have no columns, and are trained as they are. */
async function describe({ file, query: all }, signal) {
  const query = Object.fromEntries(Object.entries(all).filter(([name]) => LAYOUT.includes(name)));
  return call("columns", { file, query, signal }).catch((problem) =>
    problem.code === "unsupported_media_type" ? NO_COLUMNS : Promise.reject(problem),
  );
}

async function readColumns(lastProblem) {
  reading?.abort();
  const { signal } = (reading = new AbortController());
  const { file, query } = draft;
  offerColumns(NO_COLUMNS, {});
  drawDraft(false, file ? "Reading the file…" : "Choose the file again to train on it.");
  complain(lastProblem);
  if (!file) return;
  try {
    const table = await describe(draft, signal);
    if (signal.aborted) return;
    offerColumns(table, query);
    const size = () => `${counted(table.rows, "row")}, ${counted(table.columns.length, "column")}`;
    drawDraft(
      true,
      table === NO_COLUMNS ? "This file has no named columns to choose from." : size(),
    );
  } catch (problem) {
    if (signal.aborted) return;
    drawDraft(false);
    complain(problem);
  }
}

function openDialog({ upload, settings, problem }) {
  draft = { ...upload, settings };
  offerReading(byId("upload-reading"), upload.query);
  field("name").value = upload.query.name ?? upload.fileName.slice(0, 200);
  field("kind").value = settings.algorithm === "perceptron" ? "perceptron" : settings.kernel;
  byId("upload-title").textContent = upload.fileName;
  if (!byId("upload-dialog").open) byId("upload-dialog").showModal();
  readColumns(problem);
}

/** The draft with what the user has changed in the dialog. */
function chosen() {
  const { file, fileName, query, settings, isRead } = draft;
  const [kind, name] = [field("kind").value, field("name").value.trim()];
  const earlier = Object.entries(query).filter(([setting]) => setting.includes("column"));
  const columns = isRead ? columnChoices() : Object.fromEntries(earlier);
  return {
    upload: {
      file,
      fileName,
      query: { ...statedReading(byId("upload-reading")), ...(name && { name }), ...columns },
    },
    settings: {
      ...settings,
      ...(kind === "perceptron" ? { algorithm: kind } : { algorithm: "svm", kernel: kind }),
    },
  };
}

/** Runs a step that reads the dialog's choices, and shows what is wrong with them. */
const checking = (step) => (event) => {
  try {
    step(event);
  } catch (problem) {
    complain(problem);
  }
};

function train(event) {
  event.preventDefault();
  const { upload, settings } = chosen();
  byId("upload-dialog").close();
  startJob(upload, settings);
}

/** Reads the file anew, or another in its place, and keeps the choices. */
function reread(file = draft.file) {
  const { upload, settings } = chosen();
  openDialog({ upload: { ...upload, file, fileName: file?.name ?? upload.fileName }, settings });
}

async function open(file) {
  if (document.querySelector("dialog[open]")) return;
  const fresh = { upload: { file, fileName: file.name, query: {} }, settings: FILE_SETTINGS };
  try {
    if (!EXPORTED_MODEL.test(await openingOf(file))) return openDialog(fresh);
    show(modelScene((await call("models/import", { file })).id));
    revealPlot();
  } catch (problem) {
    openDialog({ ...fresh, upload: { ...fresh.upload, file: null }, problem });
  }
}

/** For a model that this tab didn't train, the file is asked for and the label is kept. */
function uploadOf({ upload, model: { name, input } }) {
  const label = input?.label_column && { label_column: input.label_column.name };
  return (
    upload ?? {
      file: null,
      fileName: name ?? "Train again",
      query: { ...(name && { name }), ...label },
    }
  );
}

const changeColumns = () =>
  openDialog({ upload: uploadOf(state.scene), settings: state.scene.settings });

function trainAgain() {
  const { upload, settings } = state.scene;
  if (upload?.file) startJob(upload, settings);
  else changeColumns();
}

function onDrag(event) {
  if (!event.dataTransfer.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  const [file] = event.dataTransfer.files;
  if (event.type === "drop" && file) (byId("upload-dialog").open ? checking(reread) : open)(file);
}

function draw({ scene, job }) {
  byId("upload-train").disabled = Boolean(job) || !draft?.isRead;
  byId("upload-busy").hidden = !job;
  byId("train-file").disabled = Boolean(job);
  byId("train-file").classList.toggle("primary", isOutdated(scene));
}

export function startUpload() {
  for (const type of ["dragover", "dragleave", "drop"]) document.addEventListener(type, onDrag);
  onClick("choose-file", () => byId("file").click());
  onClick("choose-again", () => byId("other-file").click());
  onClick("train-file", trainAgain);
  onClick("change-columns", changeColumns);
  onFile("file", open);
  onFile("other-file", checking(reread));
  field("label_column").addEventListener("change", markLabel);
  byId("upload-form").addEventListener("submit", checking(train));
  byId("upload-reading").addEventListener(
    "change",
    checking(({ target }) => LAYOUT.includes(target.name) && reread()),
  );
  watch(["scene", "job"], draw);
  watch(["refusal"], ({ refusal }) => refusal && openDialog(refusal));
}
