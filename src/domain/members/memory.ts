import type { Finding } from '../findings/finding.js';
import type { FindingOutcome } from '../findings/outcome.js';
import type { Report } from '../findings/report.js';
import type { Json } from '../json.js';
import type { Instant } from '../time.js';

/** What earlier checks have learnt about one undeclared member. Everything in it is hashed or redacted. */
export interface KnownMember {
  collection: string;
  /** A keyed hash of the member's value. If the value changes, the member counts as new. `mark` is the stored key. */
  mark: string;
  /** The member existed before the environment's first check. */
  predates?: true;
  /** The member was created between `madeAfter` and `seenAt`. */
  madeAfter: Instant;
  seenAt: Instant;
  /** Who created the member according to the audit log, if that was the pipeline or a service. */
  madeBy?: { kind: 'pipeline' | 'service'; name: string };
  /**
   * The address of the resource that managed the member, until a `removed` block took that resource out of the state.
   */
  forgottenAs?: string;
  /** For a safeguard that is off: no check has seen it on, and the log shows nobody turning it off. */
  wasNeverOn?: true;
  /** The audit log has had time to deliver every write, so it is not read again for this member. */
  isSettled?: true;
  /** The member has been reported as a finding. */
  wasReported?: true;
  /** For an attribute: its earlier value, and a keyed hash of that value in case it is redacted. */
  earlier?: { value: Json; mark: string };
}

/** What a clean report says of members. */
export type MemberLists = Pick<Report, 'suppressed' | 'refreshOnly' | 'preexisting'> &
  Pick<Report['coverage'], 'members' | 'notChecked'>;

/** One environment's `members.json`. Its keys are keyed hashes. */
export interface MemberMemory {
  members: Record<string, KnownMember>;
  /** For each declared member, the address of the resource in this state that manages it. */
  owners: Record<string, string>;
  /** A keyed hash of the configured principals. If they change, the audit log is read again. */
  principals?: string;
  /** The collections that no check has been able to list. Whatever the first listing finds counts as pre-existing. */
  neverListed: string[];
  /** The collections that some check has asked the cloud for, and has been given. */
  listed: string[];
  /** The safeguards that some check has seen turned on, by collection. */
  safeguards: string[];
  /** For each case that ended as `managed-elsewhere`, the value hashes of its members. */
  exempt: Record<string, string[]>;
  /**
   * The members that the plan left in doubt and that the code turned out to declare, each hashed with its value and
   * that code.
   */
  declared: string[];
  /** The same, for the members that the code turned out not to declare. */
  undeclared: string[];
  /** A clean check with this fingerprint reports these lists, so its plan need not be read. */
  clean?: { fingerprint: string; lists: MemberLists };
}

export const EMPTY_MEMORY: MemberMemory = {
  members: {},
  owners: {},
  neverListed: [],
  listed: [],
  safeguards: [],
  exempt: {},
  declared: [],
  undeclared: [],
};

/** The members that one check saw. Triage uses them to tell what happened to an earlier finding. */
export interface SeenMembers {
  /** The collections that the check compared, by keyed hash. */
  collections: string[];
  /** The addresses of the parents that have been deleted. */
  deletedParents: string[];
  /** Every live member, by keyed hash, with the outcome to record if its finding has gone. */
  live: Record<string, FindingOutcome>;
}

/** A member is `gone` only if its collection was read and lacks it. */
export function outcomeOfMember({ address, member }: Finding, seen: SeenMembers | undefined): FindingOutcome {
  if (!member || !seen) return 'unseen';
  const isRead = seen.collections.includes(member.collection) || seen.deletedParents.includes(address);
  return seen.live[member.key] ?? (isRead ? 'gone' : 'unseen');
}
