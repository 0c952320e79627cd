// The shapes of the API's answers, and the few types that several modules share.

type Verdict = 'ok' | 'unknown' | 'warning' | 'critical';
type Severity = 'note' | 'unknown' | 'warning' | 'critical';
/** A verdict, or "pending" while a run has yet to measure the subject. */
type Standing = Verdict | 'pending';
/** Whatever has a glyph. */
type Sign = Standing | Severity | 'waived';
/** By test, for the figures that are older than their node's last measurement. */
type FigureDates = Record<string, string | undefined>;
type Figures = Record<string, number | undefined>;
type Facts = Record<string, unknown>;
type Results = Record<string, Result | undefined>;

interface Test {
  name: string;
  subject: 'gpu' | 'pair' | 'node' | 'port';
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
  /** The median of like GPUs' curves. */
  usual_values?: (number | null)[];
  wrong_at?: { sm?: number; address?: string; bits?: string }[];
}

interface Evidence extends Facts {
  by_gpu?: Record<string, Facts>;
  by_port?: Record<string, Facts>;
  pairs?: number[][];
  explains?: { code: string; summary: string; gpus?: number[] }[];
}

interface Finding {
  code: string;
  kind: string;
  severity: Severity;
  /** A finding about the network has `switch` or `hosts` in place of these two. */
  host?: string;
  gpus?: number[];
  ports?: string[];
  switch?: string;
  hosts?: string[];
  position?: number;
  crosses_nodes?: boolean;
  summary: string;
  action?: string;
  evidence?: Evidence;
  state: string;
  loss_percent?: number;
  since?: string;
  measured_at?: string;
  waiver?: { reason: string; expires: string | null };
}

interface Spread {
  count: number;
  min: number;
  lower_quartile: number;
  median: number;
  upper_quartile: number;
  max: number;
  oldest_at?: string;
}

interface Cohort {
  id: number;
  label: string;
  gpus: number;
  pin_rate?: number;
  figures: Record<string, Spread | undefined>;
  usual_facts?: Facts;
}

interface Figured {
  figures: Figures;
  figures_measured_at?: FigureDates;
}
interface Expectation {
  expected?: Figures;
  /** The tests whose expected figure rests neither on peers nor on a finding. */
  assumed?: string[];
}

