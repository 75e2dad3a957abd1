import type { Decider } from '../cases/deciders.js';
import type { Denial } from '../denial.js';
import type { StateAddress } from '../estate/facts.js';
import type { Json } from '../json.js';
import type { NoiseNote } from '../noise/rules.js';
import type { CostTotal } from '../price/cost.js';
import type { Instant } from '../time.js';
import type { Finding } from './finding.js';

export type Verdict = 'clean' | 'drift' | 'unknown';

export interface Suppression {
  address: string;
  /** Only a stateless engine gives the type. */
  type?: string;
  path: string;
  reason: string;
}

/** A place that the engine could call neither the same nor different. An empty path is the whole resource. */
export type NotCompared = Required<Suppression>;

/** A rule that suppresses a value which the code leaves to the service, as an allowlist file has it. */
export interface WrittenRule {
  path: string;
  whenBeforeKeysSubsetOf?: string[];
  whenBeforeEquals?: Json;
  whenBeforeIn?: Json[];
  reason: string;
  /** The last day, in UTC, on which the rule suppresses anything. */
  expires?: string;
}

/** Resources of one type that all have a value which the code does not set, as a default or a platform's tag is. */
export interface LikelyNoise {
  type: string;
  path: string;
  addresses: string[];
  /** A draft. Its reason is blank, so the allowlist refuses the rule until a person has written a reason. */
  rule: WrittenRule;
}

export interface Coverage {
  evaluated: number;
  ignored: number;
  shortCircuited: string[];
  complete: boolean;
  /** How many live rules, routes, policies and settings were compared with what is declared. */
  members?: number;
  /** The members that could not be read. */
  notChecked?: Suppression[];
  /** Describes what the last check compared and this check did not. */
  fallen?: string;
}

export type ErrorKind =
  | 'configuration'
  | 'unconfigured'
  | 'repository'
  | 'pin'
  | 'init'
  | 'compile'
  | 'identity'
  | 'lock'
  | 'plan'
  | 'incomplete'
  | 'input'
  | 'interrupted'
  | 'worker';

export interface Diagnostic {
  summary: string;
  detail: string;
  address?: string;
  location?: string;
}

export interface LockHolder {
  id: string;
  who: string;
  operation: string;
  created: Instant | null;
  ageSeconds: number | null;
  /** If driftwarden took the lock: for which check or fix, on which worker, and what a person runs to free it. */
  ours?: { work: string; worker: string; command: string };
}

export interface CheckError {
  kind: ErrorKind;
  message: string;
  diagnostics?: Diagnostic[];
  lock?: LockHolder;
  denied?: Denial;
}

export interface CheckInfo {
  id: string;
  environment: string;
  engine: string;
  engineVersion?: string;
  branch?: string;
  commit?: string;
  startedAt: Instant;
  finishedAt: Instant;
  exitCode: number | null;
}

export interface PlanIdentity {
  cloud: string;
  principal: string;
  /** How the identity signs in. */
  method: string;
  /** What could not be checked about the identity's rights. */
  notChecked: string[];
}

/** A value that an estate gives a template's parameter, typed as the template declares it. */
export interface Parameter {
  name: string;
  /** Redacted, and withheld where the check ended before the template said whether it is secure. */
  value: Json;
}

/** A temporary value of a parameter, in place of the configured value. */
export interface Override extends Parameter, Decider {
  reason: string;
  /** Null for an override that lasts for one check. */
  expiresAt: Instant | null;
  /** The override ends when this case does. */
  case?: string;
}

export interface Report {
  formatVersion: 1;
  verdict: Verdict;
  findings: Finding[];
  suppressed: Suppression[];
  coverage: Coverage;
  dataReads: { address: string; reason: string }[];
  failedChecks: { address: string; messages: string[] }[];
  /** Differences between state and live that the plan leaves alone. */
  refreshOnly: { address: string; paths: string[]; values?: { path: string; state: Json; live: Json }[] }[];
  /** The undeclared members that were there before the first check, and are neither open to anyone nor grant everything. */
  preexisting?: { address: string; name: string; value: Json }[];
  /** Why no plan of this root can exit 0, even with every finding fixed. */
  zeroOutOfReach: string[];
  warnings: string[];
  error: CheckError | null;
  auditLog?: { events: number; writes: number };
  /** The noise rules that need attention. */
  noiseRules?: NoiseNote[];
  /** How many resources have each kind of change, by the engine's own names for the kinds. */
  changeTypes?: Record<string, number>;
  notCompared?: NotCompared[];
  likelyNoise?: LikelyNoise[];
  cost?: CostTotal;
  identities?: PlanIdentity[];
  /** The reason given for planning with an identity that was not checked. */
  identityWaiver?: string;
  /** Resources that another environment's state claims too. */
  claimedTwice?: { address: string; id: string; alsoIn: StateAddress[] }[];
  /** The parameters as the configuration gives them. */
  parameters?: Parameter[];
  /** A check that ran with an override verifies nothing. */
  overrides?: Override[];
  check?: CheckInfo;
}

/** The report of a check or a preview, as opposed to one that `inspect` makes from a file. */
export interface CheckReport extends Report {
  check: CheckInfo;
}

export function emptyReport(verdict: Verdict): Report {
  return {
    formatVersion: 1,
    verdict,
    findings: [],
    suppressed: [],
    coverage: { evaluated: 0, ignored: 0, shortCircuited: [], complete: verdict !== 'unknown' },
    dataReads: [],
    failedChecks: [],
    refreshOnly: [],
    zeroOutOfReach: [],
    warnings: [],
    error: null,
  };
}

export function unknownReport(error: CheckError): Report {
  return { ...emptyReport('unknown'), error };
}

export const EXIT_CODES: Record<Verdict, number> = { clean: 0, unknown: 1, drift: 2 };
