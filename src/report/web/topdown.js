/** The top-down tree: its shape, its colours, and the figures that a verdict has for it. */

import { page } from "./data.js";
import { el } from "./dom.js";
import { roughPercent, wholePercent } from "./format.js";
import { bar, figure, swatch } from "./parts.js";
import { label, term, termNamed } from "./terms.js";
import { tipped } from "./tip.js";

const CLASSES = [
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
/** What bottleneckOf can give, in this page. */
export const BOTTLENECKS = page.counters?.parts.some(
  ({ classes }) => !classes.some(({ name, share }) => name === "memory_bound" && share !== null),
)
  ? [...CLASSES, "backend_bound"]
  : CLASSES;
const BACK_END = ["memory_bound", "core_bound"];

/** In a class that matters, so does a cause with this part of it, as in `report --topdown`. */
const LEADING_PART = 0.3;

/** The parent of each class that the CPU's counters measure below the first level. */
const countedParents = new Map(page.counters?.tree.map(({ name, parent }) => [name, parent]));

/**
 * The classes that counters measure, and then the causes that bursts estimate.
 * @param {string} name
 */
export function childrenOf(name) {
  if (name === "backend_bound") return BACK_END;
  const counted = [...countedParents]
    .filter(([, parent]) => parent === name)
    .map(([child]) => child);
  const causes = page.terms.filter((entry) => entry.class === name).map((entry) => entry.name);
  return [...new Set([...counted, ...causes])];
}

/**
 * Some CPUs measure the back end only as a whole.
 * @param {Verdict} verdict
 */
function classesOf(verdict) {
  return shareOf(verdict, "memory_bound") === null ? TOP_LEVEL : CLASSES;
}

/**
 * The colour of a class, or of the class that a cause is part of.
 * @param {string} name
 * @returns {string}
 */
export function colourOf(name) {
  const parent = !CLASSES.includes(name) && (termNamed(name)?.class ?? countedParents.get(name));
  return parent ? colourOf(parent) : `var(--${name.replaceAll("_", "-")}, var(--neutral))`;
}

/**
 * Causes are estimates even where the classes are measured.
 * @param {Verdict} verdict
 * @param {string} [name]
 */
export function isEstimated(verdict, name = "") {
  return (
    verdict.topdown?.basis !== "measured" ||
    (name in (verdict.causes ?? {}) && !verdict.counted?.has(name))
  );
}

/**
 * @param {Verdict} verdict
 * @param {string} name of a class or a cause
 * @returns {Figure}
 */
export function shareOf(verdict, name) {
  const counted = verdict.counted?.get(name);
  const share =
    verdict.topdown?.[name] ?? (counted ? counted.share : (verdict.causes?.[name] ?? null));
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
  if (verdict.matters?.includes(name) || verdict.counted?.get(name)?.high) return true;
  if (name === "backend_bound") return BACK_END.some((part) => matters(verdict, part));
  const parent = !verdict.counted?.has(name) && termNamed(name)?.class;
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
  const notable = classesOf(verdict).filter((name) => matters(verdict, name));
  return (notable.length ? notable : classesOf(verdict)).reduce((best, name) =>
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
  const parts = classesOf(verdict).filter((name) => shareOf(verdict, name));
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
      el("span", "", figure(roughPercent(shareOf(verdict, name)), isEstimated(verdict, name))),
      bar(shareOf(verdict, name), {
        colour: colourOf(name),
        estimated: isEstimated(verdict, name),
      }),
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
    classesOf(verdict).map((name) => branch(name, 0)),
  );
}
