/** Charts with labelled axes, drawn as SVG at the width that they are given. */

import { el, replace, svg, whenSized } from "./dom.js";
import { plain } from "./format.js";
import { hideTip, showTipAtPointer } from "./tip.js";

const SERIES_COLOURS = 8;
const MARGIN = { left: 56, right: 14, top: 24, bottom: 42 };
const TICK_SPACING = { x: 80, y: 44 };

/** @param {number} index */
export function seriesColour(index) {
  return `var(--series-${index % SERIES_COLOURS})`;
}

/**
 * Round values in a range, about `wanted` of them.
 * @param {number} from
 * @param {number} to
 * @param {number} wanted
 */
export function ticks(from, to, wanted) {
  const rough = (to - from) / Math.max(wanted, 1);
  if (!(rough > 0 && isFinite(rough))) return [from];
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = power * ([1, 2, 5].find((factor) => factor * power >= rough * 0.8) ?? 10);
  const first = Math.ceil(from / step - 1e-9);
  return Array.from(
    { length: Math.floor(to / step + 1e-9) - first + 1 },
    (_, i) => (first + i) * step,
  );
}

/**
 * @typedef {object} Axis
 * @property {string} title with its unit
 * @property {number} to
 * @property {number} [unit] what the labels count in
 * @property {{at: number, text: string}[]} [labels] in place of round numbers
 */

/** @typedef {(value: number) => number} Scale */

/**
 * An axis for bytes, in the unit that suits the largest.
 * @param {string} name
 * @param {number} most
 * @returns {Axis}
 */
export function bytesAxis(name, most) {
  const power = Math.min(Math.floor(Math.log2(Math.max(most, 1)) / 10), 4);
  return {
    title: `${name}, ${["bytes", "KiB", "MiB", "GiB", "TiB"][power]}`,
    to: most * 1.05,
    unit: 1024 ** power,
  };
}

/**
 * @param {Axis} axis
 * @param {number} room for labels
 */
function labelsOf({ to, unit = 1, labels }, room) {
  if (labels)
    return labels.filter((_, index) => index % Math.ceil(labels.length / (2 * room)) === 0);
  return ticks(0, to / unit, room).map((value) => ({ at: value * unit, text: plain(value) }));
}

/**
 * @param {Axis} axis
 * @param {number} start
 * @param {number} end
 * @returns {Scale}
 */
function scaleOf({ to }, start, end) {
  return (value) => start + (value / (to || 1)) * (end - start);
}

/**
 * @typedef {object} Chart
 * @property {Axis} x
 * @property {Axis} y
 * @property {(x: Scale, y: Scale) => Child} marks
 * @property {(at: number) => Child} describe for a place along the x axis
 * @property {number} [height]
 */

/**
 * @param {Chart} chart
 * @param {number} width
 */
function drawn({ x: across, y: up, marks, describe, height = 220 }, width) {
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const x = scaleOf(across, MARGIN.left, right);
  const y = scaleOf(up, bottom, MARGIN.top);
  /** @param {MouseEvent} event */
  const point = (event) => {
    const part = (event.offsetX - MARGIN.left) / (right - MARGIN.left);
    const content = part >= 0 && part <= 1 && describe(part * across.to);
    if (content) showTipAtPointer(content, event);
    else hideTip();
  };
  return svg(
    "svg",
    {
      width,
      height,
      role: "img",
      "aria-label": `${up.title}, by ${across.title}`,
      onmousemove: point,
      onmouseleave: hideTip,
    },
    labelsOf(up, (bottom - MARGIN.top) / TICK_SPACING.y).map(({ at, text }) => [
      svg("line", { class: "grid", x1: MARGIN.left, x2: right, y1: y(at), y2: y(at) }),
      svg("text", { x: MARGIN.left - 8, y: y(at) + 4, "text-anchor": "end" }, text),
    ]),
    marks(x, y),
    svg("line", { class: "axis", x1: MARGIN.left, x2: right, y1: bottom, y2: bottom }),
    labelsOf(across, (right - MARGIN.left) / TICK_SPACING.x).map(({ at, text }) => [
      svg("line", { class: "axis", x1: x(at), x2: x(at), y1: bottom, y2: bottom + 4 }),
      svg("text", { x: x(at), y: bottom + 17, "text-anchor": "middle" }, text),
    ]),
    svg("text", { class: "title", x: 0, y: 11 }, up.title),
    svg(
      "text",
      { class: "title", x: (MARGIN.left + right) / 2, y: height - 4, "text-anchor": "middle" },
      across.title,
    ),
  );
}

/** @param {Chart} spec */
export function chart(spec) {
  const holder = el("div", { class: "chart", "--height": `${spec.height ?? 220}px` });
  return whenSized(holder, (width) => replace(holder, drawn(spec, width)));
}

/**
 * @param {{x: Axis, y: Axis, estimated: boolean}} look
 * @param {{from: number, to: number, value: number, details: Child}[]} columns
 */
export function columnChart({ x: across, y: up, estimated }, columns) {
  const hatch = () =>
    svg(
      "pattern",
      {
        id: "hatch",
        width: 6,
        height: 6,
        patternUnits: "userSpaceOnUse",
        patternTransform: "rotate(45)",
      },
      svg("rect", { class: "column", width: 6, height: 6 }),
      svg("rect", { class: "gap", width: 2, height: 6 }),
    );
  return chart({
    x: across,
    y: up,
    describe: (at) => columns.find(({ from, to }) => at >= from && at < to)?.details,
    marks: (x, y) => [
      estimated && hatch(),
      columns.map(({ from, to, value }) => {
        const height = value > 0 ? Math.max(y(0) - y(value), 1) : 0;
        return svg("rect", {
          class: !estimated && "column",
          fill: estimated && "url(#hatch)",
          x: x(from),
          width: Math.max(x(to) - x(from) - 1, 1),
          y: y(0) - height,
          height,
        });
      }),
    ],
  });
}
