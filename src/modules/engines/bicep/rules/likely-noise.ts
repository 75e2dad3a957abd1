import type { AttributeChange, ComparedFinding } from '../../../../domain/findings/finding.js';
import type { LikelyNoise, WrittenRule } from '../../../../domain/findings/report.js';
import { withAnyIndex } from '../../../../domain/json-paths.js';
import { isObject, keysOf, type Json } from '../../../../domain/json.js';
import { groupBy, unique } from '../../../../domain/lists.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import { SENSITIVE } from '../../../../domain/secrets/masks.js';

const MOST_VALUES = 5;

/** These paths are never likely noise, because the same hole opened in several resources looks just like a default. */
const GRANTS_ACCESS =
  /(?:^|\.)(?:securityRules|routes|ipRules|virtualNetworkRules|accessPolicies|ipSecurityRestrictions|ruleCollections|permissions)(?:\.\d+|\[\d+\])?$/;

/** Tags that Azure and its portal put on resources for their own use. */
const PLATFORM_TAG = /^(?:hidden-(?:link|related|title)\b|aks-managed-|ms-resource-usage$|__SYSTEM__)/i;

function isPlatformTag({ path, live }: AttributeChange): boolean {
  const names = path === 'tags' ? keysOf(live) : path.startsWith('tags.') ? [path.slice('tags.'.length)] : [];
  return names.length > 0 && names.every((name) => PLATFORM_TAG.test(name));
}

const isHarmless = ({ exposure, grants, weakens }: ComparedFinding): boolean =>
  !exposure && !grants && weakens?.side !== 'live';

function guardFor(values: Json[]): Omit<WrittenRule, 'path' | 'reason'> {
  const distinct = new Map(values.map((value) => [exactText(value), value]));
  const isShown = ![...distinct.keys()].some((text) => text.includes(SENSITIVE));
  if (isShown && distinct.size === 1) return { whenBeforeEquals: values[0] ?? null };
  if (isShown && distinct.size <= MOST_VALUES) return { whenBeforeIn: [...distinct.values()] };
  return values.every(isObject) ? { whenBeforeKeysSubsetOf: keysOf(...values) } : {};
}

/** The narrowest rule that covers attributes whose paths differ at most in their positions. */
export function narrowestRule(attributes: AttributeChange[]): WrittenRule {
  const [path = '', ...others] = unique(attributes.map((attribute) => attribute.path));
  return {
    path: others.length ? withAnyIndex(path) : path,
    ...guardFor(attributes.map(({ live }) => live)),
    reason: '',
  };
}

export function likelyNoiseIn(findings: ComparedFinding[]): LikelyNoise[] {
  const deleted = findings.filter(isHarmless).flatMap((finding) =>
    finding.attributes
      .filter(({ delta, path }) => delta === 'Delete' && !GRANTS_ACCESS.test(path))
      .filter(({ path }) => !path.includes(SENSITIVE) && !path.includes('*'))
      .map((attribute) => ({ finding, attribute })),
  );
  const groups = groupBy(
    deleted,
    ({ finding, attribute }) => `${finding.type.toLowerCase()} ${withAnyIndex(attribute.path)}`,
  );
  return [...groups.values()]
    .filter(
      (group) =>
        group.every(({ attribute }) => isPlatformTag(attribute)) ||
        unique(group.map(({ finding }) => finding.address)).length > 1,
    )
    .map((group) => {
      const rule = narrowestRule(group.map(({ attribute }) => attribute));
      const addresses = unique(group.map(({ finding }) => finding.address));
      return { type: group[0]?.finding.type ?? '', path: rule.path, addresses, rule };
    })
    .sort((a, b) => b.addresses.length - a.addresses.length);
}
