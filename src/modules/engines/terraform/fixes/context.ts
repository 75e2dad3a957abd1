import { CheckFailure } from '../../../../domain/errors.js';
import type { FileEdits } from '../../../../domain/fixes/draft.js';
import type { RawComparison } from '../../../../domain/plan/comparison.js';
import { IndexedPlan } from '../../../../domain/plan/indexed-plan.js';
import type { Plan } from '../../../../domain/plan/plan.js';
import type { PlanOptions } from '../../../../ports/engine-session.js';
import type { FixRequest, Trial } from '../../../../ports/fix-context.js';
import { directCommand } from '../runbook/command.js';

type FailedTrial = Extract<Trial, { failure: unknown }>;
export type SucceededTrial = Exclude<Trial, FailedTrial> & { plan: Plan };
export type PlanTrial = SucceededTrial | FailedTrial;

/** What Terraform's writers are given: a request whose comparisons are known to be plans. */
export interface FixContext extends Omit<FixRequest, 'comparison' | 'index' | 'trials'> {
  /** The default branch's plan. */
  plan: Plan;
  index: IndexedPlan;
  trials: { plan(files: FileEdits, options?: PlanOptions): Promise<PlanTrial> };
  /** Set if a tool such as Terragrunt runs the engine. `command` is all that comes before a subcommand. */
  wrapper?: { engine: string; command: string[] };
}

function requirePlan({ plan }: RawComparison): Plan {
  if (plan) return plan;
  throw new CheckFailure('input', 'Another engine made the last check of this case. Check again.');
}

export function withPlan(trial: Trial): PlanTrial {
  return 'failure' in trial ? trial : { ...trial, plan: requirePlan(trial.comparison) };
}

export function toFixContext({ comparison, index, trials, ...request }: FixRequest): FixContext {
  const plan = requirePlan(comparison);
  return {
    ...request,
    plan,
    index: new IndexedPlan(plan, index.shown, index.rules),
    trials: { plan: async (files, options) => withPlan(await trials.plan(files, options)) },
  };
}

export function usesOpenTofu({ environment, wrapper }: FixContext): boolean {
  return (wrapper ?? environment).engine === 'opentofu';
}

/** The words that come before a subcommand, when a person runs it from the top of a clone. */
export function commandStart({ environment, wrapper }: FixContext): string[] {
  return wrapper?.command ?? directCommand(environment.engine)(environment);
}
