import { findOwnTaskQueue } from '../../../config/lookups.js';
import type { Fleet, ResourceIndex } from '../../../domain/estate/resource-index.js';
import type { NamedResource } from '../../../domain/estate/tracked.js';
import type { Finding } from '../../../domain/findings/finding.js';
import type { FindingOutcome } from '../../../domain/findings/outcome.js';
import type { Suppression } from '../../../domain/findings/report.js';
import type { ImportTarget } from '../../../domain/fixes/draft.js';
import { importedKeys } from '../../../domain/fixes/imports.js';
import { unique } from '../../../domain/lists.js';
import type { KeyedHash, Redactor } from '../../../domain/secrets/redactor.js';
import { HOUR, instant } from '../../../domain/time.js';
import { isThere, maturesAt, unmanagedFinding } from '../../../domain/watch/creations.js';
import { cloudOfFeed, type Creation, type Feed } from '../../../domain/watch/feed.js';
import { hasPlaces, isInScope } from '../../../domain/watch/scope.js';
import type { PlanFacts } from '../../../infra/store/document-types.js';
import { skipUnreadable } from '../../../infra/store/parse.js';
import { CLOUD_RULES } from '../../../modules/clouds/index.js';
import type { EnrichmentContext } from '../context.js';

const ENDINGS: Record<NonNullable<Creation['ended']>['as'], FindingOutcome> = {
  imported: 'imported',
  gone: 'gone',
  dismissed: 'unwatched',
};

/** A resource that no state knows, or the way in which such a resource has stopped being unmanaged. */
export type UnmanagedCandidate =
  | { key: string; target: ImportTarget; finding: (isImporting: boolean) => Finding }
  | { address: string; ended: FindingOutcome };

type Gathered = { findings: Finding[] } & Pick<PlanFacts, 'marks' | 'cleared' | 'targets'>;

/** The watch and an adoption may both know of the same resource. The first candidate for it counts. */
export function gatherCandidates(
  candidates: UnmanagedCandidate[],
  own: NamedResource[],
  keyedHash: KeyedHash,
): Gathered {
  const gathered: Gathered = { findings: [], marks: {}, cleared: {}, targets: {} };
  const importing = importedKeys(own);
  const seen = new Set<string>();
  for (const candidate of candidates) {
    if ('ended' in candidate) gathered.cleared[candidate.address] = candidate.ended;
    if ('ended' in candidate || seen.has(candidate.key)) continue;
    const { key, target } = candidate;
    const finding = candidate.finding(importing.has(key));
    seen.add(key);
    gathered.findings.push(finding);
    gathered.marks[finding.address] = [keyedHash(`${finding.address} unmanaged`)];
    gathered.targets[finding.address] = { ...target, key };
  }
  return gathered;
}

/** By then, every poll has ended that began while an environment was still watched in another log. */
const LONGEST_POLL = HOUR / 2;

interface Search {
  /** The logs that the environment has been watched in, `since` a time of `performance.now`. */
  own: string;
  since: number;
  /** The feeds that name the environment, once no other can come to. */
  naming?: string[];
}

const searches = new WeakMap<ResourceIndex, Search>();

/**
 * The feeds that may hold an environment's creations. A log that it has left may still hold some, but gains none. So
 * all the fleet's feeds are read only for a while after the environment's own have changed.
 */
async function readFeeds({ config, environment, store, clouds }: EnrichmentContext): Promise<Feed[]> {
  const { name, scope } = environment;
  const queue = findOwnTaskQueue(config, name);
  const [index] = await store.estate.indexes([name]);
  const ownKeys = index ? clouds.flatMap(({ feeds }) => feeds.feedsFor(index.feeds, scope)) : [];
  const own = JSON.stringify([queue, ownKeys]);
  const last = index && searches.get(index);
  const search: Search = last?.own === own ? last : { own, since: performance.now() };
  if (index) searches.set(index, search);
  const isSettled = performance.now() - search.since > LONGEST_POLL;
  const keys = search.naming ? unique([...ownKeys, ...search.naming]).sort() : await store.estate.feedKeys(queue);
  // A verdict depends on the environment's own feeds, so one of those that cannot be read is an error.
  const read = (key: string): Promise<Feed | undefined> =>
    !index || ownKeys.includes(key)
      ? store.estate.feed(key, queue)
      : store.estate.feed(key, queue).catch(skipUnreadable);
  const feeds = await Promise.all(keys.map(read));
  // A feed that could not be read may name the environment once it is restored.
  const mayName = (_: string, place: number): boolean =>
    feeds[place]?.creations.some((creation) => creation.environment === name) ?? true;
  if (isSettled) search.naming = keys.filter(mayName);
  return feeds.filter((feed) => feed !== undefined);
}

/** What the watch has seen created in one environment's scope. */
export class Unmanaged {
  private readonly now = instant(Date.now());

  private constructor(
    private readonly context: EnrichmentContext,
    private readonly creations: Creation[],
  ) {}

  static async load(context: EnrichmentContext): Promise<Unmanaged> {
    const { config, environment } = context;
    const { watch, scope, name } = environment;
    // With nobody reading the log, a deletion would never clear a finding.
    const isWatched = watch && config.watchInterval > 0 && hasPlaces(scope);
    const feeds = isWatched ? await readFeeds(context) : [];
    const all = feeds.flatMap(({ creations }) => creations);
    return new Unmanaged(
      context,
      all.filter((creation) => creation.environment === name && isInScope(creation, scope)),
    );
  }

  get isAnyDue(): boolean {
    return this.creations.some((creation) => !creation.ended && this.isMature(creation));
  }

  /** The resources that are too new to report. Only their types are shown, since no plan has said yet which texts are secret. */
  tooYoung(fleet: Fleet): Suppression[] {
    return this.creations
      .filter((creation) => !creation.ended && creation.certain && !this.isMature(creation))
      .filter(({ key }) => fleet.managersOf(key).length === 0)
      .map((creation) => ({
        address: `a new ${creation.type}`,
        path: '',
        reason: `${creation.creator.name} made it less than scope.minAge ago; it is reported if it is still unmanaged at ${maturesAt(creation, this.context.environment.scope)}`,
      }));
  }

  async find(fleet: Fleet, redactor: Redactor): Promise<UnmanagedCandidate[]> {
    const { clouds, signal } = this.context;
    const candidates: UnmanagedCandidate[] = [];
    for (const creation of this.creations.filter((creation) => this.isMature(creation))) {
      const { id, key, type, name, ended, feed } = creation;
      const address = redactor.text(id);
      const ending = fleet.managersOf(key).length ? 'imported' : ended && ENDINGS[ended.as];
      if (ending) {
        candidates.push({ address, ended: ending });
        continue;
      }
      const feeds = clouds.find((cloud) => cloud.name === cloudOfFeed(feed))?.feeds;
      const presence = (await feeds?.probe(creation, signal)) ?? 'unknown';
      const values = isThere(creation, presence) ? await feeds?.describe(creation, signal) : undefined;
      const finding = (isImporting: boolean): Finding =>
        unmanagedFinding(creation, { presence, isImporting, values }, redactor, CLOUD_RULES);
      candidates.push(
        isThere(creation, presence)
          ? { key: redactor.text(key), target: { id: address, type, name: redactor.text(name), feed }, finding }
          : { address, ended: presence === 'gone' ? 'gone' : 'unwatched' },
      );
    }
    return candidates;
  }

  private isMature(creation: Creation): boolean {
    return creation.announced || maturesAt(creation, this.context.environment.scope) <= this.now;
  }
}
