// Which cases a filter such as "what this caller did in that hour" selects.
import { UserError } from '../errors.js';
import { findingKey, type Caller, type ElementChange, type Finding } from '../findings/finding.js';
import { matchesPattern } from '../globs.js';
import { isObject, type Json } from '../json.js';
import { unique } from '../lists.js';
import { formatAddress, parseAddress, selects } from '../plan/addresses.js';
import { levelOf, RISK_KINDS, RISK_LEVELS, type Risk } from '../risk/effect.js';
import { cutText } from '../text.js';
import { instant, parseDuration, type Instant } from '../time.js';
import { leadingFindings } from '../triage/grouping.js';
import type { CaseFinding } from '../triage/snapshot.js';
import type { CaseKind, Path } from './case.js';
import { PATHS } from './paths.js';

/** Each may be given several times, and any of its values then matches. */
export const FILTER_LISTS = [
  'environment',
  'by',
  'attribute',
  'tag',
  'type',
  'address',
  'owner',
  'kind',
  'risk',
  'recommended',
] as const;

/** A filter as it was typed. `partly` also selects the cases that match in part, and `open` those that are decided. */
export type TypedFilter = Partial<Record<(typeof FILTER_LISTS)[number], string[]>> & {
  since?: string;
  until?: string;
  partly?: boolean;
  open?: boolean;
};

/** Its lists are in lower case, except for addresses. */
export type Filter = Record<(typeof FILTER_LISTS)[number], string[]> & {
  since?: Instant;
  until?: Instant;
  partly: boolean;
  open: boolean;
};

export const FILTER_CHOICES = {
  kind: ['live', 'code', 'orphan', 'unmanaged', 'failing'] satisfies CaseKind[],
  risk: [...RISK_LEVELS, 'any', ...RISK_KINDS],
  recommended: [...PATHS, 'none'],
};

const TIME = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?))?\s*(Z|UTC|[+-]\d\d:\d\d)?$/;

/** A time without a zone is in UTC, as is every time that driftwarden shows. */
function parseTime(name: string, typed: string | undefined, now: number): Instant | undefined {
  const text = typed?.trim().toUpperCase();
  if (text === undefined) return undefined;
  const ago = parseDuration(text);
  if (ago !== undefined) return instant(Math.max(0, now - ago));
  const [, day = '', clock = '00:00', zone = 'Z'] = TIME.exec(text) ?? [];
  const time = Date.parse(`${day}T${clock}${zone.replace('UTC', 'Z')}`);
  if (!Number.isNaN(time) && instant(day).startsWith(day)) return instant(time);
  throw new UserError(`"${name}" must be how long ago, such as 2h, or a time such as 2030-01-31T09:00Z.`);
}

export function parseFilter(typed: TypedFilter, now: number): Filter {
  const lists = FILTER_LISTS.map((name) => {
    const values = (typed[name] ?? []).map((value) => (name === 'address' ? value : value.toLowerCase()).trim());
    // A script's unset variable must not widen a selection to everything.
    if (values.includes('')) throw new UserError(`"${name}" must not be blank.`);
    const choices = (FILTER_CHOICES as Record<string, string[] | undefined>)[name];
    const stray = choices && values.find((value) => !choices.includes(value));
    if (stray) throw new UserError(`"${name}" must be one of ${choices.join(', ')}, and not "${cutText(stray, 40)}".`);
    return [name, values];
  });
  const since = parseTime('since', typed.since, now);
  const until = parseTime('until', typed.until, now);
  if (since && until && until < since) throw new UserError('"until" must not be before "since".');
  return { ...Object.fromEntries(lists), since, until, partly: !!typed.partly, open: !!typed.open } as Filter;
}

/** One difference in a case: an element of an attribute, or else a whole resource or member. */
export interface Difference extends CaseFinding {
  element?: ElementChange;
  /** The key of the tag or label that differs. */
  tag?: string;
}

/** Writes `tags["a"]` as `tags.a` and `rule[0]` as `rule.0`, so that either spelling finds both. */
const dotted = (path: string): string => path.replace(/\[(?:"((?:[^"\\]|\\.)*)"|([\d*]+))\]/g, '.$1$2');

const TAG_PATH = /(?:^|\.)(?:tags(?:_all)?|\w*labels)(?:\.(.+))?$/s;

