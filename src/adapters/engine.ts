import type { Environment } from '../config/schema.js';
import type { Plan } from '../domain/plan/plan.js';
import type { CheckFile } from './store/store.js';

export interface SessionContext {
  environment: Environment;
  checkout: string;
  /** This environment's own folder on the worker. */
  workFolder: string;
  /** Held while an engine process lives. */
  lease: string;
  parentEnv: NodeJS.ProcessEnv;
  signal: AbortSignal;
  progress: (step: string) => void;
}

export interface PreparedRoot {
  engineVersion: string;
  warnings: string[];
  /** The blocks and modules that the code forgets without destroying. */
  forgotten: string[];
  /** The names of the providers that it uses, such as `aws`. */
  providers: string[];
  /** Raw: it may hold a connection string. */
  stateKey: string;
  /** The paths in the repository that the plan depends on. */
  paths: string[];
  /** Everything else that it depends on. Raw. */
  otherInputs: string;
}

export interface PlanOutcome {
  exitCode: 0 | 2;
  evaluated: number;
  checksFailed: boolean;
}

/** One comparison of one commit. Its steps throw a `CheckFailure` whose texts may quote `secrets`. */
export interface EngineSession {
  readonly secrets: string[];
  prepare(): Promise<PreparedRoot>;
  plan(): Promise<PlanOutcome>;
  show(): Promise<Plan>;
  /** The evidence so far, for the store. */
  files(): Promise<Record<CheckFile, string | Buffer | undefined>>;
  close(): Promise<void>;
}
