/** The table of functions, whose top-down columns open level by level. */

import { el, joined, replace } from "./dom.js";

import { count, counted, exact, number, percent, sentence, wholePercent } from "./format.js";
import {
  card,
  figure,
  gauge,
  lacking,
  leftOut,
  matcher,
  note,
  notices,
  searchField,
} from "./parts.js";
import { remember } from "./route.js";
import {
  burstsAdvice,
  codes,
  cpiIsEstimated,
  functionLink,
  functions,
  linkByName,
  run,
  weightName,
} from "./run.js";
import { table } from "./table.js";
import { label, term } from "./terms.js";
import { TOP_LEVEL, childrenOf, colourOf, isEstimated, matters, shareOf } from "./topdown.js";

const FIRST_ROWS = 50;
const EVENT_FUNCTIONS = 4;
const LEVELS = ["l1", "l2", "l3", "memory"];
/** The cycles that an access to each costs beyond L1, on a usual core. They only pick a highlight. */
const USUAL_CYCLES = [0, 10, 45, 300];
/** Below this share of the run, a function's highlights are pale. */
const SMALL_FUNCTION = 0.01;

/** @param {string} name */
function partsOf(name) {
  if (name === "memory_latency") return run.memory.total.samples ? LEVELS : [];
  const children = childrenOf(name);
  if (children.length < 2) return [];
  return children.filter((child) =>
    run.report.functions.some(
      (func) => shareOf(func, child) || func.counted?.get(child)?.share === 0,
    ),
  );
}

/**
 * @param {Func} func
 * @param {Figure | undefined} share
 * @param {boolean} notable
 */
function shareClasses(func, share, notable) {
  if (notable)
    return (func.self ?? 0) < SMALL_FUNCTION ? "share matters slightly" : "share matters";
  return (share ?? 0) < 0.005 ? "share none" : "share";
}

/**
 * @param {string} name
 * @returns {Column<Func>}
 */
function shareColumn(name) {
  return {
    title: label(name),
    term: name,
    key: (func) => shareOf(func, name),
    cell: (func) =>
      el(
        "span",
        { "--colour": colourOf(name) },
        figure(wholePercent(shareOf(func, name)), isEstimated(func, name)),
      ),
    classes: (func) => shareClasses(func, shareOf(func, name), matters(func, name)),
  };
}

/**
 * @param {string} level
 * @returns {Column<Func>}
 */
function levelColumn(level) {
  const memoryOf = (/** @type {Func} */ func) => codes.get(func.id)?.memory;
  const share = (/** @type {Func} */ func) => memoryOf(func)?.total.levels[level];
  /** @param {Func} func */
  const costliest = (func) => {
    const costs = LEVELS.map(
      (each, index) => (memoryOf(func)?.total.levels[each] ?? 0) * USUAL_CYCLES[index],
    );
    return LEVELS[costs.indexOf(Math.max(...costs))];
  };
  return {
    title: label(level),
    term: "served_from",
    key: share,
    cell: (func) =>
      el(
        "span",
        { "--colour": colourOf("memory_bound") },
        figure(wholePercent(share(func)), memoryOf(func)?.basis !== "measured"),
      ),
    classes: (func) =>
      shareClasses(
        func,
        share(func),
        matters(func, "memory_latency") && level !== "l1" && costliest(func) === level,
      ),
  };
}

/** @param {Func[]} rows */
function basicColumns(rows) {
  const { perturbed } = run.report.recording;
  const has = (/** @type {keyof Func} */ key) => rows.some((func) => typeof func[key] === "number");
  /** @type {(Column<Func> | false)[]} */
  const columns = [
    {
      title: "Function",
      kind: "name",
      key: (func) => func.name,
      cell: (func) => [functionLink(func), el("small", "", func.module)],
    },
    {
      title: "Self",
      term: "self",
      key: (func) => func.self,
      cell: (func) => gauge(percent(func.self), func.self),
    },
    {
      title: "Total",
      term: "total",
      key: (func) => func.total,
      cell: (func) => figure(percent(func.total)),
    },
    has("instructions") && {
      title: "Instructions",
      term: "instructions",
      key: (func) => func.instructions,
      cell: (func) => figure((perturbed ? exact : count)(func.instructions), cpiIsEstimated(func)),
    },
    has("calls") && {
      title: "Calls",
      term: "calls",
      key: (func) => func.calls,
      cell: (func) => figure(exact(func.calls)),
    },
    has("cpi") && {
      title: "CPI",
      term: "cpi",
      key: (func) => func.cpi,
      cell: (func) => figure(number(func.cpi), cpiIsEstimated(func)),
    },
  ];
  return columns.filter((column) => column !== false);
}

/**
 * The names of the columns that show, each with the open columns that it is part of.
 * @param {string[]} names
 * @param {Set<string>} open
 * @param {string[]} within
 * @returns {string[][]}
 */
