import { stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import pLimit from 'p-limit';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import { matchesAny } from '../domain/cloud-rules.js';
import type { Cloud } from '../ports/cloud.js';
import { textOf, trackedIn, type NamedResource, type Tracked } from '../domain/estate/tracked.js';
import type { ObjectLocation } from '../domain/proof/objects.js';
import { findingKey } from '../domain/findings/finding.js';
import type { GoneFinding } from '../domain/proof/destruction.js';
import type { Presence, Probed } from '../domain/watch/feed.js';
import { groupBy } from '../domain/lists.js';
import type { StoredPlan } from '../ports/engine.js';

const PARALLEL_PROBES = 6;

export type Located = Map<string, { cloud: Cloud; resource: NamedResource }>;

/** The resources of a plan's state that some cloud knows, by finding key. */
export async function locate(
  { comparison: { plan }, index }: StoredPlan,
  clouds: Cloud[],
  signal: AbortSignal,
): Promise<Located> {
  const located: Located = new Map();
  if (!plan) return located;
  for (const cloud of clouds) {
    for (const resource of await cloud.nameResources(trackedIn(plan), signal))
      located.set(findingKey({ ...resource, address: index.shown(resource.address) }), { cloud, resource });
  }
  return located;
}

export function probedOf({ type, values, names }: NamedResource): Probed {
  const name = ['name', 'bucket', 'id'].map((key) => textOf(values, key)).find(Boolean) ?? '';
  return { id: names.id, key: names.claim, type, name, feed: names.feeds[0] ?? '' };
}

/** Whether each still exists. Undefined where that cannot be asked. */
export function whichExist(
  places: (ObjectLocation | undefined)[],
  clouds: Cloud[],
  signal: AbortSignal,
): Promise<(boolean | undefined)[]> {
  const ask = (place: ObjectLocation): Promise<Presence> | undefined => {
    if ('file' in place) return presenceOfFile(place.file);
    const { cloud, ...resource } = place;
    return clouds.find(({ name }) => name === cloud)?.feeds.probe(resource, signal);
  };
  const inTurn = pLimit(PARALLEL_PROBES);
  return Promise.all(
    places.map(async (place) => {
      const presence = (place && (await inTurn(ask, place))) ?? 'unknown';
      return presence === 'unknown' ? undefined : presence !== 'gone';
    }),
  );
}

/** Asks whether what has left the state is still there. The log is too late to show a destroy in time. */
export async function probeGoneObjects(departures: GoneFinding[], clouds: Cloud[], signal: AbortSignal): Promise<void> {
  const unknown = departures.filter(({ isLive }) => isLive === undefined);
  const answers = await whichExist(
    unknown.map(({ whereabouts }) => whereabouts),
    clouds,
    signal,
  );
  for (const [index, departure] of unknown.entries()) departure.isLive = answers[index];
  // A setting, such as a bucket's versioning, goes with the resource whose id it has.
  const gone = groupBy(
    departures.filter(({ isLive }) => isLive === false),
    ({ finding }) => finding.identity.id ?? '',
  );
  for (const departure of departures.filter(({ isLive }) => isLive === undefined)) {
    const { type, identity } = departure.finding;
    const parents = identity.id ? (gone.get(identity.id) ?? []) : [];
    if (parents.some(({ finding }) => type.startsWith(`${finding.type}_`))) departure.isLive = false;
  }
}

/** The file that a resource is. A relative path is in a checkout, which no apply has touched, so it does not count. */
export function localFileOf({ type, values }: Tracked): string | undefined {
  const file = textOf(values, 'filename');
  return matchesAny(CLOUD_RULES.fileTypes, type) && isAbsolute(file) ? file : undefined;
}

function presenceOfFile(file: string): Promise<Presence> {
  return stat(file).then(
    () => 'exists',
    (error: unknown) => ((error as NodeJS.ErrnoException).code === 'ENOENT' ? 'gone' : 'unknown'),
  );
}
