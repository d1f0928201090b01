/** Where threads waited. */

import { el } from "./dom.js";
import { exact, seconds } from "./format.js";
import { card, leftOut, stackLine } from "./parts.js";
import { linkByName, run } from "./run.js";
import { table } from "./table.js";

/** @param {string} title */
export function waitsCard(title) {
  const { waits, omitted } = run.report;
  /** @type {Record<string, string>} */
  const reasons = {
    sleep: "Asleep",
    uninterruptible: "Uninterruptible",
    stopped: "Stopped",
    cpu: "For a CPU",
  };
  return (
    waits.length > 0 &&
    card(
      title,
      table(
        [
          {
            title: "Stack",
            kind: "name",
            cell: (wait) =>
              wait.stack
                ? stackLine(wait.stack, linkByName)
                : el(
                    "span",
                    "soft",
                    wait.reason === "cpu" ? "Ready to run, but every CPU was busy" : "Unknown",
                  ),
          },
          { title: "Reason", kind: "text", cell: (wait) => reasons[wait.reason] ?? wait.reason },
          { title: "Threads", cell: (wait) => exact(wait.threads) },
          { title: "Waited", term: "waited", cell: (wait) => seconds(wait.seconds) },
        ],
        waits,
        { first: 8 },
      ),
      leftOut(omitted?.waits, "shorter wait", "stallmap report --waits"),
    )
  );
}
