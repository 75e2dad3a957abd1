import { field, isObject, keysOf, type Json, type JsonObject } from '../domain/json.js';
import type { Problem } from '../ports/module.js';
import { ENGINE_NAMES, otherEnginesTaking } from './modules.js';

/** Settings as they were typed, and their path in the file. */
export interface Layer {
  path: string[];
  content: JsonObject;
}

function merge(under: Json | undefined, over: Json | undefined): Json {
  if (!isObject(under) || !isObject(over)) return over ?? under ?? null;
  return Object.fromEntries(keysOf(under, over).map((key) => [key, merge(field(under, key), field(over, key))]));
}

/**
 * Lays each layer over the earlier ones: maps are merged, and any other value is replaced. A key with no value removes
 * the value that it would inherit. The first layer is the defaults, from which other engines' keys are left out.
 */
export function flatten([defaults, ...own]: Layer[]): JsonObject {
  const typed = [defaults, ...own].map((layer) => field(layer?.content, 'engine')).findLast(Boolean);
  const engine = ENGINE_NAMES.find((name) => typeof typed === 'string' && name === typed.trim().toLowerCase());
  const usable = Object.entries(defaults?.content ?? {}).filter(
    ([key]) => !engine || otherEnginesTaking(engine, key).length === 0,
  );
  return own.reduce<JsonObject>((under, { content }) => {
    const isUnset = (key: string): boolean => field(content, key) === '' && field(under, key) !== undefined;
    const keys = keysOf(under, content).filter((key) => !isUnset(key));
    return Object.fromEntries(keys.map((key) => [key, merge(field(under, key), field(content, key))]));
  }, Object.fromEntries(usable));
}

function depthIn(content: Json | undefined, [step, ...rest]: PropertyKey[]): number {
  const inner = Array.isArray(content) ? content[Number(step)] : field(content, String(step));
  return step === undefined || inner === undefined ? 0 : 1 + depthIn(inner, rest);
}

/** Points a problem in the merged settings at the layer that wrote most of its path. The last such layer wins. */
export function locateProblem(problem: Problem, layers: Layer[]): Problem {
  const depths = layers.map(({ content }) => depthIn(content, problem.path));
  const layer = layers[depths.lastIndexOf(Math.max(...depths))];
  return { ...problem, path: [...(layer?.path ?? []), ...problem.path] };
}
