import type { Case, Outcome } from '../cases/case.js';
import { byline } from '../cases/deciders.js';
import type { JournalEntry, JournalType } from '../cases/journal.js';
import type { EnvironmentState } from '../cases/state.js';
import type { Cause } from '../findings/finding.js';
import type { FixOutcome } from '../fixes/fix.js';
import { weightOf } from '../risk/risk.js';
import { cutText } from '../text.js';
import type { Instant } from '../time.js';

const MOST_EVENTS = 100;
const LONGEST_TEXT = 1000;
const LONGEST_ADDRESS = 300;

/** In the order in which a notice lists them. */
const EVENT_TYPES = [
  'overtaken',
  'unknown',
  'drift',
  'spread',
  'overdue',
  'reminder',
  'ended',
  'recovered',
  'progress',
] as const;
export type EventType = (typeof EVENT_TYPES)[number];

/** What a channel is told. `alerts` need a person, `news` adds their endings, and `everything` adds each decision. */
export type Interest = 'alerts' | 'news' | 'everything';

export interface NoticeCase {
  id: string;
  title: string;
  owner: string;
  dueAt: Instant;
  cause: Cause | null;
  findingCount: number;
  destroyCount: number;
  /** Only the first few addresses. */
  addresses: string[];
  callers: string[];
  risks: string[];
}

export interface NoticeEvent {
  type: EventType;
  at: Instant;
  text: string;
  case: NoticeCase | null;
  /** Set on an `ended` event. */
  outcome?: Outcome;
}

/** What one channel is told of one checkpoint. Its text is plain, and each channel escapes it. */
export interface Notice {
  /** The id stays the same when the notice is sent again. */
  id: string;
  environment: string;
  /** The number of the last journal entry that the notice covers. */
  number: number;
  at: Instant;
  alert: boolean;
  /** The most serious come first. */
  events: NoticeEvent[];
  /** How many events there are of each type, including those that were cut. */
  counts: Partial<Record<EventType, number>>;
  /** The findings in the cases that are new or have spread. */
  findingCount: number;
  omitted: number;
}

/** No channel is told how a fix's plan went, and the end of a reconcile is known by the entry's `endedReconcile`. */
type ListedType = Exclude<JournalType, `fix-${FixOutcome}` | `reconcile-${Outcome}`>;

/** The event that each type of journal entry becomes. Null if no channel is told of it. */
const EVENT_OF: Partial<Record<JournalType, EventType | null>> = {
  opened: 'drift',
  changed: 'spread',
  overtaken: 'overtaken',
  unknown: 'unknown',
  recovered: 'recovered',
  overdue: 'overdue',
  reminder: 'reminder',
  approved: 'progress',
  'second-approval': 'progress',
  'approval-void': 'progress',
  rejected: 'progress',
  assigned: 'progress',
  note: 'progress',
  merged: 'progress',
  vanished: 'progress',
  unproven: 'progress',
  'promise-broken': 'progress',
  accept: null,
  paused: null,
  resumed: null,
  override: null,
  'override-ended': null,
  refused: null,
  caller: null,
  'pull-request': null,
  unpublished: null,
  unseen: null,
  unreadable: null,
  resolved: null,
  verified: null,
  accepted: null,
  closed: null,
} satisfies Record<ListedType, EventType | null>;

function classify(entry: JournalEntry, driftCase: Case | undefined): EventType | undefined {
  const { type, alert, endedReconcile } = entry;
  // Checks that fail, and then stop failing, have events of their own.
  if (endedReconcile) return endedReconcile.outcome === 'recovered' ? undefined : 'ended';
  if (type === 'opened' && driftCase?.kind === 'failing') return undefined;
  // Without `alert`, `overtaken` is a case's ending after the alert was answered, and `changed` is a value that moved
  // again, which would be news at every check.
  if ((type === 'overtaken' || type === 'changed') && !alert) return undefined;
  return EVENT_OF[type] ?? undefined;
}

function summarise(driftCase: Case): NoticeCase {
  const { id, title, owner, dueAt, cause, findingCount, destroyCount, callers, risks } = driftCase;
  const addresses = driftCase.addresses.map((address) => cutText(address, LONGEST_ADDRESS));
  return {
    id,
    title,
    owner,
    dueAt,
    cause,
    findingCount,
    destroyCount,
    addresses,
    callers,
    risks: risks.map(({ reason }) => reason),
  };
}

function isAlert({ type, outcome }: NoticeEvent): boolean {
  return type === 'ended' ? outcome === 'overtaken' : type !== 'recovered' && type !== 'progress';
}

const WANTS: Record<Interest, (event: NoticeEvent) => boolean> = {
  alerts: isAlert,
  news: ({ type }) => type !== 'progress',
  everything: () => true,
};

function listEvents({ unsavedJournal, cases }: EnvironmentState): NoticeEvent[] {
  const ended = unsavedJournal.flatMap(({ endedCase }) => endedCase ?? []);
  const byId = new Map([...ended, ...cases].map((driftCase) => [driftCase.id, driftCase]));
  const weight = (event: NoticeEvent): number =>
    event.type === 'progress' ? 0 : weightOf(byId.get(event.case?.id ?? '')?.risks ?? []);
  const events = unsavedJournal.flatMap((entry): NoticeEvent[] => {
    const driftCase = byId.get(entry.case ?? '');
    const type = classify(entry, driftCase);
    if (!type) return [];
    const lead = type === 'progress' ? `${entry.type}${byline('by', entry)}: ` : '';
    const text = cutText(lead + entry.text, LONGEST_TEXT);
    return [
      {
        type,
        at: entry.at,
        text,
        case: driftCase ? summarise(driftCase) : null,
        outcome: entry.endedReconcile?.outcome,
      },
    ];
  });
  return events.sort((a, b) => EVENT_TYPES.indexOf(a.type) - EVENT_TYPES.indexOf(b.type) || weight(b) - weight(a));
}

/** The notice for the journal entries that this checkpoint saves. An entry is saved once, so it is announced once. */
export function buildNotice(state: EnvironmentState, interest: Interest): Notice | undefined {
  const events = listEvents(state).filter(WANTS[interest]);
  const last = state.unsavedJournal.at(-1);
  if (!last || events.length === 0) return undefined;
  const counts: Notice['counts'] = {};
  for (const { type } of events) counts[type] = (counts[type] ?? 0) + 1;
  const drifted = events.filter(({ type }) => type === 'drift' || type === 'spread');
  return {
    // A signed webhook's id may hold no dot, and the time is added because a new store numbers entries from 1 again.
    id: `${state.environment.replaceAll('.', '~')}-${last.number}-${Date.parse(last.at)}`,
    environment: state.environment,
    number: last.number,
    at: last.at,
    alert: events.some(isAlert),
    events: events.slice(0, MOST_EVENTS),
    counts,
    findingCount: drifted.reduce((sum, event) => sum + (event.case?.findingCount ?? 0), 0),
    omitted: Math.max(0, events.length - MOST_EVENTS),
  };
}
