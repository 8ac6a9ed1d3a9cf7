// The list of saved models, and of trainings that are still running.

import { call, modelPath } from "../app/api.js";
import { byId, html, onClick, revealPlot, say } from "../app/dom.js";
import { counted, modelKind, modelRecipe, percent } from "../app/format.js";
import { loseModel, modelScene } from "../app/scene.js";
import { show, state } from "../app/store.js";
import { allAliases, namesOf } from "./aliases.js";
import { adoptJob, isUnfinished } from "./jobs.js";

const PAGE = 20;

const when = ({ created_at }) =>
  new Date(created_at).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "medium" });

/** A toast would lie behind the dialog, so a failure is shown inside it. */
const inDialog = (action) => () => {
  say("library-problem", "");
  return action().catch((problem) => say("library-problem", problem.message));
};

function opener(title, lines, open) {
  const click = () => {
    byId("library-dialog").close();
    open();
    revealPlot();
  };
  const details = lines.map((line) => html("small", {}, line.filter(Boolean).join(" · ")));
  return html("button", { class: "quiet open", click }, html("span", {}, title), ...details);
}

function modelEntry(model, aliases) {
  const { id, name, settings, training, n_features } = model;
  const title = name ?? modelKind(settings);
  const own = namesOf(id, aliases).map((alias) => `alias ${alias}`);
  const lines = [
    [modelRecipe(settings), training && `${percent(training.accuracy)} in training`],
    [training && counted(training.n_points, "row"), counted(n_features, "feature"), ...own],
    [when(model), id.slice(0, 8)],
  ];
  const remove = async () => {
    if (!confirm(`Delete “${title}” for good?`)) return;
    await call(modelPath(id), { method: "DELETE" });
    item.remove();
    if (state.scene.modelId === id) loseModel();
  };
  const item = html(
    "li",
    { "aria-current": state.scene.modelId === id },
    opener(title, lines, () => show(modelScene(id))),
    html(
      "button",
      { class: "quiet", "aria-label": `Delete ${title}`, click: inDialog(remove) },
      "Delete",
    ),
  );
  return item;
}

const jobEntry = (job) =>
  html(
    "li",
    {},
    opener("Still training", [[`Started ${when(job)}`, "open it to follow or cancel"]], () =>
      adoptJob(job),
    ),
  );

async function list(cursor) {
  byId("library-more").hidden = true;
  const [{ items, next_cursor }, aliases, jobs] = await Promise.all([
    call("models", { query: { limit: PAGE, ...(cursor && { cursor }) } }),
    allAliases(),
    cursor || state.job ? { items: [] } : call("jobs"),
  ]);
  byId("library")[cursor ? "append" : "replaceChildren"](
    ...jobs.items.filter(isUnfinished).map(jobEntry),
    ...items.map((model) => modelEntry(model, aliases)),
  );
  byId("library-empty").hidden = byId("library").children.length > 0;
  Object.assign(byId("library-more"), { hidden: !next_cursor, value: next_cursor });
}

export function startLibrary() {
  onClick("open-library", async () => {
    await list(null);
    say("library-problem", "");
    byId("library-dialog").showModal();
  });
  onClick(
    "library-more",
    inDialog(() => list(byId("library-more").value)),
  );
}
