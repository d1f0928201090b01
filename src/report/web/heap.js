/** What the program allocated, over time and by site. */

import { bytesAxis, chart, seriesColour } from "./charts.js";
import { el, svg } from "./dom.js";
import { bytes, count, plain, position, seconds, shortName, wholePercent } from "./format.js";
import {
  card,
  figure,
  gauge,
  lacking,
  leftOut,
  legend,
  notices,
  stackLine,
  swatch,
  tiles,
} from "./parts.js";
import { linkByName, run } from "./run.js";
import { table } from "./table.js";
import { term } from "./terms.js";

const COLOURED_SITES = 6;

/**
 * The functions that ever held the most.
 * @param {HeapStep[]} steps
 */
function largestHolders(steps) {
  /** @type {Map<string, number>} */
  const most = new Map();
  for (const site of steps.flatMap((step) => step.sites)) {
    most.set(site.function, Math.max(most.get(site.function) ?? 0, site.live_bytes));
  }
  return [...most]
    .sort((a, b) => b[1] - a[1])
    .slice(0, COLOURED_SITES)
    .map(([name]) => name);
}

/**
 * @param {HeapStep} step
 * @param {string[]} names
 */
function heldBy(step, names) {
  return step.sites.reduce(
    (sum, site) => sum + (names.includes(site.function) ? site.live_bytes : 0),
    0,
  );
}

/** @param {Heap} heap */
function overTimeCard({ timeline, basis }) {
  if (!timeline.length) return null;
  const steps = [{ seconds: 0, live_bytes: 0, high_bytes: 0, sites: [] }, ...timeline];
  const holders = largestHolders(steps);
  const end = steps[steps.length - 1].seconds;
  /** @type {import("./charts.js").Chart["marks"]} */
  const marks = (x, y) => {
    const points = (/** @type {(step: HeapStep) => number} */ height) =>
      steps.map((step) => `${x(step.seconds)},${y(height(step))}`).join(" ");
    const area = (/** @type {string} */ colour, /** @type {(step: HeapStep) => number} */ height) =>
      svg("polygon", {
        class: "area",
        "--colour": colour,
        points: `${points(height)} ${x(end)},${y(0)}`,
      });
    return [
      area("var(--frame)", (step) => step.high_bytes),
      area("var(--neutral)", (step) => step.live_bytes),
      holders
        .map((_, index) =>
          area(seriesColour(index), (step) => heldBy(step, holders.slice(0, index + 1))),
        )
        .reverse(),
    ];
  };
  /** @param {number} at */
  const describe = (at) => {
    const step = steps.reduce((best, each) =>
      Math.abs(each.seconds - at) < Math.abs(best.seconds - at) ? each : best,
    );
    return [
      el(
        "strong",
        "",
        figure(bytes(step.live_bytes), basis !== "measured"),
        ` live at ${plain(step.seconds)} s`,
      ),
      holders.map(
        (name, index) =>
          heldBy(step, [name]) > 0 &&
          el(
            "div",
            "pair",
            el("span", "", swatch(seriesColour(index)), shortName(name)),
            figure(bytes(heldBy(step, [name])), basis !== "measured"),
          ),
      ),
    ];
  };
  return card(
    "Heap over time",
    legend([
      ...holders.map((name, index) => ({ colour: seriesColour(index), name: linkByName(name) })),
      { colour: "var(--neutral)", name: "Other sites" },
      { colour: "var(--frame)", name: "Brief peaks" },
    ]),
    chart({
      x: { title: "Seconds from the start", to: end },
      marks,
      describe,
      height: 280,
      y: bytesAxis(
        basis === "measured" ? "Live" : "Live (estimated)",
        Math.max(...steps.map((step) => step.high_bytes)),
      ),
    }),
  );
}

/** @param {Heap} heap */
function sitesCard(heap) {
  const estimated = heap.basis !== "measured";
  /**
   * @param {string} title
   * @param {string} name
   * @param {keyof HeapSum} key
   * @param {import("./format.js").Format} format
   * @returns {Column<HeapSite>}
   */
  const column = (title, name, key, format) => ({
    title,
    term: name,
    key: (site) => site[key],
    cell: (site) => gauge(format(site[key]), (site[key] ?? 0) / (heap[key] || 1), { estimated }),
  });
  /** @param {HeapSite} site */
  const stacks = (site) =>
    el(
      "details",
      "",
      el("summary", "", linkByName(site.function), el("small", "", position(site))),
      site.stacks.map((stack) =>
        el(
          "p",
          "",
          figure(bytes(stack.bytes), estimated),
          " by ",
          stackLine(
            stack.frames.slice(1).flatMap((index) => heap.frames[index] ?? []),
            linkByName,
          ),
        ),
      ),
    );
  return card(
    "Allocation sites",
    table(
      [
        {
          title: "Caller of the allocator",
          kind: "name",
          key: (site) => site.function,
          cell: stacks,
        },
        column("Allocated", "allocated", "bytes", bytes),
        column("Allocations", "allocations", "allocations", count),
        column("Short-lived", "short_lived", "short_lived", count),
        column("At the peak", "peak", "peak_bytes", bytes),
        column("Leaked", "leaked", "leaked_bytes", bytes),
      ],
      heap.sites,
      { order: { index: 1, rising: false } },
    ),
    leftOut(heap.site_count - heap.sites.length, "smaller site", "stallmap heap -n all"),
  );
}

export function heapView() {
  const { heap } = run;
  if (!heap) {
    return card(
      null,
      lacking(
        "Allocations were not recorded",
        "To see the heap over time, the sites that " +
          "allocate most, and leaks, record with --heap:",
        "stallmap record --heap PROGRAM",
      ),
    );
  }
  if (!heap.basis)
    return card(null, lacking("No allocator could be hooked", null), notices(heap.notices));
  const estimated = heap.basis !== "measured";
  return [
    el("div", "toolbar", el("h1", "", "Heap")),
    tiles([
      [
        term("peak"),
        figure(bytes(heap.peak_bytes), estimated),
        run.loads.length > 0
          ? "the sum of each recording's"
          : heap.peak_seconds !== null && `at ${seconds(heap.peak_seconds)}`,
      ],
      [term("allocated"), figure(bytes(heap.bytes), estimated)],
      [term("allocations"), figure(count(heap.allocations), estimated)],
      [
        term("short_lived", "Short-lived"),
        figure(wholePercent((heap.short_lived ?? 0) / (heap.allocations ?? 0)), estimated),
        "of allocations",
      ],
      [term("leaked"), figure(bytes(heap.leaked_bytes), estimated)],
    ]),
    overTimeCard(heap),
    sitesCard(heap),
    notices(heap.notices),
  ];
}
