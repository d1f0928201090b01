/** A function's source beside its instructions, each with its heat. */

import { el, joined, replace } from "./dom.js";
import {
  count,
  counted,
  exact,
  nanoseconds,
  number,
  percent,
  shortName,
  wholePercent,
} from "./format.js";
import { figure, notices } from "./parts.js";
import { remember } from "./route.js";
import { linkByName, run } from "./run.js";
import { heat, heatHeading, placeKey, sourceTable } from "./source.js";
import { term } from "./terms.js";
import { colourOf } from "./topdown.js";

const ALWAYS_WHOLE = 120; /* instructions */
const CONTEXT = 3;
const SHORTEST_FOLD = 6;
const NOTABLE_SHARE = 0.02;
const SHOWN_PROBLEMS = 2;

/**
 * Scrolls only the pane, where scrollIntoView would move the page too.
 * @param {HTMLElement} pane
 * @param {HTMLElement | undefined} row
 */
function reveal(pane, row) {
  if (!row) return;
  const top = row.getBoundingClientRect().top - pane.getBoundingClientRect().top;
  if (top < 2 * row.offsetHeight || top > pane.clientHeight - 2 * row.offsetHeight) {
    pane.scrollTop += top - pane.clientHeight / 3;
  }
}

/**
 * An exact run's times are perturbed, so its heat is each instruction's share of those that ran.
 * @param {Instruction[]} rows
 */
function heatedByCount(rows) {
  const all = rows.reduce((sum, row) => sum + (row.executions ?? 0), 0) || 1;
  return rows.map((row) => ({ ...row, time: (row.executions ?? 0) / all }));
}

export class Listing {
  /**
   * @param {Code} code
   * @param {string | null} at the address to start on
   */
  constructor(code, at) {
    this.code = code;
    this.rows = run.report.recording.perturbed
      ? heatedByCount(code.instructions)
      : code.instructions;
    this.indexes = new Map(this.rows.map((row, index) => [row.address, index]));
    this.most = Math.max(...this.rows.map((row) => row.time ?? 0));
    this.chosen =
      this.indexes.get(at ?? "") ??
      Math.max(
        this.rows.findIndex((row) => (this.most ? row.time === this.most : row.causes.length)),
        0,
      );
    /** The rows on the path or in the loop that is being shown. @type {Set<number>} */
    this.marked = new Set();
    /** @type {Loop | null} */
    this.loop = null;
    this.unfolded = this.rows.map(() => this.rows.length <= ALWAYS_WHOLE);
    this.rows.forEach(
      (row, index) => (row.time || row.kernel_time || row.causes.length) && this.unfold(index),
    );
    this.unfold(this.chosen);
    /** @type {Map<number, HTMLElement>} */
    this.rowElements = new Map();
    /** @type {Map<string, HTMLElement>} */
    this.lineElements = new Map();
    this.sourcePane = el("div", "pane source");
    this.codePane = el("div", {
      class: "pane",
      tabindex: 0,
      "aria-label": "Instructions. Arrows move; n goes to the next hottest.",
      onkeydown: (/** @type {KeyboardEvent} */ event) => this.takeKey(event),
    });
    this.hasSource = this.rows.some((row) => row.file !== null);
    const quoted = this.rows.some(({ file }) => file !== null && run.sources[file].lines.length);
    this.element = el(
      "div",
      !this.hasSource ? "listing bare" : quoted ? "listing" : "listing unquoted",
      this.hasSource && this.sourcePane,
      this.codePane,
    );
    this.draw();
    requestAnimationFrame(() => this.highlight());
  }

  /** @param {number} index */
  unfold(index) {
    this.unfolded.fill(true, Math.max(index - CONTEXT, 0), index + CONTEXT + 1);
  }

