import { isObject, type Json } from '../json.js';
import { cutText } from '../text.js';
import { instant, type Instant } from '../time.js';
import { MOST_DESTROYS } from './case.js';

/** The payload of each signal. An update of the same name takes the same payload, and answers. */
export interface Messages {
  approve: {
    case: string;
    path: string;
    digest: string;
    terms?: string;
    actor: string;
    reason: string;
    caller?: string;
    allowDestroy?: string[];
    acceptUntracked?: number;
    acceptUnchecked?: boolean;
    acceptCost?: boolean;
    ref?: string;
    into?: string;
    forAll?: boolean;
    expires?: string;
    set?: Record<string, string>;
    rollback?: string;
  };
  /** Each approval is judged alone. Those that change the code by the same path share one fix. */
  approveMany: { actor: string; approvals: Omit<Messages['approve'], 'actor'>[] };
  reject: { case: string; digest?: string; terms?: string; actor: string; reason: string };
  assign: { case: string; owner: string; actor: string; reason?: string };
  note: { case: string; text: string; actor: string; holdUntil?: Instant };
  accept: { actor: string; reason: string };
  pause: { until: Instant; actor: string; reason?: string };
  resume: { actor: string };
  /**
   * `set` overrides parameters for this check alone, and needs `actor` and `reason`. `sweep` waits behind other checks.
   */
  check: { actor?: string; sweep?: boolean; set?: Record<string, string>; reason?: string };
  verify: { actor?: string };
  /** Sent by the schedule. */
  tick: Record<string, never>;
}

export type MessageName = keyof Messages;

/** One `approveMany` holds at most this many, so that it fits in a signal. */
export const MOST_APPROVALS = 100;

export const STALE_DIGEST =
  'the digest is not that of the current findings: they changed after you looked. Read the case again';

type FieldType = 'name' | 'text' | 'time' | 'date' | 'addresses' | 'count' | 'flag' | 'values' | 'approvals';
type Fields<T> = { [Key in keyof T]-?: undefined extends T[Key] ? `${FieldType}?` : FieldType };

// Checked by hand, since a schema library would be loaded afresh for every workflow run.
const FIELDS: { [Name in MessageName]: Fields<Messages[Name]> } = {
  approve: {
    case: 'name',
    path: 'name',
    digest: 'name',
    terms: 'name?',
    actor: 'name',
    reason: 'text',
    caller: 'name?',
    allowDestroy: 'addresses?',
    acceptUntracked: 'count?',
    acceptUnchecked: 'flag?',
    acceptCost: 'flag?',
    ref: 'name?',
    into: 'name?',
    forAll: 'flag?',
    expires: 'date?',
    set: 'values?',
    rollback: 'text?',
  },
  approveMany: { actor: 'name', approvals: 'approvals' },
  reject: { case: 'name', digest: 'name?', terms: 'name?', actor: 'name', reason: 'text' },
  assign: { case: 'name', owner: 'name', actor: 'name', reason: 'text?' },
  note: { case: 'name', text: 'text', actor: 'name', holdUntil: 'time?' },
  accept: { actor: 'name', reason: 'text' },
  pause: { until: 'time', actor: 'name', reason: 'text?' },
  resume: { actor: 'name' },
  check: { actor: 'name?', sweep: 'flag?', set: 'values?', reason: 'text?' },
  verify: { actor: 'name?' },
  tick: {},
};

export const MESSAGE_NAMES = Object.keys(FIELDS) as MessageName[];

const LONGEST = { name: 256, text: 2000, time: 40, date: 40, addresses: 1000 };
const ZONED_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d(\.\d+)?)?(Z|[+-]\d\d:\d\d)$/;

/**
 * What `show` and Current Details print for the operator to fill in. Pasting one unchanged must not approve anything.
 */
export const PLACEHOLDERS = {
  actor: '<your name>',
  reason: '<why>',
  path: '<path>',
  caller: '<who made the change>',
  ref: '<your branch>',
  rollback: '<the way back>',
  value: '<its value>',
};

const isDate = (text: string): boolean =>
  /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text)) && instant(text).startsWith(text);

const MOST_VALUES = 20;

