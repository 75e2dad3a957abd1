import type { Json, JsonObject } from '../json.js';
import { groupBy } from '../lists.js';
import { isEmpty, UNKNOWN } from '../plan/meaning.js';
import { plain, textsOf } from './blocks.js';
import type { Effect } from './effect.js';

type Value = Json | undefined;

/** Says what is wrong with `to`, where it is less safe than `from`. */
export type Test = (from: Value, to: Value) => string | undefined;

export interface Setting {
  /**
   * The setting's names in the provider's versions and in the cloud's API, separated by spaces. A name may start with
   * the names of the blocks above it, joined by dots.
   */
  names: string;
  when: Test;
  /** Matched against the type in lower case. */
  types?: RegExp;
  /** Set by `onlyFor`. */
  provider?: RegExp;
  /** Whether another setting of the same block makes up for the unsafe value. */
  unless?: (block: JsonObject) => boolean;
  /** Many new resources have the unsafe value. */
  isUsual?: true;
}

type Scalar = string | boolean;

/** The APIs give `"true"` and `"Enabled"` in any case. */
const isAmong = (value: Value, values: Scalar[]): boolean =>
  typeof value !== 'object' && values.some((other) => String(other).toLowerCase() === String(value).toLowerCase());

const describe = (to: Value): string => (isEmpty(to) ? 'is not set' : `is ${JSON.stringify(to)}`);

/** For a setting that is safe when it is left out. */
export const becomes =
  (...unsafe: Scalar[]): Test =>
  (from, to) =>
    isAmong(to, unsafe) && !isAmong(from, unsafe) ? describe(to) : undefined;

/** For a setting that is unsafe when it is left out. */
export const leaves =
  (...safe: Scalar[]): Test =>
  (from, to) =>
    isAmong(from, safe) && !isAmong(to, safe) && to !== UNKNOWN ? describe(to) : undefined;

export const either =
  (...tests: Test[]): Test =>
  (from, to) =>
    tests.map((test) => test(from, to)).find(Boolean);

/** For a setting whose values are given from the safest down. */
export const falls =
  (...order: string[]): Test =>
  (from, to) => {
    const rank = (value: Value): number => order.findIndex((step) => isAmong(value, [step]));
    return rank(from) >= 0 && rank(to) > rank(from) ? describe(to) : undefined;
  };

export const turnedOff = leaves(true, 'Enabled', 'On', '1');
export const turnedOn = becomes(true, 'Enabled', 'On');

export const removed: Test = (from, to) => (textsOf(from).length && !textsOf(to).length ? 'is not set' : undefined);

export const added: Test = (from, to) => (textsOf(to).length && !textsOf(from).length ? 'is set' : undefined);

export const shortened: Test = (from, to) => (Number(from) > Number(to ?? 0) ? describe(to) : undefined);

/** For a list that protects less when it loses an item. A list with one of `wildcards` has every item. */
export const losesMembers =
  (...wildcards: string[]): Test =>
  (from, to) => {
    const now = new Set(textsOf(to));
    const isWhole = [UNKNOWN, ...wildcards].some((text) => now.has(text));
    const lost = isWhole ? [] : textsOf(from).filter((text) => !now.has(text) && !/^(?:\d+|true|false)$/.test(text));
    return lost.length && !lost.includes(UNKNOWN) ? `lacks ${lost.join(', ')}` : undefined;
  };

export const includes =
  (...unsafe: string[]): Test =>
  (from, to) => {
    const found = (value: Value): string | undefined => textsOf(value).find((text) => isAmong(text, unsafe));
    return found(to) && !found(from) ? `includes ${found(to) ?? ''}` : undefined;
  };

/** A name of a TLS policy, and the minor number of the oldest version of TLS 1 that the policy allows. */
type TlsPolicy = [names: RegExp, minor: number];

const OLDEST_TLS: TlsPolicy = [/^(?:TLSv1|SSLv3|None)$/i, 0];

function oldestTlsVersion(value: Value, policies: TlsPolicy[]): number | undefined {
  const versions = textsOf(value).map((text) => {
    const minor = /(?:^|TLS13-|TLS[v_-]?|FS-)1[._-]?([0-3])(?!\d|-1-\d(?!\d))/i.exec(text)?.[1];
    return [OLDEST_TLS, ...policies].find(([names]) => names.test(text))?.[1] ?? Number(minor);
  });
  const oldest = Math.min(...versions);
  return Number.isFinite(oldest) ? oldest : undefined;
}

/** `policies` are the names that do not spell their version out. If `from` names no version, TLS 1.2 is assumed. */
export const olderTls =
  (...policies: TlsPolicy[]): Test =>
  (from, to) =>
    (oldestTlsVersion(to, policies) ?? 3) < (oldestTlsVersion(from, policies) ?? 2) ? describe(to) : undefined;

/** Keeps a table of settings to one provider's types, which are matched in lower case. */
export const onlyFor = (provider: RegExp, settings: Setting[]): Setting[] =>
  settings.map((setting) => ({ ...setting, provider }));

interface IndexedSetting extends Setting {
  kind: Effect['kind'];
  /** One of the setting's names, in `plain` form, with a leading dot. */
  ending: string;
}

/** Settings by the last step of each of their names. */
export type SettingIndex = Map<string, IndexedSetting[]>;

const lastName = (path: string): string => path.slice(path.lastIndexOf('.') + 1);

export function indexSettings(exposures: Setting[], protections: Setting[]): SettingIndex {
  const byName = (settings: Setting[], kind: Effect['kind']): IndexedSetting[] =>
    settings.flatMap((setting) =>
      setting.names.split(' ').map((name) => ({ ...setting, kind, ending: `.${plain(name)}` })),
    );
  const all = [...byName(exposures, 'exposure'), ...byName(protections, 'weakens')];
  return groupBy(all, ({ ending }) => lastName(ending));
}

export function findSettings(index: SettingIndex, type: string, path: string): IndexedSetting[] {
  return (index.get(plain(lastName(path))) ?? []).filter(
    (setting) =>
      `.${plain(path)}`.endsWith(setting.ending) &&
      [setting.provider, setting.types].every((types) => types?.test(type) ?? true),
  );
}
