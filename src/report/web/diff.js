/** What changed between two recordings: findings, classes and functions. */

import { page } from "./data.js";
import { el, joined, replace } from "./dom.js";
import { count, counted, exact, number, percent, position, seconds, sentence } from "./format.js";
import {
  card,
  figure,
  lacking,
  leftOut,
  matcher,
  note,
  notices,
  searchField,
  swatch,
  symbol,
  tiles,
} from "./parts.js";
import { href } from "./route.js";
import { table } from "./table.js";
import { term } from "./terms.js";
import { colourOf } from "./topdown.js";

export const comparison = /** @type {DiffData} */ (page);

const FIRST_ROWS = 50;

/** @param {Figure} value in the diff's unit */
export function amount(value) {
  return { seconds, events: count, share: percent }[comparison.diff.unit](value);
}

/** @param {Figure} change */
export function signed(change) {
  return change ? (change > 0 ? "+" : "−") + amount(Math.abs(change)) : amount(change);
}

/** @param {Figure} ratio */
function times(ratio) {
  return ratio === null ? number(ratio) : `${ratio < 0.005 ? "<0.01" : number(ratio)}×`;
}

/** @param {{verdict: string}} row */
export function beyondNoise({ verdict }) {
  return verdict !== "within_noise";
}

/**
 * The columns of a change. Its bar goes left for less and right for more, over a band of noise.
 * @param {Change[]} rows
 * @param {(row: Change) => boolean} estimated
 * @returns {Column<Change>[]}
 */
function changeColumns(rows, estimated) {
  const most = rows.reduce((top, { change }) => Math.max(top, Math.abs(change ?? 0)), 0) || 1;
  /**
   * @param {Figure} value
   * @param {Change} row
   */
  const side = (value, row) =>
    value === 0 ? el("span", "none", "none") : figure(amount(value), estimated(row));
  /** @param {Change} row */
  const diverging = (row) =>
    el(
      "span",
      { class: "diverging", "--noise": Math.min((row.noise ?? 0) / most, 1) },
      el("span", { class: estimated(row) && "hatched", "--change": (row.change ?? 0) / most }),
    );
  return [
    { title: "A", key: (row) => row.a, cell: (row) => side(row.a, row) },
    { title: "B", key: (row) => row.b, cell: (row) => side(row.b, row) },
    {
      title: "B/A",
      key: (row) => row.ratio,
      cell: (row) => figure(times(row.b ? row.ratio : null), estimated(row)),
    },
    {
      title: "Change",
      key: (row) => row.change,
      classes: (row) => row.verdict,
      cell: (row) => figure(signed(row.change), estimated(row)),
    },
    { title: "", classes: (row) => row.verdict, cell: diverging },
    {
      title: "Noise",
      term: "within_noise",
      key: (row) => row.noise,
      classes: () => "soft",
      cell: (row) => figure(amount(row.noise)),
    },
  ];
}

/**
 * @param {FunctionChange[]} rows
 * @param {number} first
 */
function functionTable(rows, first) {
  /** @type {Column<FunctionChange>} */
  const name = {
    title: "Function",
    kind: "name",
    key: (row) => row.name,
    cell: (row) => [
      el("a", { href: href("flame", { search: row.name }) }, symbol(row.name)),
      el(
        "small",
        { title: row.absorbed.join(", ") || null },
        joined([
          row.module,
          row.only_in && `only in ${row.only_in.toUpperCase()}`,
          row.absorbed.length > 0 &&
            `with ${counted(row.absorbed.length, "callee")} that one side inlines`,
        ]),
      ),
    ],
  };
  return table([name, ...changeColumns(rows, () => false)], rows, { first });
}

function sidesCard() {
  const { a, b, other_machines: other } = comparison.diff;
  /** @type {Column<Side>[]} */
  const machine = [
    { title: "Cycles", cell: (side) => figure(count(side.cycles), true) },
    { title: "GHz", cell: (side) => figure(number(side.ghz)) },
    { title: "CPU", kind: "text", cell: (side) => side.cpu },
  ];
  return card(
    null,
    table(
      [
        { title: "Side", kind: "text", cell: (side) => el("b", "", side === a ? "A" : "B") },
        {
          title: "Recording",
          kind: "name",
          cell: (side) => [
            el("code", "", side.file),
            el("small", { title: side.command }, side.command),
          ],
        },
        { title: "Total", cell: (side) => amount(side.total) },
        { title: "Wall time", cell: (side) => figure(seconds(side.wall_seconds)) },
        { title: "Samples", term: "sample", cell: (side) => exact(side.samples) },
        {
          title: "Instructions",
          term: "instructions",
          cell: (side) => figure(count(side.instructions), true),
        },
        ...(other ? machine : []),
      ],
      [a, b],
    ),
  );
}

