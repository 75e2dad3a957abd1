import { byline } from '../domain/cases/deciders.js';
import { sharersText, type DraftedPatch } from '../domain/fixes/case-draft.js';
import { describeObstacle } from '../domain/fixes/draft.js';
import { byConcern, isRefusal, needsReading, type Elsewhere } from '../domain/fixes/elsewhere.js';
import { LINE_BREAK, plural } from '../domain/text.js';
import { noteSentences } from '../domain/triage/note.js';
import type { CaseView } from '../operator/case-view.js';
import { totalCostLines } from './cost.js';
import { withFlags } from './fields.js';
import { findingsLines } from './finding.js';
import { errorLines } from './report.js';
import { phaseTone, waitingLine } from './status.js';
import { clock, indent, section, splitLines, truncated, type Paint, type Tone } from './style.js';

const MOST_LINES = 50;

export function caseHeading({ environment, id, phase, owner, waiting }: CaseView, paint: Paint, now: number): string[] {
  const heading = `${paint('bold', `${environment} ${id}`)}  ${paint([phaseTone(phase), 'bold'], phase)}  owner ${owner}`;
  return [heading, ...(waiting ? [waitingLine(waiting, paint, now)] : [])];
}

const isApproval = ({ line }: { line: string }): boolean => line.startsWith('driftwarden approve ');

export function nextStepLines({ nextStep, signalCommand, unverified }: CaseView, paint: Paint): string[] {
  const checked = unverified ? splitLines(`Checked at ${clock(unverified.at)}: ${unverified.why}`) : [];
  return section(paint, 'Next step', [
    ...checked.map((line) => paint('yellow', line)),
    nextStep.summary,
    ...indent(
      truncated(
        nextStep.details,
        MOST_LINES,
        (detail) => splitLines(withFlags(detail)).map((line, index) => `${index ? ' ' : '•'} ${line}`),
        paint,
      ),
    ),
    ...indent(
      nextStep.approveAt
        ? [
            `${nextStep.commands.some(isApproval) ? 'Approve with the command below, or at' : 'Sign in to approve'}: ${paint('cyan', nextStep.approveAt)}`,
          ]
        : [],
    ),
    ...indent(nextStep.commands.map(({ line }) => paint('cyan', line))),
    ...(signalCommand ? [paint('dim', 'Or as a signal:'), ...indent([paint('dim', signalCommand)])] : []),
  ]);
}

export function checkLines({ checks, checkedPath, path, phase, fix }: CaseView, paint: Paint): string[] {
  const lines = checks.map(({ name, reason, note }) =>
    reason
      ? `${paint('red', 'refused')}  ${name}: ${withFlags(reason)}`
      : `${paint('green', 'passed ')}  ${name}${note ? paint('dim', ` (${note})`) : ''}`,
  );
  const stale = phase === 'preparing' && fix?.checks.length ? ', from before the code changed' : '';
  return section(paint, `Checks for ${checkedPath ?? path ?? ''}${stale}`, lines);
}

function diffLines(patch: string, paint: Paint): string[] {
  const diff = patch.split(LINE_BREAK).filter((line) => !/^(?:diff --git|index |$)/.test(line));
  const lineTone = (line: string): Tone => (line.startsWith('+') ? 'green' : line.startsWith('-') ? 'red' : 'dim');
  return truncated(diff, MOST_LINES, (line) => [paint(lineTone(line), line)], paint);
}

function draftLines({ draft, approval }: CaseView, paint: Paint): string[] {
  if (!draft || (approval && approval.path !== 'update-code')) return [];
  if (draft.problem !== null) return section(paint, 'No draft of update-code yet', splitLines(draft.problem));
  const lines = ({ patch, obstacles, notes }: DraftedPatch): string[] => [
    ...truncated([...obstacles.map(describeObstacle), ...notes], MOST_LINES, splitLines, paint),
    ...diffLines(patch ?? '', paint),
  ];
  const title =
    draft.patch === null ? 'Why update-code has no patch' : 'Draft of update-code, which is planned once approved';
  return [
    ...section(paint, title, lines(draft)),
    ...section(
      paint,
      `With --for-all, which also changes ${sharersText(draft)}`,
      draft.forAll ? lines(draft.forAll) : [],
    ),
  ];
}

