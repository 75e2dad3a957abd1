import { matchesAny } from '../../domain/cloud-rules.js';
import { findingKey, type Finding } from '../../domain/findings/finding.js';
import type { Obstacle } from '../../domain/fixes/draft.js';
import type { PendingImport } from '../../domain/fixes/imports.js';
import { withoutInstanceKeys } from '../../domain/plan/addresses.js';
import { SENSITIVE } from '../../domain/secrets/masks.js';
import { plural } from '../../domain/text.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { Cloud } from '../../ports/cloud.js';
import type { Engine } from '../../ports/engine.js';
import { describeForProbe, locate, type Located } from '../presence.js';
import type { Baseline } from './baseline.js';

export interface LeftToImport {
  items: PendingImport[];
  /** The orphans that cannot be handed over. */
  obstacles: Obstacle[];
  notes: string[];
}

function untrackedChildren(orphans: Finding[], located: Located): Pick<LeftToImport, 'items' | 'notes'> {
  const items = new Map<string, PendingImport>();
  const notes: string[] = [];
  for (const orphan of orphans) {
    const inside = findingKey(orphan);
    const { cloud, resource } = located.get(inside) ?? {};
    const { items: children = [], more = 0, status } = orphan.contents ?? {};
    if (status === 'not-checked' && cloud) notes.push(`What is inside ${inside} was not checked.`);
    if (more)
      notes.push(
        `${plural(more, 'more resource')} inside ${inside} did not fit in its list, and will not be imported.`,
      );
    for (const { id, type, managedBy, home } of children.filter(
      (resource) => !matchesAny(CLOUD_RULES.contentTypes, resource.type),
    )) {
      const why = managedBy?.[0]
        ? `${managedBy[0].environment} manages it`
        : home
          ? `${home.directory} seems to declare it`
          : id.includes(SENSITIVE) && 'its id holds a secret';
      const name = id.split('/').at(-1) ?? id;
      const feed = resource?.names.feeds[0] ?? '';
      if (why) notes.push(`${id} will not be imported: ${why}.`);
      else if (cloud) items.set(cloud.keyOf(id), { id, key: cloud.keyOf(id), type, name, feed, inside });
    }
  }
  return { items: [...items.values()], notes: [...new Set(notes)] };
}

/** What an adoption leaves to import: the orphans' untracked children and, for another environment, the orphans too. */
export async function findLeftToImport(
  baseline: Baseline,
  into: string | undefined,
  { engine, clouds, signal }: { engine: Engine; clouds: Cloud[]; signal: AbortSignal },
): Promise<LeftToImport> {
  const orphans = baseline.own.filter(({ action }) => action === 'delete');
  const located = await locate(baseline, clouds, signal);
  const { items, notes } = untrackedChildren(orphans, located);
  if (into === undefined) {
    const next = `${plural(items.length, 'untracked resource')} inside them will be imported next, as a change of its own.`;
    return { items, obstacles: [], notes: [...(items.length ? [next] : []), ...notes] };
  }
  const obstacles: Obstacle[] = [];
  const handed = orphans.flatMap((orphan): PendingImport[] => {
    const { resource } = located.get(findingKey(orphan)) ?? {};
    const label = withoutInstanceKeys(orphan.address).split('.').at(-1);
    const item = resource && {
      ...describeForProbe(resource),
      importId: engine.importId?.(resource.type, resource.values),
      label,
    };
    if (item && baseline.redactor.text(JSON.stringify(item)) === JSON.stringify(item)) return [item];
    const why = item ? 'its id holds a secret' : 'it is in no cloud that driftwarden reads';
    obstacles.push({ address: orphan.address, why: `${why}, so disown it here and import it in ${into} yourself` });
    return [];
  });
  // A child may be imported only once its parent has left this state. Any sooner, an apply here could destroy both.
  const children = items.map(({ inside, ...child }) => ({
    ...child,
    after: located.get(inside ?? '')?.resource.names.claim,
  }));
  const next = `Once an apply has forgotten them here, a case to import them opens in ${into}. Until then no state destroys them.`;
  return { items: [...handed, ...children], obstacles, notes: [next, ...notes] };
}
