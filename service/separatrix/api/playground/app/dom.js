// Making elements. Strings only ever become text nodes, so nothing is parsed as markup.

export const byId = (id) => document.getElementById(id);

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name, value);
    else element.setAttribute(name, value);
  }
  element.append(...children);
  return element;
}

export const html = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

let toastTimer;

export function toast(message) {
  byId("toast").textContent = message;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => byId("toast").replaceChildren(), 2000 + 50 * message.length);
}

/** An event handler that shows its failure. */
export const reporting = (action) => (event) =>
  action(event).catch((error) => toast(error.message));

export const onClick = (id, action) =>
  byId(id).addEventListener(
    "click",
    reporting(async (event) => action(event)),
  );

/** Setting the same text again would have a screen reader repeat it, throughout a drag. */
export function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

export const option = (value, text = value) => html("option", { value }, String(text));

export const listItems = (texts) => texts.map((text) => html("li", {}, text));

/** Calls `take` with the file that the user picks. */
export function onFile(id, take) {
  byId(id).addEventListener("change", ({ target }) => {
    const [file] = target.files;
    target.value = "";
    if (file) take(file);
  });
}

/** Scrolls back to the plot and its result. A small screen has no room for the masthead too. */
export const revealPlot = () =>
  scrollTo(0, Math.min(scrollY, document.querySelector("main").offsetTop - 8));
