import type { Case, Outcome, Path } from '../cases/case.js';
import { byline } from '../cases/deciders.js';
import type { JournalEntry, JournalType } from '../cases/journal.js';
import type { EnvironmentState } from '../cases/state.js';
import type { Cause } from '../findings/finding.js';
import type { FixOutcome } from '../fixes/fix.js';
import { unique } from '../lists.js';
import { levelOf, RISK_LEVELS, type RiskLevel } from '../risk/effect.js';
import { weightOf } from '../risk/risk.js';
import { cutText } from '../text.js';
import type { Instant } from '../time.js';
import { subjectOf, type Subject } from './routes.js';

const MOST_EVENTS = 100;
const LONGEST_TEXT = 1000;
const LONGEST_ADDRESS = 300;

/** In the order in which a notice lists them. */
const EVENT_TYPES = [
  'overtaken',
  'unknown',
  'drift',
  'spread',
  'assigned',
  'overdue',
  'reminder',
  'ended',
  'recovered',
  'progress',
] as const;
export type EventType = (typeof EVENT_TYPES)[number];

/** What a channel is told. `alerts` need a person, `news` adds reassignments and endings, and `everything` adds each decision. */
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
  /** Missing in a notice that an earlier release queued. */
  risk?: RiskLevel;
}

export interface NoticeEvent {
  type: EventType;
  at: Instant;
  text: string;
  case: NoticeCase | null;
  /** Set on an `ended` event. */
  outcome?: Outcome;
  /** Set as the event is sent. `url` is the console's page of the case, or else of the environment. */
  environment?: string;
  url?: string;
}

export const HANDOFF_EVENTS = ['approved', 'ready-to-apply'] as const;

/** What a pipeline is told of one case. */
export interface Handoff {
  event: (typeof HANDOFF_EVENTS)[number];
  case: string;
  /** The commit whose plan showed the case. */
  commit: string | null;
  path: Path;
  /** All of them. For `ready-to-apply`, those that an apply changes. */
  addresses: string[];
  digest: string;
  /** What the second approver has named. */
  destroys: string[];
  approvers: string[];
  needsSecondApproval: boolean;
  /** False if the plan has other changes too, which an apply has to leave out. */
  wholePlanApproved: boolean;
  /** The revision of the state that it was made from. */
  revision: number;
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
  /** Set as the notice is sent: every environment that it tells of, and the console's page that shows all of it. */
  environments?: string[];
  url?: string;
  isDigest?: boolean;
  /** A notice with a handoff has no events. */
  handoff?: Handoff;
}

export function handoffNotice(state: EnvironmentState, handoff: Handoff, at: Instant, serial: string): Notice {
  const { environment, journalLength: number } = state;
  const id = `${environment.replaceAll('.', '~')}-${handoff.case}-${handoff.event}-${serial}`;
  return { id, environment, number, at, alert: false, events: [], counts: {}, findingCount: 0, omitted: 0, handoff };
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
  assigned: 'assigned',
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
  regrouped: null,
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

export function summarise(driftCase: Case): NoticeCase {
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
    risk: levelOf(risks),
  };
}

function isAlert({ type, outcome }: NoticeEvent): boolean {
  return type === 'ended' ? outcome === 'overtaken' : type !== 'recovered' && type !== 'progress';
}

const WANTS: Record<Interest, (event: NoticeEvent) => boolean> = {
  alerts: (event) => isAlert(event) && event.type !== 'assigned',
  news: ({ type }) => type !== 'progress',
  everything: () => true,
};

/** Whether a channel hears of what concerns these. With no subject, an event concerns the environment as a whole. */
export type Audience = (subjects: Subject[]) => boolean;

function subjectsOf(type: EventType, { endedReconcile }: JournalEntry, driftCase: Case | undefined): Subject[] {
  const cases = endedReconcile?.cases.filter(({ kind }) => kind !== 'failing') ?? (driftCase ? [driftCase] : []);
  const isOvertaken = type === 'overtaken' || endedReconcile?.outcome === 'overtaken';
  return cases.map(subjectOf).map((subject) => (isOvertaken ? { ...subject, level: 'always' } : subject));
}

function listEvents({ unsavedJournal, cases }: EnvironmentState, hears: Audience): NoticeEvent[] {
  const ended = unsavedJournal.flatMap(({ endedCase }) => endedCase ?? []);
  const byId = new Map([...ended, ...cases].map((driftCase) => [driftCase.id, driftCase]));
  const weight = (event: NoticeEvent): number =>
    event.type === 'progress' ? 0 : weightOf(byId.get(event.case?.id ?? '')?.risks ?? []);
  const events = unsavedJournal.flatMap((entry): NoticeEvent[] => {
    const driftCase = byId.get(entry.case ?? '');
    const type = classify(entry, driftCase);
    if (!type || !hears(subjectsOf(type, entry, driftCase))) return [];
    const lead = type === 'progress' || type === 'assigned' ? `${entry.type}${byline('by', entry)}: ` : '';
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
export function buildNotice(
  state: EnvironmentState,
  interest: Interest,
  { hears = () => true, isForOwners = false }: { hears?: Audience; isForOwners?: boolean } = {},
): Notice | undefined {
  // A channel that serves only some owners has not heard of a case that is assigned to one of them.
  const events = listEvents(state, hears).filter(
    (event) => WANTS[interest](event) || (isForOwners && event.type === 'assigned'),
  );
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

/** Several notices as one, which takes its id from them all. They may be of several environments. */
export function mergeNotices(first: Notice, ...rest: Notice[]): Notice {
  const all = [first, ...rest];
  const sum = (count: (notice: Notice) => number): number => all.reduce((total, notice) => total + count(notice), 0);
  const gravity = (event: NoticeEvent): number =>
    event.type === 'progress' ? 0 : RISK_LEVELS.indexOf(event.case?.risk ?? 'none');
  const events = all
    .flatMap(({ events, environment }) => events.map((event) => ({ ...event, environment })))
    .sort((a, b) => EVENT_TYPES.indexOf(a.type) - EVENT_TYPES.indexOf(b.type) || gravity(b) - gravity(a));
  const types = EVENT_TYPES.filter((type) => all.some(({ counts }) => counts[type]));
  return {
    ...first,
    id: rest.length ? `${first.id}-and-${rest.length}` : first.id,
    at: all.reduce((latest, { at }) => (at > latest ? at : latest), first.at),
    environments: unique(all.map(({ environment }) => environment)),
    alert: all.some(({ alert }) => alert),
    events: events.slice(0, MOST_EVENTS),
    counts: Object.fromEntries(types.map((type) => [type, sum(({ counts }) => counts[type] ?? 0)])),
    findingCount: sum(({ findingCount }) => findingCount),
    omitted: sum(({ omitted }) => omitted) + Math.max(0, events.length - MOST_EVENTS),
  };
}

/** Whether the notice tells only of what people have decided or done. */
export function isOfDecisions({ events }: Notice): boolean {
  return events.length > 0 && events.every(({ type }) => type === 'progress' || type === 'assigned');
}

export function isUrgent({ events }: Notice): boolean {
  const isNewRisk = (event: NoticeEvent): boolean =>
    /^(?:drift|spread)$/.test(event.type) && event.case?.risk === 'high';
  return events.some((event) => event.type === 'overtaken' || isNewRisk(event));
}
