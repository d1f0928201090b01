/** The small pieces that all views are made of. */

import { el, joined } from "./dom.js";
import { UNAVAILABLE, counted, position, sentence, shortName } from "./format.js";
import { remember } from "./route.js";

/**
 * A figure, which looks different if it is an estimate.
 * @param {string} text
 * @param {boolean} [estimated]
 */
export function figure(text, estimated = false) {
  if (text === UNAVAILABLE) return el("span", { class: "none", title: "Not available" }, text);
  return estimated ? el("span", "estimate", /^[<+−]/.test(text) ? text : `~${text}`) : text;
}

/**
 * @param {Figure | undefined} share of the whole width
 * @param {{colour?: string, estimated?: boolean}} [look]
 */
export function bar(share, { colour, estimated } = {}) {
  return el(
    "span",
    "bar",
    el("span", {
      class: estimated ? "fill hatched" : "fill",
      "--share": Math.min(Math.max(share ?? 0, 0), 1),
      "--colour": colour,
    }),
  );
}

/**
 * A figure with its bar, for a table's cell.
 * @param {string} text
 * @param {Figure | undefined} share
 * @param {{colour?: string, estimated?: boolean}} [look]
 */
export function gauge(text, share, look = {}) {
  return el(
    "span",
    "gauge",
    el("span", "", figure(text, look.estimated)),
    text !== UNAVAILABLE && bar(share, look),
  );
}

/** @param {string} colour */
export function swatch(colour) {
  return el("span", { class: "swatch", "--colour": colour });
}

/** @param {{colour: string, name: Child}[]} entries */
export function legend(entries) {
  return el(
    "ul",
    "legend",
    entries.map(({ colour, name }) => el("li", "", swatch(colour), name)),
  );
}

/**
 * @param {Child} title
 * @param {Child[]} children
 */
export function card(title, ...children) {
  return el("section", "card", title && el("h2", "", title), children);
}

/** @param {Child[]} children */
export function note(...children) {
  return el("p", "note", children);
}

/**
 * Says what is missing, and how to get it.
 * @param {Child} what
 * @param {Child} why
 * @param {string} [command]
 */
export function lacking(what, why, command) {
  return el(
    "div",
    "lacking",
    el("strong", "", what),
    el("p", "", why),
    command && el("code", "command", command),
  );
}

/** @param {Notice[]} list */
export function notices(list) {
  return (
    list.length > 0 &&
    el(
      "ul",
      "notices",
      list.map(({ text }) => el("li", "", sentence(text))),
    )
  );
}

/**
 * @param {number | undefined} amount
 * @param {string} noun
 * @param {string} command that lists them all
 */
export function leftOut(amount, noun, command) {
  return (
    !!amount &&
    note(
      `To keep this page small, it leaves out ${counted(amount, noun)}. See `,
      el("code", "", command),
      ".",
    )
  );
}

/** @param {([Child, Child, Child?] | false)[]} facts each a name, a figure and perhaps a remark */
export function tiles(facts) {
  return el(
    "dl",
    "tiles",
    facts.map(
      (fact) =>
        fact &&
        el(
          "div",
          "",
          el("dt", "", fact[0]),
          el("dd", "", fact[1], fact[2] && el("small", "", fact[2])),
        ),
    ),
  );
}

/**
 * A row of buttons, of which one is pressed.
 * @template T
 * @param {string} name
 * @param {[T, string][]} options
 * @param {T} chosen
 * @param {(value: T) => void} choose
 */
export function choice(name, options, chosen, choose) {
  const buttons = options.map(([value, text], index) =>
    el(
      "button",
      {
        "aria-pressed": String(value === chosen),
        onclick: () => {
          buttons.forEach((button, other) => {
            button.ariaPressed = String(other === index);
          });
          choose(value);
        },
      },
      text,
    ),
  );
  return el(
    "span",
    { class: "control", role: "group", "aria-label": name },
    name,
    el("span", "choice", buttons),
  );
}

/**
 * The field that the key / moves to. Its text is part of the address.
 * @param {string} hint
 * @param {URLSearchParams} query
 * @param {(text: string) => void} change
 */
export function searchField(hint, query, change) {
  const field = el("input", {
    type: "search",
    placeholder: hint,
    "aria-label": hint,
    spellcheck: "false",
    value: query.get("search"),
  });
  field.addEventListener("input", () => {
    remember({ search: field.value });
    change(field.value);
  });
  return field;
}

/**
 * A test for names that hold some text, in any case; or that match /a regular expression/.
 * @param {string} query
 * @returns {(name: string) => boolean}
 */
export function matcher(query) {
  const lower = query.toLowerCase();
  if (/^\/.+\/$/.test(query)) {
    try {
      const pattern = new RegExp(query.slice(1, -1), "i");
      return (name) => pattern.test(name);
    } catch {
      // It is still being typed, so it is taken as text.
    }
  }
  return (name) => name.toLowerCase().includes(lower);
}

/** @param {string} name */
export function symbol(name) {
  return el("span", { class: "symbol", title: name }, shortName(name));
}

const STACK_FRAMES = 6;

/**
 * @param {Frame[]} frames innermost first
 * @param {(name: string) => Child} [link]
 */
export function stackLine(frames, link = symbol) {
  const shown = frames
    .slice(0, STACK_FRAMES)
    .map((frame) => el("span", { title: position(frame) || null }, link(frame.function)));
  return el("span", "stack", joined([...shown, frames.length > STACK_FRAMES && "…"], " ‹ "));
}
