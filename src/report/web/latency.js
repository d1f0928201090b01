/** The histogram of load latency, whose bins the reader can size. */

import { columnChart } from "./charts.js";
import { el, replace } from "./dom.js";
import { exact, number, percent } from "./format.js";
import { card, choice, figure, note } from "./parts.js";
import { term } from "./terms.js";

/** In cycles. With 0, each bin is twice as wide as the last, as in `stallmap memory`. */
const WIDTHS = [0, 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000];
const FIRST_BIN = 8;
const FEWEST_BINS = 9;
const MOST_BINS = 1200;
/** Even bins stop where they hold this share of the loads, so that outliers do not flatten them. */
const CHARTED = 0.995;

/**
 * @param {number} bin
 * @param {number} width
 */
function startOf(bin, width) {
  return width ? bin * width : bin && FIRST_BIN * 2 ** (bin - 1);
}

/**
 * The same bins, with their shares of all latency: a few slow loads can hold most of it.
 * @param {LatencyBin[]} bins
 */
function byCycles(bins) {
  const mean = bins.reduce((sum, { from, share }) => sum + from * share, 0) || 1;
  return bins.map((bin) => ({ ...bin, share: (bin.from * bin.share) / mean }));
}

/**
 * The share of loads in each bin.
 * @param {LatencyBin[]} fine
 * @param {number} width
 */
function binned(fine, width) {
  /** @type {number[]} */
  const shares = [];
  let sum = 0;
  for (const { from, share } of fine) {
    const bin = Math.floor(width ? from / width : Math.log2(Math.max((2 * from) / FIRST_BIN, 1)));
    if (width && bin >= shares.length && (sum >= CHARTED || (sum && bin >= MOST_BINS))) break;
    shares[bin] = (shares[bin] ?? 0) + share;
    sum += share;
  }
  shares.length = Math.max(shares.length, FEWEST_BINS);
  return { shares: Array.from(shares, (share) => share ?? 0), beyond: 1 - sum };
}

/**
 * @param {Memory} memory
 * @param {number} width
 * @param {"loads" | "cycles"} measure what the heights are shares of
 */
function histogram({ latency, basis }, width, measure) {
  const estimated = basis !== "measured";
  const { shares, beyond } = binned(
    measure === "loads" ? latency.bins : byCycles(latency.bins),
    width,
  );
  const labels = [...shares, 0].map((_, bin) => ({ at: bin, text: String(startOf(bin, 0)) }));
  const x = width
    ? { title: "Latency, cycles", to: shares.length, unit: 1 / width }
    : { title: "Latency, cycles (each bin twice the last)", to: shares.length, labels };
  const y = { title: `Share of ${measure}, %`, to: Math.max(...shares) * 1.05, unit: 0.01 };
  return [
    columnChart(
      { x, y, estimated },
      shares.map((value, bin) => ({
        from: bin,
        to: bin + 1,
        value,
        details: [
          el(
            "strong",
            "",
            `${exact(startOf(bin, width))} to ${exact(startOf(bin + 1, width) - 1)} cycles`,
          ),
          el("p", "", figure(percent(value), estimated), ` of ${measure}`),
        ],
      })),
    ),
    note(
      "The mean is ",
      figure(number(latency.mean_cycles), estimated),
      " cycles. ",
      beyond > 1e-4 && [figure(percent(beyond), estimated), ` of ${measure} lie beyond the chart.`],
    ),
  ];
}

/** @param {Memory} memory */
export function latencyCard(memory) {
  if (!memory.latency.bins.length) return null;
  /** @type {"loads" | "cycles"} */
  let measure = "loads";
  const holder = el("div", "column", histogram(memory, 0, measure));
  const chosen = el("output", "", "doubling");
  const slider = el("input", { type: "range", min: 0, max: WIDTHS.length - 1, value: 0 });
  const draw = () => {
    const width = WIDTHS[slider.valueAsNumber];
    slider.ariaValueText = chosen.value = width
      ? `${width} cycle${width > 1 ? "s" : ""}`
      : "doubling";
    replace(holder, histogram(memory, width, measure));
  };
  slider.addEventListener("input", draw);
  /** @param {"loads" | "cycles"} value */
  const weigh = (value) => {
    measure = value;
    draw();
  };
  return card(
    null,
    el(
      "div",
      "toolbar",
      el("h2", "", term("latency_histogram", "Load latency")),
      el("span", "spacer"),
      choice(
        "By",
        [
          ["loads", "Loads"],
          ["cycles", "Cycles"],
        ],
        measure,
        weigh,
      ),
      el("label", "control", "Bin", slider, chosen),
    ),
    holder,
  );
}
