/** The recorded run, with its functions indexed. */

import { page } from "./data.js";
import { el } from "./dom.js";
import { shortName } from "./format.js";
import { symbol } from "./parts.js";
import { href } from "./route.js";

export const run = /** @type {ReportData} */ (page);

/** @type {Map<number, Func>} */
export const functions = new Map();
/** @type {Map<string, Func[]>} */
const namesakes = new Map();
/** @type {Map<number, Code>} */
export const codes = new Map();

export function indexRun() {
  for (const func of [...run.report.functions, ...run.symbols]) {
    functions.set(func.id, func);
    if (!namesakes.get(func.name)?.push(func)) namesakes.set(func.name, [func]);
  }
  for (const { id, classes } of run.counters?.parts ?? []) {
    const verdict = id ? functions.get(id) : run.report;
    if (verdict) verdict.counted = new Map(classes.map((each) => [each.name, each]));
  }
  for (const code of run.code) codes.set(code.id, code);
}

/**
 * The function that a link names.
 * @param {URLSearchParams} query
 */
export function functionOf(query) {
  return functions.get(Number(query.get("id"))) ?? namesakes.get(query.get("name") ?? "")?.[0];
}

/**
 * A link's state for a function. Its name serves in the page of another run too.
 * @param {Func} func
 */
export function naming(func) {
  return { name: func.name, id: namesakes.get(func.name)?.length === 1 ? null : func.id };
}

/**
 * @param {Func} func
 * @param {string | null} [at] an instruction's address
 */
export function functionHref(func, at) {
  return href("function", { ...naming(func), at });
}

/** @param {Func | undefined} func */
export function functionLink(func) {
  if (!func) return el("span", "none", "(a function too small for this page)");
  return el(
    "a",
    { class: "symbol", href: functionHref(func), title: func.name },
    shortName(func.name),
  );
}

/**
 * A link, if the name is that of just one function.
 * @param {string} name
 */
export function linkByName(name) {
  const found = namesakes.get(name);
  return found?.length === 1 ? functionLink(found[0]) : symbol(name);
}

/** @type {Map<number, Map<number, string>>} */
const quoted = new Map();

/**
 * The lines that the page quotes of a file, by number.
 * @param {number} file an index into the sources
 */
export function linesOf(file) {
  const lines =
    quoted.get(file) ?? new Map(run.sources[file]?.lines.map(({ line, text }) => [line, text]));
  quoted.set(file, lines);
  return lines;
}

/**
 * Whether instructions and CPI are estimates, and not counts.
 * @param {Func | Recording} subject
 */
export function cpiIsEstimated(subject) {
  return !run.report.recording.exact_counts && subject.cpi_basis !== "measured";
}

/** What the shares are of. */
export function weightName() {
  return run.tree.timed ? "CPU time" : run.report.recording.event || "events";
}

/** How to record so that there are causes, paths and data. */
export function burstsAdvice() {
  if (run.imported) return "A perf.data holds no bursts. Record the program with stallmap itself.";
  return "Only bursts see this. Record a longer run, on x86-64, without --no-trace or --exact.";
}
