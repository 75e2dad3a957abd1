import type { Recommendation } from '../advice/situation.js';
import type { Case } from '../cases/case.js';
import { titleOf } from '../cases/title.js';
import { waiverWarning } from '../errors.js';
import type { Finding } from '../findings/finding.js';
import { unique } from '../lists.js';
import { listSome } from '../text.js';

function removingCommits(findings: Finding[]): string[] {
  return unique(
    findings.flatMap(({ origin, cause }) =>
      cause === 'orphaned' && origin?.status === 'found'
        ? `${origin.commit.slice(0, 10)} by ${origin.author} (${origin.file})`
        : [],
    ),
  );
}

export interface NoteEntry {
  kind: 'risk' | 'caller' | 'recommendation' | 'remark';
  text: string;
}

/** A case in a few sentences: what drifted, the risks, who caused it, and the recommended path with its reason. */
export interface TriageNote {
  title: string;
  entries: NoteEntry[];
}

export const NOTE_LABELS: Record<NoteEntry['kind'], string> = {
  risk: 'Risk',
  caller: 'Caller',
  recommendation: 'Recommended',
  remark: 'Note',
};

export function triageNote(
  driftCase: Case,
  findings: Finding[],
  { path, why }: Recommendation,
  identityWaiver: string | undefined,
): TriageNote {
  const { risks, approval, repeatOf } = driftCase;
  const commits = removingCommits(findings);
  const missing = findings.find(({ attribution }) => attribution && attribution.status !== 'named')?.attribution?.note;
  const callers = [
    ...(driftCase.callers.length ? [`${driftCase.callers.join(', ')}, by the audit log`] : []),
    ...(approval?.caller ? [`${approval.caller}, as ${approval.actor} says`] : []),
    ...(missing ? [missing] : []),
  ];
  const entries: NoteEntry[] = risks.map(({ reason }) => ({ kind: 'risk', text: `${reason}.` }));
  const add = (kind: NoteEntry['kind'], text: string): number => entries.push({ kind, text });
  if (callers.length) add('caller', `${callers.join('; ')}.`);
  if (commits.length) add('remark', `Dropped from the code in ${listSome(commits)}.`);
  if (repeatOf) add('remark', `This has drifted before, in case ${repeatOf}: look for what keeps changing it.`);
  if (path) add('recommendation', `${path}, because ${why}.`);
  else add('remark', `No path is recommended: ${why}.`);
  if (identityWaiver) add('remark', waiverWarning(identityWaiver));
  return { title: titleOf(driftCase), entries };
}

/** The note as running text: the title, then each entry. A remark is a whole sentence, so it gets no label. */
export function noteSentences({ title, entries }: TriageNote): string[] {
  return [
    title.endsWith('.') ? title : `${title}.`,
    ...entries.map(({ kind, text }) => (kind === 'remark' ? text : `${NOTE_LABELS[kind]}: ${text}`)),
  ];
}
