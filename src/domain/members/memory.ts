import type { Json } from '../json.js';
import type { FindingOutcome } from '../plan/fate.js';
import type { Finding, Report } from '../report.js';
import type { Instant } from '../time.js';

/** What earlier checks have learnt of one undeclared member. Nothing in it is raw. */
export interface KnownMember {
  collection: string;
  /** A keyed hash of its value. With another value it is a new member. */
  mark: string;
  /** It was there before the environment's first check. */
  predates?: true;
  /** It was made between these two times. */
  madeAfter: Instant;
  seenAt: Instant;
  /** Who the audit log says made it, if that is the pipeline or a service. */
  madeBy?: { kind: 'pipeline' | 'service'; name: string };
  /** The address of the resource that managed it, until a `removed` block let it go. */
  forgottenAs?: string;
  /** For a safeguard that is off: no check has seen it on, and the log shows nobody turning it off. */
  wasNeverOn?: true;
  /** The log has had time to deliver every write, and is not read for it again. */
  isSettled?: true;
  /** It has been a finding. */
  wasReported?: true;
  /** For an attribute: the value that it had before, and a keyed hash of that in case it is hidden. */
  earlier?: { value: Json; mark: string };
}

/** What a clean report says of members. */
export type MemberLists = Pick<Report, 'suppressed' | 'refreshOnly' | 'preexisting'> &
  Pick<Report['coverage'], 'members' | 'notChecked'>;

/** One environment's `members.json`. Its keys are keyed hashes. */
export interface MemberMemory {
  members: Record<string, KnownMember>;
  /** The address of the resource of this state that owns each of the other members. */
  owners: Record<string, string>;
  /** Of the known principals. With others, the log is read again. */
  principals?: string;
  /** The collections that no check has been able to list. What the first listing finds predates it. */
  neverListed: string[];
  /** The collections of the safeguards that a check has seen on. */
  safeguards: string[];
  /** For each case that is managed elsewhere: the marks of its members. */
  exempt: Record<string, string[]>;
  /** The unsure members that the code turned out to declare, each hashed with its value and that code. */
  declared: string[];
  /** The same for those that it turned out not to declare. */
  undeclared: string[];
  /** A clean check with this fingerprint has this report, so its plan need not be read. */
  clean?: { fingerprint: string; lists: MemberLists };
}

export const EMPTY_MEMORY: MemberMemory = {
  members: {},
  owners: {},
  neverListed: [],
  safeguards: [],
  exempt: {},
  declared: [],
  undeclared: [],
};

/** What one check saw of members, from which triage tells what became of an earlier finding. */
export interface SeenMembers {
  /** The collections that it compared, by keyed hash. */
  collections: string[];
  /** The addresses of the parents that have been deleted. */
  deletedParents: string[];
  /** Every member that is live, by keyed hash, with its fate if its finding is gone. */
  live: Record<string, FindingOutcome>;
}

/** A member is `gone` only if its collection was read and lacks it. */
export function outcomeOfMember({ address, member }: Finding, seen: SeenMembers | undefined): FindingOutcome {
  if (!member || !seen) return 'unseen';
  const isRead = seen.collections.includes(member.collection) || seen.deletedParents.includes(address);
  return seen.live[member.key] ?? (isRead ? 'gone' : 'unseen');
}
