// The API key: asked for when the server wants one, and kept for the life of the tab.

import { byId } from "./dom.js";

const STORED_AS = "separatrix-key";
let asking = null;

export const storedKey = () => sessionStorage.getItem(STORED_AS);

/** Resolves to whether a key was given. Requests that fail together share one dialog. */
export function askForKey() {
  asking ??= new Promise((resolve) => {
    const dialog = byId("key-dialog");
    const close = () => {
      const given = dialog.returnValue === "given";
      if (given) sessionStorage.setItem(STORED_AS, byId("key-form").elements.key.value.trim());
      byId("key-form").reset();
      asking = null;
      resolve(given);
    };
    byId("key-problem").textContent = storedKey() ? "The server refused that key." : "";
    dialog.returnValue = "";
    dialog.addEventListener("close", close, { once: true });
    dialog.showModal();
  });
  return asking;
}
