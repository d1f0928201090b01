/** A function's hot paths, and what bounds its loops. */

import { el, joined } from "./dom.js";
import { count, counted, exact, number, percent, position, wholePercent } from "./format.js";
import { bar, card, figure, gauge, lacking, leftOut, note, notices, tiles } from "./parts.js";
import { burstsAdvice, run } from "./run.js";
import { table } from "./table.js";
import { term } from "./terms.js";
import { colourOf } from "./topdown.js";

const OFFERED_PATHS = 4;
const BUSY_PORT = 0.005;

/** @typedef {{name: string, detail: Child, addresses: string[], loop?: Loop}} Trail */

/**
 * @param {Code} code
 * @param {Path} path
 */
function addressesOf({ instructions, flow }, path) {
  const indexes = new Map(instructions.map((row, index) => [row.address, index]));
  const heads = new Set([...path.blocks, ...flow.blocks.map((block) => block.address)]);
  return path.blocks.flatMap((head) => {
    const block = [];
    for (let at = indexes.get(head) ?? Infinity; at < instructions.length; at++) {
      const { address, instruction, after_gap: afterGap } = instructions[at];
      if (block.length && (heads.has(address) || afterGap)) break;
      block.push(address);
      if (/^(notrack |bnd |rep )?(j|ret)/.test(instruction)) break;
    }
    return block;
  });
}

/**
 * The paths and loops that the listing can show.
 * @param {Code} code
 * @returns {Trail[]}
 */
export function trailsOf(code) {
  const estimated = code.flow.basis !== "measured";
  return [
    ...code.flow.paths
      .slice(0, OFFERED_PATHS)
      .map((path, index) => ({
        name: `Path ${index + 1}`,
        addresses: addressesOf(code, path),
        detail: joined([
          [
            figure(wholePercent(path.share), estimated),
            " of the ",
            term("hot_paths", "paths taken"),
          ],
          !!path.instructions && counted(path.instructions, "instruction"),
          path.cycles !== null && [figure(number(path.cycles), estimated), " cycles"],
        ]),
      })),
    ...(code.pipeline?.loops ?? []).map((loop, index) => ({
      name: `Loop ${index + 1}`,
      loop,
      addresses: loop.instructions.map(({ address }) => address),
      detail: [
        "Its likeliest path, with the ports of each instruction. Bound by ",
        term(loop.bound),
        ".",
      ],
    })),
  ];
}

/**
 * Bars of cycles, on one scale.
 * @param {[Child, number, string?][]} rows each a name, its cycles and perhaps a colour
 * @param {number} most
 */
function cycleBars(rows, most) {
  return el(
    "div",
    "tree",
    rows.map(([name, cycles, colour]) =>
      el(
        "div",
        "",
        el("span", "", name),
        el("span", "", figure(number(cycles), true)),
        bar(cycles / most, { colour, estimated: true }),
      ),
    ),
  );
}

/**
 * Such as "alu0,1,2".
 * @param {[string, number][]} ports whose names differ only in their numbers
 */
function portNames(ports) {
  return ports
    .map(([name]) => name)
    .sort((a, b) => a.localeCompare(b, "en", { numeric: true }))
    .map((name, index) => (index ? name.replace(/^.*\D/, "") : name))
    .join(",");
}

/**
 * @param {Loop} loop
 * @param {number} index
 */
