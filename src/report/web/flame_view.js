/** The run's flame graph, coloured by bottleneck or by module. */

import { seriesColour } from "./charts.js";
import { el, joined, replace } from "./dom.js";
import { Flame, flameKeys, flameToolbar, tint } from "./flame.js";
import { buildTree, walk } from "./flame_tree.js";
import { nanoseconds, percent, wholePercent } from "./format.js";
import { card, choice, figure, lacking, leftOut, legend, note, swatch } from "./parts.js";
import { href, remember } from "./route.js";
import { functionHref, functionLink, functionOf, functions, run, weightName } from "./run.js";
import { label, term } from "./terms.js";
import { BOTTLENECKS, bottleneckOf, colourOf, isEstimated, shareOf } from "./topdown.js";

const COLOURED_MODULES = 7;
const PLAIN = "var(--frame)";

/** A frame has its function's bottleneck if this share of its time is its own. */
const OWN_SHARE = 0.3;
/** Otherwise it takes its callees' bottleneck if that holds this share of its time. */
const INHERITED_SHARE = 0.4;

/** @typedef {{colour: (node: FlameNode) => string, key: {colour: string, name: Child}[]}} Scheme */

/**
 * A caller has, paler, the commonest bottleneck below it, so that colour leads down to the cause.
 * @param {FlameNode} root
 * @returns {Scheme}
 */
function byBottleneck(root) {
  const names = [...BOTTLENECKS, "kernel"];
  const kernel = new Set(run.report.modules.filter((each) => each.kernel).map(({ name }) => name));
  const own = new Map(
    [...functions.values()].map((func) => [
      func,
      names.indexOf(kernel.has(func.module) ? "kernel" : (bottleneckOf(func) ?? "")),
    ]),
  );
  const nodes = walk(root);
  const sums = new Map(
    nodes.map((node) => [
      node,
      names.map((_, index) => (own.get(node.func) === index ? node.own : 0)),
    ]),
  );
  for (const node of nodes.reverse()) {
    const above = node.parent && sums.get(node.parent);
    if (above)
      sums.get(node)?.forEach((weight, index) => {
        above[index] += weight;
      });
  }
  /** @param {FlameNode} node */
  const colour = (node) => {
    const itself = names[own.get(node.func) ?? -1];
    if (itself && node.own >= OWN_SHARE * node.total) return tint(colourOf(itself));
    const weights = sums.get(node) ?? [];
    const most = Math.max(...weights);
    const index = weights.indexOf(most);
    if (most < INHERITED_SHARE * node.total) return PLAIN;
    return tint(colourOf(names[index]), (0.5 * most) / node.total);
  };
  return {
    colour,
    key: [
      ...names.map((name) => ({ colour: tint(colourOf(name)), name: term(name) })),
      { colour: PLAIN, name: "Mixed, or too few samples" },
    ],
  };
}

/** @returns {Scheme} */
function byModule() {
  const key = run.report.modules
    .slice(0, COLOURED_MODULES)
    .map(({ name }, index) => ({ name, colour: tint(seriesColour(index)) }));
  return {
    colour: ({ func }) => key.find(({ name }) => name === func.module)?.colour ?? PLAIN,
    key: run.report.modules.length > key.length ? [...key, { colour: PLAIN, name: "Others" }] : key,
  };
}

/** @param {FlameNode} node */
function describe({ func, total, own }) {
  const { weight, timed } = run.tree;
  const worst = bottleneckOf(func);
  return [
    el("strong", "symbol clamped", func.name),
    el(
      "p",
      "",
      joined([
        `${percent(total / weight)} of ${weightName()}${timed ? ` (${nanoseconds(total)})` : ""}`,
        !!func.id && `${percent(own / weight)} in itself`,
        func.module,
        worst && [
          swatch(colourOf(worst)),
          `its own code: ${label(worst).toLowerCase()} `,
          figure(wholePercent(shareOf(func, worst)), isEstimated(func)),
        ],
      ]),
    ),
  ];
}

/** @param {URLSearchParams} query */
export function flameView(query) {
  if (!run.tree.nodes.length)
    return card(null, lacking("No stacks", "The recording holds no samples."));
  const focus = functionOf(query);
  const judged = run.report.functions.some((func) => func.topdown);
  let basis = judged ? "bottleneck" : "module";
  let scheme = byModule();
  let root = buildTree(run.tree, functions, { focus, fold: query.has("fold") });
  const flame = new Flame({
    colour: (node) => scheme.colour(node),
    describe,
    link: ({ func }) => (func.id ? functionHref(func) : null),
  });
  const key = el("div");
  const { toolbar, search } = flameToolbar(
    flame,
    query,
    (weight) => `${percent(weight / run.tree.weight)} of ${weightName()}`,
  );

  /** @param {string} by */
  function colour(by) {
    basis = by;
    scheme = by === "bottleneck" ? byBottleneck(root) : byModule();
    replace(key, legend(scheme.key));
    flame.draw();
  }

  /** @param {boolean} fold */
  function refold(fold) {
    remember({ fold: +fold });
    root = buildTree(run.tree, functions, { focus, fold });
    show();
  }

  function show() {
    flame.zoom(root);
    colour(basis);
    search();
  }

  show();
  return [
    toolbar(
      judged &&
        choice(
          "Colour",
          [
            ["bottleneck", "Bottleneck"],
            ["module", "Module"],
          ],
          "bottleneck",
          colour,
        ),
      choice(
        "Recursion",
        [
          [false, "Shown"],
          [true, "Folded"],
        ],
        query.has("fold"),
        refold,
      ),
    ),
    focus &&
      note(
        "All calls of ",
        functionLink(focus),
        ", merged. ",
        el("a", { href: href("flame") }, "Show the whole run"),
      ),
    card(
      null,
      key,
      root.total
        ? flame.element
        : lacking("No stacks", "This function is in none of the stacks that the page holds."),
    ),
    note(
      `Widths are measured ${weightName()}, and callers are above what they call. `,
      judged
        ? `A strong colour is the function's own ${isEstimated(run.report) ? "estimated " : ""}bottleneck, and a pale one that of what it calls.`
        : "This recording has no classes to colour by, so colours show modules.",
    ),
    run.tree.nodes.every((node) => !node.parent) &&
      note(
        "The samples have no callers. With perf, record them by ",
        el("code", "", "perf record --call-graph dwarf"),
        ".",
      ),
    flameKeys(),
    leftOut(run.tree.left_out, "narrow frame", "stallmap export --format folded"),
  ];
}
