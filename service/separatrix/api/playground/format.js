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

export const duration = (seconds) =>
  seconds < 1 ? [number(seconds * 1000, 2), "ms"] : [number(seconds, 2), "s"];

const KERNELS = { linear: "Linear", rbf: "RBF", poly: "Polynomial" };

export function modelKind(settings) {
  if (!settings) return "Imported weights";
  return settings.algorithm === "perceptron" ? "Perceptron" : `${KERNELS[settings.kernel]} SVM`;
}
