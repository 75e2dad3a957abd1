import type { Fleet } from '../../../domain/estate/resource-index.js';
import {
  holdersOf,
  pendingImportFinding,
  type PendingImport,
  type PendingImports,
} from '../../../domain/fixes/imports.js';
import type { Analysis } from '../../../domain/plan/analyse.js';
import { cloudOfFeed } from '../../../domain/watch/feed.js';
import { isExcluded } from '../../../domain/watch/scope.js';
import type { UnmanagedCandidate } from './candidates.js';
import type { EnrichmentContext } from './enricher.js';

/** What adoptions have left for one environment to import. */
export class Bequests {
  private constructor(
    private readonly context: EnrichmentContext,
    private readonly bequests: Map<string, PendingImports>,
  ) {}

  static async load(context: EnrichmentContext): Promise<Bequests> {
    return new Bequests(context, await context.store.estate.bequests(context.environment.name));
  }

  get isAnyOpen(): boolean {
    return [...this.bequests.values()].some(({ items }) => items.some(({ ended }) => !ended));
  }

  async find(fleet: Fleet, { index }: Analysis): Promise<UnmanagedCandidate[]> {
    const sightings: UnmanagedCandidate[] = [];
    for (const [storeKey, bequest] of this.bequests) {
      const before = JSON.stringify(bequest);
      for (const item of bequest.items) {
        const action = item.inside ? index.changes.get(item.inside)?.action : undefined;
        // Imported any sooner, it would be in this state while a plan could still destroy it.
        const isEarly = item.inside
          ? action === undefined || action === 'delete' || action === 'forget'
          : holdersOf(fleet, item.after ?? item.key).some(
              ({ environment }) => environment === bequest.from.environment,
            );
        if (!item.ended && isEarly) continue;
        item.ended ??= holdersOf(fleet, item.key).length ? 'imported' : await this.endOf(item);
        const { id, key, ended } = item;
        sightings.push(
          ended
            ? { address: id, ended }
            : { key, target: item, finding: (isImporting) => pendingImportFinding(item, bequest.from, isImporting) },
        );
      }
      if (JSON.stringify(bequest) !== before) await this.context.store.estate.endHeirlooms(storeKey, bequest);
    }
    return sightings;
  }

  private async endOf(item: PendingImport): Promise<PendingImport['ended']> {
    const { clouds, environment, signal } = this.context;
    if (isExcluded(item, environment.scope)) return 'unwatched';
    const presence = await clouds.find(({ name }) => name === cloudOfFeed(item.feed))?.feeds.probe(item, signal);
    return presence === 'gone' ? 'gone' : presence === 'service-made' ? 'unwatched' : undefined;
  }
}