  /** @param {KeyboardEvent} event */
  takeKey(event) {
    const byHeat = () =>
      [...this.rows.keys()].sort((a, b) => (this.rows[b].time ?? 0) - (this.rows[a].time ?? 0));
    const next = {
      ArrowUp: () => this.chosen - 1,
      ArrowDown: () => this.chosen + 1,
      n: () =>
        byHeat().find(
          (index, rank, order) => order[rank - 1] === this.chosen && this.rows[index].time,
        ) ?? byHeat()[0],
    }[event.key];
    if (!next || event.ctrlKey || event.metaKey) return;
    event.preventDefault();
    this.choose(next());
  }

  /** @param {number | undefined} index */
  choose(index) {
    if (index === undefined || !this.rows[index]) return;
    this.chosen = index;
    remember({ at: this.rows[index].address });
    if (!this.rowElements.has(index)) {
      this.unfold(index);
      this.draw();
    }
    this.highlight();
  }

  /**
   * Marks some instructions, such as those of a path.
   * @param {string[]} addresses
   * @param {Loop | null} [loop] whose ports to show
   */
  mark(addresses, loop = null) {
    const indexes = addresses.flatMap((address) => this.indexes.get(address) ?? []);
    this.marked = new Set(indexes);
    this.loop = loop;
    indexes.forEach((index) => {
      this.unfolded[index] = true;
    });
    this.draw();
    if (indexes.length && !this.marked.has(this.chosen)) this.chosen = indexes[0];
    this.highlight();
  }

  highlight() {
    const key = placeKey(this.rows[this.chosen] ?? {});
    for (const [index, element] of this.rowElements) {
      element.classList.toggle("chosen", index === this.chosen);
      element.classList.toggle(
        "related",
        this.rows[index].line !== null && placeKey(this.rows[index]) === key,
      );
    }
    for (const [other, element] of this.lineElements)
      element.classList.toggle("chosen", other === key);
    reveal(this.codePane, this.rowElements.get(this.chosen));
    reveal(this.sourcePane, this.lineElements.get(key));
  }

  draw() {
    const source = sourceTable(this.rows, this.marked, (index) => this.choose(index));
    this.lineElements = source.lineElements;
    replace(this.sourcePane, source.element);
    replace(this.codePane, this.codeTable());
  }

  /** The columns of figures that any instruction has. */
  figureColumns() {
    const estimated = !run.report.recording.exact_counts;
    const timings = new Map(this.loop?.instructions.map((each) => [each.address, each]));
    /** @type {[string, string, (row: Instruction) => Child][]} */
    const columns = this.loop
      ? [
          [
            "uops",
            "µops",
            (row) => timings.has(row.address) && figure(exact(timings.get(row.address)?.uops)),
          ],
          [
            "critical_chain",
            "Cycles",
            (row) => timings.has(row.address) && figure(exact(timings.get(row.address)?.latency)),
          ],
          [
            "port_pressure",
            "Ports",
            (row) => {
              const ports = timings.get(row.address)?.ports;
              return ports && el("span", { class: "ports", title: ports }, ports);
            },
          ],
        ]
      : [
          [
            "executions",
            "Runs",
            (row) => !!row.executions && figure(count(row.executions), estimated),
          ],
          [
            "latency",
            "Latency",
            (row) =>
              row.latency_ns !== null &&
              figure(nanoseconds(row.latency_ns), run.memory.basis !== "measured"),
          ],
          [
            "kernel",
            "Kernel",
            (row) => (row.kernel_time ?? 0) >= NOTABLE_SHARE && percent(row.kernel_time),
          ],
        ];
    return columns.filter(([, , cell]) => this.rows.some(cell));
  }

