import { byline, deciderText } from '../domain/cases/deciders.js';
import type { CaseStatus, Phase, Waiting } from '../domain/cases/status.js';
import type { ChannelStatus } from '../domain/notify/channel.js';
import { listSome, plural } from '../domain/text.js';
import type { OperatorStatus } from '../operator/status.js';
import type { Sweep, SweepEntry } from '../operator/sweep.js';
import { withFlags } from './fields.js';
import { VERDICT_TONES } from './report.js';
import { clock, fromNow, indent, type Paint, type Tone } from './style.js';

const PHASE_TONES: Partial<Record<Phase, Tone>> = {
  clean: 'green',
  verified: 'green',
  resolved: 'green',
  accepted: 'cyan',
  closed: 'cyan',
  checking: 'cyan',
  unchecked: 'dim',
  unknown: 'red',
  failing: 'red',
  refused: 'red',
  preparing: 'cyan',
  overtaken: 'red',
};

export const phaseTone = (phase: Phase): Tone => PHASE_TONES[phase] ?? 'yellow';

export function waitingLine({ for: what, on, since, due, overdue }: Waiting, paint: Paint, now: number): string {
  const deadline =
    due === null
      ? ''
      : overdue
        ? `, ${paint(['red', 'bold'], `overdue since ${clock(due)}`)}`
        : `, due ${fromNow(due, now)}`;
  return `waits for ${what}; assigned to ${paint('bold', on)}, since ${fromNow(since, now)}${deadline}`;
}

function caseLines(driftCase: CaseStatus, paint: Paint, now: number): string[] {
  const remarks = [
    ...(driftCase.path ? [driftCase.path] : []),
    ...(driftCase.together.length ? [`with ${listSome(driftCase.together)}`] : []),
    ...(driftCase.callers.length ? [`by ${driftCase.callers.join(', ')}`] : []),
    ...(driftCase.repeat ? [paint('red', 'repeat')] : []),
  ];
  return [
    [paint('bold', driftCase.id), paint(phaseTone(driftCase.phase), driftCase.phase), ...remarks].join('  '),
    ...indent([
      driftCase.title,
      ...(driftCase.open ? driftCase.risks.slice(0, 1).map(({ reason }) => paint('red', `risk: ${reason}`)) : []),
      ...(driftCase.waiting ? [waitingLine(driftCase.waiting, paint, now)] : []),
      ...(driftCase.unpublished ? [paint('yellow', `the fix is not published yet: ${driftCase.unpublished}`)] : []),
    ]),
  ];
}

function channelLines(status: ChannelStatus, paint: Paint, now: number): string[] {
  const { channel, pending, failure, heldUntil, warning, givenUp } = status;
  const waiting = pending ? `, with ${plural(pending, 'notification')} waiting` : '';
  const failing =
    failure && `has failed since ${fromNow(failure.since, now)}${waiting}, and is being retried: ${failure.problem}`;
  const lines: [Tone, string | null][] = [
    ['red', failing],
    ['yellow', heldUntil && !failure ? `is at its rate limit until ${clock(heldUntil)}${waiting}` : null],
    ['yellow', warning && `has a warning: ${warning}`],
    [
      'red',
      givenUp &&
        `could not deliver ${plural(givenUp.count, 'notification')}; the last was dropped ${fromNow(givenUp.lastAt, now)}`,
    ],
  ];
  return lines.flatMap(([tone, text]) => (text ? [paint(tone, `notify.${channel} ${text}`)] : []));
}

