// The shapes of the API's answers, and the few types that several modules share.

type Verdict = 'ok' | 'unknown' | 'warning' | 'critical';
type Severity = 'note' | 'unknown' | 'warning' | 'critical';
type Figures = Record<string, number | undefined>;
type Facts = Record<string, unknown>;
type Results = Record<string, Result | undefined>;

interface Test {
  name: string;
  group: string;
  label: string;
  unit: string;
  bytes: string;
  explanation: string;
  axis?: string;
  suite: string;
  headline: boolean;
  lower_is_better: boolean;
}

interface Result {
  median?: number;
  min?: number;
  max?: number;
  first?: number;
  samples?: number;
  mismatches?: number;
  buffer_mib?: number;
  predicted_percent?: number;
  measured_at?: string;
  values?: (number | null)[];
  axis?: number[];
}

interface Evidence extends Facts {
  by_gpu?: Record<string, Facts>;
  pairs?: number[][];
  explains?: { code: string; summary: string }[];
}

interface Finding {
  code: string;
  kind: string;
  severity: Severity;
  host: string;
  gpus: number[];
  summary: string;
  action?: string;
  evidence?: Evidence;
  state: string;
  since?: string;
  waiver?: { reason: string; expires: string | null };
}

interface Spread {
  count: number;
  min: number;
  lower_quartile: number;
  median: number;
  upper_quartile: number;
  max: number;
}

interface Cohort {
  id: number;
  label: string;
  gpus: number;
  pin_rate?: number;
  figures: Record<string, Spread | undefined>;
  usual_facts?: Facts;
}

interface Gpu {
  index: number;
  uuid?: string;
  pci_bus_id?: string;
  model?: string;
  status: string;
  verdict: Verdict;
  cohort?: number;
  expected: Figures;
}
interface GpuSummary extends Gpu {
  figures: Figures;
}
interface GpuDetail extends Gpu {
  reason?: string;
  facts: Facts;
  results: Results;
  ceilings: Figures;
}

interface Link {
  from: number;
  to: number;
  path?: string;
  nvlinks?: number;
  direct?: boolean;
  status: string;
  reason?: string;
  results: Results;
}

interface Host {
  host: string;
  verdict: Verdict;
  status: string;
  source: string;
  measured_at?: string;
}
interface NodeSummary extends Host {
  platform?: string;
  driver_version?: string;
  gpus: GpuSummary[];
}
interface NodeDetail extends Host {
  reason?: string;
  suite: string;
  facts: Facts;
  usual_facts?: Facts;
  results?: Results;
  gpus: GpuDetail[];
  links: Link[];
  cohorts: Cohort[];
}

interface Run {
  id: string;
  state: 'measuring' | 'complete' | 'incomplete' | 'damaged';
  reason?: string;
  suite: string;
  simulated: boolean;
  sweep: boolean;
  job?: string;
  partition?: string;
  started_at?: string;
  finished_at?: string;
  hosts: string;
  hosts_done: number;
  host_count: number;
  partition_host_count: number;
  verdict?: Verdict;
  summary?: FleetReport['summary'];
}

interface FleetReport {
  verdict: Verdict;
  simulated: boolean;
  oldest_at?: string;
  newest_at?: string;
  run?: Run;
  summary: Record<Verdict | 'nodes' | 'gpus', number> & {
    nodes_by_verdict: Record<Verdict, number>;
  };
  findings: Finding[];
  cleared: Finding[];
  limits: string[];
  cohorts: Cohort[];
  nodes: NodeSummary[];
}

interface Sighting {
  run: string;
  measured_at?: string;
  source: string;
  host: string;
  index: number;
  pci_bus_id?: string;
  driver_version?: string;
  findings: string[];
  figures: Figures;
}
interface CardHistory {
  uuid: string;
  model?: string;
  serial?: string;
  history: Sighting[];
}

interface DiffSide {
  run?: string;
  state?: string;
  suite?: string;
  scope?: string;
  verdict: Verdict;
  nodes: number;
  gpus: number;
  newest_at?: string;
  hosts_only_here: string;
}
interface Change {
  test: string;
  before: number;
  after: number;
  change_percent: number;
}
interface Move extends Change {
  host: string;
  index?: number;
  pair?: number[];
}
interface Diff {
  simulated: boolean;
  before: DiffSide;
  after: DiffSide;
  nodes_compared: number;
  drivers: { before: string; after: string; hosts: string }[];
  cards_swapped: { host: string; index: number; repaired: string[] }[];
  findings: Record<'new' | 'still_there' | 'cleared' | 'not_measured_again', Finding[]>;
  cohorts: { label: string; tests: (Change & { count: number; subject: string; path?: string })[] }[];
  moves: Move[];
  move_count: number;
}

/** What the document itself carries. Only report.html has more than `facts`. */
interface Embedded {
  facts: Record<string, string | undefined>;
  tests?: Test[];
  report?: FleetReport;
  details?: NodeDetail[];
}

/** A GPU with what concerns it; or, without `gpu`, a node that lists none. */
interface Row {
  node: NodeSummary;
  gpu?: GpuSummary;
  verdict: Verdict;
  /** The verdict of the findings about the node itself. */
  nodeVerdict: Verdict;
  /** Those about this GPU and about its node. */
  findings: Finding[];
}

/** A report, arranged for look-up. */
interface Fleet {
  report: FleetReport;
  tests: Test[];
  headlines: Test[];
  rows: Row[];
  rowsByHost: Map<string, Row[]>;
}

/** A test with what one GPU or node measured, and what to hold that against. */
interface Reading {
  test: Test;
  result: Result;
  spread?: Spread;
  /** The rate that the pattern's addresses predict. */
  predicted?: number;
}

interface Route {
  path: string[];
  query: URLSearchParams;
}
interface View {
  title: string;
  content: Child;
}
type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: any) => void)>;
