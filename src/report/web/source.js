/** The source lines of a listing, with their heat. */

import { el } from "./dom.js";
import { percent } from "./format.js";
import { linesOf, run } from "./run.js";
import { term } from "./terms.js";

const LINE_CONTEXT = 4;
/** Where time is spread so thinly that nothing has this share, nothing looks hot. */
const FULL_HEAT = 0.05;

/**
 * @param {Figure} time
 * @param {number} most
 */
export function heat(time, most) {
  return el(
    "td",
    { class: "heat", "--heat": (time ?? 0) / Math.max(most, FULL_HEAT) },
    time ? percent(time) : "",
  );
}

export function heatHeading() {
  return el("th", "", run.report.recording.perturbed ? term("executions", "Share") : term("time"));
}

/** @param {{file: Figure, line: Figure}} place */
export const placeKey = ({ file, line }) => `${file}:${line}`;

/**
 * The lines that have code, by file, the hottest file first.
 * @param {Instruction[]} rows
 * @param {Set<number>} marked
 */
function linesByFile(rows, marked) {
  /** @type {Map<number, Map<number, {time: number, hottest: number, marked: boolean}>>} */
  const files = new Map();
  rows.forEach(({ file, line, time }, index) => {
    if (file === null || line === null) return;
    const lines = files.get(file) ?? new Map();
    const sum = lines.get(line) ?? { time: 0, hottest: index, marked: false };
    sum.time += time ?? 0;
    sum.marked ||= marked.has(index);
    if ((time ?? 0) > (rows[sum.hottest].time ?? 0)) sum.hottest = index;
    files.set(file, lines.set(line, sum));
  });
  return [...files]
    .map(([file, lines]) => ({
      file,
      lines,
      time: [...lines.values()].reduce((sum, { time }) => sum + time, 0),
    }))
    .sort((a, b) => b.time - a.time);
}

/**
 * Also gives the element of each line, by its placeKey.
 * @param {Instruction[]} rows
 * @param {Set<number>} marked indexes into the rows
 * @param {(index: number | undefined) => void} choose gets a clicked line's hottest instruction
 */
export function sourceTable(rows, marked, choose) {
  const files = linesByFile(rows, marked);
  const most = Math.max(
    ...files.flatMap(({ lines }) => [...lines.values()].map(({ time }) => time)),
  );
  /** @type {Map<string, HTMLElement>} */
  const lineElements = new Map();
  const element = el(
    "table",
    "",
    files.map(({ file, lines }) => {
      const { path } = run.sources[file];
      const text = linesOf(file);
      const near = [...lines].flatMap(([line, { time }]) =>
        !text.size
          ? time
            ? [line]
            : []
          : Array.from({ length: 2 * LINE_CONTEXT + 1 }, (_, i) => line - LINE_CONTEXT + i),
      );
      const numbers = [...new Set(near)]
        .filter((line) => text.has(line) || lines.has(line))
        .sort((a, b) => a - b);
      return (
        numbers.length > 0 &&
        el(
          "tbody",
          "",
          el(
            "tr",
            "",
            heatHeading(),
            el("th", { colspan: 2, class: "text", title: path }, path.split("/").pop()),
          ),
          numbers.map((line, index) => {
            const sum = lines.get(line);
            const gap = text.size > 0 && index > 0 && numbers[index - 1] < line - 1;
            const row = el(
              "tr",
              {
                class: [
                  sum ? "has-code" : "",
                  sum?.marked ? "marked" : "",
                  gap ? "after-gap" : "",
                ].join(" "),
                onclick: () => choose(sum?.hottest),
              },
              heat(sum?.time ?? 0, most),
              el("td", "number", line),
              el("td", "text", text.get(line)),
            );
            lineElements.set(placeKey({ file, line }), row);
            return row;
          }),
        )
      );
    }),
  );
  return { element, lineElements };
}
