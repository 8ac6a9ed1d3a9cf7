// What all dialogs share.

const DOUBLE_CLICK_MS = 500;
const DOUBLE_CLICK_PIXELS = 12;

/** A double click that opens or closes a dialog must not also land on what then lies under it. */
function swallowStrayClicks() {
  let [last, isStray] = [null, false];
  const notice = ({ target, clientX: x, clientY: y, timeStamp: time }) => {
    const layer = target.closest("dialog");
    isStray =
      last !== null &&
      layer !== last.layer &&
      time - last.time < DOUBLE_CLICK_MS &&
      Math.hypot(x - last.x, y - last.y) < DOUBLE_CLICK_PIXELS;
    if (!isStray) last = { layer, x, y, time };
  };
  const swallow = (event) => {
    const isByKeyboard = event.type === "click" && !event.detail;
    if (!isStray || isByKeyboard) return;
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  addEventListener("pointerdown", notice, true);
  for (const type of ["pointerdown", "mousedown", "pointerup", "click"])
    addEventListener(type, swallow, true);
}

export function startDialogs() {
  swallowStrayClicks();
  for (const button of document.querySelectorAll("[data-close]"))
    button.addEventListener("click", () => button.closest("dialog").close());
}
