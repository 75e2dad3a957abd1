import type { HttpClient } from '@azure/core-rest-pipeline';
import type { Receipt } from '../../../domain/notify/channel.js';
import { listSome, plural } from '../../../domain/text.js';
import { instant, later, MINUTE, SECOND, type Instant } from '../../../domain/time.js';
import { AzureClients } from '../../clouds/azure/clients.js';
import { keyOf, subscriptionOf } from '../../clouds/azure/resource-id.js';
import type { Notifier, NotifierContext } from '../../../ports/notifier.js';
import { ActionGroup } from './action-group.js';

/** Azure's five minutes, and a little for its clock. */
const WINDOW = 5 * MINUTE + 5 * SECOND;
const MOST = { group: 2, subscription: 5 };

/** A test notification that was asked for, in one subscription. */
interface Call {
  group: string;
  at: Instant;
}

function recent(calls: Call[], now: Instant): Call[] {
  return calls.filter(({ at }) => later(at, WINDOW) > now);
}

/** When Azure's limits next allow a call, unless they allow one now. `calls` are oldest first. */
export function nextAllowed(calls: Call[], group: string, now: Instant): Instant | undefined {
  const counted = recent(calls, now);
  const blocking = [counted.at(-MOST.subscription), counted.filter((call) => call.group === group).at(-MOST.group)];
  return blocking
    .flatMap((call) => (call ? [later(call.at, WINDOW)] : []))
    .sort()
    .at(-1);
}

/** Of one subscription. */
interface Usage {
  calls: Call[];
  /** When each group was last rung. */
  rungAt: Partial<Record<string, Instant>>;
}

const UNUSED: Usage = { calls: [], rungAt: {} };

/** Azure takes about two minutes to say how a notification went. */
const FOLLOW_UP = { every: MINUTE, atMost: 10 * MINUTE };

interface Asked {
  location: string;
  at: Instant;
}

const awaiting = (memo: Asked): Receipt => ({ memo, lookAgainAt: instant(Date.now() + FOLLOW_UP.every) });

async function followUp(group: ActionGroup, asked: Asked): Promise<Receipt> {
  // The notification has been made, so a failure here must not make another.
  const missed = await group.missed(asked.location).catch(() => undefined);
  if (missed) return missed.length ? { warning: `Azure did not reach ${listSome(missed)}.` } : {};
  if (Date.parse(asked.at) + FOLLOW_UP.atMost > Date.now()) return awaiting(asked);
  return { warning: 'Azure took the last notification, and never said that it was sent.' };
}

/** A test notification carries no text, so it is a bell: it rings for alerts, and one ring covers all before it. */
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
      if (!notice) return followUp(open(signal), last.memo as Asked);
      const instead = ({ calls, rungAt }: Usage = UNUSED): Receipt | { heldUntil: Instant } | undefined => {
        if ((rungAt[key] ?? '') >= notice.at) return last;
        const heldUntil = nextAllowed(calls, key, instant(Date.now()));
        return heldUntil ? { heldUntil } : undefined;
      };
      const early = instead(await shared.read<Usage>());
      if (early) return early;

      const group = open(signal);
      const receivers = await group.receivers();
      const at = instant(Date.now());
      const turn: { lost?: ReturnType<typeof instead> } = {};
      // Counted first: a call whose answer is lost has still been made.
      await shared.update<Usage>((usage = UNUSED) => {
        turn.lost = instead(usage);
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
