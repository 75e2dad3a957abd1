import type { EnvironmentState } from '../cases/state.js';
import { DAY, later, MINUTE, SECOND, type Instant } from '../time.js';
import type { KeptIncident } from './incidents.js';

const FIRST_RETRY = 5 * SECOND;
const LONGEST_RETRY = 10 * MINUTE;
const MOST_REMEMBERED = 20;
/** A notice that a channel will never take must not hold up the later ones for ever. */
export const GIVE_UP_AFTER = 7 * DAY;

/** What a channel returns for a post. The channel is given it back with the next post. */
export interface Receipt {
  /** Where a person can read the post. */
  url?: string;
  /** Set if the post was delivered, but something about it went wrong. */
  warning?: string;
  /** When the channel wants to be called again with no notice, to learn how this post went. */
  lookAgainAt?: Instant;
  /** For the channel's own use. */
  memo?: object;
}

/** What one channel has been told of one environment. Only that channel's workflow writes it. */
export interface ChannelRecord {
  /** The ids of the latest notices that were delivered or given up. */
  done: string[];
  sentAt: Instant | null;
  receipt: Receipt;
  /** For a channel that keeps a page: the state that it was last compared with, and the text that it was given. */
  page: { edition: string; digest: string; isOpen: boolean } | null;
  failure: { problem: string; since: Instant; attempts: number; retryAt: Instant } | null;
  /** The channel itself asked for no request before this. */
  heldUntil: Instant | null;
  givenUp: { count: number; lastAt: Instant } | null;
  /** Only for a channel that keeps incidents. */
  incidents?: KeptIncident[];
}

/** What the environments whose notices are sent together know of each other. Any of their workflows may write it. */
export interface GroupRecord {
  sentAt: Instant | null;
  /** For each environment, the ids of notices that have been sent, and that it may not have removed yet. */
  sent: Partial<Record<string, string[]>>;
  /** The environment that is sending these notices. No other sends before `until`. */
  sending: { by: string; ids: string[]; until: Instant } | null;
}

export const BLANK_GROUP: GroupRecord = { sentAt: null, sent: {}, sending: null };

export const BLANK_RECORD: ChannelRecord = {
  done: [],
  sentAt: null,
  receipt: {},
  page: null,
  failure: null,
  heldUntil: null,
  givenUp: null,
};

/** Whether a reconcile is open or the last check failed. A failed check never counts as the end of drift. */
export function isUnsettled({ reconcile, lastCheck }: EnvironmentState): boolean {
  return reconcile !== null || lastCheck?.verdict === 'unknown';
}

export function withDone(record: ChannelRecord, id: string | undefined): ChannelRecord {
  return id ? { ...record, done: [...record.done, id].slice(-MOST_REMEMBERED) } : record;
}

export function withFailure(record: ChannelRecord, problem: string, now: Instant, retryAfter = 0): ChannelRecord {
  const { since = now, attempts = 0 } = record.failure ?? {};
  const wait = Math.max(retryAfter, Math.min(FIRST_RETRY * 2 ** attempts, LONGEST_RETRY));
  const failure = { problem, since, attempts: attempts + 1, retryAt: later(now, wait) };
  return { ...record, failure, heldUntil: retryAfter ? later(now, retryAfter) : null };
}

export interface ChannelStatus {
  channel: string;
  /** How many notices the channel has not accepted yet. */
  pending: number;
  sentAt: Instant | null;
  url: string | null;
  failure: ChannelRecord['failure'];
  heldUntil: Instant | null;
  warning: string | null;
  givenUp: ChannelRecord['givenUp'];
}

export function channelStatus(channel: string, record: ChannelRecord, pending: number, now: Instant): ChannelStatus {
  const { sentAt, failure, heldUntil, receipt, givenUp } = record;
  return {
    channel,
    pending,
    sentAt,
    url: receipt.url ?? null,
    failure,
    warning: receipt.warning ?? null,
    heldUntil: heldUntil && heldUntil > now ? heldUntil : null,
    givenUp: givenUp && later(givenUp.lastAt, GIVE_UP_AFTER) > now ? givenUp : null,
  };
}
