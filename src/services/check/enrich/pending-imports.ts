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
import type { EnrichmentContext } from '../context.js';
import type { UnmanagedCandidate } from './unmanaged.js';

/** What adoptions have left for one environment to import. */
export class LeftByAdoptions {
  private constructor(
    private readonly context: EnrichmentContext,
    private readonly pendingImports: Map<string, PendingImports>,
  ) {}

  static async load(context: EnrichmentContext): Promise<LeftByAdoptions> {
    return new LeftByAdoptions(context, await context.store.estate.pendingImports(context.environment.name));
  }

  get isAnyOpen(): boolean {
    return [...this.pendingImports.values()].some(({ items }) => items.some(({ ended }) => !ended));
  }

  async find(fleet: Fleet, { index }: Analysis): Promise<UnmanagedCandidate[]> {
    const candidates: UnmanagedCandidate[] = [];
    for (const [storeKey, pending] of this.pendingImports) {
      const before = JSON.stringify(pending);
      for (const item of pending.items) {
        const action = item.inside ? index.changes.get(item.inside)?.action : undefined;
        // It is offered for import only once its parent is safe. Otherwise one apply could import it and destroy the parent.
        const isEarly = item.inside
          ? action === undefined || action === 'delete' || action === 'forget'
          : holdersOf(fleet, item.after ?? item.key).some(
              ({ environment }) => environment === pending.from.environment,
            );
        if (!item.ended && isEarly) continue;
        item.ended ??= holdersOf(fleet, item.key).length ? 'imported' : await this.findEnding(item);
        const { id, key, ended } = item;
        candidates.push(
          ended
            ? { address: id, ended }
            : { key, target: item, finding: (isImporting) => pendingImportFinding(item, pending.from, isImporting) },
        );
      }
      if (JSON.stringify(pending) !== before) await this.context.store.estate.endPendingImports(storeKey, pending);
    }
    return candidates;
  }

  private async findEnding(item: PendingImport): Promise<PendingImport['ended']> {
    const { clouds, environment, signal } = this.context;
    if (isExcluded(item, environment.scope)) return 'unwatched';
    const presence = await clouds.find(({ name }) => name === cloudOfFeed(item.feed))?.feeds.probe(item, signal);
    return presence === 'gone' ? 'gone' : presence === 'service-made' ? 'unwatched' : undefined;
  }
}
