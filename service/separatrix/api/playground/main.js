// The playground. Each part watches the store and changes it; see store.js.

import { startControls } from "./controls.js";
import { toast } from "./dom.js";
import { startKeyboard } from "./keyboard.js";
import { startLibrary } from "./library.js";
import { linkedScene } from "./link.js";
import { startPlayer } from "./player.js";
import { startPlot } from "./plot.js";
import { startPointer } from "./pointer.js";
import { presetScene, startPresets } from "./presets.js";
import { startReadout } from "./readout.js";
import { startSharing } from "./sharing.js";
import { show, state } from "./store.js";
import { startTheme } from "./theme.js";
import { startToolbar } from "./toolbar.js";
import { startTooltip } from "./tooltip.js";
import { startTraining } from "./training.js";
import { startUpload } from "./upload.js";

async function followLink() {
  const { hash } = location;
  const scene = await linkedScene().catch((problem) => toast(problem.message));
  if (hash !== location.hash) return;
  if (scene || !state.scene) show(scene ?? presetScene("Moons"));
}

startTheme();
startTraining();
startPlot();
startPointer();
startKeyboard();
startToolbar();
startTooltip();
startPresets();
startControls();
startReadout();
startPlayer();
startLibrary();
startUpload();
startSharing();
for (const button of document.querySelectorAll("[data-close]")) {
  button.addEventListener("click", () => button.closest("dialog").close());
}
addEventListener("hashchange", followLink);
followLink();
