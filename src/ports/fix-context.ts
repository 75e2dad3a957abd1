import type { CheckFailure } from '../domain/errors.js';
import type { Tracked } from '../domain/estate/tracked.js';
import type { Finding } from '../domain/findings/finding.js';
import type { FileEdits, ImportTarget } from '../domain/fixes/draft.js';
import type { AnalyseOptions, Analysis } from '../domain/plan/analyse.js';
import type { ComparisonIndex, RawComparison } from '../domain/plan/comparison.js';
import type { Redactor } from '../domain/secrets/redactor.js';
import type { History } from '../infra/git/history.js';
import type { EngineSession, PlanOptions } from './engine-session.js';
import type { Environment } from './environment.js';
import type { PreparedRoot, RootLayout } from './root.js';

export interface PlannedTrial {
  comparison: RawComparison;
  root: PreparedRoot;
  tracked: Tracked[];
  exitCode: 0 | 2;
  analyse: (comparison: RawComparison, options: AnalyseOptions) => Promise<Analysis>;
}

/** One plan of the default branch with some files changed. Raw: whatever is shown of it is redacted with `secrets`. */
export type Trial = (PlannedTrial | { failure: CheckFailure }) & {
  secrets: string[];
  /** The engine may write this and then fail to plan it. */
  generatedCode: string;
  evidence: Awaited<ReturnType<EngineSession['files']>>;
};

/** What every path's writer is given. A writer changes no file: it returns a `Draft`. */
export interface FixRequest {
  environment: Environment;
  /** The other environments of the same repository, which may share this one's code. */
  siblings: Environment[];
  /** A checkout of the default branch, as it was planned. */
  top: string;
  /** The paths of all the checkout's files, relative to `top`. */
  files: string[];
  history: History;
  root: RootLayout;
  /** The default branch's plan. */
  comparison: RawComparison;
  index: ComparisonIndex;
  redactor: Redactor;
  /** The case's findings. */
  findings: Finding[];
  trials: { plan(files: FileEdits, options?: PlanOptions): Promise<Trial> };
  /** The worker's environment variables, for a writer that reads the cloud. */
  parentEnv: NodeJS.ProcessEnv;
}

export interface FixTerms {
  targets: ImportTarget[];
  reason: string;
  expires: string;
  /** For `update-code`: change a value that other environments share for them too, instead of for this one alone. */
  forAll?: boolean;
  /** For `update-code`: fail at once if it takes more separate edits than this. */
  mostEdits?: number;
}
