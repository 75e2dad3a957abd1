import type { Fleet } from '../../../domain/estate/resource-index.js';
import {
  holdersOf,
  pendingImportFinding,
  type PendingImport,
  type PendingImports,
} from '../../../domain/fixes/imports.js';
import type { Analysis } from '../../../domain/plan/analyse.js';
import { liveEffects } from '../../../domain/risk/effects.js';
import { cloudOfFeed, type LogFeeds } from '../../../domain/watch/feed.js';
import { isExcluded } from '../../../domain/watch/scope.js';
import { CLOUD_RULES } from '../../../modules/clouds/index.js';
import type { EnrichmentContext } from '../context.js';
import type { UnmanagedCandidate } from './unmanaged.js';

/** What adoptions have left, and people have picked, for one environment to import. */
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

  async find(fleet: Fleet, { index, redactor }: Analysis): Promise<UnmanagedCandidate[]> {
    const candidates: UnmanagedCandidate[] = [];
    for (const [storeKey, pending] of this.pendingImports) {
      const { from } = pending;
      const before = JSON.stringify(pending);
      for (const item of pending.items) {
        const action = item.inside ? index.changes.get(item.inside)?.action : undefined;
        // It is offered for import only once its parent is safe. Otherwise one apply could import it and destroy the parent.
        const isEarly = item.inside
          ? action === undefined || action === 'delete' || action === 'forget'
          : holdersOf(fleet, item.after ?? item.key).some(
              ({ environment }) => 'environment' in from && environment === from.environment,
            );
        if (!item.ended && isEarly) continue;
        item.ended ??= holdersOf(fleet, item.key).length ? 'imported' : await this.findEnding(item);
        const { id, key, ended } = item;
        // The list that it was picked from knew none of this plan's secrets.
        const target = 'pick' in from ? { ...item, id: redactor.text(id), name: redactor.text(item.name) } : item;
        if (ended) {
          candidates.push({ address: target.id, ended });
          continue;
        }
        const values = 'pick' in from ? await this.feedsOf(item)?.describe(item, this.context.signal) : undefined;
        const effects = values === undefined ? {} : liveEffects(item.type, null, values, redactor, CLOUD_RULES);
        candidates.push({
          key: 'pick' in from ? redactor.text(key) : key,
          target,
          finding: (isImporting) => ({ ...pendingImportFinding(target, from, isImporting), ...effects }),
        });
      }
      if (JSON.stringify(pending) !== before) await this.context.store.estate.endPendingImports(storeKey, pending);
    }
    return candidates;
  }

  private feedsOf({ feed }: PendingImport): LogFeeds | undefined {
    return this.context.clouds.find(({ name }) => name === cloudOfFeed(feed))?.feeds;
  }

  private async findEnding(item: PendingImport): Promise<PendingImport['ended']> {
    const { environment, signal } = this.context;
    if (isExcluded(item, environment.scope)) return 'unwatched';
    const presence = await this.feedsOf(item)?.probe(item, signal);
    return presence === 'gone' ? 'gone' : presence === 'service-made' ? 'unwatched' : undefined;
  }
}
