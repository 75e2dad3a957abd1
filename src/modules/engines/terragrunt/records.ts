import type { Json } from '../../../domain/json.js';
import type { Variables } from '../../../infra/process/environment.js';

/** The files that the gate and the worker leave for each other in a private folder. They may hold secrets. */
export const RECORDS = { bin: 'bin', plan: 'plan', fault: 'fault', outputs: 'outputs-' };

/** This flag tells the plan that driftwarden asked for from a plan that a hook starts. */
export const PLAN_MARK = '-out=driftwarden';

export interface GateSettings {
  folder: string;
  binary: string;
  /** The engine's first line for `-version`. */
  version: string;
  /** The lock to hold during an `init` that may write to a shared plugin cache. */
  pluginCacheLock?: string;
}

/** The plan as Terragrunt would have started it. */
export interface AskedPlan {
  folder: string;
  env: Variables;
  init: string[];
  plan: string[];
}

/** A command that is not allowed, or what the engine said as it failed to read a dependency. */
export type GateFault = { refused: string } | { stderr: string };

export type Outputs = Record<string, { value: Json; sensitive: boolean }>;
