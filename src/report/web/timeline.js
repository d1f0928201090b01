/** What each thread did when. */

import { seriesColour, ticks } from "./charts.js";
import { blankCanvas, colourResolver, el, replace, whenSized } from "./dom.js";
import { count, counted, exact, nanoseconds, percent, plain, shortName } from "./format.js";
import { card, choice, gauge, lacking, legend, note, swatch } from "./parts.js";
import { functionLink, functions, run, weightName } from "./run.js";
import { table } from "./table.js";
import { label, term } from "./terms.js";
import { hideTip, showTipAtPointer } from "./tip.js";
import { BOTTLENECKS, bottleneckOf, colourOf } from "./topdown.js";
import { waitsCard } from "./waits.js";

/* What a cell has in place of a function. */
const [OTHER, KERNEL, BLOCKED, READY] = [0, -1, -2, -3];
const ACTIVITIES = new Map([
  [OTHER, "Other code"],
  [KERNEL, "Kernel"],
  [BLOCKED, "Blocked"],
  [READY, "Waiting for a CPU"],
]);
const COLOURED_FUNCTIONS = 8;
const LANES_AT_A_TIME = 24;
const FEW_LANES = 8;
const WAIT_BANDS = 2; /* the last of a scheme */
const LEAST_PIXELS = 4;
const TIP_ROWS = 5;

/** @typedef {{name: Child, colour: string}} Band */
/** @typedef {{bands: Band[], bandOf: (what: number) => number}} Scheme */
/** @typedef {{from: number, to: number}} Slots `to` is not included */

/**
 * @param {Band[]} own
 * @param {(id: number) => number} indexOf a function's band, or -1
 * @returns {Scheme}
 */
function schemeWith(own, indexOf) {
  const colours = ["var(--neutral)", colourOf("kernel"), "var(--blocked)", "var(--ready)"];
  return {
    bands: [
      ...own,
      ...[...ACTIVITIES.values()].map((name, index) => ({ name, colour: colours[index] })),
    ],
    bandOf: (what) =>
      what > 0 && indexOf(what) >= 0 ? indexOf(what) : own.length - Math.min(what, 0),
  };
}

function byFunction() {
  const hottest = weights(run.timeline.lanes, { from: 0, to: Infinity })
    .map(([what]) => what)
    .filter((what) => functions.has(what))
    .slice(0, COLOURED_FUNCTIONS);
  return schemeWith(
    hottest.map((id, index) => ({
      name: functionLink(functions.get(id)),
      colour: seriesColour(index),
    })),
    (id) => hottest.indexOf(id),
  );
}

function byBottleneck() {
  const classes = new Map(
    run.report.functions.map((func) => [func.id, BOTTLENECKS.indexOf(bottleneckOf(func) ?? "")]),
  );
  return schemeWith(
    BOTTLENECKS.map((name) => ({ name: term(name, label(name)), colour: colourOf(name) })),
    (id) => classes.get(id) ?? -1,
  );
}

/**
 * @param {Lane[]} lanes
 * @param {(slot: number, what: number, weight: number) => void} visit
 */
function eachCell(lanes, visit) {
  for (const { cells } of lanes) {
    for (let at = 0; at < cells.length; at += 3) visit(cells[at], cells[at + 1], cells[at + 2]);
  }
}

/**
 * Each function or activity with its weight, heaviest first.
 * @param {Lane[]} lanes
 * @param {Slots} slots
 */
function weights(lanes, { from, to }) {
  /** @type {Map<number, number>} */
  const sums = new Map();
  eachCell(lanes, (slot, what, weight) => {
    if (slot >= from && slot < to) sums.set(what, (sums.get(what) ?? 0) + weight);
  });
  return [...sums].sort((a, b) => b[1] - a[1]);
}

/** @param {[number, number][]} list */
const running = (list) => list.filter(([what]) => what >= KERNEL);
/** @param {[number, number][]} list */
const sumOf = (list) => list.reduce((sum, [, weight]) => sum + weight, 0);
/** @param {number} weight */
const amount = (weight) => (run.tree.timed ? nanoseconds : count)(weight);
/** @param {number} slot */
const secondsAt = (slot) => (run.timeline.from_ns + slot * run.timeline.slot_ns) * 1e-9;
/** @param {Slots} slots */
const span = ({ from, to }) => `${plain(secondsAt(from))} to ${plain(secondsAt(to))} s`;

/** @param {Lane} lane */
function laneName({ name, tid, others }) {
  return others ? counted(others, "other thread") : `${name || "thread"} ${tid}`;
}

