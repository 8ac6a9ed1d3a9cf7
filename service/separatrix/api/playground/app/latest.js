const PATIENCE_MS = 1000;

/**
 * Returns a function that asks for `work(signal)` to be run and its outcome given to `deliver`.
 *
 * One run is under way at a time, and requests made meanwhile come to one more run, so a drag
 * goes as fast as the server answers, however slow that is. A run is aborted, and never
 * delivered, only for an urgent request or when the last request has waited long behind it.
 * So outcomes arrive in order, and a late one can't replace a newer one.
 */
export function latest(work, deliver) {
  let running = null;
  let impatience = null;

  async function run() {
    clearTimeout(impatience);
    impatience = null;
    running?.abort();
    const mine = (running = new AbortController());
    const outcome = await work(mine.signal);
    if (mine.signal.aborted) return;
    running = null;
    if (impatience) run();
    deliver(outcome);
  }

  return (isUrgent = false) => {
    if (!running || isUrgent) return run();
    clearTimeout(impatience);
    impatience = setTimeout(run, PATIENCE_MS);
  };
}
