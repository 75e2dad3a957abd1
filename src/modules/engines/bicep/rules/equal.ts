import { isObject, mapFields, type Json } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import { parseRange } from '../../../../domain/risk/addresses.js';
import type { Delta } from '../../../clouds/azure/what-if.js';

export const EQUAL_BY_MEANING = 'equal by meaning';

const GUID = '[\\da-f]{8}(?:-[\\da-f]{4}){3}-[\\da-f]{12}';
const ROLE = new RegExp(`(?:^|/providers/Microsoft\\.Authorization/roleDefinitions/)(${GUID})$`, 'i');
const ID = new RegExp(`^(?:/subscriptions/|/providers/|${GUID}$)`, 'i');

/** Values with more than one spelling. `path` is where they are found, and `normal` gives one spelling of each. */
const SPELLINGS: { path: RegExp; normal: (text: string) => string | undefined; why: string }[] = [
  {
    path: /roleDefinitionIds?(?:\W+\d+\]?)?$/i,
    normal: (text) => ROLE.exec(text)?.[1]?.toLowerCase(),
    why: 'both name the same role, whatever scope its id is given in',
  },
  {
    path: /(?:ids?|scopes?)(?:\W+\d+\]?)?$/i,
    normal: (text) => (ID.test(text.trim()) ? text.trim().toLowerCase().replace(/\/$/, '') : undefined),
    why: 'ARM reads an id without its letter case',
  },
  {
    path: /(?:locations?|locationName|regions?)(?:\W+\d+\]?)?$/i,
    normal: (text) => text.toLowerCase().replace(/\s/g, ''),
    why: 'both name the same location',
  },
  {
    path: /(?:^|\.)ip|Ip|IP|[Aa]ddress|[Pp]refix|[Cc]idr/,
    normal: (text) => {
      const range = parseRange(text);
      // A host's address with its network's prefix says more than the network does.
      const start = parseRange(text.replace(/[/-].*/, ''));
      return range && start && `${range.version} ${start.first} ${range.first} ${range.last}`;
    },
    why: 'both are the same addresses',
  },
];

/** The value in its normal spelling. `reasons` gets the reason of each spelling that applies in it. */
function normalised(path: string, value: Json, reasons: Set<string>): Json {
  if (Array.isArray(value)) return value.map((item) => normalised(path, item, reasons));
  if (isObject(value)) return mapFields(value, (item, key) => normalised(`${path}.${key}`, item, reasons));
  if (typeof value !== 'string' || /(?:^|\.)tags\./.test(path)) return value;
  for (const spelling of SPELLINGS) {
    const normal = spelling.path.test(path) ? spelling.normal(value) : undefined;
    if (normal === undefined) continue;
    if (normal !== value) reasons.add(spelling.why);
    return normal;
  }
  return value;
}

function whyEqual(path: string, live: Json, code: Json): string | undefined {
  const reasons = new Set<string>();
  const isEqual = exactText(normalised(path, live, reasons)) === exactText(normalised(path, code, reasons));
  // Two values that look the same in a delta differ in something that ARM does not show.
  const isRespelt = isEqual && exactText(live) !== exactText(code);
  return isRespelt ? `${EQUAL_BY_MEANING}: ${[...reasons].join('; ')}` : undefined;
}

const POSITION = /(?:\.\d+|\[\d+\])$/;

/** The deltas whose two sides are one value in two spellings, each with the reason. */
export function equalByMeaning(deltas: Delta[]): Map<Delta, string> {
  const equal = new Map<Delta, string>();
  for (const delta of deltas.filter(({ before, after }) => before !== null && after !== null)) {
    const reason = whyEqual(delta.path, delta.before, delta.after);
    if (reason) equal.set(delta, reason);
  }
  // In a list, ARM shows one spelling as deleted and the other as created.
  const members = deltas.filter(({ path, kind }) => (kind === 'Delete' || kind === 'Create') && POSITION.test(path));
  const meaningOf = ({ path, before, after }: Delta): string =>
    `${path.replace(POSITION, '')} ${exactText(normalised(path, before ?? after, new Set()))}`;
  for (const same of groupBy(members, meaningOf).values()) {
    const created = same.filter(({ kind }) => kind === 'Create');
    for (const deleted of same.filter(({ kind }) => kind === 'Delete')) {
      const other = created.shift();
      const reason = other && whyEqual(deleted.path, deleted.before, other.after);
      if (reason) equal.set(deleted, reason).set(other, reason);
    }
  }
  return equal;
}
