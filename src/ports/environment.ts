import type { KnownPrincipals } from '../domain/attribution/audit-log.js';
import type { JsonObject } from '../domain/json.js';
import type { NotifySettings } from '../domain/notify/routes.js';
import type { RiskLevel } from '../domain/risk/effect.js';
import type { Allowance } from '../domain/triage/owners.js';
import type { Scope } from '../domain/watch/scope.js';

/** When an environment is checked. `every` is in milliseconds. */
export type Cadence = { cron: string } | { every: number };

/** Who may use the console, by the groups that the sign-in names. A missing key is taken from `console.access`. */
export interface Access {
  viewers?: string[];
  approvers?: string[];
  requireSignIn?: boolean;
}

/** A command that prints secrets, which become variables of a plan. */
export interface SecretCommand {
  /** The program and its arguments. */
  command: string[];
  /** A file for its standard input, relative to the environment's directory in the repository. */
  input?: string;
  /** Goes before each name that it prints. */
  prefix?: string;
  /** More of the worker's variables, for this command alone. */
  passEnv: string[];
  timeout: number;
  /** Where it runs: the folder of the configuration. */
  folder?: string;
}

/**
 * One block of `environments` in the configuration, parsed. Durations are in milliseconds.
 * The object also holds the keys that modules add. Each module reads those through its own `SettingsGroup`.
 */
export interface EnvironmentBlock {
  /** The id of an engine module. */
  engine: string;
  repo: string;
  schedule: Cadence;
  owner: string;
  directory: string;
  branch?: string;
  repoTokenEnv?: string;
  notify: NotifySettings;
  pushFixes: boolean;
  branchPoll: number;
  production?: boolean;
  version?: string;
  binary?: string;
  env: Record<string, string>;
  passEnv: string[];
  secrets?: SecretCommand[];
  timeZone: string;
  jitter: number;
  paused: boolean;
  taskQueue?: string;
  timeout: number;
  quietPeriod: number;
  applyGrace: number;
  logDelay: number;
  lookback: number;
  failureLimit: number;
  requireTriage?: boolean;
  ownerRules: { address: string; owner: string }[];
  due: Record<RiskLevel, Allowance>;
  principals: KnownPrincipals;
  identity: { waiver?: string };
  scope: Scope;
  watch: boolean;
  access: Access;
}

/** An environment that is ready to use: it has a name, its defaults are filled in and its local paths are absolute. */
export interface Environment extends EnvironmentBlock {
  name: string;
  production: boolean;
  requireTriage: boolean;
  /** The names of the variables that hold driftwarden's own secrets. No plan is given these variables. */
  secretVariables: string[];
}

/** A block of `environments` whose directory is a glob. It stands for one environment for each root that it matches. */
export interface Glob {
  key: string;
  /** The block's settings. Its `directory` is the glob. */
  source: Environment;
  /** Every task queue that the glob's environments can be on. */
  taskQueues: string[];
  /** False until a worker or `doctor` has read the repository. */
  isExpanded: boolean;
  /** Why the glob gives no environment, or leaves out a root that it matches. */
  problems: string[];
}

/** What the repository does not say about how a root is applied. A glob leaves such a root out. */
export interface Doubt {
  /** A clause about the root, which says what to set. */
  why: string;
  /** The likeliest settings. `init` writes them, with the reason. Without any, it writes the block as a comment. */
  guess?: JsonObject;
  /** The keys of which any one settles the doubt. */
  settledBy: string[];
}

/** One way in which a folder is applied. */
export interface ListedRoot {
  directory: string;
  /** For a generated folder: its path without the steps that only its tool needs. Globs match that too, and names come from it. */
  shortPath?: string;
  /** If a folder holds several roots, the word that tells this root from the others. */
  variant?: string;
  /** The settings that choose this root's files and state. */
  selection?: JsonObject;
  doubt?: Doubt;
  /** It stands for the roots below its folder, which could not be listed. Its `doubt` says why. */
  isGroup?: true;
}

/**
 * What an engine takes for roots on a repository's branch. A root of which there is no more to say is only its folder.
 * Undefined if the branch has never been read.
 */
export type RootsOf = (source: Environment) => (string | ListedRoot)[] | undefined;

/** All the environments of one configuration. */
export interface Fleet {
  environments: Map<string, Environment>;
  globs: Glob[];
  /** The task queue of every environment that does not name its own. */
  taskQueue: string;
}

/** How long things are kept, in milliseconds. */
export interface RetentionPeriods {
  plans: number;
  checks: number;
  caches: number;
}
