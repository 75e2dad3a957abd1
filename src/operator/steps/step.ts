import type { Environment } from '../../config/schema.js';
import type { Case } from '../../domain/cases/case.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import type { CasePhase } from '../../domain/cases/status.js';
import type { Fix } from '../../domain/fixes/fix.js';
import type { Finding, Parameter } from '../../domain/report.js';
import type { Recommendation } from '../../domain/triage/recommend.js';

export interface StepCommand {
  line: string;
  /** Whether the command is driftwarden's own. The console offers a form for those, and shows any other as it is. */
  isDriftwarden: boolean;
}

export interface NextStep {
  summary: string;
  details: string[];
  commands: StepCommand[];
  /** The same decision for the `temporal` CLI or UI. */
  signal: { name: string; payload: Record<string, unknown> } | null;
  /** The case's page, in place of a command and a signal, where an approver has to sign in. */
  approveAt: string | null;
}

export interface StepContext {
  driftCase: Case;
  phase: CasePhase;
  findings: Finding[];
  recommended: Recommendation;
  fix: Fix | null;
  state: EnvironmentState;
  environment: Environment | undefined;
  /** As the case's latest check typed them. */
  parameters: Parameter[];
  /** The console's address, if the environment takes approvals from nowhere else. */
  approvalConsole?: string;
  /** A driftwarden command line, with the operator's own `--config`. */
  command: (...words: string[]) => StepCommand;
}

/** Command lines for another tool, such as git, an engine or a cloud's CLI. */
export function external(lines: string[]): StepCommand[] {
  return lines.map((line) => ({ line, isDriftwarden: false }));
}

export function step(summary: string, rest: Partial<NextStep> = {}): NextStep {
  return { summary, details: [], commands: [], signal: null, approveAt: null, ...rest };
}
