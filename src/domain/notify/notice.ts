import type { Case, Outcome } from '../cases/case.js';
import { byline } from '../cases/deciders.js';
import type { EnvironmentState } from '../cases/state.js';
import type { JournalEntry } from '../cases/journal.js';
import type { Cause } from '../report.js';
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

/** `alerts` need a person. `news` adds that they are over, and `everything` each decision on the way. */
export type Interest = 'alerts' | 'news' | 'everything';

export interface NoticeCase {
  id: string;
  title: string;
  owner: string;
  dueAt: Instant;
  cause: Cause | null;
  findingCount: number;
  destroyCount: number;
  /** The first few. */
  addresses: string[];
  callers: string[];
  risks: string[];
}

export interface NoticeEvent {
  type: EventType;
  at: Instant;
  text: string;
  case: NoticeCase | null;
  /** Of `ended`. */
  outcome?: Outcome;
}

/** What one channel is told of one checkpoint. Its text is plain, and each channel escapes it. */
export interface Notice {
  /** The same however often it is sent. */
  id: string;
  environment: string;
  /** Of its last entry in the journal. */
  number: number;
  at: Instant;
  alert: boolean;
  /** Gravest first. */
  events: NoticeEvent[];
  /** Of all its events, including those that were cut. */
  counts: Partial<Record<EventType, number>>;
  /** In the cases that are new or have spread. */
  findingCount: number;
  omitted: number;
}

const PROGRESS = [
  'approved',
  'second-approval',
  'approval-void',
  'rejected',
  'assigned',
  'note',
  'merged',
  'vanished',
  'unproven',
  'promise-broken',
];

/** By the type of a journal entry. */
const EVENT_OF: Partial<Record<string, EventType>> = {
  ...{ opened: 'drift', changed: 'spread', unknown: 'unknown', recovered: 'recovered' },
  ...{ overdue: 'overdue', reminder: 'reminder' },
  ...Object.fromEntries(PROGRESS.map((type) => [type, 'progress'])),
};

function typeOf(entry: JournalEntry, driftCase: Case | undefined): EventType | undefined {
  const { type, alert, endedReconcile } = entry;
  // Checks that fail, and then stop failing, have events of their own.
  if (endedReconcile) return endedReconcile.outcome === 'recovered' ? undefined : 'ended';
  if (type === 'opened' && driftCase?.kind === 'failing') return undefined;
  // Not the case's ending of that name, which comes with the note that answers the alert.
  if (type === 'overtaken') return alert && 'overtaken';
  // A value that goes on moving would otherwise be news at every check.
  return type === 'changed' && !alert ? undefined : EVENT_OF[type];
}

function summaryOf(driftCase: Case): NoticeCase {
  const { id, title, owner, dueAt, cause, findingCount, destroyCount, callers, risks } = driftCase;
  const addresses = driftCase.addresses.map((address) => cutText(address, LONGEST_ADDRESS));
  return {
    ...{ id, title, owner, dueAt, cause, findingCount, destroyCount, addresses, callers },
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

function eventsOf({ unsavedJournal, cases }: EnvironmentState): NoticeEvent[] {
  const ended = unsavedJournal.flatMap(({ endedCase }) => endedCase ?? []);
  const byId = new Map([...ended, ...cases].map((driftCase) => [driftCase.id, driftCase]));
  const weight = (event: NoticeEvent): number =>
    event.type === 'progress' ? 0 : weightOf(byId.get(event.case?.id ?? '')?.risks ?? []);
  const events = unsavedJournal.flatMap((entry): NoticeEvent[] => {
    const driftCase = byId.get(entry.case ?? '');
    const type = typeOf(entry, driftCase);
    if (!type) return [];
    const lead = type === 'progress' ? `${entry.type}${byline('by', entry)}: ` : '';
    const text = cutText(lead + entry.text, LONGEST_TEXT);
    return [
      {
        type,
        at: entry.at,
        text,
        case: driftCase ? summaryOf(driftCase) : null,
        outcome: entry.endedReconcile?.outcome,
      },
    ];
  });
  return events.sort((a, b) => EVENT_TYPES.indexOf(a.type) - EVENT_TYPES.indexOf(b.type) || weight(b) - weight(a));
}

/** Of the journal entries that this checkpoint saves. An entry is saved once, and so it is told once. */
export function noticeOf(state: EnvironmentState, interest: Interest): Notice | undefined {
  const events = eventsOf(state).filter(WANTS[interest]);
  const last = state.unsavedJournal.at(-1);
  if (!last || events.length === 0) return undefined;
  const counts: Notice['counts'] = {};
  for (const { type } of events) counts[type] = (counts[type] ?? 0) + 1;
  const drifted = events.filter(({ type }) => type === 'drift' || type === 'spread');
  return {
    // A signed webhook's id may hold no dot, and a store that starts afresh counts from one again.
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
