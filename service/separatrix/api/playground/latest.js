const PATIENCE_MS = 300;

/**
 * Returns a function that asks for `work(signal)` to be run and its outcome given to `deliver`.
 *
 * One run is under way at a time, and requests made meanwhile come to one more run, so a drag
 * goes as fast as the server answers. A run that keeps a newer one waiting too long is aborted
 * and never delivered. So outcomes arrive in order, and a late one can't replace a newer one.
 */
export function latest(work, deliver) {
  let running = null;
  let impatience = null;

  async function run() {
    const mine = (running = new AbortController());
    const outcome = await work(mine.signal);
    if (mine.signal.aborted) return;
    running = null;
    if (impatience) restart();
    deliver(outcome);
  }

  function restart() {
    clearTimeout(impatience);
    impatience = null;
    running?.abort();
    run();
  }

  return () => {
    if (running) impatience ??= setTimeout(restart, PATIENCE_MS);
    else run();
  };
}
