import { createRequire } from 'node:module';
import type * as Yaml from 'yaml';
import { findingKey } from '../findings/finding.js';
import { embeddedJson, field, leavesOf, type Json, type JsonObject, type Leaf } from '../json.js';
import { flatMap, groupBy } from '../lists.js';
import { instanceKeysOf, withoutInstanceKeys } from '../plan/addresses.js';
import type { Plan, ResourceChange } from '../plan/plan.js';
import { marksAnything } from './masks.js';
import { isPairValue, isSecretName, namedSecretsAt, nameOfField, urlPasswordsIn } from './patterns.js';
import { Redactor, secretsFoundIn } from './redactor.js';

/** Loaded on first use: most plans have no secret that is a document, and `inspect` must start quickly. */
const yaml = (): typeof Yaml => createRequire(import.meta.url)('yaml') as typeof Yaml;

/**
 * The scalars of a YAML text, each under its own key. Aliases are not followed, so a document cannot expand without
 * limit.
 */
function yamlLeavesIn(text: string): Leaf[] {
  if (!/:\s|^\s*[-[]/.test(text)) return [];
  const { isPair, isScalar, parseAllDocuments, visit } = yaml();
  const leaves: Leaf[] = [];
  for (const document of parseAllDocuments(text, { schema: 'failsafe', uniqueKeys: false })) {
    visit(document, {
      Scalar(place, { value }, path) {
        const key = path.findLast(isPair)?.key;
        if (place !== 'key') leaves.push({ keys: isScalar(key) ? [String(key.value)] : [], value: String(value) });
      },
    });
  }
  return leaves;
}

/** Parts of a secret that are shorter than this, such as a port in a JSON secret, say nothing alone. */
const SHORTEST_PART = 8;
/** A shorter value after a secret's name in a line of text is more often syntax, such as `|` or `null`. */
const SHORTEST_NAMED_PART = 6;
const UNMASKED: Json[] = [];

const SETTING = /^(?:- +|export +)?(?:["']?([\w./-]+)["']?(?:: +| *= *)|(?<=- ))(?:"(.*)"|'(.*)'|(.*?)(?: +#.*)?)$/;

const withoutShortName = ({ keys, value }: Leaf): Leaf => ({
  keys: String(value).length < SHORTEST_NAMED_PART ? [] : keys,
  value,
});

/**
 * Splits a secret into parts that a copy may hold alone: each line, and the value on a line of YAML or of an
 * environment file.
 */
function partsOfText(text: string): Leaf[] {
  const lines = text.trim().split(/\r?\n/);
  return lines.flatMap((untrimmed) => {
    const line = untrimmed.trim();
    const [, name = '', doubleQuoted, singleQuoted, bare] = SETTING.exec(line) ?? [];
    const value = doubleQuoted ?? singleQuoted ?? bare ?? '';
    return [{ keys: [], value: line }, withoutShortName({ keys: [name], value })];
  });
}

/**
 * A short value is hidden where it stands, but is not searched for elsewhere, because it is too often an ordinary word.
 */
function namedSecretsIn(text: string): string[] {
  return namedSecretsAt(text).flatMap(([start, end]) => (end - start < SHORTEST_PART ? [] : text.slice(start, end)));
}

function addSecret(value: Json, secrets: Set<string>): void {
  for (const leaf of leavesOf(value)) {
    if (typeof leaf.value === 'boolean' || leaf.value === '') continue;
    const text = String(leaf.value);
    for (const secret of [text, ...namedSecretsIn(text)]) secrets.add(secret);
    const inner = leavesOf(embeddedJson(text));
    const parts = inner.length ? inner : [...partsOfText(text), ...yamlLeavesIn(text).map(withoutShortName)];
    for (const { keys, value: part } of parts) {
      if (typeof part !== 'string' || !part) continue;
      if (part.length >= SHORTEST_PART || isSecretName(keys.at(-1) ?? '')) secrets.add(part);
    }
  }
}

/** Only such a text can give a value to a name, or be a document. */
const MAY_HOLD_SECRETS = /^\s*[[{]|[=\n]/;

/** Those of the masks that mark something at one key or position. */
function masksFor(masks: Json[], step: string | number): Json[] {
  let found = UNMASKED;
  for (const mask of masks) {
    const below = typeof step === 'string' ? field(mask, step) : Array.isArray(mask) && mask[step];
    if (marksAnything(below)) found = [...found, below];
  }
  return found;
}

/**
 * Collects secrets. A plan has every value up to four times, so this avoids allocating where no mask applies, and takes
 * each secret apart only once.
 */
class Collector {
  readonly secrets = new Set<string>();
  private readonly takenApart = new Set<Json>();
  private readonly names = new Map<string, 'secret' | 'labelled' | 'plain'>();

  /** Each of the masks marks something. */
  add(value: Json | undefined, masks: Json[]): void {
    if (value === undefined || value === null) return;
    const isMasked = masks.length > 0;
    if (isMasked && masks.includes(true)) {
      this.addWhole(value);
    } else if (typeof value === 'string') {
      if (!MAY_HOLD_SECRETS.test(value)) return;
      for (const key of namedSecretsIn(value)) this.secrets.add(key);
      this.add(embeddedJson(value), UNMASKED);
    } else if (Array.isArray(value)) {
      for (let index = 0; index < value.length; index++)
        this.add(value[index], isMasked ? masksFor(masks, index) : masks);
    } else if (typeof value === 'object') {
      for (const key in value) {
        const item = value[key];
        if (item === null || item === '') continue;
        if (typeof item === 'string' && this.isSecretField(value, key)) this.addWhole(item);
        else this.add(item, isMasked ? masksFor(masks, key) : masks);
      }
    }
  }

  private addWhole(value: Json): void {
    if (!this.takenApart.has(value)) addSecret(value, this.secrets);
    this.takenApart.add(value);
  }

  private isSecretField(object: JsonObject, key: string): boolean {
    let kind = this.names.get(key);
    if (!kind) this.names.set(key, (kind = isPairValue(key) ? 'labelled' : isSecretName(key) ? 'secret' : 'plain'));
    return kind === 'labelled' ? isSecretName(nameOfField(object, key)) : kind === 'secret';
  }
}

export function secretsIn(values: Json[]): string[] {
  const secrets = new Set<string>();
  addSecret(values, secrets);
  return [...secrets];
}

/** The texts that stand under a name such as `password`, at any depth. */
export function secretsUnderNames(value: Json): string[] {
  const collector = new Collector();
  collector.add(value, []);
  return [...collector.secrets];
}

/**
 * If a secret is used as a `for_each` key, the keys that leave that block are its earlier values. The plan does not
 * mark those.
 */
function rotatedKeys({ resources }: Plan, secrets: Set<string>): string[] {
  const keyed = secrets.size ? resources.filter(({ address }) => address.includes('["')) : [];
  const isLeaving = ({ action }: ResourceChange): boolean => action === 'delete' || action === 'forget';
  if (!keyed.some(isLeaving)) return [];
  const redactor = new Redactor([...secrets]);
  return [...groupBy(keyed, ({ address }) => withoutInstanceKeys(address)).values()].flatMap((instances) => {
    const staying = instances.filter((change) => !isLeaving(change)).map(({ address }) => instanceKeysOf(address));
    const secretAt = new Set(
      staying.flatMap((keys) => keys.flatMap((key, at) => (redactor.key(key) === key ? [] : at))),
    );
    const kept = new Set(staying.flat());
    return instances
      .filter(isLeaving)
      .flatMap(({ address }) => instanceKeysOf(address).filter((key, at) => secretAt.has(at) && !kept.has(key)));
  });
}

/**
 * The values that these secrets replace in a plan, or that replaced them live. They are the same secrets at another time,
 * and nothing marks them unless the code does.
 */
export function otherValuesOf(secrets: string[], { resources, drift, outputs }: Plan): string[] {
  const distinctive = secrets.filter((secret) => secret.length >= SHORTEST_NAMED_PART);
  const isSecret = ({ value }: Leaf): boolean =>
    secrets.includes(String(value)) || secretsFoundIn(String(value), distinctive).length > 0;
  const placeOf = ({ keys }: Leaf): string => keys.join('\n');
  const onlyIn = (side: Json | undefined, other: Json | undefined): Leaf[] => {
    const shared = new Set(leavesOf(other).map((leaf) => `${placeOf(leaf)}\n${String(leaf.value)}`));
    return leavesOf(side).filter((leaf) => !shared.has(`${placeOf(leaf)}\n${String(leaf.value)}`));
  };
  const values = (secrets.length ? [...resources, ...drift, ...outputs] : []).flatMap(({ before, after }) => {
    const changed = [...onlyIn(before, after), ...onlyIn(after, before)];
    const places = new Set(changed.filter(isSecret).map(placeOf));
    return changed.filter((leaf) => places.has(placeOf(leaf))).map(({ value }) => value);
  });
  return secretsIn(values);
}

/** Every value that the plan marks as sensitive anywhere, `resource_drift` included. */
export function secretsOfPlan(plan: Plan): string[] {
  const collector = new Collector();
  for (const changes of groupBy([...plan.resources, ...plan.drift], findingKey).values()) {
    const masks = flatMap(changes, ({ beforeSensitive, afterSensitive }) => [beforeSensitive, afterSensitive]).filter(
      marksAnything,
    );
    for (const { before, after } of changes) for (const value of [before, after]) collector.add(value, masks);
  }
  for (const { name, before, after, beforeSensitive, afterSensitive } of plan.outputs) {
    const masks = [{ [name]: beforeSensitive }, { [name]: afterSensitive }].filter(marksAnything);
    for (const value of [before, after]) collector.add({ [name]: value }, masks);
  }
  for (const { value, mask } of plan.markedValues) collector.add(value, marksAnything(mask) ? [mask] : UNMASKED);
  addSecret(rotatedKeys(plan, collector.secrets), collector.secrets);
  return [...collector.secrets];
}

/** The secrets among environment variables, or other named settings. */
export function credentialsIn(variables: Record<string, string>): string[] {
  const isCredential = (name: string): boolean => isSecretName(name) || name.startsWith('TF_TOKEN_');
  const urls = Object.values(variables).flatMap(urlPasswordsIn);
  return secretsIn([
    ...urls,
    ...Object.entries(variables).flatMap(([name, value]) => (isCredential(name) ? [value] : [])),
  ]);
}