class Timeline {
  constructor() {
    this.lanes = run.timeline.lanes;
    this.slotCount = 1;
    eachCell(this.lanes, (slot) => {
      this.slotCount = Math.max(this.slotCount, slot + 1);
    });
    this.scheme = byFunction();
    this.range = { from: 0, to: this.slotCount };
    /** @type {Lane | null} */
    this.lane = null;
    this.shown = LANES_AT_A_TIME;
    this.chart = el("div", "timeline");
    this.details = el("div");
    this.fields = [0, 1].map(() =>
      el("input", { type: "number", min: 0, step: "any", onchange: () => this.takeFields() }),
    );
    this.draw();
    this.select(this.range);
  }

  takeFields() {
    const [from, to] = this.fields.map((field) =>
      Math.round((Number(field.value) * 1e9 - run.timeline.from_ns) / run.timeline.slot_ns),
    );
    this.select({ from, to });
  }

  /** @param {Slots} wanted */
  select(wanted) {
    const from = Math.min(Math.max(wanted.from, 0), this.slotCount - 1);
    const to = Math.min(Math.max(wanted.to, from + 1), this.slotCount);
    this.range = { from, to };
    [from, to].forEach((slot, index) => {
      this.fields[index].value = plain(secondsAt(slot));
    });
    this.chart.style.setProperty("--from", String(from / this.slotCount));
    this.chart.style.setProperty("--to", String(to / this.slotCount));
    replace(this.details, this.selection());
  }

  selection() {
    const { lane, range } = this;
    const rows = running(weights(lane ? [lane] : this.lanes, range));
    const whole = sumOf(rows);
    const thread = lane?.tid ? ` --thread ${lane.tid}` : "";
    return card(
      `${lane ? laneName(lane) : "All threads"}, ${span(range)}`,
      rows.length
        ? table(
            [
              {
                title: "Function",
                kind: "name",
                cell: ([what]) => ACTIVITIES.get(what) ?? functionLink(functions.get(what)),
              },
              {
                title: "Self",
                term: "self",
                cell: ([, weight]) => gauge(percent(weight / whole), weight / whole),
              },
              { title: weightName(), cell: ([, weight]) => amount(weight) },
            ],
            rows,
            { first: 10 },
          )
        : note("Nothing ran then."),
      note(
        "Every view of just this part: ",
        el(
          "code",
          "",
          `stallmap report${thread} --from ${plain(
            secondsAt(range.from),
          )} --to ${plain(secondsAt(range.to))} --html part.html`,
        ),
      ),
    );
  }

  /**
   * The weight of each band in each slot.
   * @param {Lane[]} lanes
   * @param {boolean} withWaits
   */
  stacks(lanes, withWaits) {
    const stacks = Array.from({ length: this.slotCount }, () => this.scheme.bands.map(() => 0));
    eachCell(lanes, (slot, what, weight) => {
      if (withWaits || what >= KERNEL) stacks[slot][this.scheme.bandOf(what)] += weight;
    });
    return stacks;
  }

  /**
   * @param {Lane[]} lanes
   * @param {number[][]} stacks
   * @param {number} full the weight that fills the height
   * @param {number} height
   */
  track(lanes, stacks, full, height) {
    const canvas = el("canvas");
    const track = whenSized(
      el("div", { class: "track", "--height": `${height}px` }, canvas),
      (width) => {
        const context = blankCanvas(canvas, width, height);
        const colours = this.scheme.bands.map(({ colour }) => colour).map(colourResolver());
        const edge = (/** @type {number} */ slot) => Math.round((slot * width) / this.slotCount);
        stacks.forEach((stack, slot) => {
          const scale =
            height /
            Math.max(
              full,
              stack.reduce((sum, weight) => sum + weight),
            );
          // A thread that ran only briefly must still show.
          const ran = stack.slice(0, -WAIT_BANDS).reduce((sum, weight) => sum + weight);
          const boost = Math.max(LEAST_PIXELS / (ran * scale), 1);
          let top = height;
          stack.forEach((weight, band) => {
            context.fillStyle = colours[band];
            if (!weight) return;
            const size = weight * scale * (band < stack.length - WAIT_BANDS ? boost : 1);
            top -= size;
            context.fillRect(edge(slot), top, edge(slot + 1) - edge(slot) || 1, size);
          });
        });
      },
    );
    this.listen(track, lanes);
    return track;
  }

  /**
   * @param {HTMLElement} track
   * @param {Lane[]} lanes
   */
  listen(track, lanes) {
    /** @param {PointerEvent} event */
    const slotAt = ({ clientX }) =>
      Math.floor(
        ((clientX - track.getBoundingClientRect().left) / track.clientWidth) * this.slotCount,
      );
    let anchor = 0;
    track.addEventListener("pointerdown", (event) => {
      anchor = slotAt(event);
      track.setPointerCapture(event.pointerId);
    });
    track.addEventListener("pointerup", (event) => {
      if (slotAt(event) === anchor) this.select({ from: 0, to: this.slotCount });
    });
    track.addEventListener("pointerleave", hideTip);
    track.addEventListener("pointermove", (event) => {
      const slot = slotAt(event);
      if (track.hasPointerCapture(event.pointerId)) {
        this.select({ from: Math.min(anchor, slot), to: Math.max(anchor, slot) + 1 });
      }
      showTipAtPointer(this.describe(lanes, { from: slot, to: slot + 1 }), event);
    });
  }

