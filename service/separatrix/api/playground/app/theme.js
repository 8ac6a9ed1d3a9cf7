// Light or dark: the system's choice, until the user makes one.

import { byId } from "./dom.js";

const STORED_AS = "separatrix-theme";

export function startTheme() {
  const { dataset } = document.documentElement;
  dataset.theme = localStorage.getItem(STORED_AS) ?? "";
  byId("theme").addEventListener("click", () => {
    const isDark = dataset.theme
      ? dataset.theme === "dark"
      : matchMedia("(prefers-color-scheme: dark)").matches;
    dataset.theme = isDark ? "light" : "dark";
    localStorage.setItem(STORED_AS, dataset.theme);
  });
}
