/** The frame round every view: tabs, the theme, and the keys that work everywhere. */

import { el, redrawAll, replace } from "./dom.js";
import { figure, lacking } from "./parts.js";
import { currentRoute, href } from "./route.js";
import { term } from "./terms.js";
import { hideTip } from "./tip.js";

const systemDark = matchMedia("(prefers-color-scheme: dark)");

function switchTheme() {
  const root = document.documentElement;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : systemDark.matches;
  root.dataset.theme = dark ? "light" : "dark";
  redrawAll();
}

/**
 * @param {KeyboardEvent} event
 * @param {View[]} tabs
 */
function takeKey(event, tabs) {
  const typing =
    event.target instanceof HTMLInputElement || event.target instanceof HTMLSelectElement;
  if (typing || event.ctrlKey || event.metaKey || event.altKey) return;
  const tab = tabs[Number(event.key) - 1];
  if (tab) {
    location.hash = href(tab.name);
  } else if (event.key === "t") {
    switchTheme();
  } else if (event.key === "/") {
    event.preventDefault();
    const field = document.querySelector("input[type=search]");
    if (field instanceof HTMLElement) field.focus();
    else location.hash = href("functions", { find: 1 });
  }
}

/**
 * @param {string} subject
 * @param {HTMLElement[]} links
 */
function header(subject, links) {
  return el(
    "header",
    "",
    el("span", "brand", "stallmap"),
    el("nav", { "aria-label": "Views" }, links),
    el("span", { class: "subject", title: subject }, subject),
    el("button", {
      class: "theme",
      title: "Light or dark (t)",
      "aria-label": "Light or dark",
      onclick: switchTheme,
    }),
  );
}

/** @param {View[]} tabs */
function footer(tabs) {
  return el(
    "footer",
    "",
    el(
      "span",
      "",
      "12% is ",
      term("measured", "measured"),
      "; ",
      figure("12%", true),
      " is ",
      term("estimated", "estimated"),
      "; ",
      figure("–"),
      " is not available.",
    ),
    el(
      "span",
      "keys",
      el("kbd", "", 1),
      "–",
      el("kbd", "", tabs.length),
      " views ",
      el("kbd", "", "/"),
      " search ",
      el("kbd", "", "t"),
      " theme",
    ),
  );
}

/**
 * @param {string} subject what the page is about
 * @param {View[]} tabs the first is where it opens
 * @param {View[]} [others] views that only links lead to
 */
export function startShell(subject, tabs, others = []) {
  const links = tabs.map(({ name, title }) => el("a", { href: href(name) }, title));
  const main = el("main", { tabindex: -1 });

  function show() {
    const { view: name, query } = currentRoute();
    const view = [...tabs, ...others].find((each) => each.name === (name || tabs[0].name));
    links.forEach((link, index) => {
      link.ariaCurrent = tabs[index] === view ? "page" : null;
    });
    document.title = `${query.get("name") ?? view?.title ?? ""} · ${subject} · stallmap`;
    hideTip();
    replace(
      main,
      view?.render(query) ??
        lacking("No such view", "This page has the views that are named above."),
    );
    scrollTo(0, 0);
    const wanted = query.has("find") && main.querySelector("input");
    (wanted || main).focus({ preventScroll: true });
  }

  document.body.prepend(header(subject, links), main, footer(tabs));
  addEventListener("hashchange", show);
  addEventListener("keydown", (event) => takeKey(event, tabs));
  systemDark.addEventListener("change", redrawAll);
  show();
}
