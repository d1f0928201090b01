/** Starts the page. */

import { aboutView } from "./about.js";
import { page } from "./data.js";
import { changedFunctionsView, changesView, comparison } from "./diff.js";
import { diffFlameView } from "./diff_flame.js";
import { findingsView } from "./findings.js";
import { flameView } from "./flame_view.js";
import { functionView } from "./function_view.js";
import { functionsView } from "./functions.js";
import { heapView } from "./heap.js";
import { memoryView } from "./memory.js";
import { ranksView } from "./ranks.js";
import { regionsView } from "./regions.js";
import { functionHref, functions, indexRun, run } from "./run.js";
import { startShell } from "./shell.js";
import { timelineView } from "./timeline.js";

function startReport() {
  indexRun();
  const first = functions.get(run.opens_on);
  if (first && !location.hash) history.replaceState(null, "", functionHref(first));
  startShell(
    run.report.recording.command,
    [
      { name: "findings", title: "Findings", render: findingsView },
      { name: "functions", title: "Functions", render: functionsView },
      { name: "flame", title: "Flame graph", render: flameView },
      { name: "timeline", title: "Timeline", render: timelineView },
      { name: "memory", title: "Memory", render: memoryView },
      { name: "heap", title: "Heap", render: heapView },
      ...(run.report.regions.length
        ? [{ name: "regions", title: "Regions", render: regionsView }]
        : []),
      ...(run.report.imbalance ? [{ name: "ranks", title: "Ranks", render: ranksView }] : []),
      { name: "about", title: "About", render: aboutView },
    ],
    [{ name: "function", title: "Function", render: functionView }],
  );
}

function startDiff() {
  startShell(`${comparison.diff.a.file} → ${comparison.diff.b.file}`, [
    { name: "changes", title: "Changes", render: changesView },
    { name: "functions", title: "Functions", render: changedFunctionsView },
    { name: "flame", title: "Flame graph", render: diffFlameView },
  ]);
}

if ("diff" in page) startDiff();
else startReport();