  /**
   * @param {Lane[]} lanes
   * @param {Slots} slots
   */
  describe(lanes, slots) {
    return [
      el("strong", "", span(slots)),
      weights(lanes, slots)
        .slice(0, TIP_ROWS)
        .map(([what, weight]) =>
          el(
            "div",
            "pair",
            el(
              "span",
              "",
              swatch(this.scheme.bands[this.scheme.bandOf(what)].colour),
              shortName(functions.get(what)?.name ?? ACTIVITIES.get(Math.min(what, 0)) ?? ""),
            ),
            amount(weight),
          ),
        ),
    ];
  }

  /**
   * @param {Lane | null} lane
   * @param {string} remark
   */
  heading(lane, remark) {
    const name = lane ? laneName(lane) : "All threads";
    const button = el(
      "button",
      {
        class: "lane",
        title: name,
        "aria-pressed": String(lane === this.lane),
        onclick: () => {
          for (const other of this.chart.querySelectorAll(".lane"))
            other.ariaPressed = String(other === button);
          this.lane = lane;
          this.select(this.range);
        },
      },
      el("span", "", name),
      el("small", "", remark),
    );
    return button;
  }

  axis() {
    const [from, to] = [secondsAt(0), secondsAt(this.slotCount)];
    const axis = whenSized(el("div", "ticks"), (width) =>
      replace(
        axis,
        ticks(from, to, width / 90).map((at) =>
          el("span", { "--at": (at - from) / (to - from) }, plain(at)),
        ),
      ),
    );
    return [el("small", "soft", "Seconds from the start"), axis];
  }

  draw() {
    const all = this.stacks(this.lanes, false);
    const peak = Math.max(...all.map((stack) => stack.reduce((sum, weight) => sum + weight)));
    const { slot_ns: slot } = run.timeline;
    const cpus = Math.max(Math.ceil(peak / slot - 0.2), 1);
    const lanes = this.lanes.slice(0, this.shown);
    const laneHeight = this.lanes.length > FEW_LANES ? 20 : 40;
    const used = new Set(
      weights(this.lanes, { from: 0, to: Infinity }).map(([what]) => this.scheme.bandOf(what)),
    );
    replace(
      this.chart,
      legend(this.scheme.bands.filter((_, index) => used.has(index))),
      this.axis(),
      this.heading(
        null,
        run.tree.timed ? `0 to ${counted(cpus, "CPU")}` : `0 to ${count(peak)} a slot`,
      ),
      this.track(this.lanes, all, run.tree.timed ? cpus * slot : peak, 96),
      lanes.map((lane) => [
        this.heading(
          lane,
          percent(sumOf(running(weights([lane], { from: 0, to: Infinity }))) / run.tree.weight),
        ),
        this.track([lane], this.stacks([lane], true), run.tree.timed ? slot : peak, laneHeight),
      ]),
      lanes.length < this.lanes.length &&
        el(
          "button",
          {
            class: "more",
            onclick: () => {
              this.shown *= 4;
              this.draw();
            },
          },
          `Show more threads (${exact(this.lanes.length - lanes.length)} left)`,
        ),
    );
  }
}

export function timelineView() {
  if (!run.timeline.lanes.length)
    return card(null, lacking("No timeline", "The recording holds no samples."));
  const timeline = new Timeline();
  /** @param {() => Scheme} scheme */
  const colour = (scheme) => {
    timeline.scheme = scheme();
    timeline.draw();
  };
  return [
    el(
      "div",
      "toolbar",
      el("h1", "", "Timeline"),
      el("label", "control", "From", timeline.fields[0]),
      el("label", "control", "to", timeline.fields[1], "s"),
      el("span", "spacer"),
      run.report.functions.some((func) => func.topdown) &&
        choice(
          "Colour",
          [
            [byFunction, "Function"],
            [byBottleneck, "Bottleneck"],
          ],
          byFunction,
          colour,
        ),
    ),
    card(
      null,
      timeline.chart,
      note(
        `Each slot is ${nanoseconds(run.timeline.slot_ns)}. Drag to choose ` +
          "a stretch, and click a name to choose a thread. Where a lane is empty, nothing was sampled.",
      ),
    ),
    el("div", "halves", timeline.details, waitsCard("Where threads waited")),
  ];
}
