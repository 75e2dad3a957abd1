import type { CloudRules } from '../cloud-rules.js';
import type { Cause } from '../findings/finding.js';
import { field, keysWhere, type Json } from '../json.js';
import { unique } from '../lists.js';
import type { Muter } from '../noise/rules.js';
import { coversAll, marksAnything, masksAt, type Masks } from '../secrets/masks.js';
import { listSome } from '../text.js';
import { combineCauses, differences, type Difference, type IsOpaque, type Reading, type Sides } from './differences.js';
import { documentIn, exactText, isEmpty, isExactly, isPolicy, meaningText, UNKNOWN, withUnknowns } from './meaning.js';
import {
  schemaOfField,
  schemaOfType,
  UNTRACEABLE,
  type ComparedResource,
  type ResourceChange,
  type ResourceSchemas,
} from './plan.js';
import { NO_SOURCES, type SourceList, type Sources } from './sources.js';
import { Spelling } from './spelling.js';

export interface ComparedAttribute extends Required<Sides> {
  path: string;
  cause: Cause;
  differences: Difference[];
  mutedAt?: number[];
}

/** One resource's state, live and code, attribute by attribute. Its values are raw. */
export interface Comparison {
  attributes: ComparedAttribute[];
  follows: string[];
  sources: SourceList;
  /** Attributes that the plan rewrites, in whole or in part, to a value of the same meaning. */
  equivalent: { path: string; reason: string }[];
}

export interface CompareContext {
  rules: CloudRules;
  sources: Sources;
  /** Whether the code and its inputs are those of the last clean check. Undefined where nobody can tell. */
  codeUnchanged: boolean | undefined;
  muter?: Muter;
  schemas?: ResourceSchemas;
}

export function masksOf(change: ComparedResource, drift: ResourceChange | undefined): Masks {
  return [change.beforeSensitive, change.afterSensitive, drift?.beforeSensitive, drift?.afterSensitive].filter(
    marksAnything,
  );
}

/** Says why live and code are written differently in places that `found` does not list. */
function equivalenceReasons(
  path: string,
  sides: Required<Sides>,
  isOpaque: IsOpaque,
  reading: Reading,
  found: Difference[],
): string[] {
  const { live, code } = sides;
  const samePolicy = 'the policy means the same: only its order or formatting differs';
  if (found.length === 0 && meaningText(live) === meaningText(code))
    return [isPolicy(documentIn(live)) ? samePolicy : 'null and an empty value mean the same'];
  const textOf = (list: Difference[]): string => exactText(list.map((item) => [item.live ?? null, item.code ?? null]));
  const reasons = unique([...(reading.spelling?.used ?? [])].map(({ reason }) => reason)).filter(
    (reason) =>
      textOf(differences(path, sides, isOpaque, { ...reading, spelling: reading.spelling?.without(reason) })) !==
      textOf(found),
  );
  if (reasons.length || found.length) return reasons;
  if (documentIn(live) !== undefined) return ['only the formatting of the JSON differs'];
  return ['only the order of a set differs, or null and an empty value'];
}

/** A replacement starts from nothing, so the plan also blanks whatever the provider had filled in. */
function isBlankedByReplacement({ member, code, cause }: Difference, isLeftOut: boolean): boolean {
  return (!member || isLeftOut) && isEmpty(code) && cause === 'unapplied-code';
}

/** Code that has not moved is not unapplied: the state took in a live edit, or something that the code reads moved. */
function causeWithUnchangedCode(cause: Cause, references: string[]): Cause {
  if (cause === 'mixed') return 'live-edit';
  if (cause !== 'unapplied-code') return cause;
  return references.some((reference) => reference !== UNTRACEABLE) ? 'undetermined' : 'live-edit';
}

/** Without a sign that the code moved, a new result of a data source explains the difference as well. */
function withDataSources(difference: Difference, references: string[], planned: Json, sources: Sources): Difference {
  if (difference.cause !== 'unapplied-code') return difference;
  const dataSources = sources.data.behind(references, planned, difference);
  if (dataSources.length === 0) return difference;
  const note = `it reads ${listSome(dataSources)}, whose result may have changed`;
  return { ...difference, cause: 'undetermined', dataSources, note };
}

/**
 * A provider with default tags repeats every tag in `tags_all`. Only a tag that differs there alone, which is a default
 * tag, is a change of its own.
 */
function withoutMirroredTags(comparison: Comparison): Comparison {
  const tags = comparison.attributes.find(({ path }) => path === 'tags');
  if (!tags) return comparison;
  const repeated = new Set(tags.differences.map(({ keys }) => keys[1]));
  const attributes = comparison.attributes.flatMap((attribute) => {
    if (attribute.path !== 'tags_all') return [attribute];
    const own = attribute.differences.filter(({ keys }) => !repeated.has(keys[1]));
    return own.length ? [{ ...attribute, differences: own, cause: combineCauses(own.map(({ cause }) => cause)) }] : [];
  });
  const dropped = attributes.length < comparison.attributes.length;
  return { ...comparison, attributes, follows: dropped ? [...comparison.follows, 'tags_all'] : comparison.follows };
}

