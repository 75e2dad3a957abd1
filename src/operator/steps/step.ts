import type { Recommendation } from '../../domain/advice/situation.js';
import type { Case } from '../../domain/cases/case.js';
import type { CaseWithFindings } from '../../domain/cases/coverage.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import type { CasePhase } from '../../domain/cases/status.js';
import type { Finding } from '../../domain/findings/finding.js';
import type { Parameter } from '../../domain/findings/report.js';
import type { CaseDraft } from '../../domain/fixes/case-draft.js';
import type { Fix } from '../../domain/fixes/fix.js';
import type { Environment } from '../../ports/environment.js';

export interface StepCommand {
  line: string;
  /** Whether the command is driftwarden's own. The console offers a form for those, and shows any other as it is. */
  isDriftwarden: boolean;
}

export interface NextStep {
  summary: string;
  details: string[];
  commands: StepCommand[];
  /** The same decision as a signal, for the `temporal` CLI or UI. */
  signal: { name: string; payload: Record<string, unknown> } | null;
  /** The URL of the case's page, where approvers have to sign in. It replaces the signal, and a direct command. */
  approveAt: string | null;
}

export interface StepContext {
  driftCase: Case;
  phase: CasePhase;
  findings: Finding[];
  /** For a case that waits for a revert: the environment's other cases that do. */
  otherReverts: CaseWithFindings[];
  recommended: Recommendation;
  draft: CaseDraft | null;
  fix: Fix | null;
  state: EnvironmentState;
  environment: Environment | undefined;
  /** The environment's parameters, with the types that the latest check found. */
  parameters: Parameter[];
  /** The console's URL, if the environment accepts approvals only there. */
  approvalConsole?: string;
  /** Whether the commands go through the console, where they are signed in. */
  isThroughConsole?: boolean;
  /** Writes a driftwarden command line, with the operator's own `--config` or `--server`. */
  command: (...words: string[]) => StepCommand;
  /** The same for a line that is run in a clone, which has no configuration. */
  commandInClone: (...words: string[]) => string;
}

/** Command lines for another tool, such as git, an engine or a cloud's CLI. */
export function external(lines: string[]): StepCommand[] {
  return lines.map((line) => ({ line, isDriftwarden: false }));
}

/** The last of a list of commands that are run in a clone. */
export function verifyInClone({ commandInClone, state }: StepContext): StepCommand {
  return { line: commandInClone('verify', state.environment, '--wait'), isDriftwarden: true };
}

export function step(summary: string, rest: Partial<NextStep> = {}): NextStep {
  return { summary, details: [], commands: [], signal: null, approveAt: null, ...rest };
}
