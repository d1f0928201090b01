/** The top-down tree: its shape, its colours, and the figures that a verdict has for it. */

import { page } from "./data.js";
import { el } from "./dom.js";
import { roughPercent, wholePercent } from "./format.js";
import { bar, figure, swatch } from "./parts.js";
import { label, term, termNamed } from "./terms.js";
import { tipped } from "./tip.js";

export const CLASSES = [
  "retiring",
  "bad_speculation",
  "frontend_bound",
  "memory_bound",
  "core_bound",
  "unexplained",
];
export const TOP_LEVEL = [
  "retiring",
  "bad_speculation",
  "frontend_bound",
  "backend_bound",
  "unexplained",
];
const BACK_END = ["memory_bound", "core_bound"];

/** In a class that matters, so does a cause with this part of it, as in `report --topdown`. */
const LEADING_PART = 0.3;

/** @param {string} name */
export function childrenOf(name) {
  if (name === "backend_bound") return BACK_END;
  return page.terms.filter((entry) => entry.class === name).map((entry) => entry.name);
}

/**
 * The colour of a class, or of the class that a cause is part of.
 * @param {string | null} name
 */
export function colourOf(name) {
  const own = name && (termNamed(name)?.class ?? name);
  return own ? `var(--${own.replaceAll("_", "-")}, var(--neutral))` : "var(--neutral)";
}

/** @param {Verdict} verdict */
export function isEstimated(verdict) {
  return verdict.topdown?.basis !== "measured";
}

/**
 * @param {Verdict} verdict
 * @param {string} name of a class or a cause
 * @returns {Figure}
 */
export function shareOf(verdict, name) {
  const share = verdict.topdown?.[name] ?? verdict.causes?.[name] ?? null;
  if (share !== null || name !== "backend_bound") return share;
  const [memory, core] = BACK_END.map((part) => shareOf(verdict, part));
  return memory === null || core === null ? null : memory + core;
}

/**
 * @param {Verdict} verdict
 * @param {string} name
 * @returns {boolean}
 */
export function matters(verdict, name) {
  if (verdict.matters?.includes(name)) return true;
  if (name === "backend_bound") return BACK_END.some((part) => matters(verdict, part));
  const parent = termNamed(name)?.class;
  return (
    !!parent &&
    matters(verdict, parent) &&
    (shareOf(verdict, name) ?? 0) >= LEADING_PART * (shareOf(verdict, parent) ?? 1)
  );
}

/**
 * The largest class that matters, or else the largest. Null with no verdict.
 * @param {Verdict} verdict
 */
export function bottleneckOf(verdict) {
  if (!verdict.topdown) return null;
  const notable = CLASSES.filter((name) => matters(verdict, name));
  return (notable.length ? notable : CLASSES).reduce((best, name) =>
    (shareOf(verdict, name) ?? 0) > (shareOf(verdict, best) ?? 0) ? name : best,
  );
}

/**
 * The classes side by side, in one bar.
 * @param {Verdict} verdict
 */
export function classBar(verdict) {
  if (!verdict.topdown) return null;
  const estimated = isEstimated(verdict);
  const parts = CLASSES.filter((name) => shareOf(verdict, name));
  const details = () =>
    parts.map((name) =>
      el(
        "div",
        "pair",
        el("span", "", swatch(colourOf(name)), label(name)),
        figure(wholePercent(shareOf(verdict, name)), estimated),
      ),
    );
  return el(
    "span",
    { class: "stacked", ...tipped(details) },
    parts.map((name) =>
      el("span", {
        class: estimated && "hatched",
        "--share": shareOf(verdict, name),
        "--colour": colourOf(name),
      }),
    ),
  );
}

const WORTH_A_ROW = 0.005;

/**
 * Every class, and under those that matter, their causes.
 * @param {Verdict} verdict
 */
export function classTree(verdict) {
  const estimated = isEstimated(verdict);
  /**
   * @param {string} name
   * @param {number} depth
   * @returns {Child}
   */
  const branch = (name, depth) => [
    el(
      "div",
      { class: matters(verdict, name) && "matters", "--depth": depth },
      el("span", "", !depth && swatch(colourOf(name)), term(name)),
      el("span", "", figure(roughPercent(shareOf(verdict, name)), estimated)),
      bar(shareOf(verdict, name), { colour: colourOf(name), estimated }),
    ),
    matters(verdict, name) &&
      childrenOf(name).length > 1 &&
      childrenOf(name)
        .filter((child) => (shareOf(verdict, child) ?? 0) >= WORTH_A_ROW)
        .map((child) => branch(child, depth + 1)),
  ];
  return el(
    "div",
    "tree",
    CLASSES.map((name) => branch(name, 0)),
  );
}
