// Trains a file as a job, and follows it to its end through lost connections, restarts and reloads.
//
// `state.job` is `{upload, settings, started, status}`, and from the server's first answer on it
// has the job's own fields too.

import { call, Problem } from "../app/api.js";
import { byId, onClick, revealPlot, say, toast } from "../app/dom.js";
import { modelScene } from "../app/scene.js";
import { requestSettings } from "../app/settings.js";
import { show, state, update, watch } from "../app/store.js";

const POLL_MS = 300;
const RETRY_MS = 1000;
const PATIENCE_MS = 10_000;
const MOST_SENDINGS = 3;
/** After Cancel, a file that has nearly arrived is given this long, so that its job can be stopped. */
const GRACE_MS = 3000;
/** A share that has not grown by a hundredth for this long says nothing of the time left. */
const STALL_MS = 8000;
const DOING = { sending: "Sending", queued: "Waiting for a worker to train", running: "Training" };

let sending = null;

export const isUnfinished = ({ status }) => status in DOING;

const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

function note(changes) {
  const job = { ...state.job, ...changes };
  const hundredths = (some) => Math.floor(100 * some.progress);
  const hasMoved = hundredths(job) !== hundredths(state.job);
  update({ job: hasMoved ? { ...job, moved: Date.now() } : job });
}

/** With one key for all attempts, a reply that was lost on the way starts no second job. */
async function send({ upload: { file, query }, settings }) {
  const key = crypto.getRandomValues(new Uint32Array(4)).join("-");
  const headers = { Prefer: "respond-async", "Idempotency-Key": key };
  const { signal } = (sending = new AbortController());
  const request = {
    file,
    headers,
    signal,
    query: { ...requestSettings(settings, true), ...query },
  };
  for (let attempt = 1; ; attempt++) {
    try {
      return await call("models", request);
    } catch (problem) {
      if (!problem.isPassing || attempt === MOST_SENDINGS) throw problem;
      await pause(RETRY_MS);
    }
  }
}

/** The job as it is now. A wish to cancel is repeated until the server has heard it. */
function poll({ id, isCancelling }) {
  const signal = AbortSignal.timeout(PATIENCE_MS);
  const get = () => call(`jobs/${id}`, { signal });
  if (!isCancelling) return get();
  return call(`jobs/${id}/cancel`, { method: "POST", signal }).catch((problem) =>
    problem.code === "job_finished" ? get() : Promise.reject(problem),
  );
}

async function follow() {
  if (!state.job.id) note(await send(state.job));
  while (isUnfinished(state.job)) {
    await pause(state.job.trouble ? RETRY_MS : POLL_MS);
    try {
      note({ ...(await poll(state.job)), trouble: null });
    } catch (problem) {
      if (!problem.isPassing && problem.code !== "unauthorized") throw problem;
      note({ trouble: problem.message });
    }
  }
  if (state.job.error) throw new Problem(state.job.error);
}

async function run() {
  const clock = setInterval(() => draw(state), 1000);
  const problem = await follow().catch((error) => error);
  const { upload, settings, model_id, isCancelling } = state.job;
  clearInterval(clock);
  update({ job: null });
  if (model_id) {
    show(modelScene(model_id, { upload, settings }));
    revealPlot();
    if (isCancelling) toast("It had finished already, and is saved.");
  } else if (!problem || isCancelling) toast("Training was cancelled.");
  else if (upload) update({ refusal: { upload, settings, problem } });
  else toast(problem.message);
}

function begin(job) {
  update({ job: { progress: 0, moved: Date.now(), ...job } });
  revealPlot();
  run();
}

export const startJob = (upload, settings) =>
  begin({ upload, settings, status: "sending", started: Date.now() });

/** Follow a job that another tab or program started. */
export const adoptJob = (job) => begin({ ...job, started: Date.parse(job.created_at) });

function draw({ job }) {
  byId("job").hidden = !job;
  if (!job || !isUnfinished(job)) return;
  const { status, progress, moved, started, trouble, isCancelling, upload } = job;
  const seconds = Math.max(Math.round((Date.now() - started) / 1000), 0);
  const isMoving = progress > 0 && !trouble && Date.now() - moved < STALL_MS;
  say(
    "job-status",
    `${isCancelling ? "Cancelling" : DOING[status]} ${upload?.fileName ?? "a model"}`,
  );
  say("job-time", `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`);
  say("job-trouble", trouble ? `${trouble} Trying again…` : "");
  byId("cancel-job").disabled = Boolean(isCancelling);
  if (isMoving) byId("job-progress").value = progress;
  else byId("job-progress").removeAttribute("value");
}

function cancel() {
  const upload = sending;
  note({ isCancelling: true });
  setTimeout(() => upload?.abort(), GRACE_MS);
}

export function startJobs() {
  onClick("cancel-job", cancel);
  watch(["job"], draw);
  draw(state);
  if (state.job) run();
}
