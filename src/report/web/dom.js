/** Builds elements. A string only ever becomes a text node or an attribute's value. */

/** @typedef {Record<string, unknown>} Properties */

/**
 * @param {Element} parent
 * @param {Child} child
 */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each));
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(String(child));
}

/**
 * @template {HTMLElement | SVGElement} T
 * @param {T} element
 * @param {Properties} properties attributes, "on..." listeners, and "--..." CSS variables
 * @param {Child} children
 */
function fill(element, properties, children) {
  for (const [name, value] of Object.entries(properties)) {
    if (value === null || value === undefined || value === false) continue;
    if (typeof value === "function") {
      element.addEventListener(name.slice("on".length), /** @type {EventListener} */ (value));
    } else if (name.startsWith("--")) {
      element.style.setProperty(name, String(value));
    } else {
      element.setAttribute(name, String(value));
    }
  }
  append(element, children);
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {string | Properties} [properties] a string is the class
 * @param {Child[]} children
 */
export function el(tag, properties = {}, ...children) {
  const all = typeof properties === "string" ? { class: properties || null } : properties;
  return fill(document.createElement(tag), all, children);
}

/**
 * @param {keyof SVGElementTagNameMap} tag
 * @param {Properties} properties
 * @param {Child[]} children
 */
export function svg(tag, properties, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), properties, children);
}

/**
 * @param {Element} parent
 * @param {Child[]} children
 */
export function replace(parent, ...children) {
  parent.replaceChildren();
  append(parent, children);
}

/**
 * @param {Child[]} parts the empty ones are skipped
 * @param {string} separator
 * @returns {Child[]}
 */
export function joined(parts, separator = " · ") {
  return parts.filter(Boolean).map((part, index) => [index > 0 && separator, part]);
}

/**
 * Calls `draw` once an element has a width, and whenever that or the theme changes.
 * @param {HTMLElement} element
 * @param {(width: number) => void} draw
 */
export function whenSized(element, draw) {
  let drawn = 0;
  const observer = new ResizeObserver(() => {
    if (element.clientWidth && element.clientWidth !== drawn) draw((drawn = element.clientWidth));
  });
  observer.observe(element);
  element.dataset.drawn = "";
  element.addEventListener("themechange", () => draw(element.clientWidth));
  return element;
}

export function redrawAll() {
  for (const element of document.querySelectorAll("[data-drawn]")) {
    element.dispatchEvent(new Event("themechange"));
  }
}

/**
 * Clears a canvas and sizes it for the screen's density.
 * @param {HTMLCanvasElement} canvas
 * @param {number} width
 * @param {number} height
 */
export function blankCanvas(canvas, width, height) {
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  canvas.style.height = `${height}px`;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** Makes a function that turns CSS colours into a canvas's, in the present theme. */
export function colourResolver() {
  /** @type {Map<string, string>} */
  const known = new Map();
  return (/** @type {string} */ colour) => {
    if (!known.has(colour)) {
      const probe = document.body.appendChild(el("i", { hidden: "" }));
      probe.style.color = colour;
      known.set(colour, getComputedStyle(probe).color);
      probe.remove();
    }
    return known.get(colour) ?? "";
  };
}