  /**
   * @param {Instruction} row
   * @param {Branch[]} branches from it
   */
  remarks(row, branches) {
    const { basis, loops } = this.code.flow;
    const taken = branches.find((branch) => branch.kind === "conditional");
    const trips = loops.find((loop) => loop.address === row.address)?.trip_count;
    const missed = row.mispredict_rate ?? branches[0]?.mispredict_rate ?? 0;
    return el(
      "span",
      "remarks",
      row.causes.map((cause) =>
        el("span", { class: "tag", "--colour": colourOf(cause) }, term(cause)),
      ),
      joined([
        row.target && linkByName(row.target),
        !!trips && [
          figure(trips < 10 ? number(trips) : count(trips), basis !== "measured"),
          " trips",
        ],
        taken && ["taken ", figure(wholePercent(taken.share), basis !== "measured")],
        missed >= NOTABLE_SHARE && [
          "missed ",
          figure(wholePercent(missed), row.mispredict_rate !== null),
        ],
        this.loop?.chain?.links.some((link) => link.address === row.address) && "on the chain",
      ]),
    );
  }

  /** @param {string} text */
  instruction(text) {
    const [, mnemonic, operands] =
      /^((?:(?:lock|rep\w*|notrack|bnd) )*\S*)\s*(.*)$/s.exec(text) ?? [];
    const target = this.indexes.get(operands);
    return [
      el("span", "mnemonic", mnemonic),
      target === undefined
        ? operands
        : el(
            "button",
            {
              class: "jump",
              tabindex: -1,
              onclick: (/** @type {Event} */ event) => {
                event.stopPropagation();
                this.choose(target);
              },
            },
            operands,
          ),
    ];
  }

  /**
   * One row that stands for a cold stretch.
   * @param {number} from
   * @param {number} to
   */
  fold(from, to) {
    const open = () => {
      this.unfolded.fill(true, from, to);
      this.draw();
      this.rowElements.get(this.chosen)?.classList.add("chosen");
    };
    return el(
      "tr",
      "fold",
      el(
        "td",
        { colspan: 9 },
        el(
          "button",
          { tabindex: -1, onclick: open },
          `⋯ ${counted(to - from, "instruction")} with no samples`,
        ),
      ),
    );
  }

  codeTable() {
    const columns = this.figureColumns();
    const branches = Map.groupBy(this.code.flow.branches, (branch) => branch.from);
    /** @type {Child[]} */
    const body = [];
    this.rowElements.clear();
    for (let index = 0; index < this.rows.length; index++) {
      const end = (this.unfolded.indexOf(true, index) + 1 || this.rows.length + 1) - 1;
      if (end - index >= SHORTEST_FOLD) {
        body.push(this.fold(index, end));
        index = end - 1;
        continue;
      }
      const row = this.rows[index];
      const at = index;
      const element = el(
        "tr",
        {
          class: [this.marked.has(at) ? "marked" : "", row.after_gap ? "after-gap" : ""].join(" "),
          title: row.inlined && `Inlined from ${shortName(row.inlined)}`,
          onclick: () => this.choose(at),
        },
        heat(row.time, this.most),
        columns.map(([, , cell]) => el("td", "", cell(row))),
        el("td", "number", row.address.slice(2)),
        el(
          "td",
          "text",
          this.instruction(row.instruction),
          this.remarks(row, branches.get(row.address) ?? []),
        ),
      );
      this.rowElements.set(at, element);
      body.push(element);
    }
    return el(
      "table",
      "",
      el(
        "tbody",
        "",
        el(
          "tr",
          "",
          heatHeading(),
          columns.map(([name, title]) => el("th", "", term(name, title))),
          el("th", "", "Address"),
          el("th", "text", "Instruction"),
        ),
        body,
      ),
    );
  }

  /** What the reader must know about it. */
  cautions() {
    const cut = this.code.length - this.rows.length;
    const { problems } = this.code;
    const more = problems.length - SHOWN_PROBLEMS;
    return notices([
      ...problems.slice(0, SHOWN_PROBLEMS),
      ...(more > 0 ? [{ text: `Likewise for ${counted(more, "more source file")}` }] : []),
      ...(run.no_source
        ? [{ text: "This page was written with --no-source, so lines have only their numbers" }]
        : []),
      ...(cut
        ? [
            {
              text: `To keep this page small, it leaves out ${counted(cut, "colder instruction")}, at the dashed lines`,
            },
          ]
        : []),
    ]);
  }
}
