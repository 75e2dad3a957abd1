import { byline } from '../../domain/cases/deciders.js';
import type { CaseStatus } from '../../domain/cases/status.js';
import { caseUrl, checkUrl, environmentUrl, unmanagedUrl, withQuery } from '../../domain/console-paths.js';
import { capital } from '../../domain/text.js';
import { formatDuration } from '../../domain/time.js';
import { hasPlaces } from '../../domain/watch/scope.js';
import type { FleetRow } from '../../operator/fleet/row.js';
import { clock } from '../../report/style.js';
import { ago, badge, card, empty, facts, linkOut, quiet, shortList, table, tag } from '../parts/basics.js';
import { DecisionForm, field, select } from '../parts/controls.js';
import { html, icon, type Content, type Html } from '../parts/html.js';
import { layout } from '../parts/layout.js';
import { plainly } from '../parts/plain-words.js';
import { errorCard, footnotesCard, overrideWarnings, renderRemedy } from '../parts/report.js';
import {
  checksTable,
  conditions,
  isBusy,
  issueLink,
  renderCoverage,
  renderDue,
  renderNextCheck,
  standingBadges,
  strip,
} from '../parts/status.js';
import { counted, PHASES, VERDICTS } from '../parts/words.js';
import type { EnvironmentDetails } from '../routes/reads.js';
import type { Visit } from '../visit.js';

const CHECKS_SHOWN = 6;

const PAUSES: [string, string][] = [
  ['1h', 'An hour'],
  ['4h', '4 hours'],
  ['1d', 'A day'],
  ['7d', 'A week'],
];

function caseRow(environment: string, driftCase: CaseStatus): Content[] {
  const { id, title, phase, owner, waiting, callers, risks, repeat, open } = driftCase;
  return [
    html`<a class="main-link" href="${caseUrl(environment, id)}">${title}</a> ${repeat && tag('repeat', 'bad')}
      <small><code>${id}</code>${callers.length > 0 && ` · by ${callers.join(', ')}`}</small>
      ${open && risks[0] && html`<small class="grave">${risks[0].reason}</small>`}`,
    badge(PHASES[phase]),
    [owner, waiting && html`<small>${renderDue(waiting)}</small>`],
  ];
}

function noCases({ environment, lastCheck, grace }: FleetRow): Html {
  if (!lastCheck) return empty('This environment has not been checked yet.', 'Check it now, or wait for its schedule.');
  if (lastCheck.verdict === 'unknown')
    return empty('Nothing is known about drift.', 'The last check failed. Its error and the next step are below.');
  const report = html`<a href="${checkUrl(environment, lastCheck.id)}">Read the report</a>`;
  if (grace)
    return empty(
      `${counted(grace.count, 'merged change')} not applied yet.`,
      html`A case opens ${ago(grace.endsAt)}, unless an apply comes first. ${report}`,
    );
  return empty('No case is open.', html`A case opens here when a check finds drift. ${report}`);
}

function casesCard(row: FleetRow): Html {
  const { environment, cases, waiting, openCases, lastReconcile } = row;
  const rest =
    waiting && openCases === 0
      ? html`Every case has ended. The environment waits for ${plainly(waiting.for)}.`
      : !waiting &&
        lastReconcile &&
        html`The last cases ended ${ago(lastReconcile.endedAt)}.
          <strong>${PHASES[lastReconcile.outcome][0]}:</strong> ${plainly(lastReconcile.why)}.`;
  const list = cases.length
    ? table(
        ['Case', 'Status', 'Owner'],
        cases.map((driftCase) => caseRow(environment, driftCase)),
        'cases',
      )
    : noCases(row);
  return card('Cases', [list, rest && html`<footer>${rest}</footer>`], {
    aside: html`<a href="${withQuery('/history', { environment })}">Closed cases</a>`,
  });
}

export function purposeOf(
  decision: 'pause' | 'accept',
  { paused, lastCheck }: Pick<FleetRow, 'paused' | 'lastCheck'>,
): string {
  if (decision === 'pause') return paused ? `change-pause ${paused.until}` : 'pause';
  return lastCheck?.error?.kind === 'unconfigured' ? 'give-up' : 'accept';
}

function controls(visit: Visit, row: FleetRow): Html {
  const { environment, paused, phase, lastCheck, waiting } = row;
  const url = environmentUrl(environment);
  const pause = new DecisionForm(visit, url, 'pause', purposeOf('pause', row));
  const accept = new DecisionForm(visit, url, 'accept', purposeOf('accept', row));
  const mayAccept = phase === 'awaiting-accept' || (waiting !== null && lastCheck?.error?.kind === 'unconfigured');
  const current: [string, string][] = paused ? [[paused.until, `As it is, until ${clock(paused.until)}`]] : [];
  const pausing = [
    field('For', select('for', 'For', [...current, ...PAUSES], pause.was('for'))),
    field('Reason', pause.line('reason', 'optional', 'text', paused?.reason)),
  ];
  const pauseForm = pause.render(pausing, paused ? 'Change the pause' : 'Pause');
  return html`${mayAccept && html`<div class="body">${accept.render(field(phase === 'awaiting-accept' ? 'Why it is acceptable that the plan is never empty' : 'Why this environment is given up, with its cases', accept.text('reason')), 'Accept', { kind: 'primary' })}</div>`}
  ${pause.folded(paused ? 'Change the pause' : 'Pause checks', pauseForm)}`;
}

