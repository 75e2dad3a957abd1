import { byline, deciderText } from '../domain/cases/deciders.js';
import type { CaseEvidence } from '../domain/cases/evidence.js';
import type { CaseStatus } from '../domain/cases/status.js';
import { caseUrl } from '../domain/console-paths.js';
import type { Finding } from '../domain/findings/finding.js';
import type { CheckError, Suppression } from '../domain/findings/report.js';
import { codeBlock } from '../domain/markdown.js';
import { gravestFirst } from '../domain/risk/risk.js';
import { cutText, plural } from '../domain/text.js';
import { noteSentences } from '../domain/triage/note.js';
import type { TextLimit } from '../ports/git-host.js';
import type { IssueView } from '../services/dependencies.js';
import { findingLines } from './finding.js';
import { bullets, fit, headed, shortBlock, shortText } from './markdown.js';
import { coverageLine, errorLines } from './report.js';
import { clock, painter, printable } from './style.js';
import { formatValue } from './values.js';
import { likelyNoiseText } from './whatif.js';

type IssueCase = CaseStatus & CaseEvidence;

/** How many characters each part of the body may take. The findings get what is left. */
const ROOM = { cases: 22_000, case: 5_000, suppressed: 8_000, list: 2_500, error: 3_000, frame: 1_000 };

const plain = painter(false);

const textList = (items: string[], room = ROOM.list): string[] =>
  bullets(
    items.filter((item) => item.trim()).map((item) => shortText(item, 600)),
    room,
  );

const collapsed = (title: string, items: string[], room?: number): string[] =>
  items.length
    ? [`<details><summary>${title} (${items.length})</summary>`, ...textList(items, room), '</details>']
    : [];

const sum = (cases: IssueCase[], count: (driftCase: IssueCase) => number): number =>
  cases.reduce((total, driftCase) => total + count(driftCase), 0);

function summary({ status, isOpen, cases }: IssueView): string {
  const { lastCheck, lastReconcile, waiting } = status;
  if (!isOpen) {
    const hasOutcome = lastReconcile && lastReconcile.outcome !== 'recovered' && cases.length > 0;
    return hasOutcome
      ? `**Ended as ${lastReconcile.outcome}** at ${clock(lastReconcile.endedAt)}: ${shortText(lastReconcile.why)}.`
      : '**Nothing is open.**';
  }
  const open = cases.filter((driftCase) => driftCase.open);
  const inPlan = open.filter((driftCase) => driftCase.inPlan);
  const destroys = sum(inPlan, ({ destroyCount }) => destroyCount);
  const findings = sum(inPlan, ({ findingCount }) => findingCount);
  return [
    ...(lastCheck?.verdict === 'unknown' ? ['**The last check failed, so what has drifted is unknown.**'] : []),
    ...(open.length ? [`**${plural(open.length, 'open case')}**, with ${plural(findings, 'finding')}.`] : []),
    ...(destroys ? [`**An apply would destroy ${plural(destroys, 'resource')}.**`] : []),
    ...(waiting && !open.length ? [`Every case has ended. The reconcile waits for ${shortText(waiting.for)}.`] : []),
  ].join(' ');
}

function caseBlock(driftCase: IssueCase, { status: { environment }, consoleUrl }: IssueView): string {
  const { id, kind, phase, note, approval, rejection, question, ending, waiting, pullRequest } = driftCase;
  const due = waiting?.due ? `, ${waiting.overdue ? 'overdue since' : 'due'} ${clock(waiting.due)}` : '';
  const lines = [
    // A failing check has no recommended path, and its error has a section of its own.
    ...(kind === 'failing' ? ['Checks keep failing.'] : noteSentences(note)),
    ...(question ? [`${question.kind}: ${question.text}`] : []),
    ...(rejection ? [`Rejected by ${deciderText(rejection)}: ${rejection.reason}`] : []),
    ...(approval
      ? [
          `${approval.path}, approved by ${deciderText(approval)}${byline('and', approval.second ?? {})}: ${approval.reason}`,
        ]
      : []),
    ...(ending ? [`Ended as ${ending.as}: ${ending.why}`] : []),
  ];
  const link = pullRequest && /^https?:\/\/[\w.:/%+-]{1,300}$/.test(pullRequest) ? ` The fix is in ${pullRequest}` : '';
  return [
    `### ${shortText(id, 40)}: ${phase}`,
    ...(waiting ? [`Waits for ${shortText(waiting.for, 300)}, on ${shortText(waiting.on, 100)}${due}.${link}`] : []),
    ...textList(lines, ROOM.case),
    ...(consoleUrl ? [`[Open the case in the console](${consoleUrl}${caseUrl(environment, id)})`] : []),
    ...(waiting ? [`For the next step: \`driftwarden show ${environment} ${id}\``] : []),
  ].join('\n\n');
}

