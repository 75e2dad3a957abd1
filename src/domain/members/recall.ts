import { CheckFailure } from '../errors.js';
import { parseAddress, selects } from '../plan/addresses.js';
import { meaningText } from '../plan/meaning.js';
import type { KeyedHash } from '../secrets/redactor.js';
import { listSome } from '../text.js';
import { later, type Instant } from '../time.js';
import type { Candidate } from './candidate.js';
import type { ParentCollection } from './member.js';
import type { KnownMember, MemberMemory } from './memory.js';
import type { MemberReview } from './review.js';

export interface RecallContext {
  review: MemberReview;
  keyedHash: KeyedHash;
  /** Undefined at an environment's first check. */
  memory: MemberMemory | undefined;
  now: Instant;
  /** When the last check that gave a verdict started. */
  comparedAt: Instant | undefined;
  lookback: number;
  /** A keyed hash of the known principals. */
  principals: string;
  /** The blocks and modules that the code forgets without destroying. */
  forgotten: string[];
}

/** What earlier checks know about a candidate. A candidate with a new value starts a new record. */
export function recall(candidate: Candidate, context: RecallContext): KnownMember {
  const { review, keyedHash, memory, now, comparedAt, lookback, principals, forgotten } = context;
  const { member, collection, earlier } = candidate;
  const before = memory?.members[keyedHash(member.key)];
  const mark = review.writer.valueHash(candidate);
  if (before?.mark === mark)
    return { ...before, isSettled: memory?.principals === principals ? before.isSettled : undefined };

  const collectionHash = keyedHash(collection.key);
  const predates = !memory || memory.neverListed.includes(collectionHash);
  const known: KnownMember = {
    collection: collectionHash,
    mark,
    madeAfter: (predates ? undefined : comparedAt) ?? later(now, -lookback),
    seenAt: now,
  };
  if (predates) known.predates = true;
  if (collection.isSafeguard && !memory?.safeguards.includes(collectionHash)) known.wasNeverOn = true;
  const owner = memory?.owners[keyedHash(member.key)];
  if (owner && forgotten.some((from) => selects(parseAddress(from), parseAddress(owner)))) known.forgottenAs = owner;
  if (earlier !== undefined) {
    const value = review.writer.value(collection.parent, collection.attribute, earlier);
    known.earlier = before?.earlier ?? { value, mark: keyedHash(meaningText(earlier)) };
  }
  return known;
}

export interface FailedListings {
  /** The value of `listed` for the next check. */
  listed: string[];
  /** Ends a check that would otherwise be clean, since a member may have gone unseen. */
  failure?: CheckFailure;
  /** The failure ends the check whatever else it found. It may pass, and would put open cases out of sight meanwhile. */
  isDecisive: boolean;
}

/** Only a listing that has been refused from the start costs no verdict: its right was never given. */
export function judgeListings(asked: ParentCollection[], { review, keyedHash, memory }: RecallContext): FailedListings {
  const earlier = new Set(memory?.listed);
  const wasListed = ({ key }: ParentCollection): boolean => earlier.has(keyedHash(key));
  const listed = asked.filter((each) => !each.notChecked || wasListed(each)).map(({ key }) => keyedHash(key));
  const failed = asked.filter((each) => each.failure === 'outage' || (each.failure && wasListed(each)));
  if (failed.length === 0) return { listed, isDecisive: false };
  const { writer } = review;
  const places = failed.map(({ parent, attribute }) => `${attribute} of ${writer.address(parent)}`);
  const outages = failed.filter(({ failure }) => failure === 'outage');
  const why = writer.text(failed[0]?.notChecked ?? '');
  const message = `The live ${listSome(places)} could not be listed, so an undeclared one would go unseen: ${why}.`;
  return {
    listed,
    failure: new CheckFailure('incomplete', message, { transient: outages.length > 0 }),
    isDecisive: outages.some(wasListed),
  };
}

/**
 * Builds the memory for the next check. A member that has gone is dropped, so that it counts as new if it comes back. A
 * member that could not be listed is kept.
 */
export function remember(
  live: { candidate: Candidate; known: KnownMember }[],
  { review, keyedHash, memory, principals }: RecallContext,
): Pick<MemberMemory, 'members' | 'owners' | 'principals' | 'neverListed' | 'safeguards'> {
  const { collections, declared, owners, writer } = review;
  const unread = new Set(collections.filter(({ notChecked }) => notChecked).map(({ key }) => keyedHash(key)));
  const reverted = new Set([...review.reverted].map(keyedHash));
  const members: MemberMemory['members'] = {};
  for (const [key, known] of Object.entries(memory?.members ?? {})) {
    if (unread.has(known.collection)) members[key] = known;
    else if (reverted.has(key)) members[key] = { ...known, mark: '' };
  }
  for (const { candidate, known } of live) members[keyedHash(candidate.member.key)] = known;

  const owned = [...declared.keys()].flatMap((key) =>
    owners.inState(key).map((owner) => [keyedHash(key), writer.address(owner)] as const),
  );
  const seenOn = collections.filter(
    ({ isSafeguard, key, members: off, notChecked }) =>
      isSafeguard && ((!notChecked && off.length === 0) || memory?.safeguards.includes(keyedHash(key))),
  );
  return {
    members,
    owners: Object.fromEntries(owned),
    principals,
    safeguards: seenOn.map(({ key }) => keyedHash(key)),
    neverListed: [...unread].filter((key) => !memory || memory.neverListed.includes(key)),
  };
}
