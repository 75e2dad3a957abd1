import { stringify } from 'csv-stringify/sync';
import { assuranceOf, type Assurance } from '../domain/cases/deciders.js';
import type { JournalEntry, JournalType } from '../domain/cases/journal.js';
import type { Instant } from '../domain/time.js';
import type { Store } from '../infra/store/store.js';

export interface AuditEntry {
  environment: string;
  number: number;
  at: Instant;
  type: string;
  actor: string | null;
  case: string | null;
  reconcile: string | null;
  text: string;
  /** How well the actor's name is established. `issuer` and `subject` identify the actor at the sign-in provider. */
  assurance: Assurance | null;
  issuer: string | null;
  subject: string | null;
}

const COLUMNS: (keyof AuditEntry)[] = [
  'environment',
  'number',
  'at',
  'type',
  'actor',
  'case',
  'reconcile',
  'text',
  'assurance',
  'issuer',
  'subject',
];

/** What an `accept` brings about, in the same moment. */
const ENDED_BY_ACCEPT: JournalType[] = [
  'override-ended',
  'closed',
  'reconcile-accepted',
  'reconcile-closed',
  'reconcile-overtaken',
];

/**
 * Each entry with the person behind it. A refusal is its sender's. An ending is somebody's if their word alone brought
 * it about: by `accept`, or by approving a path that ends as accepted. What a check or a timer found is nobody's.
 */
export function auditEntries(environment: string, journal: JournalEntry[]): AuditEntry[] {
  const approvals = new Map<string | undefined, JournalEntry>();
  let accept: JournalEntry | undefined;
  let acceptedCase: JournalEntry | undefined;
  const originOf = (entry: JournalEntry): JournalEntry | undefined => {
    if (entry.type === 'approved') approvals.set(entry.case, entry);
    if (entry.type === 'accept') accept = entry;
    if (accept?.at === entry.at && ENDED_BY_ACCEPT.includes(entry.type)) return accept;
    if (entry.type === 'accepted') return (acceptedCase = approvals.get(entry.case));
    if (entry.type !== 'reconcile-accepted') return entry;
    return acceptedCase?.reconcile === entry.reconcile ? acceptedCase : undefined;
  };
  return journal.map((entry) => {
    const { number, at, type, case: id, reconcile, text } = entry;
    const { actor, sender, signedIn } = originOf(entry) ?? entry;
    return {
      environment,
      number,
      at,
      type,
      actor: actor ?? sender ?? null,
      case: id ?? null,
      reconcile,
      text,
      assurance: assuranceOf({ signedIn }) ?? null,
      issuer: signedIn?.issuer ?? null,
      subject: signedIn?.subject ?? null,
    };
  });
}

/**
 * Yields every event, decision and refusal, one environment at a time, so that a large trail is never all in memory.
 */
export async function* auditTrail(store: Store, environments: string[]): AsyncGenerator<AuditEntry[]> {
  for (const environment of environments)
    yield auditEntries(environment, await store.checkpoints.wholeJournal(environment));
  // A cloud store that has been emptied lists nothing, and gives no error.
  await store.key.confirm();
}

const FORMULA = /^[\t\r\n]|^\s*[=+\-@＝＋－＠]/;
/** A spreadsheet would read a case id such as 0012e345 as a number, and a name such as 1-2 as a date. */
const NUMBER_OR_DATE = /^(?:[\d.,:/%\s-]+(?:e[+-]?\d+)?|true|false)$/i;

const asText = (cell: string): string => (FORMULA.test(cell) || NUMBER_OR_DATE.test(cell) ? `'${cell}` : cell);

export async function* asCsv(trail: AsyncIterable<AuditEntry[]>): AsyncGenerator<string> {
  // Every text is quoted, so that a semicolon does not start a new cell in locales that use it as the separator.
  const options = { record_delimiter: 'windows', quoted_string: true, cast: { string: asText } } as const;
  yield stringify([COLUMNS], { ...options, bom: true });
  for await (const entries of trail) yield stringify(entries, { ...options, columns: COLUMNS });
}

export async function* asJson(trail: AsyncIterable<AuditEntry[]>): AsyncGenerator<string> {
  yield '{"formatVersion":1,"entries":[';
  let separator = '\n';
  for await (const entries of trail) {
    if (entries.length === 0) continue;
    yield separator + entries.map((entry) => JSON.stringify(entry)).join(',\n');
    separator = ',\n';
  }
  yield '\n]}\n';
}
