/** Numbers and names as text, in the manner of the terminal's views. */

export const UNAVAILABLE = "–";

/** @typedef {(value: Figure | undefined) => string} Format */

/**
 * @param {(value: number) => string} format
 * @returns {Format}
 */
function ifKnown(format) {
  return (value) => (typeof value === "number" && isFinite(value) ? format(value) : UNAVAILABLE);
}

export const number = ifKnown((value) => {
  const size = Math.abs(value);
  return value.toFixed(size < 9.995 ? 2 : size < 99.95 ? 1 : 0);
});

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} units the first takes whole numbers
 */
function scaled(value, step, units) {
  let unit = 0;
  for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++) value /= step;
  return (unit ? number(value) : value.toFixed(0)) + units[unit];
}

export const percent = ifKnown((share) =>
  share > 0 && share < 0.0005 ? "<0.1%" : `${(share * 100).toFixed(1)}%`,
);
export const wholePercent = ifKnown((share) =>
  share > 0 && share <= 0.005 ? "<1%" : `${(share * 100).toFixed(0)}%`,
);
export const roughPercent = ifKnown((share) => (share < 0.0995 ? percent : wholePercent)(share));
export const count = ifKnown((value) => scaled(value, 1000, ["", "k", "M", "G", "T"]));
export const exact = ifKnown((value) => Math.round(value).toLocaleString("en-US"));
export const bytes = ifKnown((value) =>
  scaled(value, 1024, [" B", " KiB", " MiB", " GiB", " TiB"]),
);
export const nanoseconds = ifKnown((value) =>
  Math.abs(value) < 9.95
    ? `${value.toFixed(1)} ns`
    : scaled(value, 1000, [" ns", " µs", " ms", " s"]),
);
export const seconds = ifKnown((value) =>
  Math.abs(value) >= 1e-10 ? nanoseconds(value * 1e9) : "0 s",
);

/** A tick's label, with no digits that it does not need. */
export const plain = ifKnown((value) => String(Number(value.toPrecision(6))));

/**
 * @param {number} amount
 * @param {string} noun
 */
export function counted(amount, noun) {
  return `${exact(amount)} ${noun}${amount === 1 ? "" : "s"}`;
}

/** @param {string} phrase */
export function sentence(phrase) {
  return phrase.charAt(0).toUpperCase() + phrase.slice(1) + (phrase.endsWith(".") ? "" : ".");
}

/** @param {Position} place */
export function position(place) {
  return place.file ? place.file + (place.line ? `:${place.line}` : "") : "";
}

const LONG_NAME = 48;

/**
 * A long C++ or Rust name, without the insides of its brackets.
 * @param {string} name
 */
export function shortName(name) {
  if (name.length <= LONG_NAME) return name;
  let short = "";
  let depth = 0;
  const tokens =
    /operator(?:<=>|<<=?|>>=?|[<>]=?|->\*?|\(\))|\(anonymous namespace\)|->|^<|\w+|[^]/g;
  for (const { 0: token, index } of name.matchAll(tokens)) {
    if (token === "(" || (token === "<" && index > 0)) {
      short += depth++ ? "" : token + (name[index + 1] === ")" ? "" : "…");
    } else if (depth && (token === ")" || token === ">")) {
      short += --depth ? "" : token;
    } else if (!depth) {
      short += token;
    }
  }
  return short;
}
