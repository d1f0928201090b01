/** An element's bytes, a cache line to a row, with the hot fields lit. */

import { el } from "./dom.js";
import { counted, exact, percent, roughPercent } from "./format.js";
import { figure, leftOut, note } from "./parts.js";
import { tipped } from "./tip.js";

const LINE_BYTES = 64;
const MOST_LINES = 8;
const TICK_BYTES = 8;
const NAMED_FIELDS = 6;

/**
 * Every field, with the share of accesses that fell in it.
 * @param {DataObject} object
 * @returns {Field[]}
 */
function fieldsOf({ layout, fields }) {
  const all = layout.map((field) => ({ ...field, share: 0 }));
  for (const used of fields) {
    const holder = all.find(
      ({ offset, bytes }) => used.offset >= offset && used.offset < offset + (bytes ?? 1),
    );
    if (holder) holder.share += used.share ?? 0;
    else all.push({ share: 0, ...used });
  }
  return all;
}

/**
 * The part of a field that lies in one row.
 * @param {Field} field
 * @param {{start: number, width: number, most: number, estimated: boolean}} row
 */
function piece({ offset, bytes, name, share = 0 }, { start, width, most, estimated }) {
  const from = Math.max(offset, start);
  const to = Math.min(offset + (bytes ?? 1), start + width);
  const details = () => [
    el("strong", "symbol", name ?? `Offset ${offset}`),
    el(
      "p",
      "",
      `${bytes ? counted(bytes, "byte") : "Bytes"} at offset ${offset}: `,
      share ? [figure(percent(share), estimated), " of accesses"] : "no access was sampled",
    ),
  ];
  return (
    from < to &&
    el(
      "span",
      {
        class: share ? "field used" : "field",
        tabindex: share ? 0 : null,
        "--from": (from - start) / width,
        "--size": (to - from) / width,
        "--heat": share / most,
        ...tipped(details),
      },
      el("span", "", name ?? `+${offset}`),
      share > 0 && el("small", "", figure(roughPercent(share), estimated)),
    )
  );
}

/**
 * A small field has no room for its name in the diagram.
 * @param {Field[]} fields
 * @param {boolean} estimated
 */
function hottestNames(fields, estimated) {
  const hottest = fields
    .filter(({ name, share }) => name && share)
    .sort((a, b) => (b.share ?? 0) - (a.share ?? 0))
    .slice(0, NAMED_FIELDS);
  return (
    hottest.length > 0 &&
    el(
      "p",
      "hot-fields",
      hottest.map(({ name, share = 0 }, index) => [
        index > 0 && " · ",
        el("code", "", name),
        " ",
        figure(roughPercent(share), estimated),
      ]),
    )
  );
}

/**
 * @param {DataObject} object
 * @param {boolean} estimated
 */
export function layoutDiagram(object, estimated) {
  const size = object.element_bytes ?? 0;
  const fields = fieldsOf(object);
  const width = Math.min(size, LINE_BYTES);
  const lineCount = Math.ceil(size / LINE_BYTES);
  const lines =
    lineCount <= MOST_LINES
      ? [...Array(lineCount).keys()]
      : [...new Set(object.fields.map(({ offset }) => Math.floor(offset / LINE_BYTES)))]
          .slice(0, MOST_LINES)
          .sort((a, b) => a - b);
  const most = Math.max(...fields.map(({ share }) => share ?? 0));
  const ticks = Array.from(
    { length: Math.ceil(width / TICK_BYTES) },
    (_, index) => index * TICK_BYTES,
  );
  return [
    el(
      "div",
      "scroller",
      el(
        "div",
        "layout",
        el("small", "", "byte"),
        el(
          "div",
          "ticks",
          ticks.map((at) => el("span", { "--at": at / width }, `+${at}`)),
        ),
        lines.map((line) => [
          el("small", "", line * LINE_BYTES),
          el(
            "div",
            "line",
            fields.map((field) =>
              piece(field, { start: line * LINE_BYTES, width, most, estimated }),
            ),
          ),
        ]),
      ),
    ),
    hottestNames(fields, estimated),
    note(
      `Elements are ${counted(size, "byte")}`,
      !object.type && ", going by the strides",
      !object.type && !object.offsets_from_start && "; offsets count from the first field used",
      ". ",
      lines.length < lineCount && `These are the busiest of their ${exact(lineCount)} lines. `,
      object.line_bytes_used !== null && [
        "Of each fetched line's 64 bytes, ",
        figure(exact(object.line_bytes_used), true),
        " are used.",
      ],
    ),
    leftOut(object.omitted?.layout, "field", "the type's definition"),
  ];
}
