// The server's messages name the API's settings. This puts them in the words of the page.

export const CONTROLS = {
  charset: "Encoding",
  class_weight: "Class weights",
  date_order: "Dates",
  decimal: "Decimal mark",
  delimiter: "Delimiter",
  exclude_columns: "Leave out",
  free_text_columns: "Words",
  gamma: "Gamma",
  hard_margin: "Hard margin",
  header: "First row",
  id_column: "ID",
  kernel: "Kernel",
  label_column: "Label",
  max_epochs: "Epochs",
  missing: "Empty cells",
  probability: "Probabilities",
  scaling: "Scaling",
  search: "Search",
  sheet: "Sheet",
  text_columns: "Categories, as written",
};
const VALUES = {
  "header true": "Header",
  "header false": "Data",
  "decimal .": "1.5",
  "decimal ,": "1,5",
  "kernel auto": "Auto",
  "kernel rbf": "RBF",
  "missing impute": "Fill in",
  "missing drop": "Skip the row",
  "probability true": "On",
  "scaling auto": "Automatic",
  "search true": "On",
};
/** Advice that the page's controls follow in another way. */
const PHRASES = [
  [/name its charset.*/, "set charset."],
  [/`\w+` holds rows out/, "Judging a model holds rows out"],
  [/, or leave `\w+` out/, ""],
  [/, or lower learning_rate/, ""],
  [
    /([Gg])ive C in place of hard_margin/,
    (_, letter) => `${letter === "G" ? "T" : "t"}urn off hard_margin`,
  ],
  [
    /List a column in columns to keep it, or in/,
    "Choose “Use it anyway” to keep a column, or list it in",
  ],
  [/list it in columns/, "press Columns and choose “Use it anyway”"],
  [
    /([Ll])ist (it|a column|the column) in (\w+_columns)/,
    (_, letter, column, use) => `${letter === "L" ? "C" : "c"}hoose “${use}” for ${column}`,
  ],
];
/** Advice that can only be followed in a request of one's own. */
const API_ONLY =
  /Content-Type|\b(learning_rate|sample_weights|feature_names|index_base|coef0|multiclass|shuffle|cross_validate)\b/;
/** The user's own text comes in quotes, and is left as it is. */
const QUOTED = /(?<!\w)(?:'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")/.source;
const NAMES = Object.keys(CONTROLS).join("|");
const MENTION = new RegExp(
  [
    QUOTED,
    String.raw`\b(${NAMES})=([.,]|[a-z_]+)`,
    String.raw`\b(class_weight|kernel|scaling)( to)? '(\w+)'`,
    String.raw`(?<=\b(?:[Ss]et|See|[Rr]aise|[Ll]ower) )(?:${NAMES})\b`,
    String.raw`\b(?=[a-z]+_)(?:${NAMES})\b`,
  ].join("|"),
  "g",
);

function choice(name, value) {
  const text = VALUES[`${name} ${value}`] ?? value.replace("_", " ");
  return `“${text[0].toUpperCase()}${text.slice(1)}”`;
}

function reworded(mention, assigned, value, named, link = "", quotedValue) {
  if (assigned) return `${CONTROLS[assigned]} to ${choice(assigned, value)}`;
  if (named) return `${CONTROLS[named]}${link} ${choice(named, quotedValue)}`;
  return CONTROLS[mention] ?? mention;
}

/** The message without the sentences, after its first, that name something in `absent`. */
function without(absent, message) {
  const [cause, ...advice] = message.split(/(?<=\.) (?=[A-Z])/);
  const canBeFollowed = (sentence) => !absent.test(sentence.replace(new RegExp(QUOTED, "g"), ""));
  return [cause, ...advice.filter(canBeFollowed)].join(" ");
}

export function inPageWords(message) {
  const rephrased = PHRASES.reduce((text, phrase) => text.replace(...phrase), message);
  return without(API_ONLY, rephrased.replace(MENTION, reworded));
}

/** A drawing has fewer controls than a file. */
export const inDrawingWords = (message) =>
  without(/Class weights|“Auto”|Probabilities/, inPageWords(message));
