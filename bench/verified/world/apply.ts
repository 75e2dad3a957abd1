import { hasDrifted, isDestroy, isPending, planOf, type Change } from './plan.js';
import { TYPES, UNKNOWN, type Values } from './types.js';
import { locatorOf, type LiveObject, type StateEntry, type World } from './world.js';

/** The world after the pipeline has applied the default branch. */
export function applied(world: World, replace?: string): World {
  const changes = planOf(world, replace);
  const live = new Map(world.live);
  const births = { ...world.births };
  const entries = new Map<string, StateEntry>();

  const resolved = ({ name, after = {} }: Change): Values => {
    const reference = world.code.get(name)?.reference;
    if (!reference || after[reference.argument] !== UNKNOWN) return after;
    return { ...after, [reference.argument]: entries.get(reference.source)?.values[reference.attribute] ?? '' };
  };
  const outcomeOf = (change: Change): LiveObject => {
    const { name, type, action, object } = change;
    const given = resolved(change);
    const { compute } = TYPES[type];
    if (object && action === 'no-op') return object;
    if (object && action === 'update')
      return { ...object, values: { ...given, ...compute(given, object.birth, object.values) } };
    const birth = `${name}-${(births[name] = (births[name] ?? 0) + 1)}`;
    const values = { ...given, ...compute(given, birth) };
    // To create what is already there, under the same id, takes it over.
    const there = live.get(locatorOf({ type, values }));
    return { name, type, values, birth: there && there.values.id === values.id ? there.birth : birth };
  };

  for (const change of changes) {
    const { name, type, address, action, object, after } = change;
    const isLost = isDestroy(change) || (action === 'forget' && TYPES[type].place === 'state');
    if (object && isLost) live.delete(locatorOf(object));
    if (!after) continue;
    const made = outcomeOf(change);
    live.set(locatorOf(made), made);
    entries.set(name, { address, type, values: made.values });
  }
  const { lineage, serial } = world.state ?? { lineage: `lineage-${world.statesLost}`, serial: 0 };
  const writes = changes.filter((change) => isPending(change) || hasDrifted(change)).length;
  return { ...world, live, births, state: { lineage, serial: Math.max(1, serial + writes), entries } };
}