interface Gpu extends Expectation {
  index: number;
  uuid?: string;
  pci_bus_id?: string;
  model?: string;
  status: string;
  verdict: Verdict;
  cohort?: number;
  figures_measured_at?: FigureDates;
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

interface Link extends Expectation {
  from: number;
  to: number;
  path?: string;
  nvlinks?: number;
  direct?: boolean;
  status: string;
  reason?: string;
  results: Results;
}

interface Rail {
  id: number;
  label: string;
  ports: number;
  figures: Record<string, Spread | undefined>;
  usual_facts?: Facts;
}
/** One leaf on one rail. */
interface Switch {
  switch: string;
  rail: number;
  verdict: Verdict;
}
interface Port {
  name: string;
  verdict: Verdict;
  in_use?: boolean;
  rail?: number;
  switch?: string;
  figures: Figures;
  expected: Figures;
  figures_measured_at?: FigureDates;
}
interface PortRow extends Port {
  host: string;
  state?: string;
  measured_at?: string;
  findings: string[];
}
interface Transfer {
  partner: string;
  partner_switch?: string;
  memory?: string;
  round?: number;
  stage?: string;
  status?: string;
  reason?: string;
  send?: number;
  receive?: number;
  latency_us?: number;
  partner_send?: number;
  partner_receive?: number;
  mismatches?: number;
  port_use?: string;
  via?: string;
  disturbed?: boolean;
  measured_at?: string;
}
interface PortDetail extends Port {
  pci_bus_id?: string;
  reason?: string;
  facts?: Facts;
  results?: Results;
  transfers?: Transfer[];
}

interface Host {
  host: string;
  verdict: Verdict;
  status: string;
  source: string;
  measured_at?: string;
}
interface NodeSummary extends Host {
  pending?: 'node' | 'network';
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
  expected?: Figures;
  ports?: PortDetail[];
  rails?: Rail[];
}

interface Pass {
  number: number;
  started_at: string;
  finished_at: string;
  verdict: Verdict;
  hosts?: string;
  codes?: string[];
}
interface BurnIn {
  pass: number;
  passes_planned?: number;
  ends_at?: string;
  passes_done: number;
  passes_failed: number;
  /** Of a long burn-in, only the first that failed and the newest. */
  passes: Pass[];
}

interface Run {
  id: string;
  state: 'measuring' | 'complete' | 'incomplete' | 'damaged';
  reason?: string;
  suite: string;
  simulated: boolean;
  sweep: boolean;
  hook?: boolean;
  job?: string;
  partition?: string;
  started_at?: string;
  finished_at?: string;
  hosts: string;
  hosts_done: number;
  percent_done?: number;
  phase?: string;
  scope?: string;
  burn_in?: BurnIn;
  as_stored?: boolean;
  host_count: number;
  partition_host_count: number;
  verdict?: Verdict;
  summary?: FleetReport['summary'];
}

interface Drain {
  hosts: string;
  count: number;
  limit: number;
  refused: string;
}

interface FleetReport {
  scope?: string;
  version?: string;
  policy?: { file?: string; max_age_s?: number };
  drain?: Drain;
  network?: { rails: Rail[]; switches: Switch[]; findings: Finding[]; cleared?: Finding[] };
  verdict: Verdict;
  simulated: boolean;
  oldest_at?: string;
  newest_at?: string;
  run?: Run;
  summary: Record<Verdict | 'nodes' | 'gpus', number> & {
    nodes_by_verdict: Record<Verdict, number>;
    ports?: number;
    ports_by_verdict?: Record<Verdict, number>;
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
  tests?: string[];
  host: string;
  index: number;
  state?: string;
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

interface Card {
  uuid?: string;
  serial?: string;
  host: string;
  present: boolean;
  measured_at?: string;
}

interface LiveRun {
  state: 'running' | 'ended' | 'failed';
  run?: string;
  verdict?: Verdict;
  report?: string | null;
  error?: string;
}
interface Status {
  store_readable: boolean;
  policy_error: string | null;
  live_run: LiveRun | null;
}
interface Connection {
  status?: Status;
  /** The run whose server this was. */
  ended?: LiveRun;
  outage?: { since: string; reason: string };
  recoveredAt?: number;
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
  port?: string;
}
type Fate = 'new' | 'still_there' | 'cleared' | 'not_measured_again';
interface Diff {
  simulated: boolean;
  before: DiffSide;
  after: DiffSide;
  nodes_compared: number;
  drivers: { before: string; after: string; hosts: string }[];
  cards_swapped: {
    host: string;
    index: number;
    before?: string;
    after?: string;
    repaired: string[];
  }[];
  findings: Record<Fate, Finding[]>;
  network_findings?: Record<Fate, Finding[]>;
  cohorts: {
    label: string;
    tests: (Change & { count: number; subject: string; path?: string })[];
  }[];
  moves: Move[];
  move_count: number;
}

/** What the document itself carries. Only report.html has more than `facts`. */
interface Embedded {
  facts: Record<string, string | undefined>;
  tests?: Test[];
  report?: FleetReport;
  details?: NodeDetail[];
  ports?: PortRow[];
  /** By UUID, for flagged cards. */
  tickets?: Record<string, string | undefined>;
}

/** A GPU with what concerns it; or, without `gpu`, a node that lists none. */
interface Row {
  node: NodeSummary;
  gpu?: GpuSummary;
  verdict: Standing;
  /** That of the node as a whole. */
  hostStanding: Standing;
  /** The verdict of the findings about the node itself. */
  nodeVerdict: Verdict;
  /** Those about this GPU and about its node. */
  findings: Finding[];
}

/** A report, arranged for look-up. */
interface Fleet {
  report: FleetReport;
  tests: Test[];
  runs: Run[];
  /** Whether a run that bears on this report is under way. */
  measuring: boolean;
  /** A node that was measured before this time is behind the rest of the fleet. */
  recentFrom: string;
  headlines: Test[];
  /** The nodes' and the network's. */
  findings: Finding[];
  rows: Row[];
  rowsByHost: Map<string, Row[]>;
}

/** A test with what one GPU or node measured, and what to hold that against. */
interface Reading {
  test: Test;
  result: Result;
  /** The figure of like hardware. */
  peers?: number;
  /** The rate that the pattern's addresses predict. */
  predicted?: number;
}

interface HeatCell<T> {
  item: T;
  /** A standing, a shade of loss, "blank" or "dimmed". */
  shade: string;
  flagged: boolean;
  earlier: boolean;
  /** It stands for its whole node. */
  wide?: boolean;
}
interface HeatLine<T> {
  host: string;
  href: string;
  stressed: boolean;
  frame?: Verdict;
  cells: (HeatCell<T> | undefined)[];
}
interface HeatGroup<T> {
  name?: string;
  href?: string;
  verdict?: Verdict;
  slotVerdicts?: Verdict[];
  lines: HeatLine<T>[];
}
interface Heat<T> {
  label: string;
  /** What the shades are measured from. */
  usual: string;
  groups: HeatGroup<T>[];
  slotNames: string[];
  describe: (item: T) => string;
  addressOf: (item: T) => string;
  /** Present if the cells are shaded by a figure. */
  textOf?: (item: T) => string;
}

interface Route {
  path: string[];
  query: URLSearchParams;
}
interface View {
  title: string;
  content: Child;
  /** The ID of the element to open on. */
  target?: string;
}
type Listeners = Record<string, (event: any) => void>;
type Child = Node | string | number | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined | ((event: any) => void)>;
