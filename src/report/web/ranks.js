/** How evenly merged recordings share the work. */

import { columnChart } from "./charts.js";
import { el } from "./dom.js";
import { counted, exact, percent, seconds, wholePercent } from "./format.js";
import { card, figure, gauge, leftOut, note, tiles } from "./parts.js";
import { href } from "./route.js";
import { functionLink, functions, run, weightName } from "./run.js";
import { table } from "./table.js";
import { term } from "./terms.js";

const MOST_LABELS = 16;
const MOST_COLUMNS = 256;

/** @param {number} index */
function nameOf(index) {
  const rank = run.loads[index].rank;
  return run.report.imbalance?.one_job && typeof rank === "number"
    ? `rank ${rank}`
    : `recording ${index + 1}`;
}

/** A finding for the opening view, if the ranks' work is uneven. */
export function imbalanceCard() {
  const { imbalance } = run.report;
  const uneven = imbalance?.functions.find((spread) => spread.matters);
  const spread = imbalance?.matters ? imbalance : uneven;
  if (!imbalance?.one_job || !spread) return null;
  return el(
    "article",
    { class: "card finding", "--colour": "var(--warning)" },
    el("div", "cost", el("b", "", wholePercent(spread.imbalance)), "of the busiest rank's work"),
    el(
      "div",
      "",
      el(
        "h3",
        "",
        term("imbalance"),
        uneven && [
          el("span", "soft", spread === uneven ? " in " : ", mostly in "),
          functionLink(functions.get(uneven.id)),
        ],
      ),
      el(
        "p",
        "",
        `The busiest is ${nameOf(spread.busiest)}`,
        spread.most_seconds !== null &&
          `, which works for ${seconds(spread.most_seconds)} against a mean of ${seconds(spread.mean_seconds)}`,
        ". ",
        el("a", { href: href("ranks") }, "See every rank"),
      ),
    ),
  );
}

/** Where neighbours share a column, it shows the busiest of them. */
function workChart() {
  const { timed } = run.tree;
  const { length } = run.loads;
  const step = Math.ceil(length / MOST_COLUMNS);
  const columns = Array.from({ length: Math.ceil(length / step) }, (_, column) => {
    const first = column * step;
    const values = run.loads.slice(first, first + step).map(({ work }) => work ?? 0);
    const value = Math.max(...values);
    return {
      from: first + 0.1 * step,
      to: first + 0.9 * step,
      value,
      details: [
        el("strong", "", nameOf(first + values.indexOf(value))),
        el("p", "", (timed ? seconds : percent)(value)),
      ],
    };
  });
  const labels = run.loads
    .map((_, index) => ({ at: index + 0.5, text: nameOf(index).split(" ")[1] }))
    .filter((_, index) => index % Math.ceil(length / MOST_LABELS) === 0);
  const kind = run.report.imbalance?.one_job ? "Rank" : "Recording";
  return columnChart(
    {
      x: {
        title: step > 1 ? `${kind}: the busiest of each ${step}` : kind,
        to: columns.length * step,
        labels,
      },
      y: {
        title: timed ? "Work, CPU seconds" : `Share of ${weightName()}, %`,
        to: Math.max(...columns.map(({ value }) => value)) * 1.05,
        unit: timed ? 1 : 0.01,
      },
      estimated: false,
    },
    columns,
  );
}

/** @param {Imbalance} imbalance */
function unevenCard(imbalance) {
  return card(
    "Functions, by what even shares would save",
    table(
      [
        { title: "Function", kind: "name", cell: ({ id }) => functionLink(functions.get(id)) },
        {
          title: "Imbalance",
          term: "imbalance",
          key: (row) => row.imbalance,
          cell: (row) =>
            gauge(wholePercent(row.imbalance), row.imbalance, {
              colour: row.matters ? "var(--warning)" : "var(--neutral)",
            }),
        },
        {
          title: "Least",
          key: (row) => row.least_seconds,
          cell: (row) => figure(seconds(row.least_seconds)),
        },
        {
          title: "Mean",
          key: (row) => row.mean_seconds,
          cell: (row) => figure(seconds(row.mean_seconds)),
        },
        {
          title: "Most",
          key: (row) => row.most_seconds,
          cell: (row) => figure(seconds(row.most_seconds)),
        },
        { title: "Busiest", kind: "text", cell: (row) => nameOf(row.busiest) },
      ],
      imbalance.functions,
      { first: 10 },
    ),
    note("A grey bar is small, or within the luck of sampling."),
  );
}

/** @param {Rank[]} ranks */
function ranksCard(ranks) {
  return card(
    "Recordings",
    table(
      [
        { title: "Name", kind: "text", cell: (rank) => nameOf(ranks.indexOf(rank)) },
        {
          title: "File",
          kind: "name",
          key: (rank) => rank.host,
          cell: (rank) => [el("code", "", rank.file), el("small", "", rank.host)],
        },
        {
          title: "Work",
          key: (rank) => rank.work_seconds,
          cell: (rank) => figure(seconds(rank.work_seconds)),
        },
        {
          title: "In MPI",
          key: (rank) => rank.mpi_seconds,
          cell: (rank) => figure(seconds(rank.mpi_seconds)),
        },
        {
          title: "Wall time",
          key: (rank) => rank.wall_seconds,
          cell: (rank) => figure(seconds(rank.wall_seconds)),
        },
        {
          title: "Samples",
          term: "sample",
          key: (rank) => rank.samples,
          cell: (rank) => exact(rank.samples),
        },
      ],
      ranks,
    ),
    leftOut(run.report.omitted?.ranks, "recording", "stallmap report --by rank -n all"),
  );
}

export function ranksView() {
  const { ranks, imbalance } = run.report;
  return (
    imbalance && [
      el(
        "div",
        "toolbar",
        el("h1", "", counted(run.loads.length, imbalance.one_job ? "rank" : "recording")),
      ),
      tiles([
        [
          term("imbalance"),
          figure(wholePercent(imbalance.imbalance)),
          !imbalance.matters && "too little to act on",
        ],
        ["Most work", figure(seconds(imbalance.most_seconds)), nameOf(imbalance.busiest)],
        ["Mean work", figure(seconds(imbalance.mean_seconds))],
        ["Least work", figure(seconds(imbalance.least_seconds)), nameOf(imbalance.idlest)],
        !!imbalance.mpi && ["In MPI", wholePercent(imbalance.mpi), "waiting or communicating"],
      ]),
      card(null, workChart()),
      unevenCard(imbalance),
      ranksCard(ranks),
    ]
  );
}
