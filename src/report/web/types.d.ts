/* The page's data, for the type checker. docs/json.md describes the documents that it is made of,
 * and report/html*.c the rest. Only what the page reads is listed. */

type Figure = number | null;
type Basis = "measured" | "estimated";
type Child = Node | string | number | false | null | undefined | Child[];

interface Position {
  file: string | null;
  path?: string | null;
  line: Figure;
}
interface Frame extends Position {
  function: string;
}
interface Notice {
  topic?: string;
  text: string;
}
interface Cut {
  omitted?: Record<string, number>;
}

interface Term {
  name: string;
  kind: string;
  class: string | null;
  summary: string;
  meaning: string;
  method: string | null;
  remedy: string | null;
}

interface CountedClass {
  name: string;
  share: Figure;
  high: boolean;
}

interface Verdict {
  topdown?: ({ basis: Basis } & Record<string, Figure>) | null;
  causes?: Record<string, Figure> | null;
  matters?: string[] | null;
  /** Where the classes are measured: the shares of the CPU's own tree, by name. */
  counted?: Map<string, CountedClass>;
}

interface Func extends Verdict {
  id: number;
  name: string;
  module: string;
  self: Figure;
  total: Figure;
  address?: string;
  samples?: number;
  instructions?: Figure;
  calls?: Figure;
  cpi?: Figure;
  cpi_basis?: Basis | null;
  cpi_low?: Figure;
  cpi_high?: Figure;
  syscalls?: Figure;
  traps?: Figure;
}

interface Finding extends Position {
  function: string;
  function_id: Figure;
  module: string | null;
  cause: string;
  class: string | null;
  cost: number;
  basis: Basis;
  address: string | null;
  instruction: string | null;
  inlined: string | null;
  evidence: string | null;
  advice: string | null;
}

interface Recording {
  command: string;
  architecture: string;
  cpu: string | null;
  core: string | null;
  event: string;
  frequency: Figure;
  samples: number;
  lost: Figure;
  complete: boolean;
  exit_status: Figure;
  whole_stacks: Figure;
  wall_seconds: Figure;
  cpu_seconds: Figure;
  mostly_waiting: boolean;
  kernel_share: Figure;
  bursts: number;
  perturbed: boolean;
  exact_counts: boolean;
  instructions: Figure;
  cpi: Figure;
  cpi_basis: Basis | null;
  no_verdict: string | null;
}

interface Task {
  pid: number;
  name: string | null;
  self: Figure;
  threads?: number;
}
interface Wait {
  seconds: number;
  threads: number;
  reason: string;
  stack: Frame[] | null;
}
interface HotLine extends Frame {
  self: number;
}

interface RunReport extends Verdict, Cut {
  recording: Recording;
  findings: Finding[];
  notices: Notice[];
  functions: Func[];
  modules: { name: string; path: string; kernel: boolean; self: Figure; total: Figure }[];
  lines: HotLine[];
  waits: Wait[];
  threads: Task[];
  processes: Task[];
  ranks: Rank[];
  regions: Region[];
  events: SampledEvent[];
  imbalance: Imbalance | null;
}

interface Stacks {
  tree: {
    weight: number;
    timed: boolean;
    left_out: number;
    nodes: { parent: number; function: number; total: number; own: number }[];
  };
  symbols: Func[];
}

interface Call extends Position {
  caller: number;
  callee: number;
  total: Figure;
  count: number;
}
interface Lane {
  pid?: number;
  tid?: number;
  name?: string;
  others?: number;
  cells: number[];
}

interface Instruction {
  address: string;
  instruction: string;
  target: string | null;
  file: Figure;
  line: Figure;
  inlined: string | null;
  time: Figure;
  kernel_time: Figure;
  executions: Figure;
  latency_ns: Figure;
  mispredict_rate: Figure;
  causes: string[];
  after_gap: number;
}

interface Branch {
  from: string;
  to: string | null;
  to_function: string | null;
  kind?: string;
  count: Figure;
  share?: Figure;
  mispredict_rate?: Figure;
}
interface Block {
  address: string;
  bytes: Figure;
  count: Figure;
  time: Figure;
  cycles: Figure;
}
interface Path {
  share: Figure;
  time: Figure;
  cycles: Figure;
  instructions?: number;
  blocks: string[];
}
interface Flow extends Cut {
  basis: Basis;
  branches: Branch[];
  blocks: Block[];
  paths: Path[];
  loops: { address: string; iterations: Figure; trip_count: Figure }[];
}

interface Loop extends Position {
  address: string;
  cycles_per_iteration: Figure;
  bound: string;
  left_out: string | null;
  measured_cycles_per_iteration: Figure;
  measured_low: Figure;
  measured_high: Figure;
  time: Figure;
  iterations: Figure;
  limits: Record<string, number>;
  ports: Record<string, number>;
  uops: { slots: number };
  vectors: { used_bits: Figure; available_bits: number };
  chain: {
    cycles: number;
    links: { address: string; instruction: string; cycles: number }[];
  } | null;
  instructions: { address: string; uops: Figure; latency: Figure; ports: string | null }[];
  notices: Notice[];
}

interface PortUse {
  ports: string;
  measured: Figure;
  predicted: Figure;
}

interface Code {
  id: number;
  length: number;
  instructions: Instruction[];
  problems: Notice[];
  flow: Flow;
  pipeline?: {
    cpu: { name: string; core: string };
    loops: Loop[];
    notices: Notice[];
    port_use: PortUse[];
  };
  loop_count?: number;
  memory?: Memory;
}