function loopCard(loop, index) {
  const byCycles = (/** @type {Record<string, number>} */ cycles) =>
    Object.entries(cycles).sort((a, b) => b[1] - a[1]);
  const busy = byCycles(loop.ports).filter(([, cycles]) => cycles >= BUSY_PORT);
  const ports = [
    ...Map.groupBy(busy, ([name, cycles]) => name.replace(/\d+$/, "") + number(cycles)).values(),
  ];
  const most = Math.max(...Object.values(loop.limits), ...Object.values(loop.ports));
  const { used_bits: used, available_bits: available } = loop.vectors;
  return card(
    [
      `Loop ${index + 1} `,
      el(
        "span",
        "soft",
        joined([
          position(loop) || loop.address,
          loop.time !== null && `${wholePercent(loop.time)} of the function's time`,
        ]),
      ),
    ],
    tiles([
      [
        term("cycles_per_iteration", "Predicted cycles"),
        figure(number(loop.cycles_per_iteration), true),
        "an iteration",
      ],
      [
        term("cycles_per_iteration", "Cycles in this run"),
        figure(number(loop.measured_cycles_per_iteration), !run.report.recording.exact_counts),
        loop.measured_low !== null &&
          `${number(loop.measured_low)} to ${number(loop.measured_high)}`,
      ],
      [
        term("uops"),
        exact(loop.uops.slots),
        used ? `${used} of ${available} vector bits` : "no vectors",
      ],
    ]),
    el(
      "div",
      "halves",
      el(
        "div",
        "",
        el("h3", "", "Cycles that each limit alone allows"),
        cycleBars(
          byCycles(loop.limits).map(([cause, cycles]) => [
            term(cause),
            cycles,
            cause === loop.bound ? colourOf(cause) : "var(--neutral)",
          ]),
          most,
        ),
      ),
      el(
        "div",
        "",
        el("h3", "", term("port_pressure"), ": the busy cycles of each"),
        cycleBars(
          ports.map((alike) => [
            el("code", "", portNames(alike)),
            alike[0][1],
            colourOf("core_bound"),
          ]),
          most,
        ),
      ),
    ),
    notices(loop.notices),
  );
}

/** @param {PortUse[]} uses */
function portUseCard(uses) {
  return (
    uses.length > 0 &&
    card(
      term("port_pressure", "Ports, as counters saw them"),
      table(
        [
          { title: "Ports", kind: "name", cell: (use) => el("code", "", use.ports) },
          { title: "Measured", cell: (use) => figure(number(use.measured)) },
          { title: "Predicted", cell: (use) => figure(number(use.predicted), true) },
        ],
        uses,
      ),
      note("Micro-ops a cycle: measured over the whole function, and predicted for loop 1."),
    )
  );
}

/** @param {Code} code */
export function loopCards({ pipeline, loop_count: loopCount = 0, id }) {
  const command = `stallmap pipeline -f @${id}`;
  if (!pipeline) {
    return note(
      "The page predicts the loops of only the hottest functions, and only for x86-64. See ",
      el("code", "", command),
      ".",
    );
  }
  return (
    pipeline.loops.length > 0 && [
      el("div", "halves", pipeline.loops.map(loopCard), portUseCard(pipeline.port_use)),
      notices(pipeline.notices.filter(({ topic }) => topic === "pipeline")),
      note(
        `Predicted for ${pipeline.cpu.core}, with every load in L1 and every branch guessed right.`,
      ),
      leftOut(loopCount - pipeline.loops.length, "colder loop", `${command} -n all`),
    ]
  );
}

/**
 * @param {Code} code
 * @param {(address: string) => void} show
 */
export function branchesCard({ flow, id }, show) {
  if (!flow.branches.length)
    return card("Branches", lacking("No branches were seen", burstsAdvice()));
  const estimated = flow.basis !== "measured";
  /** @type {Column<Branch>[]} */
  const columns = [
    {
      title: "From",
      kind: "text",
      key: (branch) => branch.from,
      cell: ({ from }) => el("button", { class: "jump", onclick: () => show(from) }, from),
    },
    {
      title: "To",
      kind: "name",
      cell: ({ to, to_function: name, kind }) =>
        el("code", "", kind === "conditional" || kind === "jump" ? to : (name ?? to)),
    },
    { title: "Kind", kind: "text", cell: ({ kind }) => kind?.replace("_", " ") },
    {
      title: "Taken",
      term: run.imported ? "records" : "executions",
      key: (branch) => branch.count,
      cell: (branch) => figure(count(branch.count), estimated),
    },
    {
      title: "Mispredicted",
      term: "mispredict_rate",
      key: (branch) => branch.mispredict_rate,
      cell: ({ mispredict_rate: rate }) =>
        gauge(percent(rate), rate, {
          colour: colourOf("bad_speculation"),
          estimated: !run.imported,
        }),
    },
  ];
  return card(
    "Taken branches",
    table(columns, flow.branches, { first: 6 }),
    leftOut(flow.omitted?.branches, "rarer edge", `stallmap branches -f @${id} -n all`),
  );
}
