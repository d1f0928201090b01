/** The differential flame graph: both runs' stacks in one tree, coloured by what changed. */

import { amount, beyondNoise, comparison, signed } from "./diff.js";
import { el, joined } from "./dom.js";
import { Flame, flameKeys, flameToolbar, tint } from "./flame.js";
import { buildTree } from "./flame_tree.js";
import { percent } from "./format.js";
import { card, choice, leftOut, legend, note } from "./parts.js";
import { href } from "./route.js";
import { term } from "./terms.js";

/** @typedef {"a" | "b" | "both"} Widths */

/** A frame takes a colour once this much of it changed. */
const VISIBLE_CHANGE = 0.02;
const UNNAMED = { name: "(small functions)", module: "", verdict: "within_noise" };

/** @param {number} id a node's index plus one */
function symbolOf(id) {
  return comparison.symbols[comparison.nodes[id - 1].symbol] ?? UNNAMED;
}

/** By id, the change at and below each node, in the functions that changed beyond noise. */
function provenChanges() {
  const sums = new Float64Array(comparison.nodes.length + 1);
  for (let id = comparison.nodes.length; id > 0; id--) {
    const node = comparison.nodes[id - 1];
    if (beyondNoise(symbolOf(id))) sums[id] += node.own_b - node.own_a;
    sums[node.parent] += sums[id];
  }
  return sums;
}

/**
 * With "both", each frame has room for the larger of its two own times, so gone and new code show.
 * @param {Widths} widths
 */
function treeOf(widths) {
  const below = new Float64Array(comparison.nodes.length + 1);
  /** @type {Map<number, Func>} */
  const frames = new Map();
  const nodes = [];
  for (let id = comparison.nodes.length; id > 0; id--) {
    const node = comparison.nodes[id - 1];
    const total =
      widths === "both"
        ? Math.max(node.a, node.b, below[id] + Math.max(node.own_a, node.own_b))
        : node[widths];
    below[node.parent] += total;
    frames.set(id, { ...symbolOf(id), id, self: null, total: null });
    nodes.push({ parent: node.parent, function: id, total, own: 0 });
  }
  return buildTree({ weight: below[0], nodes: nodes.reverse() }, frames);
}

/** @param {FlameNode} frame */
function describe({ func }) {
  const { diff, nodes } = comparison;
  const { a, b } = nodes[func.id - 1] ?? { a: diff.a.total, b: diff.b.total };
  const verdict = func.id && beyondNoise(symbolOf(func.id)) && symbolOf(func.id).verdict;
  return [
    el("strong", "symbol clamped", func.name),
    el(
      "p",
      "",
      joined([
        `${amount(a)} in A, ${amount(b)} in B (${signed(b - a)})`,
        func.module,
        !!func.id && (verdict ? `its own code is ${verdict}` : "its own code is within noise"),
      ]),
    ),
  ];
}

/** @param {URLSearchParams} query */
export function diffFlameView(query) {
  const changes = provenChanges();
  let root = treeOf("both");
  /** @param {FlameNode} frame */
  const colour = ({ func, total }) => {
    const part = Math.min(Math.abs(changes[func.id]) / total, 1);
    if (!(part >= VISIBLE_CHANGE)) return "var(--frame)";
    return tint(changes[func.id] > 0 ? "var(--slower)" : "var(--faster)", 0.15 + 0.85 * part);
  };
  const flame = new Flame({
    colour,
    describe,
    link: ({ func }) => (func.id ? href("functions", { search: func.name }) : null),
  });
  const { toolbar, search } = flameToolbar(
    flame,
    query,
    (weight) => `${percent(weight / root.total)} of the width`,
  );

  /** @param {Widths} widths */
  function show(widths) {
    flame.zoom((root = treeOf(widths)));
    search();
  }

  flame.zoom(root);
  search();
  return [
    toolbar(
      choice(
        "Widths",
        [
          ["both", "Both"],
          ["a", "A"],
          ["b", "B"],
        ],
        "both",
        show,
      ),
    ),
    card(
      null,
      legend([
        { colour: tint("var(--faster)"), name: "Less in B" },
        { colour: tint("var(--slower)"), name: "More in B" },
        { colour: "var(--frame)", name: term("within_noise") },
      ]),
      flame.element,
    ),
    note(
      "Colour counts only the functions that changed beyond noise, at or below a frame. With both " +
        "widths, each function takes the larger of its two times, so that gone and new code both show.",
    ),
    flameKeys(),
    leftOut(comparison.left_out, "narrow frame", "stallmap export --format folded"),
  ];
}
