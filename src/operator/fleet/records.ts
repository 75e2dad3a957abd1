import pLimit from 'p-limit';
import { initialState, type EnvironmentState } from '../../domain/cases/state.js';
import { messageOf } from '../../domain/errors.js';
import type { CheckRecord } from '../../domain/history/check-record.js';
import { unique } from '../../domain/lists.js';
import type { Store } from '../../infra/store/store.js';

export const PARALLEL_READS = 32;
export const RECENT_CHECKS = 20;

export interface EnvironmentRecord {
  state: EnvironmentState;
  /** Newest first. */
  recent: CheckRecord[];
  /** Why the store could not be read. The other fields then hold what was last known. */
  problem: string | null;
}

/** Keeps every environment's checkpoint in memory. One listing of the store shows which have changed. */
export class Records {
  private readonly records = new Map<string, EnvironmentRecord>();
  private readonly versions = new Map<string, string | undefined>();
  /** States that came straight from a workflow, and are newer than the saved checkpoint. */
  private readonly ahead = new WeakSet<EnvironmentState>();

  constructor(private readonly store: Store) {}

  names(): Iterable<string> {
    return this.records.keys();
  }

  get(name: string): EnvironmentRecord {
    return this.records.get(name) ?? { state: initialState(name), recent: [], problem: null };
  }

  async refresh(configured: Iterable<string>): Promise<void> {
    const versions = await this.store.checkpoints.revisions();
    const changed = unique([...configured, ...versions.keys()]).filter(
      (name) => this.records.get(name)?.problem !== null || this.versions.get(name) !== versions.get(name),
    );
    const limit = pLimit(PARALLEL_READS);
    await Promise.all(changed.map((name) => limit(() => this.read(name))));
    for (const name of changed) this.versions.set(name, versions.get(name));
  }

  async read(name: string): Promise<EnvironmentRecord> {
    try {
      const before = this.get(name).state;
      const saved = (await this.store.checkpoints.read(name)) ?? initialState(name);
      const recent = await this.readRecent(saved);
      const { state } = this.get(name);
      // In any other case, a lower revision means that the store was restored from a backup, so the saved state wins.
      const isBehind = state.revision > saved.revision && (this.ahead.has(state) || state !== before);
      this.records.set(name, isBehind ? { ...this.get(name), problem: null } : { state: saved, recent, problem: null });
    } catch (error) {
      this.records.set(name, { ...this.get(name), problem: messageOf(error) });
    }
    return this.get(name);
  }

  /** Takes a state straight from a workflow, so that a user sees their decision before the checkpoint is saved. */
  async learn(state: EnvironmentState): Promise<void> {
    const recent = await this.readRecent(state);
    if (state.revision <= this.get(state.environment).state.revision) return;
    this.ahead.add(state);
    this.records.set(state.environment, { state, recent, problem: null });
  }

  private async readRecent({ environment, lastCheck }: EnvironmentState): Promise<CheckRecord[]> {
    const { recent } = this.get(environment);
    if (recent[0]?.id === lastCheck?.id) return recent;
    return this.store.history.checks(environment, lastCheck?.number ?? 0, RECENT_CHECKS);
  }
}