/** A resource's first tag differs as a whole map, which is split here by key. */
function splitTags(element: ElementChange): Pick<Difference, 'element' | 'tag'>[] {
  const [tags, tag] = TAG_PATH.exec(dotted(element.path)) ?? [];
  const { live, code } = element;
  if (tags === undefined || tag !== undefined || ![live, code].every((side) => isObject(side ?? {})))
    return [{ element, tag }];
  const at = (side: Json | undefined, key: string): Json | undefined => (isObject(side) ? side[key] : undefined);
  const keys = unique([live, code].flatMap((side) => (isObject(side) ? Object.keys(side) : [])));
  const split = keys.map((key) => ({
    element: { ...element, path: `${element.path}[${JSON.stringify(key)}]`, live: at(live, key), code: at(code, key) },
    tag: key,
  }));
  return split.length ? split : [{ element }];
}

export function differencesIn(members: CaseFinding[]): Difference[] {
  return members.flatMap((member) => {
    const parts = member.finding.attributes.flatMap(({ elements }) => elements).flatMap(splitTags);
    return parts.length ? parts.map((part) => ({ ...member, ...part })) : [member];
  });
}

/** `part`: the case holds something that the filter asks for, and also something else or something unknown. */
export type Match = 'whole' | 'part' | 'none';

const matchIf = (holds: boolean): Match => (holds ? 'whole' : 'none');

function matchOfEach(matches: Match[]): Match {
  if (matches.every((match) => match === 'none')) return 'none';
  return matches.every((match) => match === 'whole') ? 'whole' : 'part';
}

export const matchesAnyOf = (patterns: string[], ...texts: (string | undefined)[]): boolean =>
  patterns.length === 0 ||
  patterns.some((pattern) => texts.some((text) => text !== undefined && matchesPattern(pattern, text.toLowerCase())));

function matchOfCallers({ finding, madeAfter, seenAt }: Difference, { by, since, until }: Filter): Match {
  if (by.length === 0 && !since && !until) return 'whole';
  const isWithin = (time: Instant): boolean => time >= (since ?? time) && time <= (until ?? time);
  const { callers = [], status } = finding.attribution ?? {};
  if (callers.length === 0) {
    if (by.length) return 'none';
    // Without a log line, all that is known is that the change came between two checks.
    if (isWithin(madeAfter) && isWithin(seenAt)) return 'whole';
    return seenAt < (since ?? seenAt) || madeAfter > (until ?? madeAfter) ? 'none' : 'part';
  }
  const isWanted = ({ name, principal, sourceIdentity, time }: Caller): boolean =>
    isWithin(instant(time)) && matchesAnyOf(by, name, name.split('/').at(-1), principal, sourceIdentity);
  const match = matchOfEach(callers.map((caller) => matchIf(isWanted(caller))));
  return match === 'whole' && status !== 'named' ? 'part' : match;
}

function hasAddress(finding: Finding, selector: string): boolean {
  const steps = parseAddress(selector);
  // An address that does not parse to its end would otherwise select by its first steps alone.
  const isWhole = formatAddress(steps) === selector;
  return (
    [finding.address, findingKey(finding)].some((address) => matchesPattern(selector, address)) ||
    (isWhole && selects(steps, parseAddress(finding.address)))
  );
}

function matchOfDifference(difference: Difference, filter: Filter): Match {
  const { finding, element, tag } = difference;
  const attributes = filter.attribute.map(dotted).flatMap((path) => [path, `${path}.*`]);
  const isWanted =
    matchesAnyOf(attributes, element && dotted(element.path)) &&
    matchesAnyOf(filter.tag, tag) &&
    matchesAnyOf(filter.type, finding.type) &&
    (filter.address.length === 0 || filter.address.some((selector) => hasAddress(finding, selector)));
  return isWanted ? matchOfCallers(difference, filter) : 'none';
}

export interface Selectable {
  owner: string;
  kind: CaseKind;
  risks: Risk[];
  recommended: { path: Path | null };
}

/**
 * A decision covers a whole case. So a case is selected only if all its differences match: asking for one tag must not
 * also approve the port that was opened beside it. Knock-on findings go with their source.
 */
export function matchOfCase(driftCase: Selectable, differences: Difference[], filter: Filter): Match {
  const { owner, kind, risks, recommended } = driftCase;
  const isWanted =
    matchesAnyOf(filter.owner, owner) &&
    matchesAnyOf(filter.kind, kind) &&
    matchesAnyOf(filter.risk, levelOf(risks), ...risks.flatMap((risk) => [risk.kind, 'any'])) &&
    matchesAnyOf(filter.recommended, recommended.path ?? 'none');
  if (!isWanted) return 'none';
  const { by, attribute, tag, type, address, since, until } = filter;
  if ([by, attribute, tag, type, address].flat().length === 0 && !since && !until) return 'whole';
  const leading = new Set(leadingFindings(differences.map(({ finding }) => finding)));
  const own = differences.filter(({ finding }) => leading.has(finding));
  return matchOfEach(own.map((difference) => matchOfDifference(difference, filter)));
}
