/** How the run was recorded, what the page holds, and the glossary. */

import { el, joined } from "./dom.js";
import { counted, exact, percent, wholePercent } from "./format.js";
import { card, figure, gauge, note, notices } from "./parts.js";
import { run } from "./run.js";
import { table } from "./table.js";
import { explanation, label, term } from "./terms.js";

function factsCard() {
  const { recording } = run.report;
  /** @type {[Child, Child][]} */
  const facts = [
    ["Command", recording.command && el("code", "", recording.command)],
    ["Exit status", figure(exact(recording.exit_status))],
    [
      "Machine",
      joined([
        recording.cpu,
        recording.architecture,
        recording.core && `modelled as ${recording.core}`,
      ]),
    ],
    [
      term("sample", "Samples"),
      joined([
        `${exact(recording.samples)} of ${recording.event || "any kind"}`,
        !!recording.frequency && `${exact(recording.frequency)} a second`,
        !!recording.lost && `${exact(recording.lost)} lost`,
      ]),
    ],
    ["Whole stacks", figure(wholePercent(recording.whole_stacks))],
    [term("burst", "Bursts"), exact(recording.bursts)],
    ["Written by", `stallmap ${run.version}`],
  ];
  return card(
    "The recording",
    el(
      "dl",
      "reasons",
      facts.map(([name, value]) => value && [el("dt", "", name), el("dd", "", value)]),
    ),
    notices(run.report.notices),
  );
}

function contentsCard() {
  const quoted = run.sources.filter((source) => source.lines.length);
  return card(
    "Before you share this page",
    el(
      "p",
      "",
      "It holds the command line, full paths of files, names of functions, threads, variables and fields, ",
      run.loads.length > 0 && "the hosts of its recordings, ",
      "and the machine code of ",
      `${counted(run.code.length, "function")}. `,
      quoted.length
        ? [
            "It quotes source text from these files, which ",
            el("code", "", "--no-source"),
            " leaves out.",
          ]
        : "It holds no source text.",
    ),
    quoted.length > 0 &&
      table(
        [
          { title: "File", kind: "name", cell: ({ path }) => el("code", { title: path }, path) },
          { title: "Lines", cell: ({ lines }) => exact(lines.length) },
        ],
        quoted,
        { first: 8 },
      ),
    note("It makes no network request."),
  );
}

/**
 * @param {string} title
 * @param {{name: Child, detail: string, self: Figure}[]} rows
 */
function sharesCard(title, rows) {
  return (
    rows.length > 0 &&
    card(
      title,
      table(
        [
          {
            title: "Name",
            kind: "name",
            cell: ({ name, detail }) => [
              el("span", "symbol", name),
              el("small", { title: detail }, detail),
            ],
          },
          { title: "Self", term: "self", cell: ({ self }) => gauge(percent(self), self) },
        ],
        rows,
        { first: 8 },
      ),
    )
  );
}

export function aboutView() {
  const { modules, processes, lines } = run.report;
  return [
    el("div", "toolbar", el("h1", "", "About")),
    el("div", "halves", factsCard(), contentsCard()),
    el(
      "div",
      "halves thirds",
      sharesCard(
        "Modules",
        modules.map((each) => ({ ...each, detail: each.path })),
      ),
      sharesCard(
        "Processes",
        processes.map((each) => ({
          ...each,
          detail: `${each.pid}, ${counted(each.threads ?? 1, "thread")}`,
        })),
      ),
      sharesCard(
        "Source lines",
        lines
          .filter((each) => each.file)
          .map((each) => ({
            name: `${each.file}:${each.line}`,
            detail: each.function,
            self: each.self,
          })),
      ),
    ),
    card(
      "Glossary",
      el(
        "div",
        "glossary",
        run.terms
          .toSorted((a, b) => label(a.name).localeCompare(label(b.name)))
          .map(({ name }) => el("details", "", el("summary", "", label(name)), explanation(name))),
      ),
    ),
  ];
}
