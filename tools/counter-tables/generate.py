"""Writes data/counters/generated from the vendors' files: generate.py FOLDER

FOLDER holds intel-perfmon/, linux-6.12/x86/ and arm-telemetry/, as docs/counters.md describes.
"""

import re
import sys
from pathlib import Path

import vendors
from table import GENERAL, ROOT, Event, Metric, Table

INTEL = "Intel's perfmon (BSD-3-Clause)"
LINUX = "Linux's pmu-events"
ARM = "Arm's telemetry-solution (Apache-2.0)"

# name: folder, events, metrics, general counters, libpfm4's name
BIG_CORES = {
    "skylake": ("SKL", "skylake", "skylake_metrics", 4, "skl"),
    "skylake-avx512": ("SKX", "skylakex", "skylakex_metrics", 4, "skx"),
    "cascadelake": ("CLX", "cascadelakex", "cascadelakex_metrics", 4, "clx"),
    "icelake-client": ("ICL", "icelake", "icelake_metrics", 8, "icl"),
    "icelake-server": ("ICX", "icelakex", "icelakex_metrics", 8, "icx"),
    "sapphirerapids": ("SPR", "sapphirerapids", "sapphirerapids_metrics", 8, "spr"),
    "emeraldrapids": ("EMR", "emeraldrapids", "emeraldrapids_metrics", 8, "spr"),
    "graniterapids": ("GNR", "graniterapids", "graniterapids_metrics", 8, ""),
    "goldencove": ("ADL", "alderlake_goldencove", "alderlake_metrics_goldencove_core", 8, ""),
    "redwoodcove": ("MTL", "meteorlake_redwoodcove", "meteorlake_metrics_redwoodcove_core", 8, ""),
    "lioncove": ("LNL", "lunarlake_lioncove", "lunarlake_metrics_lioncove_core", 10, ""),
    "arrowlake": ("ARL", "arrowlake_lioncove", "arrowlake_metrics_lioncove_core", 10, ""),
}
# Those with no formulas of their own take Sierra Forest's. name: folder, events, slots a cycle
SMALL_CORES = {
    "sierraforest": ("SRF", "sierraforest", 6),
    "crestmont": ("MTL", "meteorlake_crestmont", 6),
    "skymont": ("LNL", "lunarlake_skymont", 8),
}
# The fields of the top-down register, in order, with the kernel's names.
FIELDS = {"RETIRING": "retiring", "BAD_SPECULATION": "bad-spec", "FRONTEND_BOUND": "fe-bound",
          "BACKEND_BOUND": "be-bound", "HEAVY_OPERATIONS": "heavy-ops",
          "BRANCH_MISPREDICTS": "br-mispredict", "FETCH_LATENCY": "fetch-lat",
          "MEMORY_BOUND": "mem-bound"}
SLOT_KINDS = {"RETIRING": "retiring", "BAD_SPECULATION": "bad-spec", "FE_BOUND": "fe-bound",
              "BE_BOUND": "be-bound"}
# AMD and Arm publish no thresholds, so their classes take those of Intel's big cores.
THRESHOLDS = {"frontend_bound": 0.15, "bad_speculation": 0.15, "backend_bound": 0.2,
              "retiring": 0.7, "fetch_latency": 0.1, "fetch_bandwidth": 0.2, "memory_bound": 0.2,
              "core_bound": 0.1, "branch_mispredicts": 0.1, "machine_clears": 0.1,
              "light_operations": 0.6, "heavy_operations": 0.1, "smt_contention": 0.2}


def intel_table(folder: Path, events: str, counters: int, cycles: str) -> Table:
    table = Table(INTEL, vendors.x86_events([folder / "events" / f"{events}_core.json"]))
    table.settings = [f"counters {counters}"]
    table.aliases = {"cycles": f"CPU_CLK_UNHALTED.{cycles}", "instructions": "INST_RETIRED.ANY",
                     "ref-cycles": "CPU_CLK_UNHALTED.REF_TSC",
                     "branches": "BR_INST_RETIRED.ALL_BRANCHES",
                     "branch-misses": "BR_MISP_RETIRED.ALL_BRANCHES"}
    return table


def add_topdown_register(table: Table) -> None:
    table.aliases["slots"] = "TOPDOWN.SLOTS"
    for index, (field, name) in enumerate(FIELDS.items()):
        if any(f"PERF_METRICS.{field}" in metric.formula for metric in table.metrics):
            table.events[f"PERF_METRICS.{field}"] = Event(0x8000 + (index << 8), 0, 1 << 48 + index)
            table.aliases[f"topdown-{name}"] = f"PERF_METRICS.{field}"
    total = " + ".join(f"PERF_METRICS.{field}" for field in list(FIELDS)[:4])
    for metric in table.metrics:
        metric.formula = re.sub(r"\( PERF_METRICS\.\w+( \+ PERF_METRICS\.\w+){3} \)", "all_slots",
                                metric.formula)
    table.metrics.insert(0, Metric("let", "all_slots", total))
    # Small corrections, which perf's own top-down output leaves out.
    table.stand_ins = {"INT_MISC.UOP_DROPPING": "0", "TOPDOWN.SLOTS": "all_slots"}
    if "PERF_METRICS.MEMORY_BOUND" not in table.events:
        table.stand_ins["INT_MISC.CLEARS_COUNT"] = "0"


