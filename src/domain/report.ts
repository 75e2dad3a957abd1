import type { Denial } from './denial.js';
import type { Risk, Effects } from './risk/effect.js';
import type { Decider } from './cases/deciders.js';
import type { Json, JsonObject } from './json.js';
import type { Claimant, Contents, Origin, Ownership } from './estate/facts.js';
import type { MemberFacts } from './members/member.js';
import type { NoiseNote } from './noise/rules.js';
import type { Cost } from './price/cost.js';
import type { CostTotal } from './price/total.js';
import type { Instant } from './time.js';
import type { AdviceFacts } from './triage/recommend.js';

export type Verdict = 'clean' | 'drift' | 'unknown';

/** `none`: an apply does nothing to it. */
export type Action = 'create' | 'update' | 'delete' | 'replace' | 'forget' | 'import' | 'move' | 'output' | 'none';

export type Cause =
  | 'live-edit'
  | 'live-delete'
  | 'unapplied-code'
  | 'mixed'
  | 'orphaned'
  | 'state-only'
  | 'knock-on'
  | 'undetermined'
  | 'unmanaged'
  | 'undeclared'
  | 'conflict';

/** The smallest part of an attribute that differs: a map entry, one rule of a set, one line of a policy. */
export interface ElementChange {
  path: string;
  cause: Cause;
  /** A side that lacks the element has no key here. */
  state?: Json;
  live?: Json;
  code?: Json;
  note?: string;
}

/** A line of the repository. */
export interface CodePlace {
  file: string;
  line: number;
  /** The template's parameter that the whole value comes from. */
  parameter?: string;
  /** The configuration gives the value, and this line only reads it. */
  inConfiguration?: true;
}

export interface AttributeChange {
  path: string;
  cause: Cause;
  state: Json;
  live: Json;
  code: Json;
  elements: ElementChange[];
  forcesReplacement?: true;
  /** The positions, among all that differs in it, of the elements that a noise rule took out. */
  mutedAt?: number[];
  /** What a deployment would do to the attribute. Only a stateless engine reports this. */
  delta?: 'Create' | 'Delete' | 'Modify' | 'Array' | 'NoEffect';
  /** The line that sets it, or the object that would. */
  setAt?: CodePlace;
  /** The template has moved on from the live value. Only the log can show that nobody put that value back. */
  codeMoved?: true;
}

export type CallerKind = 'person' | 'pipeline' | 'service' | 'unrecognised';

export interface Caller {
  principal: string;
  /** The short form: the user, or the role and its session. */
  name: string;
  kind: CallerKind;
  event: string;
  time: Instant;
  /** `high`: the event carries the live value. `medium`: it writes that attribute, and the log withholds the value. */
  confidence: 'high' | 'medium';
  basis: string;
  /** The attributes that this event explains; none for a deletion. */
  explains: string[];
  via?: string;
  sourceIdentity?: string;
  /** On Azure. */
  identityType?: 'user' | 'service-principal' | 'managed-identity';
  /** The log line, redacted. */
  evidence: JsonObject;
}

export interface Attribution {
  status: 'named' | 'partial' | 'not-found' | 'not-checked';
  note: string;
  /** Every caller, when different writes explain different parts. */
  callers: Caller[];
  /** Writes to the resource that do not explain the change. They are leads, not names. */
  leads: { principal: string; event: string; time: Instant }[];
}

export interface Finding extends Ownership, Effects, AdviceFacts {
  address: string;
  /** An address can repeat; this tells a deposed object from the current one. */
  deposed?: string;
  /** For an `undeclared` finding: which rule, route, policy or setting of the resource it is. */
  member?: MemberFacts;
  /** For a `conflict`: the resources that declare a member which this one's own blocks leave out. */
  conflictsWith?: string[];
  type: string;
  action: Action;
  cause: Cause;
  /** The engine compared code with live directly. It has no state, so it cannot tell which of the two moved. */
  stateless?: true;
  /** The code takes parameters, so an override may change what it gives this resource. */
  overridable?: true;
  destructive: boolean;
  attributes: AttributeChange[];
  /** Attributes that the provider works out again because of the others. */
  follows: string[];
  /** What a create would set, or a delete would take. */
  values?: JsonObject;
  /** The ids, names and region by which the cloud knows the resource. */
  identity: Record<string, string>;
  /** The findings that this one changes because of. */
  sources?: string[];
  movedFrom?: string;
  importing?: true;
  /** The unmanaged finding that it imports. */
  importOf?: string;
  /** For what an adoption has left to import: the case that was adopted. */
  leftBy?: { environment: string; case: string };
  note?: string;
  caller: Caller | null;
  attribution?: Attribution;
  /** The ids in `contents`; null for a destroy whose contents were not checked. */
  untracked: string[] | null;
  contents?: Contents;
  /** It is destroyed, and is of a kind that holds data. */
  holdsData?: true;
  origin?: Origin;
  declaredAt?: CodePlace;
  /** No deployment of the template's change has been seen, and any came after this. */
  codeMovedAfter?: Instant;
  /** All of it is among the report's `likelyNoise`. */
  likelyNoise?: true;
  /** Gravest first. */
  risks?: Risk[];
  cost?: Cost;
}

export interface Suppression {
  address: string;
  /** In a what-if. */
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
  /** What the last run saw and this one does not. */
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
  /** If driftwarden took it: for which check or fix, on which worker, and what a person runs to free it. */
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
  /** How it signs in. */
  method: string;
  /** What could not be checked about its rights. */
  notChecked: string[];
}

/** A value that an estate gives a template's parameter, typed as the template declares it. */
export interface Parameter {
  name: string;
  /** Redacted, and withheld where the check ended before the template said whether it is secure. */
  value: Json;
}

/** A parameter's value for a while, in place of the permanent one. */
export interface Override extends Parameter, Decider {
  reason: string;
  /** Null for one that lasts one run. */
  expiresAt: Instant | null;
  /** It ends with this case. */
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
  claimedTwice?: { address: string; id: string; alsoIn: Claimant[] }[];
  /** The permanent ones, from the configuration. */
  parameters?: Parameter[];
  /** A run that has one verifies nothing. */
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

export function findingKey({ address, deposed, member }: Pick<Finding, 'address' | 'deposed' | 'member'>): string {
  if (member) return `${address} (${member.name})`;
  return deposed ? `${address} (deposed ${deposed})` : address;
}

/** Whether the plan takes it out of the state. */
export function isLeaving({ action }: Finding): boolean {
  return action === 'delete' || action === 'forget';
}

/** Whether it comes from the cloud or its log, and is in no plan. An apply does nothing to it. */
export function isOutsidePlan({ cause }: Pick<Finding, 'cause'>): boolean {
  return cause === 'unmanaged' || cause === 'undeclared';
}

/** Whether somebody may have changed the live resource, so that there is a caller to look for. */
export function mayBeLiveChange(cause: Cause): boolean {
  return ['live-edit', 'live-delete', 'mixed', 'undetermined', 'undeclared'].includes(cause);
}

export const EXIT_CODES: Record<Verdict, number> = { clean: 0, unknown: 1, drift: 2 };
