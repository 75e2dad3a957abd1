import { attribute, withAttribution } from '../../../domain/attribution/attribute.js';
import { automationIn } from '../../../domain/members/exclusions.js';
import type { MemberWriter } from '../../../domain/members/findings.js';
import type { JudgedMember } from '../../../domain/members/outcome.js';
import type { Redactor } from '../../../domain/secrets/redactor.js';
import { earliest, instant, later } from '../../../domain/time.js';
import { oldestEvent } from '../../triage/callers.js';
import type { CheckContext } from '../context.js';

/**
 * Asks the audit log who made each member, and writes the answer into the member's finding. The check cannot leave this to triage, since a
 * member that the pipeline made is no drift, and so decides the verdict.
 */
export async function findMakers(
  members: JudgedMember[],
  writer: MemberWriter,
  redactor: Redactor,
  { clouds, environment, signal }: CheckContext,
): Promise<void> {
  const now = instant(Date.now());
  for (const { log } of clouds) {
    const covered = members.filter(({ finding }) => log.covers(finding));
    const start = earliest(covered.map(({ known }) => known.madeAfter));
    if (start === undefined) continue;
    const from = start < oldestEvent() ? oldestEvent() : start;
    const reading = await log.read(
      covered.map(({ candidate, finding }) => writer.inClear(candidate, finding)),
      { from, to: now },
      signal,
    );
    for (const member of covered) {
      const { known, candidate } = member;
      const mayBeLate = now < later(known.seenAt, environment.logDelay);
      const window = { from: known.madeAfter, to: known.seenAt, mayBeLate, tooOld: known.madeAfter < from };
      const found = attribute(
        member.finding,
        { reading, known: environment.principals, redactor, inClear: (finding) => writer.inClear(candidate, finding) },
        window,
      );
      member.finding = withAttribution(member.finding, found);
      // A log that cannot be read now does not take back what it said before.
      if (found.status === 'not-checked') continue;
      known.madeBy = automationIn(member.finding);
      if (found.status === 'named') delete known.wasNeverOn;
      if (!mayBeLate || (found.status === 'named' && !known.madeBy)) known.isSettled = true;
    }
  }
}
