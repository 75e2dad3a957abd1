import type { Case } from '../cases/case.js';
import { waiverWarning } from '../identity.js';
import { unique } from '../lists.js';
import type { Finding } from '../report.js';
import { listSome } from '../text.js';
import type { Recommendation } from './recommend.js';

function commitsOf(findings: Finding[]): string[] {
  return unique(
    findings.flatMap(({ origin, cause }) =>
      cause === 'orphaned' && origin?.status === 'found'
        ? `${origin.commit.slice(0, 10)} by ${origin.author} (${origin.file})`
        : [],
    ),
  );
}

/** Resource, caller, recommended path and why, in a few sentences. */
export function triageNote(
  driftCase: Case,
  findings: Finding[],
  { path, why }: Recommendation,
  waiver: string | undefined,
): string {
  const commits = commitsOf(findings);
  const missing = findings.find(({ attribution }) => attribution && attribution.status !== 'named')?.attribution?.note;
  const callers = [
    ...(driftCase.callers.length ? [`${driftCase.callers.join(', ')}, by the audit log`] : []),
    ...(driftCase.approval?.caller ? [`${driftCase.approval.caller}, as ${driftCase.approval.actor} says`] : []),
    ...(missing ? [missing] : []),
  ];
  return [
    `${driftCase.title.replace(/\.$/, '')}.`,
    ...(driftCase.risks ?? []).map(({ reason }) => `Risk: ${reason}.`),
    ...(callers.length ? [`Caller: ${callers.join('; ')}.`] : []),
    ...(commits.length ? [`Dropped from the code in ${listSome(commits)}.`] : []),
    ...(driftCase.repeatOf
      ? [`This has drifted before, in case ${driftCase.repeatOf}: look for what keeps changing it.`]
      : []),
    path ? `Recommended: ${path}, because ${why}.` : `No path is recommended: ${why}.`,
    ...(waiver ? [waiverWarning(waiver)] : []),
  ].join('\n');
}
