import { textOf } from '../../../../domain/estate/tracked.js';
import { field, isObject, type JsonObject } from '../../../../domain/json.js';
import { UNKNOWN } from '../../../../domain/plan/meaning.js';
import { Block } from '../../../../domain/risk/blocks.js';
import type { Effect, ResourceJudge, Wrapper } from '../../../../domain/risk/effect.js';

// An object comes in two shapes: the provider's blocks (`role_ref = [{…}]`, `subject`) and, in a manifest, the API's
// own (`roleRef = {…}`, `subjects`). A `Block` reads both by their plain names.

/** A custom resource may have the same kind as a built-in object, so the API group has to match too. */
const BUILT_IN_API = /^(?:(?:apps|batch|extensions|(?:rbac\.authorization|networking|storage)\.k8s\.io)\/)?v\d\w*$/;

/** A `kubernetes_manifest` is judged as the typed resource of its kind. Only its `object` shows what is live. */
export const MANIFEST: Wrapper = {
  types: /^kubernetes_manifest$/,
  unwrap({ object, manifest }) {
    const values = [object, manifest].find((candidate) => BUILT_IN_API.test(textOf(candidate, 'apiVersion')));
    if (!isObject(values)) return undefined;
    const kind = textOf(values, 'kind').replace(/(?<=[a-z])(?=[A-Z])/g, '_');
    return { type: `kubernetes_${kind.toLowerCase()}`, values };
  },
  attributeFor: (key) => (key === 'manifest' ? key : 'object'),
};

/** Matches the types of these kinds, with or without `_v1`. */
export const kinds = (...names: string[]): RegExp => new RegExp(`^kubernetes_(?:${names.join('|')})(?:_v1)?$`);

/** The blocks under any of these plain names. The provider may give a block in which nothing is set as null. */
export function children(parent: Block | undefined, ...names: string[]): Block[] {
  return names
    .flatMap((name) => [parent?.get(name) ?? []].flat())
    .flatMap((item) => (item === null || isObject(item) ? new Block(item ?? {}, '') : []));
}

export const child = (parent: Block | undefined, ...names: string[]): Block | undefined =>
  children(parent, ...names)[0];

export function annotation(object: Block | undefined, name: string): string {
  const value = field(child(object, 'metadata')?.get('annotations'), name);
  return typeof value === 'string' ? value : '';
}

/**
 * Makes a judge that reads blocks. A side is undefined if the object does not exist. An annotation can open an object
 * as well as its spec can, so an effect is of the whole resource and no noise rule mutes any part of it.
 */
export function judgeObjects(
  types: RegExp,
  judge: (from: Block | undefined, to: Block | undefined) => Effect[],
): ResourceJudge {
  const read = (values: JsonObject | null, type: string): Block | undefined =>
    values ? new Block(values, type) : undefined;
  return {
    types,
    judge: (from, to, type) =>
      judge(read(from, type), read(to, type)).map((effect) => ({
        ...effect,
        what: effect.what.replaceAll(UNKNOWN, '(not yet known)'),
      })),
  };
}
