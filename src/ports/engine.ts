import type { Origin, Ownership } from '../domain/estate/facts.js';
import type { Finding } from '../domain/findings/finding.js';
import type { Parameter } from '../domain/findings/report.js';
import type { Draft } from '../domain/fixes/draft.js';
import type { Effect } from '../domain/fixes/proof.js';
import type { RollbackContext, RollbackStep } from '../domain/fixes/rollback.js';
import type { StatePoint } from '../domain/fixes/state-point.js';
import type { Json, JsonObject } from '../domain/json.js';
import type { OpenedPlan } from '../domain/plan/analyse.js';
import type { RawComparison } from '../domain/plan/comparison.js';
import type { FindingOutcomes, LaterPlan } from '../domain/proof/outcomes.js';
import type { KeyedHash } from '../domain/secrets/redactor.js';
import type { History } from '../infra/git/history.js';
import type { EngineContext, EngineSession, SessionContext } from './engine-session.js';
import type { Environment, ListedRoot } from './environment.js';
import type { FixRequest, FixTerms } from './fix-context.js';
import type { Module } from './module.js';
import type { PreparedRoot, RootContents } from './root.js';
import type { SavedPlanFormat } from './saved-plan.js';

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
export interface DiscoveredRoot extends ListedRoot {
  engine: Environment['engine'];
  /** The folders that hold this root's code, and that another engine might mistake for roots of its own. */
  covers?: string[];
  /** The settings name this root's own files, so no glob can stand for the root and its neighbours together. */
  hasOwnFiles?: true;
  /** The engine's own lines for this root in the configuration. */
  settings: string[];
  /** The files whose owner is the root's owner, relative to the top. */
  files?: string[];
  /** What a person should check, in sentences. */
  notes?: string[];
  /** It has no backend, and no state is committed. */
  hasNoState?: true;
}

/** Which configuration keys mend a failure whose text matches. No keys means that the mend is not in the configuration. */
export interface MendingRule {
  when: RegExp;
  unless?: RegExp;
  keys: string[];
}

/** An environment, with its parameters as its latest check typed them. */
export interface RunbookSettings {
  environment: Environment;
  parameters: Parameter[];
}

/** How an engine applies only some of a plan's changes. */
export interface Targeting {
  /** The flags that limit a plan to these findings, and to what they depend on. */
  flags(findings: Finding[]): string[];
  /**
   * The commands that plan these findings, and apply that plan only if the `guard` command line passes its JSON. `notes`
   * say what a person has to know first.
   */
  guardedApply(environment: Environment, findings: Finding[], guard: string): { commands: string[]; notes: string[] };
}

/** The commands that a person is told to run. driftwarden runs none of them. */
export interface Runbook {
  /** The commands that deploy the default branch. There are none if that is left to the user's pipeline. */
  apply(settings: RunbookSettings): string[];
  /** For an engine without `targeting`: commands that show what a deployment would do, and then ask before they do it. */
  confirmedApply?(settings: RunbookSettings): string[];
  /** The commands that plan only these findings, if the engine can do that. */
  planOnly(environment: Environment, findings: Finding[]): string[];
  targeting?: Targeting;
  /** The steps that undo a case's path, safest first. There are no settings if the environment has left the configuration. */
  rollback(context: RollbackContext, settings: RunbookSettings | undefined): RollbackStep[];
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
  /** For `doctor`. The first rule that fits a failure counts. */
  mendingRules?: MendingRule[];
  openSession(context: EngineContext): EngineSession;
  /**
   * Why driftwarden cannot plan this root, such as that a service runs its plans. It reads the code, may ask that
   * service, and starts no engine. It throws a `CheckFailure` if it cannot tell. `prepare` refuses such a root too.
   */
  whyUnsupported?(
    context: Pick<SessionContext, 'environment' | 'checkout' | 'parentEnv' | 'signal'>,
  ): Promise<string | undefined>;
  /** Reads the `plan.json` that a session of this engine kept. */
  openPlan: (bytes: Buffer, name: string, keyedHash: KeyedHash) => StoredPlan;
  draft(effect: Effect, context: FixRequest, terms: FixTerms): Promise<Draft>;
  /** The id by which another state can import a resource that has these values. Undefined if it cannot be imported. */
  importId?(type: string, values: Json): string | undefined;
  /**
   * The full paths of the files and folders that an environment's plan may read, whether or not they exist. Only the
   * code is read. If the code does not tell, the answer is `top`, which must be a real path.
   */
  listInputs(top: string, environment: Environment): Promise<string[]>;
  /** Finds the engine's roots in a repository. `files` are relative to `top`. */
  findRoots(top: string, files: string[]): Promise<DiscoveredRoot[]>;
  /** For `init`. An engine without it is in all of its descriptor's `clouds`. */
  readContents?(top: string, files: string[], environment: Environment): Promise<RootContents>;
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

/** An engine's descriptor. Its `id` is the value of `engine` that selects it. */
export interface EngineModule extends Module {
  /** The ids of the clouds that the engine works with, if it does not work with all. */
  clouds?: string[];
  /** The name that messages use. */
  name: string;
  /** The id of an engine whose roots look just the same, so that only the configuration tells the two apart. */
  sharesRootsWith?: string;
  /** The default of the `requireTriage` setting. */
  requireTriage: boolean;
  /** Only an engine that has this takes overrides. It must mark its findings `overridable`. */
  parameters?: {
    /** The values that the configuration sets, by name. */
    configured(environment: Environment): Record<string, Json>;
    /** Types a value that a person gave, by a root's `declarations`. Throws a `UserError` if the value is not allowed. */
    typeOverride(given: Parameter, declarations: JsonObject): Parameter;
  };
  runbook: Runbook;
  /** Lets `inspect` and `guard` read the files that the engine saves. */
  savedPlans?: SavedPlanFormat;
  load(): Promise<Engine>;
}