function findingsCard() {
  const { findings } = comparison.diff;
  /** @type {Column<FindingChange>[]} */
  const columns = [
    { title: "Cause", kind: "text", cell: (row) => [swatch(colourOf(row.cause)), term(row.cause)] },
    {
      title: "In",
      kind: "name",
      cell: (row) =>
        el(
          "details",
          "",
          el("summary", "", symbol(row.function), el("small", "", position(row))),
          [row.evidence, row.advice].map((phrase) => phrase && el("p", "", sentence(phrase))),
        ),
    },
    { title: "Status", kind: "text", cell: (row) => row.status },
  ];
  return (
    findings.length > 0 &&
    card(
      ["Findings ", el("span", "soft", "by what removing each would save")],
      table([...columns, ...changeColumns(findings, () => true)], findings, { first: 8 }),
    )
  );
}

function classesCard() {
  const { topdown, kernel } = comparison.diff;
  const rows = Object.entries({ ...topdown, kernel })
    .map(([name, change]) => ({ name, ...change }))
    .filter(({ change }) => change !== null);
  /** @type {Column<Change & {name: string}>} */
  const first = {
    title: "Class",
    kind: "name",
    cell: ({ name }) => [swatch(colourOf(name)), term(name)],
  };
  const measured = rows.find(({ name }) => name === "kernel");
  return card(
    term("topdown", "Classes"),
    rows.length > 0 && table([first, ...changeColumns(rows, (row) => row !== measured)], rows),
    rows.every((row) => row === measured) &&
      note(
        "Classes of user time need bursts on both sides: record " +
          "half a second of work or more with stallmap, without --no-trace or --exact.",
      ),
  );
}

export function changesView() {
  const { diff } = comparison;
  const changed = diff.functions.filter(beyondNoise);
  const measure = diff.unit === "seconds" ? "CPU time" : diff.a.event;
  return [
    el(
      "h1",
      "",
      diff.unit !== "share" && `B took ${times(diff.ratio)} A's ${measure}. `,
      `${changed.length ? counted(changed.length, "function") : "No function"} changed beyond noise.`,
    ),
    tiles([
      diff.unit !== "share" && [
        "Change in total",
        signed(diff.b.total - diff.a.total),
        "one run a side: no verdict",
      ],
      diff.drift !== null && [term("drift", "Typical function"), times(diff.drift), "B over A"],
      diff.other_machines &&
        !!diff.a.cycles &&
        !!diff.b.cycles && [
          "Cycles",
          figure(times(diff.b.cycles / diff.a.cycles), true),
          "B over A",
        ],
    ]),
    notices(diff.notices.map((text) => ({ text }))),
    sidesCard(),
    findingsCard(),
    card(
      ["Functions ", el("span", "soft", "by their own time")],
      changed.length
        ? functionTable(changed, 8)
        : lacking(
            "All within noise",
            "For changes of a few percent, time many runs:",
            "stallmap compare 'COMMAND A' 'COMMAND B'",
          ),
    ),
    classesCard(),
  ];
}

/** @param {URLSearchParams} query */
export function changedFunctionsView(query) {
  const { functions, omitted } = comparison.diff;
  const holder = el("div");
  /** @param {string} search */
  const draw = (search) => {
    const fits = matcher(search);
    replace(
      holder,
      functionTable(
        functions.filter((row) => fits(row.name) || fits(row.module)),
        FIRST_ROWS,
      ),
    );
  };
  draw(query.get("search") ?? "");
  return [
    el(
      "div",
      "toolbar",
      el("h1", "", "Functions"),
      searchField("Filter by name or module", query, draw),
    ),
    note("Each one's own time. Changes in colour are beyond ", term("within_noise", "noise"), "."),
    card(null, holder),
    leftOut(omitted?.functions, "smaller change", "stallmap diff A B -n all"),
  ];
}
