/** One function: its figures, findings, code, loops, callers and callees. */

import { el, joined, replace } from "./dom.js";
import { findingCard } from "./findings.js";
import { count, counted, exact, number, percent, position, sentence } from "./format.js";
import { Listing } from "./listing.js";
import { branchesCard, loopCards, trailsOf } from "./loops.js";
import { card, choice, figure, gauge, lacking, note, tiles } from "./parts.js";
import { href } from "./route.js";
import { codes, cpiIsEstimated, functionLink, functionOf, functions, naming, run } from "./run.js";
import { table } from "./table.js";
import { term } from "./terms.js";
import { classTree } from "./topdown.js";

/** @param {Func} func */
function functionTiles(func) {
  const kernel = (func.syscalls ?? 0) + (func.traps ?? 0);
  return tiles([
    [term("self"), figure(percent(func.self)), !!func.samples && counted(func.samples, "sample")],
    [term("total"), figure(percent(func.total)), "with what it calls"],
    kernel > 0 && [term("kernel"), percent(kernel), "entered from here"],
    [term("instructions"), figure(count(func.instructions), cpiIsEstimated(func))],
    typeof func.calls === "number" && [term("calls"), exact(func.calls)],
    [
      term("cpi", "Cycles per instruction"),
      figure(number(func.cpi), cpiIsEstimated(func)),
      typeof func.cpi_low === "number" && `${number(func.cpi_low)} to ${number(func.cpi_high)}`,
    ],
  ]);
}

/**
 * @param {Func} func
 * @param {"caller" | "callee"} other
 */
function callsCard(func, other) {
  const calls = run.calls.filter(
    (call) => call[other === "caller" ? "callee" : "caller"] === func.id,
  );
  const part = (/** @type {Call} */ call) => (func.total ? (call.total ?? 0) / func.total : null);
  /** @type {Column<Call>[]} */
  const columns = [
    {
      title: "Function",
      kind: "name",
      cell: (call) =>
        call[other]
          ? [functionLink(functions.get(call[other])), el("small", "", position(call))]
          : el("span", "none", "(the stack ends here)"),
    },
    { title: "Of its total", key: part, cell: (call) => gauge(percent(part(call)), part(call)) },
    { title: "Of the run", term: "total", cell: (call) => figure(percent(call.total)) },
  ];
  if (calls.some((call) => call.count)) {
    columns.push({
      title: "Calls",
      term: "calls",
      key: (call) => call.count,
      cell: (call) => figure(exact(call.count || null)),
    });
  }
  return card(
    other === "caller" ? "Callers" : "Callees",
    calls.length ? table(columns, calls, { first: 8 }) : note("None in any sampled stack."),
    !run.all_calls &&
      note(
        "The page leaves out the run's smallest calls. See ",
        el("code", "", `stallmap report --${other}s @${func.id}`),
        ".",
      ),
  );
}

/**
 * @param {Code} code
 * @param {string | null} at
 */
function codeCards(code, at) {
  const listing = new Listing(code, at);
  const trails = trailsOf(code);
  const detail = el("span", "soft");
  /** @param {number} index */
  const follow = (index) => {
    replace(detail, trails[index]?.detail);
    listing.mark(trails[index]?.addresses ?? [], trails[index]?.loop);
  };
  /** @param {string} address */
  const show = (address) => {
    listing.choose(listing.indexes.get(address));
    listing.element.scrollIntoView({ block: "nearest" });
  };
  if (at) requestAnimationFrame(() => listing.element.scrollIntoView({ block: "nearest" }));
  /** @type {[number, string][]} */
  const options = trails.map(({ name }, index) => [index, name]);
  return [
    card(
      null,
      el(
        "div",
        "toolbar",
        el("h2", "", "Code"),
        trails.length > 0 && choice("Follow", [[-1, "Nothing"], ...options], -1, follow),
        detail,
      ),
      listing.element,
      listing.cautions(),
      el(
        "p",
        "note keys",
        listing.hasSource && "Click a line or an instruction to see the other. ",
        el("kbd", "", "↑ ↓"),
        " move ",
        el("kbd", "", "n"),
        " next hottest",
      ),
    ),
    loopCards(code),
    branchesCard(code, show),
  ];
}

/** @param {Func} func */
function noListing(func) {
  const { architecture } = run.report.recording;
  const kernel = run.report.modules.some((each) => each.kernel && each.name === func.module);
  if (kernel)
    return lacking("No listing", "Kernel code is not recorded. The callers show what entered it.");
  if (!["x86_64", "aarch64", "arm64"].includes(architecture)) {
    return lacking(
      "No listing",
      "Only x86-64 and arm64 code can be listed. Time by source line works everywhere:",
      "stallmap report --by line",
    );
  }
  if (!func.self)
    return lacking("No listing", "No sample landed in its own code. Its time is in what it calls.");
  return lacking(
    "No listing",
    "The page lists only the hottest functions, of those whose code was " +
      `recorded${run.imported ? " or could be found (see --symfs)" : ""}. To ask for this one:`,
    `stallmap report -f @${func.id} --html function.html`,
  );
}

/** @param {Func} func */
function verdictOf(func) {
  const findings = run.report.findings.filter((finding) => finding.function_id === func.id);
  const why = run.report.recording.no_verdict;
  if (!func.topdown && !findings.length) {
    return (
      !!func.self &&
      note(
        "It has no classes. ",
        why
          ? sentence(why)
          : "Too little of its own code was sampled and traced; a longer run would show more.",
      )
    );
  }
  return el(
    "div",
    "with-aside",
    el(
      "div",
      "",
      findings.length
        ? findings.map((finding) => findingCard(finding, true))
        : card(
            null,
            lacking("No finding", "No single cause here costs enough of the run to name."),
          ),
    ),
    func.topdown &&
      el("aside", "", card(term("topdown", "How its own time divides"), classTree(func))),
  );
}

/** @param {URLSearchParams} query */
export function functionView(query) {
  const func = functionOf(query);
  if (!func) {
    return card(
      null,
      lacking(
        "No such function in this page",
        el(
          "a",
          { href: href("functions", { search: query.get("name") }) },
          "Search for a part of the name",
        ),
      ),
    );
  }
  const code = codes.get(func.id);
  return [
    el("h1", { class: "symbol clamped", title: func.name }, func.name),
    el(
      "p",
      "byline",
      joined([
        func.module,
        func.address,
        !!func.total && el("a", { href: href("flame", naming(func)) }, "Its flame graph"),
        !!code?.memory?.total.samples &&
          el("a", { href: href("memory", naming(func)) }, "Its data"),
      ]),
    ),
    functionTiles(func),
    verdictOf(func),
    code ? codeCards(code, query.get("at")) : card(null, noListing(func)),
    el("div", "halves", callsCard(func, "caller"), callsCard(func, "callee")),
  ];
}
