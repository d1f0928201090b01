/** The data that stallmap put in the page. */

/**
 * A list, which may be stored by columns.
 * @param {any} stored
 * @returns {any[]}
 */
function rowsOf(stored) {
  if (Array.isArray(stored)) return stored;
  const keys = Object.keys(stored.$columns);
  const columns = keys.map((key) => rowsOf(stored.$columns[key]));
  return columns[0].map((_, index) => {
    /** @type {Record<string, unknown>} */
    const row = {};
    keys.forEach((key, column) => {
      row[key] = columns[column][index];
    });
    return row;
  });
}

/**
 * Undoes html_pack.
 * @param {any} value
 * @returns {any}
 */
function unpack(value) {
  if (value === null || typeof value !== "object") return value;
  if (Array.isArray(value) || value.$columns) return rowsOf(value).map(unpack);
  for (const key of Object.keys(value)) value[key] = unpack(value[key]);
  return value;
}

/** @type {PageData} */
export const page = unpack(JSON.parse(document.getElementById("data")?.textContent ?? "{}"));
