// The API key: asked for when the server wants one, and kept for the life of the tab.

import { byId } from "./dom.js";
import { askAgain } from "./store.js";

const STORED_AS = "separatrix-key";
let asking = null;
let isDeclined = false;

export const storedKey = () => sessionStorage.getItem(STORED_AS);

/** Resolves to whether a key was given. Requests that fail together share one dialog. */
function ask(complaint) {
  asking ??= new Promise((resolve) => {
    const dialog = byId("key-dialog");
    const close = () => {
      const isGiven = dialog.returnValue === "given";
      if (isGiven) sessionStorage.setItem(STORED_AS, byId("key-form").elements.key.value.trim());
      if (dialog.returnValue === "forget") sessionStorage.removeItem(STORED_AS);
      byId("key-form").reset();
      [asking, isDeclined] = [null, !isGiven];
      resolve(isGiven);
    };
    byId("key-problem").textContent = complaint;
    byId("open-key").hidden = false;
    byId("forget-key").hidden = !storedKey();
    dialog.returnValue = "";
    dialog.addEventListener("close", close, { once: true });
    dialog.showModal();
  });
  return asking;
}

/** For a request that was refused. A user who has declined is not asked again at every click. */
export const obtainKey = async () =>
  !isDeclined && ask(storedKey() ? "The server refused that key." : "");

export function startKey() {
  byId("open-key").hidden = !storedKey();
  byId("open-key").addEventListener("click", () => ask("").then(askAgain));
  byId("forget-key").addEventListener("click", () => byId("key-dialog").close("forget"));
}
