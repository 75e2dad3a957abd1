import { UNKNOWN } from '../plan/meaning.js';
import { unpaired } from './blocks.js';
import type { Effect } from './effect.js';

/** One thing that somebody is given. Two grants with the same key are the same grant. */
export interface Grant extends Effect {
  key: string;
  /** The key of a wider grant that includes this one. */
  partOf?: string;
}

export const grant = (what: string, isEverything = false, key = what): Grant => ({
  kind: 'grants',
  what,
  key: key.toLowerCase(),
  ...(isEverything && { everything: true }),
});

/** The exposure that goes with a grant to everybody. */
export const publicGrant = (what: string): Grant => ({ kind: 'exposure', what, key: what });

/** Stands for a principal that is known only after an apply or a deployment. */
export const SOMEBODY = 'a principal';

export const knownOr = (text: string, otherwise: string): string => (text && text !== UNKNOWN ? text : otherwise);

function mayBeSame(a: Grant, b: Grant): boolean {
  const withoutPrincipal = ({ key }: Grant): string => key.replace(/ to .*/, '');
  return [a, b].some(({ key }) => key.endsWith(` to ${SOMEBODY}`)) && withoutPrincipal(a) === withoutPrincipal(b);
}

/** The grants in `to` that `from` did not give. */
export function newGrants(from: Grant[], to: Grant[]): Effect[] {
  if (to.length === 0) return [];
  const { gone, added } = unpaired(from, to, ({ key }) => key);
  return added.filter((given) => {
    const index = gone.findIndex((earlier) => mayBeSame(earlier, given));
    if (index >= 0) gone.splice(index, 1);
    return index < 0 && !gone.some(({ key }) => key === given.partOf);
  });
}
