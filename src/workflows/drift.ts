import { nextStep, type Step } from '../domain/cases/next-step.js';
import type { EnvironmentStatus } from '../domain/cases/status.js';
import { detect, plan, triage, triageAgain, verificationPlan } from './check.js';
import { now, type CheckpointedState } from './checkpointed-state.js';
import type { DriftInput } from './contracts.js';
import { publishFix, runReconcileChecks, withdrawFix } from './fix.js';
import { finish, repeatSteps, type AfterStep } from './run.js';
import { stopFor } from './stop.js';

/** One environment's workflow. Each case is at its own point in the runbook, so the state decides what comes next. */
export function drift(input: DriftInput): Promise<EnvironmentStatus> {
  return repeatSteps(input, (run) => takeStep(run, nextStep(run.state, now())));
}

/** The runbook. The workflow never merges, applies or grants anything: it stops, and a person does. */
export function takeStep(run: CheckpointedState, step: Step): Promise<AfterStep> {
  switch (step.kind) {
    // 1. Plan the default branch, detect drift, and triage it into cases.
    case 'plan':
      return plan(run, step, (planned) => (detect(planned) ? triage(planned) : null));
    case 'triage-again':
      return triageAgain(run);

    // 2. STOP for approval of one path. Silence and time-outs never approve.
    case 'await-approval':
      return stopFor(run, step);

    // 3. Write the fix, and run the reconcile checks on its plan. Only a fix that passes gets a pull request.
    case 'reconcile-checks':
      return runReconcileChecks(run, step.case);
    case 'publish-fix':
      return publishFix(run, step.case);

    // 4. STOP for a person to merge, apply or grant.
    case 'await-merge':
    case 'await-apply':
    case 'await-grant':
      return stopFor(run, step);

    // 5. The verification plan must exit 0, and each approved path must be shown to have done what it promised.
    case 'verify':
      return verificationPlan(run, step);
    case 'finish':
      return finish(run);

    // Off the main line: an approval was voided, or a case needs a note, a branch or a repair.
    case 'withdraw-fix':
      return withdrawFix(run, step.withdrawal);
    case 'await-operator':
      return stopFor(run, step);
  }
}
