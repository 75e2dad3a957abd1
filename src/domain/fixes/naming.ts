import { deciderText, type Decider } from '../cases/deciders.js';
import type { Fixable } from '../cases/fixing.js';
import { findingKey, type Finding } from '../findings/finding.js';
import { listSome, printableText } from '../text.js';
import type { Fix } from './fix.js';
import type { Effect } from './proof.js';

/** The only branches that driftwarden ever pushes. */
export const BRANCH_PREFIX = 'driftwarden/';

const SUBJECTS: Record<Effect, string> = {
  'update-code': 'Match the code to the live',
  import: 'Import',
  adopt: 'Restore the code of',
  disown: 'Forget, without destroying,',
  noise: 'Mute the noise in',
};

/** Dots are replaced, since git refuses a branch name that holds ".." or a part that ends in ".lock". */
export function branchOf(environment: string, { id, approval }: Fixable): string {
  return `${BRANCH_PREFIX}${environment.replaceAll('.', '-')}/${id}-${approval.path}`;
}

export const caseTrailer = (environment: string, caseId: string): string => `Drift-Case: ${environment} ${caseId}`;

export function commitMessage(environment: string, { id, approval }: Fixable, effect: Effect, own: Finding[]): string {
  const names = own.map((finding) =>
    finding.cause === 'unmanaged' ? (finding.identity.name ?? finding.address) : findingKey(finding),
  );
  const subject = printableText(`${SUBJECTS[effect]} ${listSome(names, names.length, 1)}`);
  const reason = approval.reason.split(/\r?\n/).map(printableText).join('\n');
  return `${subject}\n\n${reason}\n\n${caseTrailer(environment, id)}\n${approvedBy(approval)}`;
}

/** As everywhere else, the name comes with how the person was identified: `Approved-by: ana (signed in)`. */
const approvedBy = (approver: Decider): string => `Approved-by: ${deciderText(approver)}\n`;

/**
 * A digest of a fix's message and patch, without the line numbers and object ids that move with its base. The fix is
 * pushed again only if this differs from `pushed`, the digest of the last push. A commit that was pushed with the
 * approver's bare name in its trailer still counts as the same change, since a push would dismiss its reviews.
 */
export function changeDigest(
  { message, patch }: Pick<Fix, 'message' | 'patch'>,
  approver: Decider,
  keyedHash: (text: string) => string,
  pushed: string | undefined,
): string {
  const digest = (text: string): string => keyedHash(`${text} ${patch?.replace(/^(?:index|@@) .*/gm, '') ?? ''}`);
  const withBareName = digest(message.replace(approvedBy(approver), () => approvedBy({ actor: approver.actor })));
  return pushed === withBareName ? withBareName : digest(message);
}
