import { deciderText } from '../../domain/cases/deciders.js';
import type { Waiting } from '../../domain/cases/status.js';
import { checkUrl, environmentUrl } from '../../domain/console-paths.js';
import { patchOutlook, type CaseDraft } from '../../domain/fixes/case-draft.js';
import type { CheckRecord } from '../../domain/history/check-record.js';
import { groupBy } from '../../domain/lists.js';
import type { ChannelStatus } from '../../domain/notify/channel.js';
import { capital } from '../../domain/text.js';
import type { EnvironmentView } from '../../operator/fleet/fleet.js';
import { RECENT_CHECKS } from '../../operator/fleet/records.js';
import type { FleetRow } from '../../operator/fleet/row.js';
import type { PastCheck } from '../../operator/history.js';
import { clock } from '../../report/style.js';
import type { EnvironmentPage } from '../routes/reads.js';
import { ago, badge, callout, exactly, linkOut, quiet, table, tag } from './basics.js';
import { html, type Content, type Html } from './html.js';
import { plainly } from './plain-words.js';
import { counted, figure, PATCH_OUTLOOKS, PHASES, roughly, STANDING_LABELS, VERDICTS, type Label } from './words.js';

/** Says whether `update-code` has a patch, beside that path. */
export const patchTag = (draft: CaseDraft | null): Html => tag(...PATCH_OUTLOOKS[patchOutlook(draft)]);

/** The badge for an environment. A clean result is green only while checks keep running. */
export function phaseLabel({
  phase,
  standing,
  lateSince,
  problems,
  paused,
  failingChannels,
  waiting,
}: FleetRow): Label {
  if (failingChannels.length && !waiting && phase !== 'unknown') return ['Notifications failing', 'bad'];
  const label = PHASES[phase];
  if (standing === 'unwatched' && problems.length && !paused)
    return lateSince ? ['Late', 'bad'] : STANDING_LABELS.unwatched;
  return label[1] === 'good' && standing !== 'clean' ? [label[0], 'plain'] : label;
}

/** The badge, and the pause if the badge says something else. */
export const standingBadges = (row: FleetRow): Content => [
  badge(phaseLabel(row)),
  row.paused && phaseLabel(row)[0] !== PHASES.paused[0] && html` ${badge(PHASES.paused)}`,
];

const strips = new WeakMap<CheckRecord[], Html>();

/** A bar for each recent check, oldest on the left. Each verdict has its own height, so colour is not the only cue. */
export function strip(recent: CheckRecord[]): Html {
  const known = strips.get(recent);
  if (known) return known;
  const tally = [...groupBy(recent, ({ verdict }) => verdict)].map(
    ([verdict, own]) => `${own.length} ${verdict === 'unknown' ? 'failed' : verdict}`,
  );
  const bars = recent.map(
    ({ verdict, finishedAt }) => html`<i class="${verdict}" title="${VERDICTS[verdict][0]}, ${clock(finishedAt)}"></i>`,
  );
  const blanks = Array<Html>(Math.max(0, RECENT_CHECKS - recent.length)).fill(html`<i></i>`);
  const made = html`<span class="strip" role="img" aria-label="Recent checks: ${tally.join(', ') || 'none'}"
    >${blanks}${bars.reverse()}</span
  >`;
  strips.set(recent, made);
  return made;
}

export function renderCoverage(check: Pick<CheckRecord, 'verdict' | 'coverage'> | undefined): Content {
  if (!check || check.verdict === 'unknown') return quiet('Not compared');
  const { evaluated, ignored, shortCircuited, complete, fallen } = check.coverage;
  const gaps = [
    ...(fallen ? ['fewer than before'] : []),
    ...(ignored ? [`${figure(ignored)} ignored`] : []),
    ...(shortCircuited ? [`${figure(shortCircuited)} not evaluated`] : complete ? [] : ['incomplete']),
  ];
  return [counted(evaluated, 'resource'), gaps.length > 0 && html`<small>${gaps.join(', ')}</small>`];
}