function fixLines({ id, fix, patch, merged, pullRequest, unpublished }: CaseView, paint: Paint): string[] {
  if (!fix?.proof) return [];
  const { at, exitCode, otherFindings } = fix.proof;
  const sharers = fix.cases?.filter((other) => other !== id) ?? [];
  const others = otherFindings ? `, with ${plural(otherFindings, 'finding')} of other cases unchanged` : '';
  return section(paint, `Fix on ${fix.branch}`, [
    `planned on ${fix.defaultBranch} at ${fix.base.slice(0, 10)}, ${clock(at)}: exit ${exitCode}${others}`,
    ...(merged ? [`merged: ${fix.defaultBranch} has this change`] : []),
    ...(sharers.length ? [`it is also the fix of ${sharers.join(', ')}`] : []),
    ...(pullRequest ? [pullRequest] : []),
    ...(unpublished ? [paint('yellow', `not published yet: ${unpublished}`)] : []),
    ...diffLines(patch ?? '', paint),
  ]);
}

function elsewhereLines({ fix }: CaseView, paint: Paint): string[] {
  const all = byConcern(fix?.elsewhere);
  const environmentLines = (other: Elsewhere): string[] => {
    const { environment, summary, findings, findingCount, error } = other;
    const left = findingCount - findings.length;
    return [
      `${paint([isRefusal(other) ? 'red' : needsReading(other) ? 'yellow' : 'green', 'bold'], environment)}  ${summary}`,
      ...indent([
        ...(error?.diagnostics?.length ? errorLines(error, paint) : []),
        ...(needsReading(other) ? findingsLines(findings, paint) : []),
        ...(needsReading(other) && left ? [paint('dim', `… and ${plural(left, 'more finding')}`)] : []),
      ]),
    ];
  };
  return section(
    paint,
    'Other environments that use the changed files',
    truncated(all, MOST_LINES, environmentLines, paint),
  );
}

const isRefusalEntry = (type: string): boolean => type === 'refused' || type === 'approval-void';

export function caseLines(view: CaseView, paint: Paint, now: number): string[] {
  const { note, findings, goneDescriptions, question, error, timeline, digest, warnings } = view;
  const unexplained = question && !question.answeredBy ? [paint('red', `${question.kind}: ${question.text}`)] : [];
  const history = timeline.map(
    ({ at, type, text, ...decider }) =>
      `${paint('dim', clock(at))}  ${type}${byline('by', decider)}: ${isRefusalEntry(type) ? withFlags(text) : text}`,
  );
  return [
    ...caseHeading(view, paint, now),
    ...section(paint, 'Triage note', [
      ...noteSentences(note).flatMap(splitLines),
      ...(view.cost ? totalCostLines(view.cost, paint) : []),
      ...unexplained,
    ]),
    ...section(paint, 'Last error', error ? errorLines(error, paint) : []),
    ...section(
      paint,
      view.inPlan ? `Findings (digest ${digest})` : 'Findings, as last seen',
      findingsLines(findings, paint, true).slice(1),
    ),
    ...section(
      paint,
      'Findings that have gone',
      truncated(goneDescriptions, MOST_LINES, (text) => [text], paint),
    ),
    ...draftLines(view, paint),
    ...fixLines(view, paint),
    ...elsewhereLines(view, paint),
    ...checkLines(view, paint),
    ...section(
      paint,
      'Warnings',
      warnings.map((warning) => paint('yellow', warning)),
    ),
    ...section(paint, 'Timeline', history),
    ...nextStepLines(view, paint),
  ];
}