/** Beside another difference, a computed-only attribute that nobody changed live only follows. Default tags do not. */
export function withoutComputedOnly(comparison: Comparison, { replacedBy }: ResourceChange): Comparison {
  const following = comparison.attributes.filter(
    ({ path, cause, differences: own }) =>
      cause === 'unapplied-code' &&
      path !== 'tags_all' &&
      !replacedBy.includes(path) &&
      own.every(({ setBy }) => setBy === 'provider'),
  );
  if (following.length === 0 || following.length === comparison.attributes.length) return comparison;
  const attributes = comparison.attributes.filter((attribute) => !following.includes(attribute));
  return { ...comparison, attributes, follows: [...comparison.follows, ...following.map(({ path }) => path)] };
}

/** Of the values that are known only after an apply, keeps those that the code sets, and finds what they wait for. */
function withUnknownsTraced(
  found: Difference[],
  { path, live, code }: Pick<ComparedAttribute, 'path' | 'live' | 'code'>,
  change: ResourceChange,
  sources: Sources,
): { found: Difference[]; from: SourceList } {
  const forcing = change.replacedBy.includes(path);
  const own = found.filter((item) => item.code !== UNKNOWN || item.setBy !== 'provider' || forcing);
  const unknowns = own.filter((item) => item.code === UNKNOWN);
  if (unknowns.length === 0) return { found: own, from: NO_SOURCES };

  const isConfigured = sources.referencesOf(change.address, path) !== undefined;
  let from = sources.ofArgument(change.address, path, live);
  // The plan's JSON leaves dynamic blocks out, and only the schema shows that the code sets them.
  if (from.named.length === 0 && !isConfigured && unknowns.some(({ setBy }) => setBy === 'code'))
    from = sources.ofUntraceable(change.address, path);
  if (from.named.length) return { found: own, from };

  // With no source, an unknown is the provider's own unless the code sets it, as with timestamp().
  const seemsSetByCode = forcing || (isConfigured && (change.action === 'update' || code === UNKNOWN));
  const kept = own.flatMap((item): Difference[] => {
    if (item.code !== UNKNOWN) return [item];
    if (!seemsSetByCode && item.setBy !== 'code') return [];
    // That live differs from the state is certain, whatever the code will give.
    return [item.cause === 'mixed' ? item : { ...item, cause: 'undetermined' }];
  });
  return { found: kept, from };
}

/** How one attribute of a resource is read, wherever its values are compared. */
export function readingOf(
  change: ResourceChange,
  path: string,
  schemas: ResourceSchemas | undefined,
  rules: CloudRules,
): Reading {
  return {
    spelling: new Spelling(change.type, change.before, rules),
    schema: schemaOfField(schemaOfType(schemas, change.type), path),
  };
}

export function compare(
  change: ResourceChange,
  drift: ResourceChange | undefined,
  { rules, sources, codeUnchanged, schemas }: CompareContext,
): Comparison {
  const stored = drift?.action === 'update' ? drift.before : change.before;
  const planned = withUnknowns(change.after, change.afterUnknown);
  const masks = masksOf(change, drift);
  const isOpaque = (keys: string[]): boolean => coversAll(masksAt(masks, keys));
  const result: Comparison = { attributes: [], follows: [], sources: NO_SOURCES, equivalent: [] };

  const differs = (path: string): boolean =>
    !isExactly(field(change.before, path) ?? null, field(planned, path) ?? null);
  const differing = keysWhere(change.before, planned, differs).map((path) => {
    const live = field(change.before, path) ?? null;
    const code = field(planned, path) ?? null;
    const sides = { state: field(stored, path) ?? null, live, code };
    const reading = readingOf(change, path, schemas, rules);
    return { path, sides, reading, found: differences(path, sides, isOpaque, reading) };
  });
  const isReplacedForCause = differing.some(({ path, found }) => found.length && change.replacedBy.includes(path));

  for (const { path, sides, reading, found: all } of differing) {
    const forcing = change.replacedBy.includes(path);
    const isRespelled = all.length === 0 && meaningText(sides.live) !== meaningText(sides.code);
    let found = all;
    if (isRespelled && forcing && !isReplacedForCause) {
      const note = 'both values mean the same';
      found = differences(path, sides, isOpaque).map((item) => ({ ...item, note, sameMeaning: true }));
    } else if (change.action === 'update' || isRespelled || all.length) {
      const reasons = equivalenceReasons(path, sides, isOpaque, reading, all).join('; ');
      if (reasons) result.equivalent.push({ path, reason: all.length ? `in part, ${reasons}` : reasons });
    }
    if (found.length === 0) continue;

    const isLeftOut = isEmpty(sides.code) && sources.referencesOf(change.address, path) === undefined;
    if (change.action !== 'update' && !forcing)
      found = found.filter((item) => !isBlankedByReplacement(item, isLeftOut));
    const traced = withUnknownsTraced(found, { path, ...sides }, change, sources);
    found = traced.found;
    if (traced.from.named.length) result.sources = sources.join([result.sources, traced.from]);

    const references = sources.referencesOf(change.address, path) ?? [];
    if (codeUnchanged !== false) found = found.map((item) => withDataSources(item, references, sides.code, sources));
    if (codeUnchanged)
      found = found.map((item) => ({ ...item, cause: causeWithUnchangedCode(item.cause, references) }));

    const cause = combineCauses(found.map((item) => item.cause));
    if (found.length) result.attributes.push({ path, cause, ...sides, differences: found });
    else result.follows.push(path);
  }
  return withoutMirroredTags(result);
}