export function renderDue({ due, overdue }: Waiting): Content {
  if (due === null) return false;
  return overdue ? html`<strong class="grave">was due ${ago(due)}</strong>` : html`due ${ago(due)}`;
}

export const working = (text: Content): Html => html`<span class="working">${text}</span>`;

export function renderNextCheck({ checking, paused, postponed, nextCheckAt, isScheduleKnown }: FleetRow): Content {
  if (checking !== null) return working('checking now');
  if (paused) return html`resumes ${ago(paused.until)}`;
  if (postponed) return html`postponed, ${ago(postponed.until)}`;
  if (!isScheduleKnown) return 'schedule not known';
  return nextCheckAt ? html`next ${ago(nextCheckAt)}` : 'none scheduled';
}

export const isBusy = ({ row, state }: EnvironmentView): boolean =>
  row.checking !== null ||
  row.cases.some(({ phase }) => phase === 'preparing') ||
  (state.request !== null && !row.paused && !row.postponed);

function channelTrouble({ channel, failure, pending, warning, givenUp }: ChannelStatus): Content {
  const name = html`<code>notify.${channel}</code>`;
  const waiting = pending > 0 && ` ${counted(pending, 'notification is', 'notifications are')} waiting.`;
  return [
    failure &&
      callout(
        'bad',
        html`${name} began to fail ${ago(failure.since)}, and is being retried.${waiting} ${failure.problem}`,
      ),
    givenUp &&
      callout(
        'bad',
        html`${name} could not deliver ${counted(givenUp.count, 'notification')}; the last was dropped
        ${ago(givenUp.lastAt)}.`,
      ),
    warning && callout('warn', html`${name}: ${warning}`),
  ];
}

/** Links to the environment's issue. There is one at a time, and it covers the cases in the current status. */
export function issueLink({ notifications }: EnvironmentPage): Content {
  return linkOut(notifications.find(({ channel }) => channel === 'issue')?.url, 'Issue');
}

/** The banners at the top of an environment's pages: problems, failing channels, a pause and a running check. */
export function conditions({ row, step, notifications }: EnvironmentPage): Html {
  const { problems, paused, postponed, checking } = row;
  return html`<div class="stack" data-key="conditions">
    ${problems.map((problem) => callout('bad', plainly(problem)))} ${notifications.map(channelTrouble)}
    ${paused && callout('warn', html`<strong>Paused</strong> by ${deciderText(paused)} until ${exactly(paused.until)}${paused.reason && `: ${paused.reason}`}`)}
    ${postponed && callout('info', html`The scheduled check is postponed until ${exactly(postponed.until)}: ${postponed.why}`)}
    ${checking !== null && html`<div class="callout info" role="status">${working(html`<strong>A plan is running.</strong> ${capital(step ?? 'starting')}…`)}</div>`}
  </div>`;
}

export function checksTable(checks: PastCheck[], withEnvironment: boolean): Html {
  const rows = checks.map((check) => {
    const { environment, id, number, verdict, finishedAt, findingCount, error, commit, planTime } = check;
    return [
      html`<a class="main-link" href="${checkUrl(environment, id)}">Check ${figure(number)}</a>`,
      ...(withEnvironment ? [html`<a href="${environmentUrl(environment)}">${environment}</a>`] : []),
      badge(VERDICTS[verdict]),
      error ?? counted(findingCount, 'finding'),
      renderCoverage(check),
      commit ? html`<code>${commit.slice(0, 8)}</code>` : quiet('None'),
      planTime === null ? quiet('Lost') : roughly(planTime),
      ago(finishedAt),
    ];
  });
  const heads = ['Verdict', 'Result', 'Compared', 'Commit', 'Took', 'Finished'];
  return table(['Check', ...(withEnvironment ? ['Environment'] : []), ...heads], rows);
}
