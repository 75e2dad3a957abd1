// Lets the store and a pipeline find out whether two plans make the same change, without either showing its values.
import { findingKey, isOutsidePlan, type ComparedFinding } from '../findings/finding.js';
import { field, type Json } from '../json.js';
import type { KeyedHash } from '../secrets/redactor.js';
import type { Analysis } from './analyse.js';
import { differenceTexts } from './finding-writer.js';
import { IndexedPlan } from './indexed-plan.js';
import { exactText, meaningText, withUnknowns } from './meaning.js';
import type { Plan, ResourceChange } from './plan.js';

/** Hashes of a plan. A pipeline's are plain hashes, and the store's are keyed hashes of those. */
export interface Fingerprints {
  /** Of the objects that the state has, which tells one environment's plan from another's. */
  state: string;
  /** Of each change, by finding key. */
  changes: Record<string, string>;
}

/** A refresh takes deleted objects out of a plan's state, and an import adds some, but only as far as a target reaches. */
function stateText({ stored = [], drift, resources }: Plan, { rules }: IndexedPlan): string {
  const objects = new Map(stored.map(({ address, values }) => [address, values]));
  for (const { address, before, managed, deposed } of drift) if (managed && !deposed) objects.set(address, before);
  for (const { address, importing } of resources) if (importing) objects.delete(address);
  const names = ['id', ...rules.referenceAttributes, ...rules.generatedIdAttributes];
  const idsOf = (values: Json): string => exactText(names.map((name) => field(values, name) ?? null));
  return [...objects.values()].map(idsOf).sort().join();
}

/** The comparison is made without the provider's schema, which a pipeline's plan does not carry. */
function differencesOf(index: IndexedPlan, key: string, { action, address }: ResourceChange): string[] {
  const isEdit = ['update', 'replace', 'replace-and-forget'].includes(action);
  return differenceTexts(address, (isEdit && index.comparisonOf(key, undefined)?.attributes) || []);
}

function changeText(index: IndexedPlan, key: string): string | undefined {
  const output = index.outputs.get(key);
  if (output) return exactText([key, output.action, meaningText(withUnknowns(output.after, output.afterUnknown))]);
  const change = index.changes.get(key);
  if (!change) return undefined;
  const { address, deposed = '', previousAddress = '', action, importing, before, after } = change;
  const made = action === 'create' ? meaningText(after) : '';
  const heading = [address, deposed, previousAddress, action, importing, field(before, 'id') ?? null, made];
  return exactText([...heading, ...differencesOf(index, key, change).sort()]);
}

/** `hash` is given texts that hold secrets. */
export function fingerprintsOf(
  plan: Plan,
  { index }: Pick<Analysis, 'index'>,
  findings: ComparedFinding[],
  hash: KeyedHash,
): Fingerprints | undefined {
  if (!(index instanceof IndexedPlan)) return undefined;
  const changes = findings
    .filter((finding) => !isOutsidePlan(finding))
    .flatMap((finding) => {
      const text = changeText(index, findingKey(finding));
      return text === undefined ? [] : [[findingKey(finding), hash(text)] as const];
    });
  return { state: hash(stateText(plan, index)), changes: Object.fromEntries(changes) };
}

/** The findings that show all that an apply would do to their resource. A noise rule hides a part of each of the others. */
export function wholeFindings({ index, report, marks }: Analysis, keyedHash: KeyedHash): ComparedFinding[] {
  if (!(index instanceof IndexedPlan)) return [];
  return report.findings.filter((finding) => {
    const key = findingKey(finding);
    const change = index.changes.get(key);
    const shown = new Set(marks[key]);
    return !change || differencesOf(index, key, change).every((text) => shown.has(keyedHash(text)));
  });
}
