/** Tables that sort, and that show a long list a part at a time. */

import { el, replace } from "./dom.js";
import { exact } from "./format.js";
import { explanation } from "./terms.js";
import { tipped } from "./tip.js";

const MORE_ROWS = 200;

/** @typedef {{index: number, rising: boolean}} Order a column's index, or -1 */

/**
 * Rows that lack the figure come last, whichever way the others go.
 * @template Row
 * @param {Row[]} rows
 * @param {Column<Row>["key"]} key
 * @param {boolean} rising
 */
function sorted(rows, key, rising) {
  if (!key) return rows;
  return rows
    .map((row) => ({ row, value: key(row) ?? null }))
    .sort((a, b) => {
      if (a.value === null || b.value === null) return +(a.value === null) - +(b.value === null);
      return (+(a.value > b.value) - +(a.value < b.value)) * (rising ? 1 : -1);
    })
    .map(({ row }) => row);
}

/**
 * @template Row
 * @param {Column<Row>} column
 * @param {() => void} sort
 */
function heading({ title, term, key, kind }, sort) {
  const tip = term ? { class: "term", tabindex: 0, ...tipped(() => explanation(term)) } : {};
  return el(
    "th",
    { scope: "col", class: kind },
    key ? el("button", { ...tip, onclick: sort }, title) : el("span", tip, title),
  );
}

/**
 * @template Row
 * @param {Column<Row>[]} columns
 * @param {Row[]} rows
 * @param {{first?: number, order?: Order, above?: Child}} [options] how many rows to start with;
 *   an order, which sorting changes; and rows to put above the headings
 */
export function table(
  columns,
  rows,
  { first = 15, order = { index: -1, rising: false }, above } = {},
) {
  let shown = first;
  const body = el("tbody");
  const more = el("button", {
    class: "more",
    onclick: () => {
      shown += MORE_ROWS;
      draw();
    },
  });
  const headings = columns.map((column, index) =>
    heading(column, () => {
      order.rising = order.index === index ? !order.rising : !!column.kind;
      order.index = index;
      draw();
    }),
  );

  /** @param {Row} row */
  const line = (row) =>
    el(
      "tr",
      "",
      columns.map((column) =>
        el("td", [column.kind, column.classes?.(row)].join(" ").trim(), column.cell(row)),
      ),
    );

  function draw() {
    headings.forEach((cell, index) => {
      cell.ariaSort = index !== order.index ? null : order.rising ? "ascending" : "descending";
    });
    replace(body, sorted(rows, columns[order.index]?.key, order.rising).slice(0, shown).map(line));
    more.hidden = shown >= rows.length;
    more.textContent = `Show more (${exact(Math.max(rows.length - shown, 0))} left)`;
  }

  draw();
  return el(
    "div",
    "",
    el("div", "scroller", el("table", "", el("thead", "", above, el("tr", "", headings)), body)),
    more,
  );
}
