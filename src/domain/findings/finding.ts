import type { Contents, Origin, Ownership } from '../estate/facts.js';
import type { Json, JsonObject } from '../json.js';
import type { Cost } from '../price/cost.js';
import type { Effects, Risk } from '../risk/effect.js';
import type { Instant } from '../time.js';

/** `none`: an apply does nothing to the resource. */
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
  /** Live and code mean the same. The element is shown only because the provider would replace the resource for it. */
  sameMeaning?: true;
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
  /** Set where the audit log says what kind of identity called. */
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

/** What a finding says of the member that it is about. The finding's address and type are the parent's. */
export interface MemberFacts {
  /** The attribute and the member, such as `ingress tcp 22 from 0.0.0.0/0`. */
  name: string;
  id?: string;
  /** Keyed hashes of the member's key and of its collection's. */
  key: string;
  collection: string;
  /** The member existed before the environment's first check. */
  predates?: true;
  importable?: true;
  /** The resources whose members, in the same collection, were deleted live. */
  replaces?: string[];
  /** The member allows more than the deleted members did. */
  widens?: true;
}

// A finding gains fields as it passes through a check. Each stage has a type, and code asks for the earliest stage that
// has what it reads. The JSON is flat, so a later stage is an earlier one with more fields.

/** Stage 1: what comparing the code with the live resources shows. It is redacted. */
export interface ComparedFinding extends Effects {
  address: string;
  /** An address can repeat; this tells a deposed object from the current one. */
  deposed?: string;
  /** For an `undeclared` finding: which rule, route, policy or setting of the resource is meant. */
  member?: MemberFacts;
  /** For a `conflict`: the resources that declare a member which this resource's own blocks leave out. */
  conflictsWith?: string[];
  type: string;
  action: Action;
  cause: Cause;
  /** The engine compared code with live directly. It has no state, so it cannot tell which of the two moved. */
  stateless?: true;
  /** The code takes parameters, so an override may change what it gives this resource. */
  overridable?: true;
  destructive: boolean;
  /** The resource would be destroyed, and is of a kind that holds data. */
  holdsData?: true;
  attributes: AttributeChange[];
  /** Attributes that the provider works out again because of the others. */
  follows: string[];
  /** What a create would set, or a delete would take. */
  values?: JsonObject;
  /** The ids, names and region by which the cloud knows the resource. */
  identity: Record<string, string>;
  /** The addresses of the findings that cause this finding. */
  sources?: string[];
  /** How many sources that list leaves out, at least. */
  otherSources?: number;
  /** The data sources whose result may have changed, where that would explain the difference. */
  dataSources?: string[];
  movedFrom?: string;
  importing?: true;
  note?: string;
  declaredAt?: CodePlace;
  /** The code changed after this time, and no deployment of that change has been seen. */
  codeMovedAfter?: Instant;
  /** Every difference in the finding is among the report's `likelyNoise`. */
  likelyNoise?: true;
  /** Null until the audit log has named somebody. The JSON always has this key. */
  caller: Caller | null;
  /** The ids in `contents`. Null for a destroy whose contents have not been checked. The JSON always has this key. */
  untracked: string[] | null;
}

/** Stage 2: with what the check learnt from the cloud, the repository's history and the other environments. */
export interface EnrichedFinding extends ComparedFinding, Ownership {
  /** For an import: the key of the unmanaged finding that it would end. */
  importOf?: string;
  /** For a resource that an adoption has left to import: the adopted case. */
  leftBy?: { environment: string; case: string };
  /** For a resource that a person picked from the list of unmanaged ones: the id of that pick. */
  pick?: string;
  /** For a destroy: the live resources that it would take with it. */
  contents?: Contents;
  /** For an orphan: the commit that dropped it from the code. */
  origin?: Origin;
  cost?: Cost;
}

/** A finding at any stage, as cases hold it and reports show it. */
export interface Finding extends EnrichedFinding, Partial<Pick<AttributedFinding, 'attribution'>> {
  risks?: Risk[];
}

/** Stage 3: the audit log has been asked who made the change. Only a finding that may be a live change has this stage. */
export interface AttributedFinding extends EnrichedFinding {
  attribution: Attribution;
}

/** Stage 4: ranked for the final report. */
export interface RankedFinding extends Finding {
  /** Gravest first. */
  risks: Risk[];
}

export function findingKey({
  address,
  deposed,
  member,
}: Pick<ComparedFinding, 'address' | 'deposed' | 'member'>): string {
  if (member) return `${address} (${member.name})`;
  return deposed ? `${address} (deposed ${deposed})` : address;
}

/** Whether the plan takes the resource out of the state. */
export function isLeaving({ action }: ComparedFinding): boolean {
  return action === 'delete' || action === 'forget';
}

/** Whether the finding comes from the cloud or its log. Such a finding is in no plan, and an apply does nothing to it. */
export function isOutsidePlan({ cause }: Pick<ComparedFinding, 'cause'>): boolean {
  return cause === 'unmanaged' || cause === 'undeclared';
}

/** Whether somebody may have changed the live resource, so that there is a caller to look for. */
export function mayBeLiveChange(cause: Cause): boolean {
  return ['live-edit', 'live-delete', 'mixed', 'undetermined', 'undeclared'].includes(cause);
}
