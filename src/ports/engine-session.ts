import type { RefreshedState, Tracked } from '../domain/estate/tracked.js';
import type { Finding } from '../domain/findings/finding.js';
import type { Override, Report } from '../domain/findings/report.js';
import type { StatePoint } from '../domain/fixes/state-point.js';
import type { Json } from '../domain/json.js';
import type { AnalyseOptions, Analysis } from '../domain/plan/analyse.js';
import type { RawComparison } from '../domain/plan/comparison.js';
import type { Instant } from '../domain/time.js';
import type { History } from '../infra/git/history.js';
import type { CheckFile } from '../infra/store/layout.js';
import type { Cloud } from './cloud.js';
import type { Environment } from './environment.js';
import type { RootNeeds } from './policy.js';
import type { PreparedRoot } from './root.js';

/** Runs a plan that takes the state's lock, and keeps a note by which a lock that is left behind can be recognised. */
export type LockTracker = <T>(plan: () => Promise<T>, unlockCommand: (id: string) => string) => Promise<T>;

export interface SessionContext {
  environment: Environment;
  checkout: string;
  /** This environment's own folder on the worker. */
  workFolder: string;
  /** The path of a lock that is held while an engine's process lives. */
  lease: string;
  lockTracker?: LockTracker;
  parentEnv: NodeJS.ProcessEnv;
  /** Parameter overrides. Their values are text, as a person typed them. */
  overrides?: Override[];
  signal: AbortSignal;
  progress: (step: string) => void;
}

/** What the configuration's commands printed. Raw. */
export interface FetchedSecrets {
  variables: Record<string, string>;
  /** The values, and their parts, for a `Redactor`. */
  values: string[];
}

export const NO_SECRETS: FetchedSecrets = { variables: {}, values: [] };

/** What the registry of engines gives a session. */
export interface EngineContext extends SessionContext {
  /** Runs the commands that get secrets. A session calls it as it prepares, once the commit is checked out. */
  fetchSecrets: () => Promise<FetchedSecrets>;
}

export interface PlanOptions {
  /** Makes the engine write a resource block for each import that lacks one. */
  generatesCode?: boolean;
  /** Skips the state lock. It is for a plan that decides nothing, and so must not make an apply wait. */
  withoutLock?: boolean;
}

export interface PlanOutcome {
  exitCode: 0 | 2;
  evaluated: number;
  /** The state has no resources, and shows no sign that it ever had any. */
  isStateNew?: boolean;
  /** The full report has more to say than the exit code does, so it must be read even after exit 0. */
  hasRemarks: boolean;
  /**
   * The address and id of each refreshed resource, not redacted. The text changes when a resource enters or leaves the
   * state.
   */
  members: string;
}

/** What came before a comparison. A stateless engine uses this to tell which side of a difference moved. */
export interface EarlierChecks {
  history: History;
  /** The last check that gave a verdict. */
  lastCheck: () => Promise<
    { comparison: RawComparison; findings: Finding[]; commit: string; startedAt: Instant } | undefined
  >;
}

/**
 * One comparison of one commit, in steps: `prepare`, `plan`, `show`, and then the others. A step throws a `CheckFailure`,
 * whose texts may quote `secrets`. An engine without a state leaves out the optional methods.
 */
export interface EngineSession {
  /** The secrets that the session has met so far. */
  readonly secrets: string[];
  /** They are known once the session is prepared, and are reported even if a later step fails. */
  readonly parameters?: Pick<Report, 'parameters' | 'overrides'>;
  /** What a plan would call, from the code. It takes the place of the other steps, and reads no state of this root. */
  needs?(): Promise<RootNeeds>;
  prepare(): Promise<PreparedRoot>;
  plan(options?: PlanOptions): Promise<PlanOutcome>;
  /** Reads the whole answer, which can cost as much as `plan` did. */
  show(): Promise<RawComparison>;
  /** Judges what this session's `show` gave. It needs no files, so it also works after `close`. */
  analyse(comparison: RawComparison, options: AnalyseOptions, past?: EarlierChecks): Promise<Analysis>;
  /** The resources that the engine manages, according to what this session's `show` gave. */
  tracked(comparison: RawComparison): Promise<Tracked[]>;
  /** The evidence so far, for the store. `plan.json` must hold all that `Engine.openPlan` needs. */
  files(): Promise<Partial<Record<CheckFile, string | Buffer>>>;
  close(): Promise<void>;

  /** The code that the plan generated for imports, or an empty text. It may hold secrets. */
  generatedCode?(): Promise<string>;
  /** The state as the plan refreshed it, if that can be read without `show`. Nothing marks the secrets in it. */
  refreshedState?(): Promise<RefreshedState | undefined>;
  /** The raw values that the code alone gives these resources, by address. It costs a plan, and may leave some out. */
  declaredValues?(addresses: string[]): Promise<Map<string, Json>>;
  /** Identifies the state that the plan read. Call it after `show`, which learns the secrets. It throws only if aborted. */
  statePoint?(clouds: Cloud[]): Promise<StatePoint>;
}
