import { UserError } from '../../../domain/errors.js';
import type { IncidentStep } from '../../../domain/notify/incidents.js';
import { cutText, plural, printableText } from '../../../domain/text.js';
import { MINUTE } from '../../../domain/time.js';
import { SecretUrl } from '../../../infra/http/secret-url.js';
import type { Notifier, NotifierContext } from '../../../ports/notifier.js';

/** PagerDuty takes 1,024 characters in a summary and 512 KB in an event, and 120 events a minute for each key. */
const LONGEST_TEXT = 600;
const MOST_CASES = 20;
const MOST_RISKS = 3;
const GAP = MINUTE / 120;

type Opening = Extract<IncidentStep, { action: 'open' }>;

const SEVERITIES: Record<Opening['level'], string> = {
  high: 'critical',
  always: 'error',
  medium: 'warning',
  none: 'info',
};

/** A cut can leave half a character, which is not valid in UTF-8. */
const oneLine = (text: string): string => cutText(printableText(text), LONGEST_TEXT).replace(/\p{Cs}/gu, '\ufffd');

function describeIncident({ level, cases }: Opening, environment: string): object {
  const [first, ...others] = cases;
  const shown = cases.slice(0, MOST_CASES);
  const more = others.length ? ` (and ${plural(others.length, 'more case')})` : '';
  const details = shown.map(({ id, title, owner, dueAt, callers, risks }) => ({
    title: oneLine(title),
    risks: risks.slice(0, MOST_RISKS).map(oneLine),
    by: oneLine(callers.join(', ')),
    owner: oneLine(owner),
    due: dueAt,
    command: `driftwarden show ${environment} ${id}`,
  }));
  return {
    client: 'driftwarden',
    client_url: first?.url,
    links: shown.flatMap(({ id, url }) => (url ? [{ href: url, text: `Open case ${id}` }] : [])),
    payload: {
      summary: `${environment}: ${oneLine(first?.risks[0] ?? first?.title ?? '')}${more}`,
      source: environment,
      severity: SEVERITIES[level],
      class: level === 'always' ? 'failing checks' : 'drift',
      custom_details: { cases: details, omitted: cases.length - shown.length },
    },
  };
}

/** The Events API v2. PagerDuty knows a repeat by its `dedup_key`, and drops the resolve of an alert that is not open. */
export function pagerDutyNotifier(
  { keyEnv, eventsUrl, failedChecks }: { keyEnv: string; eventsUrl: string; failedChecks: boolean },
  { environment, parentEnv }: NotifierContext,
): Notifier {
  const url = new SecretUrl('pagerDuty.eventsUrl', parentEnv, eventsUrl);
  const readKey = (): string => {
    const key = parentEnv[keyEnv]?.trim() ?? '';
    if (/^\w{32}$/.test(key)) return key;
    const problem = key ? 'does not hold 32 letters and digits' : 'is not set';
    throw new UserError(`${keyEnv} ${problem}. Start the worker with the key of an Events API v2 integration in it.`);
  };
  return {
    interest: 'alerts',
    incidents: { forFailedChecks: failedChecks },
    destination: `pagerDuty ${eventsUrl} ${keyEnv}`,
    gap: GAP,
    async send({ incident }, signal) {
      if (!incident) return {};
      const action =
        incident.action === 'open'
          ? { event_action: 'trigger', ...describeIncident(incident, environment.name) }
          : { event_action: 'resolve' };
      const event = { routing_key: readKey(), dedup_key: incident.key, ...action };
      const { status } = await url.post(JSON.stringify(event), {}, signal);
      if (status === 202) return {};
      const advice = status < 500 ? ` Check the key in ${keyEnv}, and that eventsUrl is that of its region.` : '';
      throw new UserError(`PagerDuty answered ${status}.${advice}`);
    },
    async examine(_assignees, signal) {
      readKey();
      await url.reach(signal);
      const found = `PagerDuty answers, and ${keyEnv} holds a key; only an incident shows that it is the right one`;
      return { found, warnings: url.warnings() };
    },
  };
}
