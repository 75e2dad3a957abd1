import { stringify } from 'csv-stringify/sync';
import { assuranceOf, type Assurance } from '../domain/cases/deciders.js';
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

/**
 * Yields every event, decision and refusal, one environment at a time, so that a large trail is never all in memory.
 */
export async function* auditTrail(store: Store, environments: string[]): AsyncGenerator<AuditEntry[]> {
  for (const environment of environments) {
    yield (await store.checkpoints.wholeJournal(environment)).map(
      ({ number, at, type, actor, signedIn, case: id, reconcile, text }) => ({
        environment,
        number,
        at,
        type,
        actor: actor ?? null,
        case: id ?? null,
        reconcile,
        text,
        assurance: assuranceOf({ signedIn }) ?? null,
        issuer: signedIn?.issuer ?? null,
        subject: signedIn?.subject ?? null,
      }),
    );
  }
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