/** The cases, and whatever else a person needs to know after a check. */
export function reconcileLines(status: OperatorStatus, paint: Paint, now: number): string[] {
  const { cases, waiting, paused, postponed, grace, remedy, lastReconcile, problems } = status;

  const refused = status.refused.filter(({ at }) => waiting && at >= (lastReconcile?.endedAt ?? '')).slice(-3);
  return [
    ...problems.map((problem) => paint('red', problem)),
    ...(status.watch ?? []).flatMap(({ log, problem, isQueue }) =>
      problem ? [paint('yellow', `watching the ${isQueue ? 'event queue' : 'audit log'} ${log}: ${problem}`)] : [],
    ),
    ...status.notifications.flatMap((channel) => channelLines(channel, paint, now)),
    ...status.notifications.flatMap(({ url }) => (url && waiting ? [url] : [])),
    ...(remedy ? [`Next step: ${remedy}`] : []),
    ...cases.flatMap((driftCase) => caseLines(driftCase, paint, now)),
    ...(waiting && !cases.some(({ open }) => open) ? [waitingLine(waiting, paint, now)] : []),
    ...(paused
      ? [`paused by ${deciderText(paused)} until ${clock(paused.until)}${paused.reason && `: ${paused.reason}`}`]
      : []),
    ...(postponed ? [`the scheduled check is postponed until ${clock(postponed.until)}: ${postponed.why}`] : []),
    ...(grace
      ? [`${plural(grace.count, 'merged change')} not applied yet; a case opens ${fromNow(grace.endsAt, now)}`]
      : []),
    ...refused.map(({ message, at, reason, ...sender }) =>
      paint('dim', `refused ${message}${byline('from', sender)}, ${fromNow(at, now)}: ${withFlags(reason)}`),
    ),
    ...(lastReconcile && !waiting
      ? [
          `the last reconcile ended as ${lastReconcile.outcome} ${fromNow(lastReconcile.endedAt, now)}: ${lastReconcile.why}`,
        ]
      : []),
  ];
}

/** Only an environment that stands clean is green. A pause or a missed check shows beside any phase. */
export function phaseLine(status: OperatorStatus, paint: Paint): string {
  const { environment, phase, standing, problems, paused, lateSince } = status;
  const tone = phaseTone(phase) === 'green' && standing !== 'clean' ? 'yellow' : phaseTone(phase);
  return [
    paint('bold', environment),
    paint([problems.length ? 'red' : tone, 'bold'], phase),
    ...(paused && phase !== 'paused' ? [paint(['yellow', 'bold'], 'paused')] : []),
    ...(lateSince ? [paint(['red', 'bold'], 'late')] : []),
  ].join('  ');
}

export function statusLines(status: OperatorStatus, paint: Paint, now: number): string[] {
  const { lastCheck, nextCheckAt, checking } = status;
  const times = [
    lastCheck
      ? `last check ${paint(VERDICT_TONES[lastCheck.verdict], lastCheck.verdict)}, ${fromNow(lastCheck.finishedAt, now)}`
      : 'never checked',
    ...(checking
      ? [`checking since ${fromNow(checking.since, now)}`]
      : nextCheckAt
        ? [`next ${fromNow(nextCheckAt, now)}`]
        : []),
  ];
  const error =
    lastCheck?.error && !status.cases.some(({ cause, open }) => open && cause === null)
      ? [paint('red', lastCheck.error.message)]
      : [];
  return [
    `${phaseLine(status, paint)}  ${times.join('; ')}`,
    ...indent([...error, ...reconcileLines(status, paint, now)]),
  ];
}

export function sweepCounts({ counts: { notChecked, ...verdicts } }: Sweep): string {
  const parts = Object.entries(verdicts).map(([verdict, count]) => `${count} ${verdict}`);
  return [...parts, ...(notChecked ? [`${notChecked} not checked`] : [])].join(', ');
}

export function entryLine({ environment, verdict, findingCount, problem }: SweepEntry, paint: Paint): string {
  const state = paint(VERDICT_TONES[verdict ?? 'unknown'], verdict ?? 'not checked');
  return `${paint('bold', environment)}  ${state}  ${problem ?? plural(findingCount, 'finding')}`;
}

export function sweepLines(sweep: Sweep, paint: Paint): string[] {
  return [
    ...sweep.environments.filter(({ verdict }) => verdict !== 'clean').map((entry) => entryLine(entry, paint)),
    paint(
      [VERDICT_TONES[sweep.verdict], 'bold'],
      `${plural(sweep.environments.length, 'environment')}: ${sweepCounts(sweep)}`,
    ),
  ];
}
