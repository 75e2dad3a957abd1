import type { Environment } from './environment.js';
import type { RefreshedState, Tracked } from '../domain/estate/tracked.js';
import type { StatePoint } from '../domain/fixes/state-point.js';
import type { IgnoredChange } from '../domain/fixes/ignored-changes.js';
import type { Draft } from '../domain/fixes/draft.js';
import type { Effect } from '../domain/fixes/proof.js';
import type { RollbackContext, RollbackStep } from '../domain/fixes/rollback.js';
import type { Json } from '../domain/json.js';
import type { Declarations } from '../domain/parameters/typing.js';
import type { AnalyseOptions, Analysis, OpenedPlan } from '../domain/plan/analyse.js';
import type { FindingOutcomes, LaterPlan } from '../domain/proof/outcomes.js';
import type { KeyedHash } from '../domain/secrets/redactor.js';
import type { Finding } from '../domain/findings/finding.js';
import type { Override, Parameter, Report } from '../domain/findings/report.js';
import type { Instant } from '../domain/time.js';
import type { Cloud } from './cloud.js';
import type { History } from '../infra/git/history.js';
import type { CheckFile } from '../infra/store/layout.js';
import type { FixRequest, FixTerms } from './fix-context.js';
import type { Module } from './module.js';
import type { Origin, Ownership } from '../domain/estate/facts.js';
import type { RawComparison } from '../domain/plan/comparison.js';

/** Runs a plan that takes the state's lock. */
export type LockTracker = <T>(plan: () => Promise<T>, unlockCommand: (id: string) => string) => Promise<T>;

export interface SessionContext {
  environment: Environment;
  checkout: string;
  /** This environment's own folder on the worker. */
  workFolder: string;
  /** Held while an engine process lives. */
  lease: string;
  lockTracker?: LockTracker;
  parentEnv: NodeJS.ProcessEnv;
  /** Their values are text, as they were typed. */
  overrides?: Override[];
  signal: AbortSignal;
  progress: (step: string) => void;
}

/** A provider block or a backend. A setting that the code works out is there with no value. Raw. */
export interface SignInSettings {
  /** The name of the provider, or the type of the backend. */
  user: string;
  where: string;
  settings: Map<string, string | undefined>;
}

export interface RepositoryModule {
  /** The start of its resources' addresses. */
  prefix: string;
  /** Undefined for one that comes from elsewhere. */
  folder: string | undefined;
}

/** Where a root's code is, and what runs it. It holds no secret. */
export interface RootLayout {
  engineVersion: string;
  /** The names of the providers that it uses, such as `aws`. */
  providers: string[];
  /** The root first. */
  modules: RepositoryModule[];
  /** Those in the repository, from its top. */
  varFiles: string[];
  /** From the top: where an engine that has noise rules of its own kind keeps them. */
  noiseFile?: string;
  /** What an override may set. */
  declarations?: Declarations;
}

export interface PreparedRoot extends RootLayout {
  warnings: string[];
  /** The blocks and modules that the code forgets without destroying. */
  forgotten: string[];
  ignoredChanges: IgnoredChange[];
  signIn: SignInSettings[];
  /** Raw: it may hold a connection string. */
  stateKey: string;
  /** The paths in the repository that the plan depends on. */
  paths: string[];
  /** Everything else that it depends on. Raw. */
  otherInputs: string;
}

export interface PlanOptions {
  /** Has the engine write a resource block for each import that lacks one. */
  generatesCode?: boolean;
  /** For a plan that decides nothing, and so must not make an apply wait. */
  withoutLock?: boolean;
}

export interface PlanOutcome {
  exitCode: 0 | 2;
  evaluated: number;
  /** The state has no resources, and shows no sign that it ever had one. */
  isStateNew?: boolean;
  /** Its report holds more than this, even on exit 0. */
  hasRemarks: boolean;
  /** The address and id of each resource that was refreshed. It changes when the state's membership does. Raw. */
  members: string;
}

