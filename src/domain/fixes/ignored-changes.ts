import { checkOf, type ReconcileCheck } from '../cases/checks.js';
import type { CloudRules } from '../cloud-rules.js';
import { unique } from '../lists.js';
import { isProtected } from '../noise/rules.js';
import { listSome } from '../text.js';
import type { Instant } from '../time.js';

/** One entry of a resource's `ignore_changes`. */
export interface IgnoredChange {
  /** Without instance keys. */
  address: string;
  type: string;
  /** As written, or `all`. */
  attribute: string;
  file: string;
  line: number;
  reason: string | null;
  /** The last day, in UTC, on which it is wanted. */
  expires: string | null;
}

export type Justification = Pick<IgnoredChange, 'reason' | 'expires'>;

const CHECK = 'any new ignore_changes is narrow, explained and expires';

const EXPIRY = /\b(?:expires?|expiry|until)(?:\s+on)?\s*[:=]?\s*["']?(\d{4}-\d\d-\d\d)(?!\d)["']?/i;
/** Comments that are addressed to a linter. */
const DIRECTIVE = /^(?:tflint-ignore|tfsec:|trivy:|checkov:|nosemgrep)/i;

const isDate = (text: string): boolean =>
  !Number.isNaN(Date.parse(text)) && new Date(text).toISOString().startsWith(text);

/** Reads `reason: TEXT; expires: DATE` from comments. Whatever is said beside the date counts as the reason. */
export function justificationIn(comments: string[]): Justification {
  const text = comments
    .flatMap((comment) => comment.replace(/\*\/\s*$/, '').split('\n'))
    .map((line) => line.replace(/^\s*(?:#+|\/\/+|\/?\*+)?/, '').trim())
    .filter((line) => !DIRECTIVE.test(line))
    .join(' ');
  const date = EXPIRY.exec(text)?.[1];
  const reason = text
    .replace(EXPIRY, '')
    .replace(/\(\s*\)|^.*?\breason\s*[:=]/gi, '')
    .replace(/^[\s;,.-]+|[\s;,.-]+$/g, '');
  return { reason: /\p{L}/u.test(reason) ? reason : null, expires: date && isDate(date) ? date : null };
}

const hasExpired = ({ expires }: IgnoredChange, now: Instant): boolean =>
  expires !== null && now.slice(0, 10) > expires;

const named = ({ address, attribute, file, line }: IgnoredChange): string =>
  `${attribute} of ${address} (${file}:${line})`;

function faultOf(change: IgnoredChange, now: Instant, rules: CloudRules): string | undefined {
  if (change.attribute === 'all') return 'names no attribute';
  if (isProtected(change.type, change.attribute, rules)) return 'would hide a change to access, a firewall or a route';
  const lacks = [...(change.reason ? [] : ['a reason']), ...(change.expires ? [] : ['an expiry'])];
  if (lacks.length) return `lacks ${lacks.join(' and ')}, as in "# reason: TEXT; expires: YYYY-MM-DD"`;
  return hasExpired(change, now) ? `expired on ${change.expires ?? ''}` : undefined;
}

const keyOf = ({ address, attribute }: IgnoredChange): string => `${address} ${attribute}`;

export function addsIgnores(before: IgnoredChange[], after: IgnoredChange[]): boolean {
  const known = new Set(before.map(keyOf));
  return after.some((change) => !known.has(keyOf(change)));
}

/** Each new entry that is refused, and why. An entry that has lost its reason or its expiry counts as new. */
export function refusedIgnores(
  before: IgnoredChange[],
  after: IgnoredChange[],
  now: Instant,
  rules: CloudRules,
): { address: string; why: string }[] {
  const known = new Map(before.map((change) => [keyOf(change), change]));
  return after.flatMap((change) => {
    const old = known.get(keyOf(change));
    const isNew = !old || (old.expires !== null && (!change.expires || (old.reason !== null && !change.reason)));
    const fault = isNew ? faultOf(change, now, rules) : undefined;
    return fault ? { address: change.address, why: `${named(change)} ${fault}` } : [];
  });
}

export function ignoredChangesCheck(
  before: IgnoredChange[],
  after: IgnoredChange[],
  now: Instant,
  rules: CloudRules,
): ReconcileCheck {
  const refused = refusedIgnores(before, after, now, rules).map(({ why }) => why);
  return checkOf(CHECK, refused.length ? `ignoring ${listSome(refused)}` : undefined);
}

/** A warning for each expired entry. The engine does not read the expiry, and goes on ignoring the attribute. */
export function expiredIgnores(all: IgnoredChange[], now: Instant): string[] {
  return unique(
    all
      .filter((change) => hasExpired(change, now))
      .map(
        (change) =>
          `The ignore_changes for ${named(change)} expired on ${change.expires ?? ''}, and still hides drift.`,
      ),
  );
}
