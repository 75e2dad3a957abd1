import type { HttpClient } from '@azure/core-rest-pipeline';
import type { Receipt } from '../../../domain/notify/channel.js';
import { listSome, plural } from '../../../domain/text.js';
import { instant, later, latest, MINUTE, SECOND, type Instant } from '../../../domain/time.js';
import type { Notifier, NotifierContext } from '../../../ports/notifier.js';
import { AzureClients } from '../../clouds/azure/clients.js';
import { keyOf, subscriptionOf } from '../../clouds/azure/resource-id.js';
import { ActionGroup } from './action-group.js';

/** Azure limits test notifications within five minutes. The extra seconds allow for its clock. */
const WINDOW = 5 * MINUTE + 5 * SECOND;
const MOST = { group: 2, subscription: 5 };

/** One request for a test notification. */
interface Call {
  group: string;
  at: Instant;
}

function recent(calls: Call[], now: Instant): Call[] {
  return calls.filter(({ at }) => later(at, WINDOW) > now);
}

/** When Azure's limits next allow a call. Undefined if they allow one now. `calls` are one subscription's, oldest first. */
export function nextAllowed(calls: Call[], group: string, now: Instant): Instant | undefined {
  const counted = recent(calls, now);
  const blocking = [counted.at(-MOST.subscription), counted.filter((call) => call.group === group).at(-MOST.group)];
  return latest(blocking.map((call) => call && later(call.at, WINDOW)));
}

/** What has been sent in one subscription. This is a stored document. */
interface Usage {
  calls: Call[];
  /** When each group was last notified. */
  rungAt: Partial<Record<string, Instant>>;
}

const UNUSED: Usage = { calls: [], rungAt: {} };

/** Azure takes about two minutes to say how a notification went. */
const FOLLOW_UP = { every: MINUTE, atMost: 10 * MINUTE };

interface PendingResult {
  location: string;
  at: Instant;
}

const awaiting = (memo: PendingResult): Receipt => ({ memo, lookAgainAt: instant(Date.now() + FOLLOW_UP.every) });

async function followUp(group: ActionGroup, pending: PendingResult): Promise<Receipt> {
  // The notification has been made, so a failure here must not cause a second one.
  const missed = await group.missed(pending.location).catch(() => undefined);
  if (missed) return missed.length ? { warning: `Azure did not reach ${listSome(missed)}.` } : {};
  if (Date.parse(pending.at) + FOLLOW_UP.atMost > Date.now()) return awaiting(pending);
  return { warning: 'Azure took the last notification, and never said that it was sent.' };
}

/** A test notification carries no text. So it is sent only for alerts, and one notification covers all earlier alerts. */
export function actionGroupNotifier(
  { id, clientId }: { id: string; clientId?: string },
  { planVariables }: NotifierContext,
  httpClient?: HttpClient,
): Notifier {
  const key = keyOf(id);
  const open = (signal: AbortSignal): ActionGroup => {
    const variables = { ...planVariables, ...(clientId && { ARM_CLIENT_ID: clientId }) };
    return new ActionGroup(new AzureClients(variables, httpClient), id, signal);
  };
  return {
    interest: 'alerts',
    destination: `azure ${subscriptionOf(id)}`,
    gap: 0,
    async send({ notice, shared, last }, signal) {
      if (!notice) return followUp(open(signal), last.memo as PendingResult);
      const skipOrHold = ({ calls, rungAt }: Usage = UNUSED): Receipt | { heldUntil: Instant } | undefined => {
        if ((rungAt[key] ?? '') >= notice.at) return last;
        const heldUntil = nextAllowed(calls, key, instant(Date.now()));
        return heldUntil ? { heldUntil } : undefined;
      };
      const early = skipOrHold(await shared.read<Usage>());
      if (early) return early;

      const group = open(signal);
      const receivers = await group.receivers();
      const at = instant(Date.now());
      const turn: { lost?: ReturnType<typeof skipOrHold> } = {};
      // The call is counted before it is made, because Azure counts it even if the answer is lost.
      await shared.update<Usage>((usage = UNUSED) => {
        turn.lost = skipOrHold(usage);
        return turn.lost ? undefined : { ...usage, calls: [...recent(usage.calls, at), { group: key, at }] };
      });
      if (turn.lost) return turn.lost;
      const location = await group.notify(receivers);
      await shared.update<Usage>((usage = UNUSED) => ({ ...usage, rungAt: { ...usage.rungAt, [key]: at } }));
      return location ? awaiting({ location, at }) : {};
    },
    async examine(_assignees, signal) {
      const group = open(signal);
      const count = Object.values(await group.receivers()).flat().length;
      return {
        found: `${group.name} has ${plural(count, 'receiver')}; only a notification shows that the identity may send one`,
        warnings: [],
      };
    },
  };
}
