/** A flame graph that zooms and searches, by pointer or by keyboard. It draws only the rows in view. */

import { blankCanvas, colourResolver, el, replace, whenSized } from "./dom.js";
import { walk } from "./flame_tree.js";
import { shortName } from "./format.js";
import { matcher, searchField } from "./parts.js";
import { hideTip, showTipAtPointer } from "./tip.js";

const ROW = 20;
const FEWEST_ROWS = 6;
const NARROWEST = 0.4;
const PADDING = 4;

/**
 * @typedef {object} FlameLook
 * @property {(node: FlameNode) => string} colour
 * @property {(node: FlameNode) => Child} describe
 * @property {(node: FlameNode) => string | null} link
 */

export class Flame {
  /** @param {FlameLook} look */
  constructor(look) {
    this.look = look;
    /** @type {FlameNode | null} */
    this.zoomed = null;
    /** @type {FlameNode | null} */
    this.chosen = null;
    /** @type {((name: string) => boolean) | null} */
    this.fits = null;
    /** @type {{node: FlameNode, left: number, width: number}[][]} */
    this.rows = [];
    this.canvas = el("canvas");
    this.extent = el("div", "", this.canvas);
    this.status = el("div", { class: "flame-status", role: "status" });
    this.viewport = whenSized(
      el(
        "div",
        {
          class: "flame",
          tabindex: 0,
          role: "application",
          "aria-label":
            "Flame graph. Arrows move, Enter zooms, Escape zooms out, o opens the function.",
        },
        this.extent,
      ),
      () => this.layOut(),
    );
    this.element = el("div", "", this.viewport, this.status);
    this.listen();
  }

  listen() {
    this.viewport.addEventListener("scroll", () => this.draw());
    this.viewport.addEventListener("keydown", (event) => this.takeKey(event));
    this.canvas.addEventListener("mouseleave", hideTip);
    this.canvas.addEventListener("mousemove", (event) => {
      const node = this.nodeAt(event);
      this.canvas.style.cursor = node ? "pointer" : "";
      if (node) showTipAtPointer(this.look.describe(node), event);
      else hideTip();
    });
    this.canvas.addEventListener("click", (event) => {
      const node = this.nodeAt(event);
      if (node) this.zoom(node);
    });
  }

  /** @param {FlameNode} node */
  zoom(node) {
    this.zoomed = node;
    this.layOut();
    this.choose(node);
  }

  /** @param {FlameNode} node */
  choose(node) {
    this.chosen = node;
    const link = this.look.link(node);
    replace(
      this.status,
      this.look.describe(node),
      link && el("a", { href: link }, "Open function"),
    );
    const { scrollTop, clientHeight } = this.viewport;
    const top = node.depth * ROW;
    this.viewport.scrollTop = Math.max(Math.min(scrollTop, top), top + 2 * ROW - clientHeight);
    this.draw();
  }

  /**
   * Fades the frames that do not fit, and returns the weight at or below those that do.
   * @param {((name: string) => boolean) | null} fits
   */
  search(fits) {
    let root = this.zoomed;
    while (root?.parent) root = root.parent;
    if (!root) return 0;
    this.fits = fits;
    this.draw();
    const hit = (/** @type {FlameNode} */ node) => !!node.func.id && !!fits?.(node.func.name);
    return walk(root, (node) => !hit(node))
      .filter(hit)
      .reduce((sum, node) => sum + node.total, 0);
  }

  /** @param {KeyboardEvent} event */
  takeKey(event) {
    const { chosen } = this;
    if (!chosen || event.ctrlKey || event.metaKey || event.altKey) return;
    const row = this.rows[chosen.depth] ?? [];
    const at = row.findIndex(({ node }) => node === chosen);
    const move = (/** @type {FlameNode | null | undefined} */ node) => node && this.choose(node);
    const link = this.look.link(chosen);
    /** @type {Record<string, () => unknown>} */
    const actions = {
      ArrowUp: () => move(chosen.parent),
      ArrowDown: () =>
        move(this.rows[chosen.depth + 1]?.find(({ node }) => node.parent === chosen)?.node),
      ArrowLeft: () => move(row[at - 1]?.node),
      ArrowRight: () => move(row[at + 1]?.node),
      Enter: () => this.zoom(chosen),
      Escape: () => this.zoom(this.rows[0][0].node),
      o: () => link && location.assign(link),
    };
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }

  /** @param {MouseEvent} event */
  nodeAt({ offsetX, offsetY }) {
    return this.rows[Math.floor((offsetY + this.viewport.scrollTop) / ROW)]?.find(
      ({ left, width }) => offsetX >= left && offsetX < left + width,
    )?.node;
  }

  layOut() {
    const { zoomed } = this;
    const whole = this.viewport.clientWidth;
    if (!zoomed || !whole) return;
    const scale = whole / zoomed.total;
    this.rows = [];
    for (let node = zoomed.parent; node; node = node.parent) {
      this.rows[node.depth] = [{ node, left: 0, width: whole }];
    }
    const shows = (/** @type {FlameNode} */ node) => node.total * scale >= NARROWEST;
    for (const node of walk(zoomed, shows).filter(shows)) {
      (this.rows[node.depth] ??= []).push({
        node,
        left: (node.start - zoomed.start) * scale,
        width: node.total * scale,
      });
    }
    this.extent.style.height = `${Math.max(this.rows.length, FEWEST_ROWS) * ROW}px`;
    this.draw();
  }

  draw() {
    const { clientWidth, clientHeight, scrollTop } = this.viewport;
    if (!clientWidth) return;
    const context = blankCanvas(
      this.canvas,
      clientWidth,
      Math.min(clientHeight, this.extent.clientHeight),
    );
    const resolve = colourResolver();
    context.font = `12px ${getComputedStyle(this.viewport).fontFamily}`;
    context.textBaseline = "middle";
    const letter = context.measureText("m").width;
    const rows = this.rows.slice(
      Math.floor(scrollTop / ROW),
      Math.ceil((scrollTop + clientHeight) / ROW),
    );
    for (const { node, left, width } of rows.flat()) {
      const top = node.depth * ROW - scrollTop;
      const hit = !!node.func.id && this.fits?.(node.func.name);
      context.globalAlpha = hit
        ? 1
        : this.fits
          ? 0.3
          : node.depth < (this.zoomed?.depth ?? 0)
            ? 0.55
            : 1;
      context.fillStyle = resolve(hit ? "var(--found)" : this.look.colour(node));
      context.fillRect(left, top, width > 3 ? width - 1 : width, ROW - 1);
      context.globalAlpha = Math.min(2 * context.globalAlpha, 1);
      context.fillStyle = context.strokeStyle = resolve("var(--ink)");
      context.fillText(
        fitted(node.func.name, (width - 2 * PADDING) / letter),
        left + PADDING,
        top + ROW / 2,
      );
      if (node === this.chosen && node.parent)
        context.strokeRect(left + 0.5, top + 0.5, width - 2, ROW - 2);
    }
  }
}

/**
 * @param {string} name
 * @param {number} room in letters
 */
function fitted(name, room) {
  if (room < 3) return "";
  const short = name.length <= room ? name : shortName(name);
  return short.length <= room ? short : `${short.slice(0, Math.floor(room) - 1)}…`;
}

/**
 * A colour pale enough to write on.
 * @param {string} colour
 * @param {number} [strength] from 0 to 1
 */
export function tint(colour, strength = 1) {
  return `color-mix(in srgb, ${colour} ${Math.round(62 * strength)}%, var(--frame))`;
}

/**
 * A graph's toolbar: a field that searches it, how much that found, and the caller's controls.
 * @param {Flame} flame
 * @param {URLSearchParams} query
 * @param {(weight: number) => string} describe
 */
export function flameToolbar(flame, query, describe) {
  const found = el("span", { class: "soft", role: "status" });
  const field = searchField("Search frames", query, search);
  function search() {
    const weight = flame.search(field.value ? matcher(field.value) : null);
    found.textContent = field.value && describe(weight);
  }
  /** @param {Child[]} controls */
  const toolbar = (...controls) =>
    el("div", "toolbar", el("h1", "", "Flame graph"), field, found, el("span", "spacer"), controls);
  return { toolbar, search };
}

export function flameKeys() {
  return el(
    "p",
    "note keys",
    "Click a frame to zoom. ",
    el("kbd", "", "← ↑ ↓ →"),
    " move ",
    el("kbd", "", "Enter"),
    " zoom ",
    el("kbd", "", "Esc"),
    " zoom out ",
    el("kbd", "", "o"),
    " open",
  );
}
