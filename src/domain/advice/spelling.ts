import type { CloudRules } from '../cloud-rules.js';
import type { ComparedFinding, ElementChange } from '../findings/finding.js';
import { isObject, type Json } from '../json.js';
import { groupBy } from '../lists.js';
import { exactText } from '../plan/meaning.js';
import { SENSITIVE } from '../secrets/masks.js';
import type { CaselessNames } from './known-changes.js';

function foldCase(value: Json, path: string, caseless: CaselessNames): Json {
  const fold = (text: string): string => (caseless.values.test(text) ? text.toLowerCase() : text);
  if (typeof value === 'string') return caseless.paths.test(path) ? value.toLowerCase() : fold(value);
  if (Array.isArray(value)) return value.map((item) => foldCase(item, path, caseless));
  if (!isObject(value)) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [fold(key), foldCase(item, key, caseless)]));
}

/** A list item whose case differs shows as two elements at the same path: a removal and an addition. */
function differsInCaseAlone(elements: ElementChange[], caseless: CaselessNames): boolean {
  const folded = (value: Json, path: string): Json => foldCase(value, path, caseless);
  const textOf = (side: 'live' | 'code', read: typeof folded): string =>
    elements
      .flatMap((element) => (element[side] === undefined ? [] : exactText(read(element[side], element.path))))
      .sort()
      .join();
  const written = textOf('live', (value) => value);
  if (written.includes(SENSITIVE) || written === textOf('code', (value) => value)) return false;
  return textOf('live', folded) === textOf('code', folded);
}

/** The elements whose two sides name one thing. */
export function respelledElements({ type, attributes }: ComparedFinding, rules: CloudRules): Set<ElementChange> {
  const elements = attributes.flatMap((attribute) => attribute.elements);
  const caseless = rules.caselessNames.find(({ types }) => types.test(type));
  const inCaseAlone = caseless
    ? [...groupBy(elements, ({ path }) => path).values()].filter((same) => differsInCaseAlone(same, caseless))
    : [];
  return new Set([...elements.filter(({ sameMeaning }) => sameMeaning), ...inCaseAlone.flat()]);
}

/** Whether live and the code say the same in two spellings, so that nothing has changed in effect. */
export function differsOnlyInSpelling(finding: ComparedFinding, rules: CloudRules): boolean {
  const count = finding.attributes.reduce((sum, { elements }) => sum + elements.length, 0);
  return count > 0 && respelledElements(finding, rules).size === count;
}

/** Whether the plan would replace the resource for nothing but a spelling. */
export function isReplacedForSpelling(finding: ComparedFinding, rules: CloudRules): boolean {
  const attributes = finding.attributes.filter(({ forcesReplacement }) => forcesReplacement);
  return differsOnlyInSpelling({ ...finding, attributes }, rules);
}