function valuesProblem(value: Json): string | undefined {
  const entries = Object.entries(isObject(value) ? value : {});
  const fits = ([name, text]: [string, Json]): boolean =>
    /^[A-Za-z_]\w{0,254}$/.test(name) && typeof text === 'string' && text.length <= LONGEST.text;
  if (entries.length === 0 || entries.length > MOST_VALUES || !entries.every(fits))
    return `must give 1 to ${MOST_VALUES} parameters by name, each as a string of at most ${LONGEST.text} characters`;
  return entries.some(([, text]) => text === PLACEHOLDERS.value) ? 'still holds the placeholder' : undefined;
}

function problemWith(value: Json, type: FieldType): string | undefined {
  if (type === 'count') return Number.isSafeInteger(value) && Number(value) >= 0 ? undefined : 'must be a whole number';
  if (type === 'flag') return typeof value === 'boolean' ? undefined : 'must be true or false';
  if (type === 'values') return valuesProblem(value);
  if (type === 'approvals') {
    const fits = Array.isArray(value) && value.length > 0 && value.length <= MOST_APPROVALS && value.every(isObject);
    return fits ? undefined : `must be a list of 1 to ${MOST_APPROVALS} JSON objects`;
  }
  if (type === 'addresses') {
    const fits = Array.isArray(value) && value.length <= MOST_DESTROYS;
    if (!fits) return `must be a list of at most ${MOST_DESTROYS} addresses`;
    return value.every((item) => typeof item === 'string' && item.length <= LONGEST.addresses)
      ? undefined
      : 'must hold addresses';
  }
  if (typeof value !== 'string') return 'must be a string';
  if (value.trim() === '') return 'must not be blank';
  if (value.length > LONGEST[type]) return `must be at most ${LONGEST[type]} characters`;
  if (Object.values(PLACEHOLDERS).includes(value)) return 'still holds the placeholder';
  if (type === 'name' && /\p{Cc}/u.test(value.trim())) return 'must be one line';
  if (type === 'date' && !isDate(value.trim())) return 'must be a date, such as 2030-01-31';
  if (type === 'time' && (!ZONED_TIME.test(value) || Number.isNaN(Date.parse(value)))) {
    return 'must be a time with a zone, such as 2030-01-31T09:00:00Z';
  }
  return undefined;
}

export type Parsed<Name extends MessageName> = { payload: Messages[Name] } | { problem: string };

export function parseMessage<Name extends MessageName>(name: Name, input: unknown): Parsed<Name> {
  const fields: Record<string, string> = FIELDS[name];
  const given = input ?? {};
  const expected = `${name} takes a JSON object with ${Object.keys(fields).join(', ') || 'no fields'}`;
  if (!isObject(given)) return { problem: expected };
  const stray = Object.keys(given).find((key) => !Object.hasOwn(fields, key));
  if (stray !== undefined) return { problem: `unknown field "${cutText(stray, 40)}": ${expected}` };

  const payload: Record<string, Json> = {};
  for (const [key, spec] of Object.entries(fields)) {
    const value = given[key] ?? null;
    if (value === null && spec.endsWith('?')) continue;
    const type = spec.replace('?', '') as FieldType;
    const problem = value === null ? 'is missing' : problemWith(value, type);
    if (problem) return { problem: `"${key}" ${problem}` };
    payload[key] = typeof value !== 'string' ? value : type === 'time' ? instant(value) : value.trim();
  }
  return { payload: payload as Messages[Name] };
}

/** Each approval of an `approveMany`, as the `approve` that it stands for. One that is malformed spoils no other. */
export function parseApprovals({ actor, approvals }: Messages['approveMany']): Parsed<'approve'>[] {
  const parsed = approvals.map((approval): Parsed<'approve'> =>
    'actor' in approval
      ? { problem: '"actor" is given once, beside "approvals"' }
      : parseMessage('approve', { ...approval, actor }),
  );
  const ids = parsed.map((item) => ('payload' in item ? item.payload.case.toLowerCase() : undefined));
  return parsed.map((item, index) =>
    'payload' in item && ids.some((id, other) => other !== index && id === ids[index])
      ? { problem: `case ${item.payload.case} is in the list more than once` }
      : item,
  );
}
