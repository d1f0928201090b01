/** The regions that a program marked with libstallmap. */

import { el } from "./dom.js";
import { count, exact, nanoseconds, percent, seconds } from "./format.js";
import { card, figure, gauge, leftOut, note } from "./parts.js";
import { linkByName, run } from "./run.js";
import { table } from "./table.js";
import { term } from "./terms.js";

/**
 * A count is an estimate where its event had the counters for only a part of the time.
 * @param {string} name
 * @returns {Column<Region>}
 */
function eventColumn(name) {
  const of = (/** @type {Region} */ region) => region.events.find((event) => event.name === name);
  const format = /^(task|cpu)-clock/.test(name) ? nanoseconds : count;
  return {
    title: name,
    key: (region) => of(region)?.value,
    cell: (region) => figure(format(of(region)?.value), of(region)?.coverage !== 1),
  };
}

export function regionsView() {
  const { regions, omitted } = run.report;
  const events = new Set(regions.flatMap((region) => region.events.map(({ name }) => name)));
  const each = (/** @type {Region} */ region) =>
    region.calls && (region.elapsed_seconds ?? 0) / region.calls;
  /** @type {Column<Region>[]} */
  const columns = [
    {
      title: "Region",
      kind: "name",
      key: (row) => row.path,
      cell: (row) => el("code", { title: row.path }, row.path),
    },
    {
      title: "Hottest function",
      kind: "name",
      cell: (row) => row.hottest_function && linkByName(row.hottest_function),
    },
    {
      title: "Total",
      term: "total",
      key: (row) => row.total,
      cell: (row) => gauge(percent(row.total), row.total),
    },
    {
      title: "Self",
      term: "self",
      key: (row) => row.self,
      cell: (row) => figure(percent(row.self)),
    },
    { title: "Calls", key: (row) => row.calls, cell: (row) => figure(exact(row.calls)) },
    {
      title: "Elapsed",
      key: (row) => row.elapsed_seconds,
      cell: (row) => figure(seconds(row.elapsed_seconds)),
    },
    { title: "Each", key: each, cell: (row) => figure(seconds(each(row))) },
  ];
  return [
    el("div", "toolbar", el("h1", "", term("region", "Regions"))),
    card(null, table([...columns, ...[...events].map(eventColumn)], regions, { first: 40 })),
    note(
      "Elapsed time is summed over threads. For every view of one region: ",
      el("code", "", "stallmap report --region NAME --html region.html"),
    ),
    leftOut(omitted?.regions, "small region", "stallmap report --by region -n all"),
  ];
}
