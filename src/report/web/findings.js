/** The opening view: what the run was, and what a fix could save. */

import { el, joined } from "./dom.js";
import {
  count,
  counted,
  exact,
  number,
  percent,
  position,
  roughPercent,
  seconds,
  sentence,
  shortName,
  wholePercent,
} from "./format.js";
import { card, figure, gauge, lacking, leftOut, note, notices, tiles } from "./parts.js";
import { imbalanceCard } from "./ranks.js";
import { href } from "./route.js";
import {
  cpiIsEstimated,
  functionHref,
  functionLink,
  functions,
  linesOf,
  run,
  weightName,
} from "./run.js";
import { table } from "./table.js";
import { term } from "./terms.js";
import { classBar, classTree, colourOf } from "./topdown.js";
import { waitsCard } from "./waits.js";

const GRAVE_TOPICS = ["recording", "filter"];
const HOTTEST = 8;

/**
 * The guilty line, between its neighbours.
 * @param {Finding} finding
 */
function excerpt({ path, line }) {
  const lines = linesOf(run.sources.findIndex((source) => source.path === path));
  if (!line || !lines.has(line)) return null;
  const numbers = [line - 1, line, line + 1].filter((each) => lines.get(each));
  const indent = Math.min(...numbers.map((each) => lines.get(each)?.search(/\S|$/) ?? 0));
  return el(
    "div",
    "excerpt",
    numbers.map((each) =>
      el(
        "div",
        each === line ? "guilty" : "",
        el("span", "number", each),
        lines.get(each)?.slice(indent),
      ),
    ),
  );
}

/**
 * @param {Finding} finding
 * @param {boolean} [brief] beside the function's own code
 */
export function findingCard(finding, brief = false) {
  const func = functions.get(finding.function_id ?? 0);
  const place = joined([
    position(finding) || (finding.address && `${finding.module}+${finding.address}`),
    finding.inlined && `inlined ${shortName(finding.inlined)}`,
    finding.instruction && el("code", "", finding.instruction),
  ]);
  return el(
    "article",
    { class: "card finding", "--colour": colourOf(finding.cause) },
    el(
      "div",
      "cost",
      el("b", "", figure(roughPercent(finding.cost), finding.basis !== "measured")),
      term("cost", "of the run"),
    ),
    el(
      "div",
      "",
      el(
        "h3",
        "",
        term(finding.cause),
        !brief && [
          el("span", "soft", " in "),
          func ? functionLink(func) : finding.function.replace(/^\(|\)$/g, ""),
        ],
      ),
      func &&
        place.length > 0 &&
        el("a", { class: "place", href: functionHref(func, finding.address) }, place),
      !brief && excerpt(finding),
      el(
        "dl",
        "reasons",
        finding.evidence && [el("dt", "", "Why"), el("dd", "", sentence(finding.evidence))],
        finding.advice && [el("dt", "", "Try"), el("dd", "", sentence(finding.advice))],
      ),
    ),
  );
}

function runTiles() {
  const { recording, threads, omitted } = run.report;
  const threadCount = threads.length + (omitted?.threads ?? 0);
  return tiles([
    recording.cpu_seconds !== null && [
      "CPU time",
      seconds(recording.cpu_seconds),
      recording.perturbed
        ? "slowed by counting"
        : recording.kernel_share !== null &&
          `${wholePercent(recording.kernel_share)} in the kernel`,
    ],
    ["Wall time", figure(seconds(recording.wall_seconds)), counted(threadCount, "thread")],
    [term("sample", "Samples"), exact(recording.samples), recording.event],
    [
      term("instructions"),
      figure(count(recording.instructions), cpiIsEstimated(recording)),
      !cpiIsEstimated(recording)
        ? "counted"
        : recording.bursts > 0 && counted(recording.bursts, "burst"),
    ],
    [
      term("cpi", "Cycles per instruction"),
      figure(number(recording.cpi), cpiIsEstimated(recording)),
    ],
  ]);
}

function noFindings() {
  const { recording } = run.report;
  if (!recording.samples) {
    return lacking(
      "No samples",
      "The program ended before any was taken, or the recording was cut " +
        "short. Give the program at least half a second of work.",
    );
  }
  if (recording.no_verdict)
    return lacking(
      "No causes",
      sentence(recording.no_verdict),
      recording.bursts || recording.architecture !== "x86_64"
        ? undefined
        : "stallmap record PROGRAM",
    );
  return lacking("Nothing stands out", [
    "No single cause costs enough to name. The ",
    el("a", { href: href("flame") }, "flame graph"),
    " shows which work could be done less often.",
  ]);
}

function hottestCard() {
  const hottest = run.report.functions
    .filter((func) => func.self)
    .sort((a, b) => (b.self ?? 0) - (a.self ?? 0))
    .slice(0, HOTTEST);
  /** @type {Column<Func>[]} */
  const columns = [
    { title: "Function", kind: "name", cell: (func) => functionLink(func) },
    { title: "Self", term: "self", cell: (func) => gauge(percent(func.self), func.self) },
  ];
  if (hottest.some((func) => func.topdown)) {
    columns.push({ title: "Classes", term: "topdown", cell: classBar });
  }
  return (
    hottest.length > 0 &&
    card(
      `Where the ${weightName()} went`,
      table(columns, hottest),
      note(el("a", { href: href("functions") }, `All ${counted(run.function_count, "function")}`)),
    )
  );
}

function classesCard() {
  const { report } = run;
  return report.topdown && card(term("topdown", "How user time divides"), classTree(report));
}

export function findingsView() {
  const { recording, findings, omitted } = run.report;
  const all = run.report.notices.filter(
    ({ text }) => findings.length || text !== recording.no_verdict,
  );
  const grave = all.filter(
    ({ topic, text }) => GRAVE_TOPICS.includes(topic ?? "") || text === recording.no_verdict,
  );
  const mild = all.filter((notice) => !grave.includes(notice));
  return [
    el(
      "h1",
      { class: "symbol clamped", title: recording.command },
      recording.command || "A profile",
    ),
    runTiles(),
    notices(grave),
    el(
      "div",
      "with-aside",
      el(
        "div",
        "",
        imbalanceCard(),
        recording.mostly_waiting && waitsCard("The program mostly waited"),
        findings.length
          ? findings.map((finding) => findingCard(finding))
          : card(null, noFindings()),
        leftOut(omitted?.findings, "smaller finding", "stallmap report --findings"),
      ),
      el(
        "aside",
        "",
        classesCard(),
        hottestCard(),
        mild.length > 0 && card("Notes", notices(mild)),
      ),
    ),
  ];
}
