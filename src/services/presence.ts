import { stat } from 'node:fs/promises';
import { isAbsolute } from 'node:path';
import pLimit from 'p-limit';
import { matchesAny } from '../domain/cloud-rules.js';
import { textOf, trackedIn, type NamedResource, type Tracked } from '../domain/estate/tracked.js';
import { findingKey } from '../domain/findings/finding.js';
import { groupBy } from '../domain/lists.js';
import type { GoneFinding } from '../domain/proof/destruction.js';
import type { ObjectLocation } from '../domain/proof/objects.js';
import type { Presence, Probed } from '../domain/watch/feed.js';
import { CLOUD_RULES } from '../modules/clouds/index.js';
import type { Cloud } from '../ports/cloud.js';
import type { StoredPlan } from '../ports/engine.js';

const PARALLEL_PROBES = 6;

export type Located = Map<string, { cloud: Cloud; resource: NamedResource }>;

export type NamedInClouds = Map<Cloud, NamedResource[]>;

/** Asks each cloud which of these resources are its own, and what it calls them. */
export async function nameInClouds(resources: Tracked[], clouds: Cloud[], signal: AbortSignal): Promise<NamedInClouds> {
  const named: NamedInClouds = new Map();
  for (const cloud of clouds) named.set(cloud, await cloud.nameResources(resources, signal));
  return named;
}

/** `shown` gives an address as a finding has it. */
export function byFindingKey(named: NamedInClouds, shown: (address: string) => string): Located {
  return new Map(
    [...named].flatMap(([cloud, resources]) =>
      resources.map((resource) => [findingKey({ ...resource, address: shown(resource.address) }), { cloud, resource }]),
    ),
  );
}

/** The resources of a stored plan's state that some cloud knows, by finding key. */
export async function locate(
  { comparison: { plan }, index }: StoredPlan,
  clouds: Cloud[],
  signal: AbortSignal,
): Promise<Located> {
  return byFindingKey(await nameInClouds(plan ? trackedIn(plan) : [], clouds, signal), index.shown);
}

export function describeForProbe({ type, values, names }: NamedResource): Probed {
  const name = ['name', 'bucket', 'id'].map((key) => textOf(values, key)).find(Boolean) ?? '';
  return { id: names.id, key: names.claim, type, name, feed: names.feeds[0] ?? '' };
}

/** For each object, whether it still exists. Undefined where that cannot be asked. */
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

/** Asks whether the objects that have left the state still exist, since the audit log shows a destroy too late. */
export async function probeGoneObjects(
  goneFindings: GoneFinding[],
  clouds: Cloud[],
  signal: AbortSignal,
): Promise<void> {
  const unknown = goneFindings.filter(({ isLive }) => isLive === undefined);
  const answers = await whichExist(
    unknown.map(({ whereabouts }) => whereabouts),
    clouds,
    signal,
  );
  for (const [index, goneFinding] of unknown.entries()) goneFinding.isLive = answers[index];
  // A setting, such as a bucket's versioning, goes with the resource whose id it has.
  const gone = groupBy(
    goneFindings.filter(({ isLive }) => isLive === false),
    ({ finding }) => finding.identity.id ?? '',
  );
  for (const goneFinding of goneFindings.filter(({ isLive }) => isLive === undefined)) {
    const { type, identity } = goneFinding.finding;
    const parents = identity.id ? (gone.get(identity.id) ?? []) : [];
    if (parents.some(({ finding }) => type.startsWith(`${finding.type}_`))) goneFinding.isLive = false;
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
