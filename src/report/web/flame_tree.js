/** The tree behind a flame graph. Stacks may be thousands deep, so nothing here recurses. */

/**
 * @param {Func} func
 * @param {FlameNode | null} parent
 * @returns {FlameNode}
 */
function nodeOf(func, parent) {
  return {
    func,
    parent,
    children: [],
    total: 0,
    own: 0,
    start: 0,
    depth: parent ? parent.depth + 1 : 0,
  };
}

/**
 * A node and those below it, each after its parent.
 * @param {FlameNode} root
 * @param {(node: FlameNode) => boolean} [enters] whether to go below a node
 */
export function walk(root, enters = () => true) {
  const nodes = [root];
  for (const node of nodes) if (enters(node)) for (const child of node.children) nodes.push(child);
  return nodes;
}

/** @param {string} name */
function standIn(name) {
  return { id: 0, name, module: "", self: null, total: null };
}

const UNNAMED = standIn("(small functions)");

/**
 * @param {Pick<Stacks["tree"], "weight" | "nodes">} tree
 * @param {Map<number, Func>} functions
 * @param {{focus?: Func, fold?: boolean}} [options] a function whose calls are merged into the
 *   root; and whether a function that is already on the stack takes no new frame
 */
export function buildTree(tree, functions, { focus, fold } = {}) {
  const root = nodeOf(focus ?? standIn("all"), null);
  root.total = focus ? 0 : tree.weight;
  /** @type {Map<FlameNode, Map<Func, FlameNode>>} */
  const children = new Map();
  /** @type {(FlameNode | null)[]} */
  const placed = [focus ? null : root];

  /**
   * @param {FlameNode} parent
   * @param {Func} func
   */
  function childOf(parent, func) {
    const known = children.get(parent) ?? new Map();
    children.set(parent, known);
    if (!known.has(func)) parent.children.push(known.set(func, nodeOf(func, parent)).get(func));
    return /** @type {FlameNode} */ (known.get(func));
  }

  for (const stored of tree.nodes) {
    const func = functions.get(stored.function) ?? UNNAMED;
    const parent = placed[stored.parent];
    const repeated = fold && parent ? ancestorWith(parent, func) : null;
    const node = repeated ?? (parent ? childOf(parent, func) : func === focus ? root : null);
    placed.push(node);
    if (!node) continue;
    node.own += stored.own;
    if (!repeated) node.total += stored.total;
    // Its time now belongs to the earlier frame, and not to those between.
    for (let at = parent; repeated && at && at !== repeated; at = at.parent)
      at.total -= stored.total;
  }
  return arranged(root);
}

/**
 * @param {FlameNode | null} node
 * @param {Func} func
 */
function ancestorWith(node, func) {
  while (node && node.func !== func) node = node.parent;
  return node;
}

/** @param {FlameNode} root */
function arranged(root) {
  for (const node of walk(root)) {
    node.children = node.children
      .filter((child) => child.total > 0)
      .sort((a, b) => b.total - a.total);
    let start = node.start;
    for (const child of node.children) {
      child.start = start;
      start += child.total;
    }
  }
  return root;
}
