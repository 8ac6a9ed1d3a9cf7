// The settings that the page has controls for, and how they go to the API.

export const DRAWING_SETTINGS = {
  algorithm: "svm",
  kernel: "linear",
  hard_margin: false,
  C: 1,
  gamma: 0.3,
  degree: 3,
  coef0: 1,
  variant: "pocket",
  max_epochs: 100,
  compare: false,
  scaling: "none",
  search: false,
  probability: false,
  class_weight: "",
};

/** Null and the empty string leave the choice to the server. */
export const FILE_SETTINGS = {
  ...DRAWING_SETTINGS,
  kernel: "auto",
  C: null,
  gamma: null,
  max_epochs: null,
  scaling: "auto",
  probability: true,
};

/** `defaults`, with those of a link's or a model's settings that a control can hold. */
export function knownSettings(settings, defaults) {
  const known = Object.entries(settings ?? {}).filter(
    ([name, value]) => name in defaults && typeof value === typeof DRAWING_SETTINGS[name],
  );
  return { ...defaults, ...Object.fromEntries(known) };
}

const OF_KERNEL = { rbf: ["gamma"], poly: ["gamma", "degree", "coef0"] };

/** The names of the settings that apply, given the others. */
export function applicable({ algorithm, kernel, hard_margin, search }, isFile) {
  const common = ["algorithm", "scaling", ...(isFile ? ["class_weight", "probability"] : [])];
  if (algorithm === "perceptron")
    return [...common, "variant", "max_epochs", ...(isFile ? [] : ["compare"])];
  if (kernel === "auto") return [...common, "kernel"];
  const own = [isFile ? "search" : "hard_margin", "C", ...(OF_KERNEL[kernel] ?? [])];
  const replaced = isFile ? search && ["C", "gamma"] : hard_margin && ["C"];
  return [...common, "kernel", ...own.filter((name) => !(replaced || []).includes(name))];
}

/** The settings as the API takes them. */
export function requestSettings(settings, isFile) {
  const isStated = (name) => name !== "compare" && ![false, null, ""].includes(settings[name]);
  const sent = applicable(settings, isFile).filter(isStated);
  return {
    ...Object.fromEntries(sent.map((name) => [name, settings[name]])),
    ...(isFile && { cross_validate: true }),
  };
}

/** Whether a setting was changed after a file's model was trained. */
export function isOutdated({ isPicture, model, settings, trainedWith }) {
  const sent = (some) => JSON.stringify(requestSettings(some, true));
  return Boolean(isPicture && model) && sent(settings) !== sent(trainedWith);
}
