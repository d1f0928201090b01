/** Which data is slow: objects, layouts, strides, working set, latency and shared lines. */

import { bytesAxis, columnChart } from "./charts.js";
import { el, joined } from "./dom.js";
import {
  bytes,
  count,
  counted,
  exact,
  number,
  percent,
  plain,
  position,
  roughPercent,
  shortName,
  wholePercent,
} from "./format.js";
import { latencyCard } from "./latency.js";
import { layoutDiagram } from "./layout.js";
import { bar, card, figure, gauge, lacking, leftOut, note, stackLine, tiles } from "./parts.js";
import { href } from "./route.js";
import { burstsAdvice, codes, functionOf, functions, linkByName, naming, run } from "./run.js";
import { table } from "./table.js";
import { label, term } from "./terms.js";
import { colourOf } from "./topdown.js";

const LEVELS = ["l1", "l2", "l3", "memory", "other_core", "prefetched", "in_flight"];
const RARE_LEVEL = 0.001;
const WORTH_A_CHART = 0.05;
const CHARTED_OBJECTS = 4;
const STRIDES = 6;
const FEW_BURSTS = 10;

/**
 * @param {Memory} memory
 * @returns {Column<DataFigures>[]}
 */
function figureColumns({ basis, total }) {
  const estimated = basis !== "measured";
  /**
   * @param {string} title
   * @param {string} name
   * @param {(row: DataFigures) => Figure} key
   * @returns {Column<DataFigures>}
   */
  const share = (title, name, key) => ({
    title,
    term: name,
    key,
    cell: (row) => figure(wholePercent(key(row)), estimated),
  });
  return [
    {
      title: "Accesses",
      term: "accesses",
      key: (row) => row.accesses,
      cell: (row) => gauge(percent(row.accesses), row.accesses, { estimated }),
    },
    {
      title: "Stall",
      term: "stall",
      key: (row) => row.stall,
      cell: (row) =>
        gauge(wholePercent(row.stall), row.stall, {
          estimated: true,
          colour: colourOf("memory_bound"),
        }),
    },
    share("TLB misses", "tlb_misses", (row) => row.dtlb_misses),
    ...LEVELS.filter((level) => (total.levels[level] ?? 0) >= RARE_LEVEL).map((level) =>
      share(label(level), "served_from", (row) => row.levels[level]),
    ),
    ...(total.remote ? [share("Remote", "remote", (row) => row.remote)] : []),
    {
      title: "Cycles",
      term: "latency",
      key: (row) => row.latency_cycles,
      cell: (row) => figure(number(row.latency_cycles), estimated),
    },
  ];
}

/** @param {Memory} memory */
function objectsCard(memory) {
  /** @type {Column<DataObject>[]} */
  const columns = [
    {
      title: "Object",
      kind: "name",
      key: (row) => row.name,
      cell: (row) => [
        el("span", { class: "symbol", title: row.name }, row.name),
        el("small", "", row.region),
      ],
    },
    { title: "Size", key: (row) => row.bytes, cell: (row) => figure(bytes(row.bytes)) },
    ...figureColumns(memory),
  ];
  return card(
    term("objects"),
    table(columns, memory.objects, { first: 8 }),
    leftOut(memory.omitted?.objects, "rarely used object", "stallmap memory -n all"),
  );
}

/**
 * @param {DataObject} object
 * @param {boolean} estimated
 */
function strideBars({ strides, irregular_strides: irregular }, estimated) {
  const rest = strides.slice(STRIDES).reduce((sum, { share }) => sum + share, irregular ?? 0);
  const rows = strides
    .slice(0, STRIDES)
    .map((each) => ({ name: `${exact(each.bytes)} bytes`, share: each.share }));
  if (rest > 0) rows.push({ name: strides.length > STRIDES ? "Others" : "Irregular", share: rest });
  return el(
    "div",
    "tree",
    rows.map(({ name, share }) =>
      el(
        "div",
        "",
        el("span", "", name),
        el("span", "", figure(roughPercent(share), estimated)),
        bar(share, { estimated }),
      ),
    ),
  );
}

/**
 * @param {DataObject} object
 * @param {boolean} estimated
 */
function fieldsPart(object, estimated) {
  const { fields, element_bytes: size } = object;
  if (!fields.length || !size)
    return note("Neither its type nor its strides show an element size.");
  if (fields[0].bytes === size && !fields[0].name)
    return note(`Elements of ${counted(size, "byte")} are used whole.`);
  return layoutDiagram(object, estimated);
}

/**
 * @param {DataObject} object
 * @param {boolean} estimated
 */
function objectCard(object, estimated) {
  return card(
    el("span", "symbol", object.name),
    object.allocated.length > 0 && note("Allocated in ", stackLine(object.allocated, linkByName)),
    el(
      "div",
      "with-aside",
      el(
        "div",
        "",
        el("h3", "", term("fields", "Fields, by share of accesses")),
        fieldsPart(object, estimated),
      ),
      object.irregular_strides !== null &&
        el(
          "div",
          "",
          el("h3", "", term("strides", "Strides, by share of accesses")),
          strideBars(object, estimated),
        ),
    ),
  );
}

/** @param {Memory} memory */
function objectCards({ objects, basis }) {
  return objects
    .filter(
      (object) =>
        (object.fields.length || object.strides.length || object.irregular_strides) &&
        ((object.stall ?? 0) >= WORTH_A_CHART ||
          (object.region !== "stack" && (object.accesses ?? 0) >= WORTH_A_CHART)),
    )
    .sort((a, b) => (b.stall ?? 0) - (a.stall ?? 0))
    .slice(0, CHARTED_OBJECTS)
    .map((object) => objectCard(object, basis !== "measured"));
}