interface DataFigures {
  accesses: Figure;
  samples: number;
  stall: Figure;
  dtlb_misses: Figure;
  remote: Figure;
  latency_cycles: Figure;
  line_bytes_used: Figure;
  levels: Record<string, Figure>;
}
interface Field {
  offset: number;
  bytes: Figure;
  name: string | null;
  share?: number;
}
interface DataObject extends DataFigures, Cut {
  name: string;
  region: string;
  bytes: Figure;
  type: string | null;
  element_bytes: Figure;
  strides: { bytes: number; share: number }[];
  irregular_strides: Figure;
  fields: Field[];
  layout: Field[];
  offsets_from_start: boolean;
  allocated: Frame[];
}
interface LatencyBin {
  from: number;
  to: number;
  share: number;
}
interface SharedLine {
  address: string;
  sharing: string;
  object: string;
  accesses: Figure;
  threads: (Frame & {
    tid: number;
    offset: number;
    bytes: number;
    writes: boolean;
    field: string | null;
  })[];
}
interface Memory extends Cut {
  basis: Basis;
  nodes: Figure;
  total: DataFigures;
  regions: (DataFigures & { name: string })[];
  objects: DataObject[];
  shared_lines: SharedLine[];
  working_set: {
    bytes: Figure;
    seen_bytes: Figure;
    bursts: number;
    over_time: { from_seconds: number; to_seconds: number; bytes: Figure }[];
  };
  latency: { mean_cycles: Figure; bins: LatencyBin[] };
  page_faults: { stacks: { object: string; count: Figure; share: Figure; stack: Frame[] }[] };
}

interface HeapSum {
  allocations: Figure;
  bytes: Figure;
  short_lived: Figure;
  peak_bytes: Figure;
  leaked_bytes: Figure;
}
interface HeapSite extends HeapSum, Frame {
  stacks: (HeapSum & { frames: number[] })[];
}
interface HeapStep {
  seconds: number;
  live_bytes: number;
  high_bytes: number;
  sites: { function: string; live_bytes: number }[];
}
interface Heap extends HeapSum {
  basis: Basis | null;
  peak_seconds: Figure;
  sites: HeapSite[];
  site_count: number;
  frames: Frame[];
  timeline: HeapStep[];
  notices: Notice[];
}

interface PageData {
  counters?: {
    tree: { name: string; parent: string; meaning: string | null }[];
    parts: { id: number; classes: CountedClass[] }[];
  };
  terms: Term[];
  version: string;
}

interface ReportData extends PageData, Stacks {
  report: RunReport;
  function_count: number;
  opens_on: number;
  imported: boolean;
  no_source: boolean;
  /** Of every merged recording. `work` is in seconds, or a share of the events. */
  loads: { rank: Figure; work: Figure }[];
  calls: Call[];
  all_calls: boolean;
  memory: Memory;
  heap?: Heap;
  timeline: { from_ns: number; slot_ns: number; lanes: Lane[] };
  code: Code[];
  sources: { path: string; lines: { line: number; text: string }[] }[];
}

interface Column<Row> {
  title: Child;
  cell: (row: Row) => Child;
  /** What sorting compares. Without it the column cannot be sorted. */
  key?: (row: Row) => Figure | string | undefined;
  /** The glossary's entry for it. */
  term?: string;
  kind?: "name" | "text";
  classes?: (row: Row) => string;
}

interface View {
  name: string;
  title: string;
  render: (query: URLSearchParams) => Child;
}

interface FlameNode {
  func: Func;
  parent: FlameNode | null;
  children: FlameNode[];
  total: number;
  own: number;
  start: number;
  depth: number;
}

interface Region {
  path: string;
  self: Figure;
  total: Figure;
  hottest_function: string | null;
  calls: Figure;
  elapsed_seconds: Figure;
  events: { name: string; value: Figure; coverage: Figure }[];
}
interface SampledEvent {
  name: string;
  locates: string | null;
  samples: number;
  functions: { name: string; self: number }[];
}

interface Rank {
  rank: Figure;
  host: string | null;
  file: string;
  samples: number;
  self: Figure;
  wall_seconds: Figure;
  mpi_seconds: Figure;
  work_seconds: Figure;
}
interface Spread {
  imbalance: Figure;
  matters: boolean;
  idlest: number;
  busiest: number;
  least_seconds: Figure;
  mean_seconds: Figure;
  most_seconds: Figure;
}
interface Imbalance extends Spread {
  one_job: boolean;
  mpi: Figure;
  functions: (Spread & { id: number })[];
}

interface Change {
  a: Figure;
  b: Figure;
  change: Figure;
  ratio: Figure;
  noise: Figure;
  verdict: string;
}
interface FunctionChange extends Change {
  name: string;
  module: string;
  only_in: string | null;
  absorbed: string[];
}
interface FindingChange extends Change, Frame {
  cause: string;
  status: string;
  evidence: string | null;
  advice: string | null;
}
interface Side {
  file: string;
  command: string;
  cpu: string | null;
  event: string;
  samples: number;
  total: number;
  wall_seconds: Figure;
  ghz: Figure;
  cycles: Figure;
  instructions: Figure;
}
interface Diff extends Cut {
  unit: "seconds" | "events" | "share";
  a: Side;
  b: Side;
  ratio: Figure;
  drift: Figure;
  other_machines: boolean;
  findings: FindingChange[];
  topdown: Record<string, Change>;
  kernel: Change;
  functions: FunctionChange[];
  notices: string[];
}
interface DiffData extends PageData {
  diff: Diff;
  left_out: number;
  symbols: { name: string; module: string; verdict: string }[];
  nodes: { parent: number; symbol: number; a: number; b: number; own_a: number; own_b: number }[];
}