function aboutCard(visit: Visit, { row, watch, report, notifications }: EnvironmentDetails): Html {
  const settings = visit.snapshot.config.environments.get(row.environment);
  const cadence = settings?.schedule;
  const logs =
    watch &&
    (shortList(
      watch,
      10,
      ({ log, readUntil, problem }) => [
        html`<code>${log}</code>`,
        problem
          ? html`<small class="grave">${problem}</small>`
          : readUntil && html`<small>read until ${ago(readUntil)}</small>`,
      ],
      'stack',
    ) ||
      'None yet');
  const about = facts(
    [
      ['Engine', row.engine && `${row.engine} ${report?.check?.engineVersion ?? ''}`],
      [
        'Directory',
        settings && (settings.directory === '.' ? 'The repository’s root' : html`<code>${settings.directory}</code>`),
      ],
      ['Branch', report?.check?.branch && html`<code>${report.check.branch}</code>`],
      [
        'Schedule',
        cadence &&
          ('cron' in cadence
            ? html`<code>${cadence.cron}</code> ${settings.timeZone}`
            : `Every ${formatDuration(cadence.every)}`),
      ],
      ['Audit logs watched', logs ?? 'None'],
      ['Notifies', notifications.map(({ channel }) => channel).join(', ') || 'Nobody'],
      ['Your role', capital(visit.roleIn(row.environment) ?? '')],
    ],
    'pairs',
  );
  return card('About', [
    html`<div class="body">${about}</div>`,
    visit.roleIn(row.environment) === 'approver' && controls(visit, row),
  ]);
}

function refusalsCard({ refused }: FleetRow): Html | false {
  const list = shortList(
    refused.toReversed(),
    10,
    ({ message, at, reason, ...sender }) =>
      html`<strong>${message}</strong>${byline('from', sender)}, ${ago(at)}<small>${plainly(reason)}</small>`,
    'stack',
  );
  return list && card('Recently refused requests', html`<div class="body">${list}</div>`);
}

function actions(visit: Visit, details: EnvironmentDetails): Html {
  const { environment, paused, waiting } = details.row;
  const form = new DecisionForm(visit, environmentUrl(environment), paused ? 'resume' : 'check');
  const scope = visit.snapshot.config.environments.get(environment)?.scope;
  return html`<div class="actions">
    ${waiting && issueLink(details)} ${linkOut(visit.services.temporalLink(environment), 'Temporal')}
    ${scope && hasPlaces(scope) && html`<a class="button" href="${unmanagedUrl(environment)}">Unmanaged</a>`}
    ${visit.roleIn(environment) === 'approver' && form.button(paused ? 'Resume checks' : [icon('refresh'), 'Check now'], 'primary')}
  </div>`;
}

export function environmentPage(visit: Visit, details: EnvironmentDetails, notice: Content): string {
  const { row, report } = details;
  const { environment, lastCheck, recent, owner, production } = row;
  const checks = recent.slice(0, CHECKS_SHOWN).map((check) => ({ environment, ...check }));
  const follow = isBusy(details) ? 'closely' : 'calmly';
  return layout(
    visit,
    { title: environment, section: 'Fleet', trail: [['Fleet', '/']], follow, notice },
    html` <div class="heading">
        <div class="titled">
          <h1>${environment}</h1>
          ${standingBadges(row)} ${production && tag('prod')}
        </div>
        ${actions(visit, details)}
      </div>
      ${conditions(details)}
      <div class="stack">${report && overrideWarnings(report)}</div>
      <div class="card summary ${!row.watched && 'unwatched'}">
        ${facts([
          [
            'Last check',
            [
              lastCheck ? html`${VERDICTS[lastCheck.verdict][0]}, ${ago(lastCheck.finishedAt)}` : quiet('Never'),
              html`<small>${renderNextCheck(row)}</small>`,
            ],
          ],
          ['Compared', renderCoverage(recent[0])],
          ['Owner', owner ?? quiet('None')],
          ['Recent checks', strip(recent)],
        ])}
      </div>
      <div class="columns">
        <div class="stack">
          ${casesCard(row)}
          ${lastCheck?.error && errorCard(report?.error ?? lastCheck.error, renderRemedy(lastCheck.error))}
          ${checks.length > 0 && card('Checks', checksTable(checks, false), { aside: html`<a href="${withQuery('/history', { environment, view: 'checks' })}#past">Every check</a>` })}
          ${report && footnotesCard(report)}
        </div>
        <div class="stack">${aboutCard(visit, details)} ${refusalsCard(row)}</div>
      </div>`,
  );
}