function caseBlocks(view: IssueView): string[] {
  const { environment } = view.status;
  const { shown, left } = fit(view.cases, ROOM.cases, (driftCase) => caseBlock(driftCase, view));
  const cut = `… and ${plural(left, 'more case')}, cut to fit. For all of them: \`driftwarden status ${environment}\``;
  return [...shown, ...(left ? [cut] : [])];
}

function findingBlocks({ cases }: IssueView, room: number, host: string): string[] {
  const findings = gravestFirst(
    cases.flatMap((driftCase) => (driftCase.open && driftCase.inPlan ? driftCase.findings : [])),
  );
  const render = (finding: Finding): string => shortBlock(findingLines(printable(finding), plain));
  const { shown, left } = fit(findings, room - ROOM.frame, render);
  const cut = `${left} of ${plural(findings.length, 'finding')} cut to fit ${host}'s limit; those with the highest risk are shown.`;
  return [...(left ? [cut] : []), ...shown];
}

function coverage({ report, status: { lastCheck, grace } }: IssueView): string[] {
  if (!report) return lastCheck ? ["The last check's report is no longer in the store."] : [];
  const { suppressed, warnings, zeroOutOfReach, check } = report;
  const { parameters = [], notCompared = [], likelyNoise = [], noiseRules = [] } = report;
  const planned = check?.commit ? [`Compared with ${check.branch ?? ''} at ${check.commit.slice(0, 10)}.`] : [];
  const explained = (entries: Suppression[]): string[] =>
    entries.map(({ address, path, reason }) => `${address}${path && ` ${path}`}: ${reason}`);
  return [
    ...textList([
      report.verdict === 'unknown' ? 'Not checked: the last check failed.' : coverageLine(report),
      ...planned,
      ...(grace ? [`${plural(grace.count, 'merged change')} not applied yet, with no case.`] : []),
      ...zeroOutOfReach.map((reason) => `The plan cannot exit 0: ${reason}`),
      ...warnings.map((warning) => `Warning: ${warning}`),
      ...likelyNoise.map((noise) => `Likely noise: ${likelyNoiseText(noise)}`),
    ]),
    ...collapsed('Suppressed', explained(suppressed), ROOM.suppressed),
    ...collapsed('Not compared', explained(notCompared)),
    ...collapsed('Not evaluated', report.coverage.shortCircuited),
    ...collapsed(
      'Noise rules that need attention',
      noiseRules.map(({ where, note }) => `${where}: ${note}`),
    ),
    ...collapsed(
      'Parameters',
      parameters.map(({ name, value }) => `${name} = ${formatValue(value)}`),
    ),
  ];
}

function errorBlock(error: CheckError): string {
  return codeBlock(cutText(errorLines(printable(error), plain).join('\n'), ROOM.error).split('\n'));
}

function overrides({ report }: IssueView): string[] {
  const lines = (report?.overrides ?? []).map(({ name, value, reason, expiresAt, ...decider }) => {
    const until = expiresAt ? `until ${clock(expiresAt)}` : 'for that run only';
    return `${name} = ${formatValue(value)}, by ${deciderText(decider)}, ${until}: ${reason}`;
  });
  return lines.length
    ? ['The last check ran with these overrides, so it cannot verify a fix.', ...textList(lines)]
    : [];
}

function issueTitle({ status: { environment, lastCheck }, isOpen, cases }: IssueView): string {
  const hasDrift = cases.some(({ kind }) => kind !== 'failing');
  const isFailing = isOpen && lastCheck?.verdict === 'unknown';
  return isFailing && !hasDrift ? `Drift checks fail in ${environment}` : `Drift in ${environment}`;
}

/** The text contains no check times, so a check that finds nothing new does not edit the issue. */
export function describeIssue(view: IssueView, limit: TextLimit): { title: string; body: string } {
  const error = view.report?.error;
  const before = [
    summary(view),
    ...headed('Error', error ? [errorBlock(error)] : []),
    ...headed('Overrides', overrides(view)),
    ...headed('Cases', caseBlocks(view)),
  ].join('\n\n');
  const after = [
    ...headed('Coverage', coverage(view)),
    '---',
    'driftwarden rewrites this text, and closes the issue when the reconcile ends. A comment here does not approve anything.',
  ].join('\n\n');
  const findings = headed('Findings', findingBlocks(view, limit.characters - before.length - after.length, limit.host));
  return { title: issueTitle(view), body: [before, ...findings, after].join('\n\n') };
}