def port_metrics(table: Table) -> list[Metric]:
    """Micro-ops a cycle on each port, or set of ports, that has an event."""
    found = [re.fullmatch(r"UOPS_DISPATCHED\w*\.(PORT[_\d]+)", name) for name in table.events]
    return [Metric("let", name[1].lower(), f"{name[0]} / cycles") for name in found if name]


def big_core(perfmon: Path, name: str) -> Table:
    folder, events, metrics, counters, library = BIG_CORES[name]
    table = intel_table(perfmon / folder, events, counters, "THREAD")
    table.settings += [f"library {library}"] if library else []
    table.metrics = vendors.intel_classes(perfmon / folder / "metrics" / f"{metrics}.json")
    if "TOPDOWN.SLOTS" in table.events:
        add_topdown_register(table)
    else:
        # One program's part of a core: all of it while the other thread idles, else half.
        part = "(1 + CPU_CLK_UNHALTED.ONE_THREAD_ACTIVE / CPU_CLK_UNHALTED.REF_XCLK)"
        table.stand_ins = {"CPU_CLK_UNHALTED.THREAD_ANY": f"CPU_CLK_UNHALTED.THREAD * {part}",
                           "INT_MISC.RECOVERY_CYCLES_ANY": f"INT_MISC.RECOVERY_CYCLES * {part}"}
    table.metrics += port_metrics(table)
    return table


def small_core(perfmon: Path, name: str) -> Table:
    folder, events, width = SMALL_CORES[name]
    table = intel_table(perfmon / folder, events, 8, "CORE")
    table.metrics = vendors.intel_classes(perfmon / "SRF/metrics/sierraforest_metrics.json")
    for metric in table.metrics:
        metric.formula = metric.formula.replace("( 6 )", str(width))
    for kind, alias in SLOT_KINDS.items():
        table.aliases[f"topdown-{alias}"] = f"TOPDOWN_{kind}.ALL_P"
        table.stand_ins[f"TOPDOWN_{kind}.ALL_P"] = f"TOPDOWN_{kind}.ALL"
    return table


def gracemont(perfmon: Path, linux: Path) -> Table:
    table = intel_table(perfmon / "ADL", "alderlake_gracemont", 6, "CORE")
    table.source += f" and {LINUX}"
    table.metrics = vendors.linux_classes(linux / "alderlake/adl-metrics.json", "cpu_atom")
    table.aliases |= {f"topdown-{alias}": f"TOPDOWN_{kind}.ALL"
                      for kind, alias in SLOT_KINDS.items()}
    return table


def zen(linux: Path, generation: int) -> Table:
    # The few events that Zen 2 gets have the codes that they have on Zen 3.
    folder = linux / f"amdzen{max(generation, 3)}"
    table = Table(LINUX, vendors.x86_events(sorted(folder.glob("*.json"))))
    library = {2: "amd64_fam17h_zen2", 3: "amd64_fam19h_zen3", 4: "amd64_fam19h_zen4"}
    table.settings = ["counters 6", "paired 0x3"]
    table.settings += [f"library {library[generation]}"] if generation in library else []
    table.aliases = {"cycles": "ls_not_halted_cyc", "instructions": "ex_ret_instr",
                     "branches": "ex_ret_brn", "branch-misses": "ex_ret_brn_misp"}
    if generation >= 4:
        table.metrics = vendors.linux_classes(folder / "pipeline.json", "")
    misses = {"l2_mpki": "l2_cache_req_stat.ic_dc_miss_in_l2",
              "dtlb_mpki": "ls_l1_d_tlb_miss.all" + ("_l2_miss" if generation >= 4 else ":u0xf0"),
              "itlb_mpki": "bp_l1_tlb_miss_l2_tlb_miss" + (".all" if generation >= 4 else "")}
    table.metrics += [Metric("ratio", name, f"1000 * {event} / instructions")
                      for name, event in misses.items()]
    return table


def neoverse(telemetry: Path, core: str, erratum_fixed: bool = False) -> Table:
    events, metrics = vendors.arm(telemetry / f"neoverse-{core}.json")
    table = Table(ARM, events)
    table.events["CPU_CYCLES"].counters = GENERAL | 1 << 32
    table.settings = ["counters 6", "format config:0-15", f"library arm_{core}"]
    table.aliases = {"cycles": "CPU_CYCLES", "instructions": "INST_RETIRED"}
    table.stand_ins = {"BR_MIS_PRED": "0"}
    table.metrics = metrics
    if erratum_fixed:
        # Up to r0p2, N2 counts one stalled slot too many in each cycle.
        for metric in metrics:
            metric.formula = metric.formula.replace(" - CPU_CYCLES)", ")")
    return table


def main(folder: Path) -> None:
    perfmon, linux = folder / "intel-perfmon", folder / "linux-6.12/x86"
    telemetry = folder / "arm-telemetry"
    tables = {name: big_core(perfmon, name) for name in BIG_CORES}
    tables |= {name: small_core(perfmon, name) for name in SMALL_CORES}
    tables["gracemont"] = gracemont(perfmon, linux)
    others = {f"znver{generation}": zen(linux, generation) for generation in range(2, 6)}
    others |= {f"neoverse-{core}": neoverse(telemetry, core) for core in ("n2", "v2")}
    others["neoverse-n2-r0p3"] = neoverse(telemetry, "n2", erratum_fixed=True)
    for table in others.values():
        for metric in table.metrics:
            metric.threshold = THRESHOLDS.get(metric.name)
    for name, table in (tables | others).items():
        (ROOT / "data/counters/generated" / f"{name}.pmu").write_text(table.text())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