function paths(names, open, within = []) {
  return names.flatMap((name) => [
    [...within, name],
    ...(open.has(name) ? paths(partsOf(name), open, [...within, name]) : []),
  ]);
}

/**
 * Rows of brackets above the headings. Each spans a column and its parts, and opens or shuts it.
 * @param {string[][]} shown
 * @param {number} before the columns to their left
 * @param {Set<string>} open
 * @param {(name: string) => void} toggle
 */
function brackets(shown, before, open, toggle) {
  const levels = Math.max(
    ...shown.map((path) => path.length - +!partsOf(path.at(-1) ?? "").length),
  );
  /** @param {string} name */
  const button = (name) =>
    el(
      "button",
      {
        "aria-expanded": String(open.has(name)),
        "aria-label": `Parts of ${label(name)}`,
        "data-column": name,
        "--colour": colourOf(name),
        onclick: () => toggle(name),
      },
      !open.has(name) ? "parts" : partsOf(name) === LEVELS ? "Accesses served from" : label(name),
    );
  return Array.from({ length: levels }, (_, level) =>
    el(
      "tr",
      "brackets",
      el("td", "name"),
      el("td", { colspan: before - 1 }),
      shown.map((path) => {
        const name = path[level];
        if (!name || !partsOf(name).length) return el("td");
        return (
          path.length === level + 1 &&
          el("td", { colspan: shown.filter((other) => other[level] === name).length }, button(name))
        );
      }),
    ),
  );
}

function eventsCard() {
  /** @type {Column<SampledEvent>[]} */
  const columns = [
    { title: "Event", kind: "text", cell: (event) => el("code", "", event.name) },
    { title: "Locates", kind: "text", cell: ({ locates }) => locates && term(locates) },
    { title: "Samples", term: "sample", cell: (event) => exact(event.samples) },
    {
      title: "Where they fell",
      kind: "name",
      cell: (event) =>
        joined(
          event.functions
            .slice(0, EVENT_FUNCTIONS)
            .map(({ name, self }) => [linkByName(name), ` ${wholePercent(self)}`]),
        ),
    },
  ];
  const events = run.report.events.filter((event) => event.samples);
  return (
    events.length > 0 &&
    card(
      "Other sampled events",
      table(columns, events),
      note(
        "For every view of one: ",
        el("code", "", "stallmap report --event NAME --html event.html"),
      ),
    )
  );
}

/** @param {URLSearchParams} query */
export function functionsView(query) {
  const all = [...functions.values()];
  if (!all.length) return card(null, lacking("No functions", "The recording holds no samples."));
  const judged = all.some((func) => func.topdown);
  const open = new Set(query.get("open")?.split(" "));
  const order = { index: run.report.recording.perturbed ? 3 : 1, rising: false };
  const holder = el("div", "functions");
  const found = el("span", { class: "soft", role: "status" });
  let search = query.get("search") ?? "";

  /** @param {string} name */
  function toggle(name) {
    if (!open.delete(name)) open.add(name);
    if (order.index >= basicColumns(all).length) order.index = 1;
    remember({ open: [...open].join(" ") });
    draw();
    /** @type {HTMLElement} */ (holder.querySelector(`[data-column=${name}]`)).focus();
  }

  function draw() {
    const fits = matcher(search);
    const rows = all.filter((func) => fits(func.name) || fits(func.module));
    const basics = basicColumns(all);
    const shown = judged ? paths(TOP_LEVEL, open) : [];
    const shares = shown
      .map((path) => path.at(-1) ?? "")
      .map((name) => (LEVELS.includes(name) ? levelColumn(name) : shareColumn(name)));
    found.textContent =
      counted(rows.length, "function") +
      (search &&
        `, with ${percent(rows.reduce((sum, func) => sum + (func.self ?? 0), 0))} of ${weightName()}`);
    const scrolled = holder.querySelector(".scroller")?.scrollLeft ?? 0;
    replace(
      holder,
      table([...basics, ...shares], rows, {
        first: FIRST_ROWS,
        order,
        above: judged && brackets(shown, basics.length, open, toggle),
      }),
    );
    holder.querySelector(".scroller")?.scrollTo(scrolled, 0);
  }

  draw();
  return [
    el(
      "div",
      "toolbar",
      el("h1", "", "Functions"),
      searchField("Filter by name or module", query, (text) => {
        search = text;
        draw();
      }),
      found,
    ),
    judged
      ? note(
          "Highlighted cells are worth acting on. Open the ",
          term("topdown", "parts"),
          " of their column to follow them to a cause.",
        )
      : notices([
          {
            text: `There are no top-down columns. ${sentence(
              run.report.recording.no_verdict ?? burstsAdvice(),
            )}`,
          },
        ]),
    card(null, holder),
    eventsCard(),
    leftOut(
      run.function_count - all.length,
      "small function",
      "stallmap report --by function -n all",
    ),
  ];
}