/** What came before a plan, for an engine that has no state to say which side of a difference moved. */
export interface Past {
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
  prepare(): Promise<PreparedRoot>;
  plan(options?: PlanOptions): Promise<PlanOutcome>;
  /** Reads the whole answer, which can cost as much as `plan` did. */
  show(): Promise<RawComparison>;
  /** Judges what this session's `show` gave. It needs no files, so it also works after `close`. */
  analyse(comparison: RawComparison, options: AnalyseOptions, past?: Past): Promise<Analysis>;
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

/** A later check's comparison, with what is known about its code. Another engine may have made it. */
export interface LaterComparison extends Omit<LaterPlan, 'plan'> {
  comparison: RawComparison;
}

export interface StoredPlan extends OpenedPlan {
  comparison: RawComparison;
  /** Says what became of this comparison's findings. */
  outcomesIn: (later: LaterComparison) => Pick<FindingOutcomes, 'of'>;
}

/** A root as `init` found it. */
export interface RootSketch {
  directory: string;
  engine: Environment['engine'];
  /** Where one folder holds several estates: what tells this one from the others. */
  variant?: string;
  /** The folders that another engine may take for roots, and that are only this one's code. */
  covers?: string[];
  /** Its settings name files of its own, so no glob can stand for this root and its neighbours together. */
  hasOwnFiles?: true;
  /** Its engine's own lines of the configuration. */
  settings: string[];
}

/** An environment, with its parameters as its latest check typed them. */
export interface Settings {
  environment: Environment;
  parameters: Parameter[];
}

/** What a person is told to run. driftwarden runs none of it. */
export interface Runbook {
  /** Those that carry out the default branch. None where that is the pipeline's own business. */
  apply(settings: Settings): string[];
  /** Those that plan these findings alone, if any can. */
  planOnly(environment: Environment, findings: Finding[]): string[];
  /** The steps that undo a case's path, safest first. There are no settings if the environment has left the configuration. */
  rollback(context: RollbackContext, settings: Settings | undefined): RollbackStep[];
  /** What happens once a fix is merged, for each kind of fix that the engine has. */
  afterMerge: Partial<Record<Effect, string>>;
}

/** A live resource that no watched state manages. */
export interface UnownedResource {
  id: string;
  /** The engine's name for the type, or the cloud's. */
  type: string;
  name?: string;
  /** The resource's values in the state, which give its name if `name` does not. */
  values?: Json;
  /** The address that it has in the state, if it is an orphan. */
  address?: string;
}

export type HomeFinder = (resource: UnownedResource) => Ownership['home'];

/** The part of an engine that starts processes or parses code. It is loaded on demand. */
export interface Engine {
  /** What `doctor` says once a root is prepared. */
  prepared: { check: string; message: string };
  openSession(context: SessionContext): EngineSession;
  /** Reads the `plan.json` that its session kept. */
  openPlan: (bytes: Buffer, name: string, keyedHash: KeyedHash) => StoredPlan;
  draft(effect: Effect, context: FixRequest, terms: FixTerms): Promise<Draft>;
  /** The id by which another state can import a resource that has these values. Undefined if it cannot be imported. */
  importId?(type: string, values: Json): string | undefined;
  /**
   * The files and folders that an environment's plan may read, whether or not they exist, by their full paths. It reads
   * only the code. Where that does not tell, it gives `top`, which is a real path.
   */
  inputsOf(top: string, environment: Environment): Promise<string[]>;
  /** `files` are relative to `top`. */
  findRoots(top: string, files: string[]): Promise<RootSketch[]>;
  /** The serial and lineage of the state that a kept `plan.tfplan` was made from, if they can be read. */
  readStateMark?: (savedPlan: Buffer | undefined) => Pick<StatePoint, 'serial' | 'lineage'> | undefined;
  /** Reads this engine's roots outside the `watched` directories, to tell which of them seems to declare a resource. */
  homeFinder?(top: string, files: string[], watched: string[]): Promise<HomeFinder>;
  /** Finds the commit that took each orphan out of the code, by address. `declared` lists the addresses that remain. */
  findOrigins?: (
    orphans: string[],
    declared: string[],
    repository: { top: string; root: PreparedRoot; history: History },
  ) => Promise<Map<string, Origin>>;
}

/** Its `id` is the value of `engine` that selects it. */
export interface EngineModule extends Module {
  /** The ids of the clouds that it works with, if it does not work with all. */
  clouds?: string[];
  /** The name that messages use. */
  name: string;
  /** The id of an engine whose roots look just the same, so that only the configuration tells the two apart. */
  sharesRootsWith?: string;
  /** Whether it plans against a state. An engine that does not must mark its findings `stateless`. */
  hasState: boolean;
  /** The default of the `requireTriage` setting. */
  requireTriage: boolean;
  /** The parameters that the configuration sets. Only an engine that has this takes overrides. */
  parameters?(environment: Environment): Record<string, Json>;
  runbook: Runbook;
  load(): Promise<Engine>;
}
