import { field } from '../../../domain/json.js';
import { unique } from '../../../domain/lists.js';
import { valueText, type Candidate } from '../../../domain/members/candidate.js';
import type { MemberMemory } from '../../../domain/members/memory.js';
import type { MemberReview } from '../../../domain/members/review.js';
import type { KeyedHash } from '../../../domain/secrets/redactor.js';
import type { EngineSession } from '../../../ports/engine-session.js';

/** Each resource that is asked about adds two arguments to one command line. */
const MOST_ASKED = 500;

type Answers = Pick<MemberMemory, 'declared' | 'undeclared'>;

/**
 * Settles whether the code declares the unsure candidates. That costs a plan, so the answers are kept, and hold for
 * as long as the code and the member's value stay the same.
 */
export async function settleUnsure(
  review: MemberReview,
  known: Answers,
  { session, inputs, keyedHash }: { session: EngineSession; inputs: string; keyedHash: KeyedHash },
): Promise<Answers> {
  const questionOf = (candidate: Candidate): string => keyedHash(`${inputs} ${valueText(candidate)}`);
  const declared = new Set(known.declared);
  const undeclared = new Set(known.undeclared);
  const unsure = review.candidates.filter(
    ({ isUnsure, collection }) => isUnsure && !review.isLeaving(collection.parent),
  );
  // An attribute's finding shows the value that the code gives it, and a stored answer does not hold that value.
  const isAnswered = (candidate: Candidate): boolean =>
    declared.has(questionOf(candidate)) ||
    (undeclared.has(questionOf(candidate)) && !(candidate.member.isAttribute && candidate.earlier === undefined));
  const asked = unique(
    unsure.filter((candidate) => !isAnswered(candidate)).map(({ collection }) => collection.parent.address),
  );
  const values = asked.length ? await session.declaredValues?.(asked.slice(0, MOST_ASKED)) : undefined;

  review.resolveUnsure((candidate) => {
    const { parent, attribute } = candidate.collection;
    const code = values?.get(parent.address);
    if (code !== undefined) return { value: field(code, attribute) };
    return isAnswered(candidate) ? { isDeclared: declared.has(questionOf(candidate)) } : undefined;
  });
  const left = new Map(review.candidates.map((candidate) => [candidate.member.key, candidate]));
  return {
    declared: unsure.filter(({ member }) => !left.has(member.key)).map(questionOf),
    undeclared: unsure.filter(({ member }) => left.get(member.key)?.isUnsure === false).map(questionOf),
  };
}
