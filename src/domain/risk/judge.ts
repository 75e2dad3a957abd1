import { matchesAny, type CloudRules } from '../cloud-rules.js';
import { field, isObject, keysWhere, type Json, type JsonObject } from '../json.js';
import { flatMap } from '../lists.js';
import { isEmpty } from '../plan/meaning.js';
import { Block, blocksIn, isSame, withoutProperties } from './blocks.js';
import type { Effect, Part, PartSide, Wrapper } from './effect.js';
import { isJudged, settingEffects } from './settings.js';

/** A resource before and after a change. Null is a resource that does not exist. */
interface Versions {
  /** In lower case. */
  type: string;
  from: JsonObject | null;
  to: JsonObject | null;
}

function unwrapVersions(resourceType: string, from: Json, to: Json, wrapper: Wrapper | undefined): Versions {
  const unwrap = (values: Json): { type: string; values: JsonObject } | undefined =>
    isObject(values) ? (wrapper?.unwrap(values) ?? { type: resourceType, values }) : undefined;
  const before = unwrap(from);
  const after = unwrap(to);
  return {
    type: ((after ?? before)?.type ?? resourceType).toLowerCase(),
    from: before ? withoutProperties(before.values) : null,
    to: after ? withoutProperties(after.values) : null,
  };
}

function judgeSingleRule({ type, from, to }: Versions, rules: CloudRules): Effect[] {
  const side = (values: JsonObject | null): PartSide => ({
    value: undefined,
    blocks: values ? [new Block(values, type)] : [],
  });
  const part: Part = { type, name: '', from: side(from), to: side(to) };
  return rules.judges.flatMap((judge) => judge(part));
}

function judgeAttribute({ type, from, to }: Versions, name: string, rules: CloudRules): Effect[] {
  const side = (values: JsonObject | null): PartSide => {
    const value = field(values, name);
    return { value, blocks: blocksIn(value, name, (key) => isJudged(key, rules)) };
  };
  const part: Part = { type, name, from: side(from), to: side(to) };
  const settings = to ? settingEffects(type, name, from ?? {}, to, rules) : [];
  return [...flatMap(rules.judges, (judge) => judge(part)), ...settings].map((effect) => ({
    ...effect,
    attribute: name,
  }));
}

function judgeChangedAttributes(versions: Versions, rules: CloudRules): Effect[] {
  const { type, from, to } = versions;
  const isSingleRule = matchesAny(rules.singleRuleTypes, type);
  if (!to && !isSingleRule) return [];
  const isChanged = (name: string): boolean => {
    const before = field(from, name);
    const after = field(to, name);
    return !isSame(before, after) && !(isEmpty(before) && isEmpty(after)) && isJudged(name, rules);
  };
  const changed = keysWhere(from, to, isChanged);
  return [
    ...(isSingleRule && changed.length ? judgeSingleRule(versions, rules) : []),
    ...flatMap(changed, (name) => judgeAttribute(versions, name, rules)),
  ];
}

function judgeDeletion({ type, from, to }: Versions, rules: CloudRules): Effect[] {
  if (!from || to) return [];
  const [, kind, name] = rules.safeguards.find(([types]) => types.test(type)) ?? [];
  return kind && name ? [{ kind, what: `${name} is missing`, isSetting: true }] : [];
}

/** What the values `to` open, grant or turn off that the values `from` do not. Null is a resource that does not exist. */
export function effectsOfChange(resourceType: string, from: Json, to: Json, rules: CloudRules): Effect[] {
  if (from === to) return [];
  const wrapper = rules.wrappers.find(({ types }) => types.test(resourceType));
  const versions = unwrapVersions(resourceType, from, to, wrapper);
  const effects = [
    ...judgeDeletion(versions, rules),
    ...rules.resourceJudges
      .filter(({ types }) => types.test(versions.type))
      .flatMap(({ judge }) => judge(versions.from, versions.to, versions.type)),
    ...judgeChangedAttributes(versions, rules),
  ];
  return effects.map((effect) =>
    wrapper && effect.attribute ? { ...effect, attribute: wrapper.attributeFor(effect.attribute) } : effect,
  );
}
