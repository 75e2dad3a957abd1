import { deciderText, type Decider } from '../cases/deciders.js';
import type { Fixable } from '../cases/fixing.js';
import { fixIdOf } from '../cases/groups.js';
import { fingerprint } from '../cases/repeats.js';
import { findingKey, type Finding } from '../findings/finding.js';
import { unique } from '../lists.js';
import { breakAt, inertText } from '../markdown.js';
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
export function branchOf(environment: string, driftCase: Fixable): string {
  return `${BRANCH_PREFIX}${environment.replaceAll('.', '-')}/${fixIdOf(driftCase)}-${driftCase.approval.path}`;
}

/**
 * The store thins out the attempts in a folder. So a group has a new one whenever its cases change, and a case that has
 * left keeps the attempt that it shows.
 */
export function attemptsFolderOf(cases: Fixable[]): string {
  const ids = cases.map(({ id }) => id).join();
  const group = cases[0]?.approval.group;
  return group === undefined ? ids : `${group}-${fingerprint(ids).toString(36)}`;
}

export const caseTrailer = (environment: string, caseId: string): string => `Drift-Case: ${environment} ${caseId}`;

export function commitMessage(environment: string, cases: Fixable[], effect: Effect, own: Finding[]): string {
  const names = own.map((finding) =>
    finding.cause === 'unmanaged' ? (finding.identity.name ?? finding.address) : findingKey(finding),
  );
  const subject = printableText(`${SUBJECTS[effect]} ${listSome(names, names.length, 1)}`);
  const reasons = unique(cases.map(({ approval }) => approval.reason.split(/\r?\n/).map(printableText).join('\n')));
  const approvers = unique(cases.map(({ approval }) => approvedBy(approval)));
  const trailers = cases.map(({ id }) => caseTrailer(environment, id)).join('\n');
  return `${subject}\n\n${reasons.join('\n\n')}\n\n${trailers}\n${approvers.join('')}`;
}

/** The message as it is pushed: it closes no issue and skips no pipeline. Its trailers are searched for, so they stay. */
export function inertMessage(message: string, actedOn: RegExp[]): string {
  const trailers = message.lastIndexOf('\n\n');
  const text = message.slice(0, Math.max(trailers, 0)).split('\n').map(inertText).join('\n');
  return breakAt(text, actedOn) + message.slice(Math.max(trailers, 0));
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
