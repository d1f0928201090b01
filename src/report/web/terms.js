/** The glossary, which lets every metric explain itself in place. */

import { page } from "./data.js";
import { el } from "./dom.js";
import { sentence } from "./format.js";
import { tipped } from "./tip.js";

/** @type {Record<string, string>} */
const LABELS = {
  frontend: "Fetch",
  frontend_bound: "Front end",
  backend_bound: "Back end",
  memory_bound: "Memory",
  core_bound: "Core",
  uops: "Micro-ops",
  topdown: "Top-down",
  memory: "DRAM",
};

const ACRONYMS = /\b(l[123]|[di]?tlb|cpi|lbr|pebs|ibs|dram|dsb|mite|lcp|ms|fp|smt|amx)\b/g;

/** What the page's own columns and charts mean. */
const OWN_TERMS = {
  backend_bound: "Instructions had arrived, but could not finish: the sum of memory and core.",
  served_from:
    "Where accesses found their cache line. These are shares of accesses, not of time: " +
    "a few from DRAM can cost more than all the rest.",
  accesses: "The share of all sampled loads and stores in this view.",
  stall: "The share of the run's time that the core spent waiting for these accesses.",
  tlb_misses: "The share of this view's data-TLB misses.",
  time:
    "The share of the function's own time. A sample lands just after the slow instruction, " +
    "and is moved back to it.",
  executions: "How often it ran, in the whole run.",
  calls: "How often it was called, as an exact run counted.",
  hot_paths: "The commonest sequences of blocks through the function.",
  allocations: "Calls to the allocator that returned a block.",
  allocated: "The bytes of all blocks, including those that were freed again.",
};

const terms = new Map(page.terms.map((entry) => [entry.name, entry]));

/** @param {string} name */
export function label(name) {
  const words = name.replaceAll("_", " ").replace(ACRONYMS, (word) => word.toUpperCase());
  return LABELS[name] ?? words.charAt(0).toUpperCase() + words.slice(1);
}

/** @param {string} name */
export function termNamed(name) {
  return terms.get(name);
}

/**
 * @param {string} name
 * @returns {Child}
 */
export function explanation(name) {
  const entry = terms.get(name);
  const counted = page.counters?.tree.find((each) => each.name === name)?.meaning;
  const own =
    /** @type {Record<string, string>} */ (OWN_TERMS)[name] ??
    (counted &&
      `${sentence(counted)} Counters measure it. This far down, siblings overlap, and need not add up to their parent.`);
  if (!entry) return [el("strong", "", label(name)), own && el("p", "", own)];
  return [
    el("strong", "", `${label(name)}: ${entry.summary}`),
    el("p", "", sentence(entry.meaning)),
    entry.method && el("p", "soft", el("b", "", "How it is found. "), sentence(entry.method)),
    entry.remedy && el("p", "soft", el("b", "", "What to do. "), sentence(entry.remedy)),
  ];
}

/**
 * Words that explain themselves when pointed at or focused.
 * @param {string} name
 * @param {Child} [words]
 */
export function term(name, words = label(name)) {
  return el(
    "span",
    { class: "term", tabindex: 0, "aria-describedby": "tip", ...tipped(() => explanation(name)) },
    words,
  );
}
