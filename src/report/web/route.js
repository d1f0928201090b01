/** The address after the #, which names a view and its state: #flame?search=parse. */

/**
 * @param {string} view
 * @param {Record<string, string | number | null | undefined>} [state]
 */
export function href(view, state = {}) {
  const query = new URLSearchParams();
  for (const [name, value] of Object.entries(state)) if (value) query.set(name, String(value));
  return `#${view}${query.size ? "?" : ""}${query}`;
}

export function currentRoute() {
  const [view, ...rest] = location.hash.slice(1).split("?");
  return { view, query: new URLSearchParams(rest.join("?")) };
}

/**
 * Notes a change of state in the address, so that it can be shared, without drawing the view anew.
 * @param {Record<string, string | number | null>} changes
 */
export function remember(changes) {
  const { view, query } = currentRoute();
  history.replaceState(null, "", href(view, { ...Object.fromEntries(query), ...changes }));
}
