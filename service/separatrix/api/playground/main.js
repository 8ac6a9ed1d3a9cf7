// The playground. Each part watches the store and changes it; see app/store.js.

import { startDialogs } from "./app/dialogs.js";
import { startKey } from "./app/key.js";
import { startResults } from "./app/results.js";
import { startSession } from "./app/session.js";
import { startTheme } from "./app/theme.js";
import { startAliases } from "./cards/aliases.js";
import { startControls } from "./cards/controls.js";
import { startJobs } from "./cards/jobs.js";
import { startKeeping } from "./cards/keeping.js";
import { startLibrary } from "./cards/library.js";
import { presetScene, startPresets } from "./cards/presets.js";
import { startReadout } from "./cards/readout.js";
import { startReport } from "./cards/report.js";
import { startTrial } from "./cards/trial.js";
import { startUpload } from "./cards/upload.js";
import { startFraming } from "./plot/framing.js";
import { startKeyboard } from "./plot/keyboard.js";
import { startPlayer } from "./plot/player.js";
import { startPlot } from "./plot/plot.js";
import { startPointer } from "./plot/pointer.js";
import { startToolbar } from "./plot/toolbar.js";
import { startTooltip } from "./plot/tooltip.js";
import { startViews } from "./plot/views.js";

startTheme();
startDialogs();
startKey();
startFraming(); // before all that draws, which needs a frame
startResults();
startPlot();
startPointer();
startKeyboard();
startToolbar();
startViews();
startTooltip();
startPlayer();
startPresets();
startControls();
startReadout();
startReport();
startTrial();
startAliases();
startKeeping();
startLibrary();
startUpload();
await startSession(presetScene("Moons"));
startJobs();
