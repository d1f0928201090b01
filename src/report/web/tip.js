/** The one floating box, for explanations and for the details of a chart. */

import { el, replace } from "./dom.js";

const MARGIN = 8;
const box = document.body.appendChild(el("div", { id: "tip", role: "tooltip", hidden: "" }));

/**
 * @param {Child} content
 * @param {{left: number, top: number, bottom: number}} near
 */
function showTip(content, near) {
  replace(box, content);
  box.hidden = false;
  const left = Math.min(near.left, document.documentElement.clientWidth - box.offsetWidth - MARGIN);
  const below = near.bottom + MARGIN;
  const top = below + box.offsetHeight < innerHeight ? below : near.top - box.offsetHeight - MARGIN;
  box.style.translate = `${Math.max(left, MARGIN)}px ${Math.max(top, MARGIN)}px`;
}

/**
 * @param {Child} content
 * @param {MouseEvent} event
 */
export function showTipAtPointer(content, { clientX, clientY }) {
  showTip(content, { left: clientX + MARGIN, top: clientY, bottom: clientY + MARGIN });
}

export function hideTip() {
  box.hidden = true;
}

/**
 * The properties that give an element a tip under the pointer, a finger or the keyboard's focus.
 * @param {() => Child} content
 */
export function tipped(content) {
  /** @param {Event} event */
  const show = ({ currentTarget }) =>
    showTip(content(), /** @type {Element} */ (currentTarget).getBoundingClientRect());
  return { onpointerenter: show, onfocus: show, onmouseleave: hideTip, onblur: hideTip };
}

addEventListener("scroll", hideTip, { capture: true, passive: true });
addEventListener("keydown", (event) => event.key === "Escape" && hideTip());
