// Numbers for reading.

export function number(value, digits = 3) {
  const size = Math.abs(value);
  const text =
    size && (size < 1e-4 || size >= 1e13)
      ? value.toExponential(Math.min(digits, 3) - 1)
      : value.toLocaleString(
          "en",
          size >= 10 ** digits
            ? { maximumFractionDigits: 0 }
            : { maximumSignificantDigits: digits },
        );
  return size ? withMinus(text) : "0";
}

export const withMinus = (text) => text.replaceAll("-", "−");

export const count = (value) => value.toLocaleString("en");

export const counted = (value, noun) => `${count(value)} ${noun}${value === 1 ? "" : "s"}`;

/** Rounded down, so that 100% means no mistakes. */
export const percent = (share) => `${Math.floor(share * 1000 + 1e-9) / 10}%`;

export const duration = (seconds) =>
  seconds < 1 ? [number(seconds * 1000, 2), "ms"] : [number(seconds, 2), "s"];

export const KERNELS = { linear: "Linear", rbf: "RBF", poly: "Polynomial" };

export function modelKind(settings) {
  if (!settings) return "Imported weights";
  return settings.algorithm === "perceptron" ? "Perceptron" : `${KERNELS[settings.kernel]} SVM`;
}

/** Such as "RBF SVM, C 10, gamma 0.25". */
export function modelRecipe(settings) {
  const { C, gamma, degree, hard_margin, variant } = settings ?? {};
  const numbers = Object.entries({ C, gamma, degree }).filter(([, value]) => value > 0);
  return [
    modelKind(settings),
    ...(variant ? [variant] : []),
    ...(hard_margin ? ["hard margin"] : []),
    ...numbers.map(([name, value]) => `${name}\u00a0${number(value)}`),
  ].join(", ");
}

export const titleOf = (model) => model.name ?? model.id;

/** A table with no header has names for its columns, though none for its features. */
export function featureName({ feature_names, input, n_features }, position) {
  const column = input?.columns.length === n_features ? input.columns[position] : null;
  const plain = n_features <= 2 ? "xy"[position] : `feature ${position}`;
  return feature_names?.[position] ?? column?.name ?? plain;
}
