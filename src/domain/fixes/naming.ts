import type { Fixable } from '../cases/fixing.js';
import { findingKey, type Finding } from '../report.js';
import { listSome, printableText } from '../text.js';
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

/** A name with two dots, or one that ends in ".lock", is no branch. */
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
  return `${subject}\n\n${reason}\n\n${caseTrailer(environment, id)}\nApproved-by: ${approval.actor}\n`;
}
