import type { Environment } from './environment.js';
import type { ImportTarget } from '../domain/fixes/draft.js';
import type { IndexedPlan } from '../domain/plan/indexed-plan.js';
import type { Plan } from '../domain/plan/plan.js';
import type { Finding } from '../domain/report.js';
import type { Redactor } from '../domain/secrets/redactor.js';
import type { RootLayout } from './engine.js';
import type { History } from '../infra/git/history.js';
import type { Trials } from '../services/fix/trials.js';

/** What every path's writer is given. A writer changes no file: it returns a `Draft`. */
export interface FixContext {
  environment: Environment;
  /** The other environments of the same repository, which may share this one's code. */
  siblings: Environment[];
  /** A checkout of the default branch, as it was planned. */
  top: string;
  /** The paths of all its files. */
  files: string[];
  history: History;
  root: RootLayout;
  /** The default branch's plan. */
  plan: Plan;
  index: IndexedPlan;
  redactor: Redactor;
  /** The case's own. */
  findings: Finding[];
  trials: Pick<Trials, 'plan'>;
  /** The worker's, for a writer that reads the cloud. */
  parentEnv: NodeJS.ProcessEnv;
}

export interface FixTerms {
  targets: ImportTarget[];
  reason: string;
  expires: string;
}
