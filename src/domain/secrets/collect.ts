import { embeddedJson, field, isObject, leavesOf, type Json } from '../json.js';
import { findingKey } from '../report.js';
import type { Plan } from '../plan/plan.js';
import { isSecretName, nameOfField } from './names.js';

/** Parts of a secret that are shorter than this, such as a port in a JSON secret, say nothing alone. */
const SHORTEST_PART = 8;

function addSecret(value: Json, secrets: Set<string>): void {
  for (const leaf of leavesOf(value)) {
    if (typeof leaf.value === 'boolean' || leaf.value === '') continue;
    const text = String(leaf.value);
    secrets.add(text);
    const inner = leavesOf(embeddedJson(text));
    const parts = inner.length ? inner : text.split(/\r?\n/).map((line) => ({ keys: [], value: line.trim() }));
    for (const { keys, value: part } of parts) {
      if (typeof part !== 'string' || !part) continue;
      if (part.length >= SHORTEST_PART || isSecretName(keys.at(-1) ?? '')) secrets.add(part);
    }
  }
}

function collect(value: Json | undefined, masks: Json[], secrets: Set<string>): void {
  if (value === undefined || value === null) return;
  if (masks.includes(true)) {
    addSecret(value, secrets);
  } else if (typeof value === 'string') {
    collect(embeddedJson(value), [], secrets);
  } else if (Array.isArray(value)) {
    for (const [index, item] of value.entries()) {
      const below = masks.map((mask) => (Array.isArray(mask) ? (mask[index] ?? false) : false));
      collect(item, below, secrets);
    }
  } else if (isObject(value)) {
    for (const [key, item] of Object.entries(value)) {
      if (typeof item === 'string' && isSecretName(nameOfField(value, key))) addSecret(item, secrets);
      else collect(item, masks.map((mask) => field(mask, key) ?? false).filter(Boolean), secrets);
    }
  }
}

export function secretsIn(values: Json[]): string[] {
  const secrets = new Set<string>();
  addSecret(values, secrets);
  return [...secrets];
}

/** Every value that the plan marks as sensitive anywhere, `resource_drift` included. */
export function secretsOfPlan(plan: Plan): string[] {
  const secrets = new Set<string>();
  const changes = [...plan.resources, ...plan.drift];
  const masksByResource = new Map<string, Json[]>();
  for (const change of changes) {
    const known = masksByResource.get(findingKey(change)) ?? [];
    masksByResource.set(findingKey(change), [...known, change.beforeSensitive, change.afterSensitive]);
  }
  for (const change of changes) {
    const masks = masksByResource.get(findingKey(change)) ?? [];
    for (const value of [change.before, change.after]) collect(value, masks, secrets);
  }
  for (const { name, before, after, beforeSensitive, afterSensitive } of plan.outputs) {
    const masks = [{ [name]: beforeSensitive }, { [name]: afterSensitive }];
    for (const value of [before, after]) collect({ [name]: value }, masks, secrets);
  }
  for (const { value, mask } of plan.markedValues) collect(value, [mask], secrets);
  return [...secrets];
}