/** @param {Memory["working_set"]} set */
function workingSetCard({ over_time: windows, bursts, seen_bytes: seen }) {
  if (!windows.length) return null;
  const x = {
    title: "Seconds from the start",
    to: Math.max(windows[windows.length - 1].to_seconds, run.report.recording.wall_seconds ?? 0),
  };
  const y = bytesAxis("Touched", Math.max(...windows.map((each) => each.bytes ?? 0)));
  return card(
    null,
    el("div", "toolbar", el("h2", "", term("working_set"))),
    columnChart(
      { x, y, estimated: true },
      windows.map((each) => ({
        from: each.from_seconds,
        to: each.to_seconds,
        value: each.bytes ?? 0,
        details: [
          el("strong", "", `${plain(each.from_seconds)} to ${plain(each.to_seconds)} s`),
          el("p", "", figure(bytes(each.bytes), true)),
        ],
      })),
    ),
    note(
      `${counted(bursts, "burst")} saw ${bytes(seen)} of it; the rest is estimated.`,
      bursts < FEW_BURSTS && " With so few it may be far larger: record a longer run.",
    ),
  );
}

/** @param {SharedLine} line */
function sharedCard({ sharing, object, address, accesses, threads }) {
  return card(
    [
      term("sharing", sharing === "false" ? "False sharing" : "True sharing"),
      " in ",
      el("span", "symbol", object),
    ],
    note(
      `The line at ${address} takes `,
      figure(roughPercent(accesses), true),
      " of the run's accesses.",
    ),
    table(
      [
        { title: "Thread", kind: "text", cell: (side) => side.tid },
        {
          title: "Does",
          kind: "text",
          cell: (side) =>
            joined([
              `${side.writes ? "writes" : "reads"} ${counted(side.bytes, "byte")} at +${side.offset}`,
              side.field,
            ]),
        },
        {
          title: "Place in the line",
          kind: "text",
          cell: (side) =>
            el(
              "span",
              "cache-line",
              el("span", {
                class: side.writes && "writes",
                "--from": side.offset / 64,
                "--size": side.bytes / 64,
              }),
            ),
        },
        {
          title: "In",
          kind: "name",
          cell: (side) =>
            side.function && [linkByName(side.function), el("small", "", position(side))],
        },
      ],
      threads,
      { first: 6 },
    ),
  );
}

/** @param {Memory} memory */
function faultsCard({ page_faults: { stacks } }) {
  return (
    stacks.length > 0 &&
    card(
      "Page faults",
      table(
        [
          { title: "Stack", kind: "name", cell: (row) => stackLine(row.stack, linkByName) },
          {
            title: "Object",
            kind: "name",
            cell: (row) => el("span", { class: "symbol", title: row.object }, row.object),
          },
          {
            title: "Faults",
            term: "kernel",
            cell: (row) => gauge(count(row.count), row.share, { estimated: true }),
          },
        ],
        stacks,
        { first: 5 },
      ),
    )
  );
}

/** @param {Func | undefined} chosen */
function scopeMenu(chosen) {
  const offered = run.code.flatMap(({ id, memory }) =>
    memory?.total.samples ? (functions.get(id) ?? []) : [],
  );
  const menu = el(
    "select",
    "",
    el("option", "", "The whole run"),
    offered.map((func) => el("option", { selected: func === chosen && "" }, shortName(func.name))),
  );
  menu.addEventListener("change", () => {
    const func = offered[menu.selectedIndex - 1];
    location.hash = href("memory", func ? naming(func) : {});
  });
  return offered.length > 0 && el("label", "control", "Of", menu);
}

/** @param {Memory} memory */
function accessViews(memory) {
  const estimated = memory.basis !== "measured";
  const regions = memory.regions.filter((region) => region.samples);
  return [
    tiles([
      [term("working_set"), figure(bytes(memory.working_set.bytes), true)],
      [
        term("latency", "Mean load latency"),
        figure(number(memory.latency.mean_cycles), estimated),
        "cycles",
      ],
      [
        term("stall", "Stalled on data"),
        figure(wholePercent(memory.total.stall), true),
        "of the run",
      ],
      ["Sampled accesses", exact(memory.total.samples)],
    ]),
    objectsCard(memory),
    memory.shared_lines.slice(0, CHARTED_OBJECTS).map(sharedCard),
    el("div", "halves", latencyCard(memory), workingSetCard(memory.working_set)),
    objectCards(memory),
    card(
      "Regions",
      table(
        [
          { title: "Region", kind: "name", cell: (row) => label(row.name) },
          ...figureColumns(memory),
        ],
        regions,
      ),
    ),
  ];
}

/** @param {URLSearchParams} query */
export function memoryView(query) {
  const func = functionOf(query);
  const own = codes.get(func?.id ?? 0)?.memory;
  const memory = own ?? run.memory;
  return [
    el("div", "toolbar", el("h1", "", "Memory"), scopeMenu(own && func)),
    memory.total.samples
      ? accessViews(memory)
      : card(
          null,
          run.imported
            ? lacking(
                "No accesses were sampled",
                "perf samples them with:",
                "perf mem record PROGRAM",
              )
            : lacking("No accesses were sampled", burstsAdvice(), "stallmap record PROGRAM"),
        ),
    faultsCard(memory),
  ];
}
