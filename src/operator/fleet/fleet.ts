import { LiveConfig } from '../../config/live-config.js';
import type { Config } from '../../config/schema.js';
import type { EnvironmentState } from '../../domain/cases/state.js';
import { messageOf } from '../../domain/errors.js';
import { instant, MINUTE, SECOND, type Instant } from '../../domain/time.js';
import { listProblems } from '../../infra/store/damage.js';
import { NO_TEMPORAL, temporalFaultIn } from '../../infra/temporal/health.js';
import { describeCurrentStep } from '../check.js';
import { StoreFailure } from '../../ports/store.js';
import type { Operator } from '../operator.js';
import { sortByUrgency } from '../standing.js';
import { NO_WORKER } from '../troubles.js';
import { Records } from './records.js';
import { buildRow, type FleetConditions, type FleetRow } from './row.js';
import { hasAnyWorker, readTemporalHealth, TEMPORAL_WAIT } from './temporal-health.js';

const SHORTEST_PAUSE = SECOND;
const LONGEST_PAUSE = 5 * SECOND;
/** The background refresh stops when there has been no request for this long. */
const IDLE_TIMEOUT = 2 * MINUTE;
/** A request never gets a snapshot that is older than this. It waits for a new snapshot instead. */
const OLDEST_SNAPSHOT = 15 * SECOND;

export interface FleetSnapshot extends FleetConditions {
  at: Instant;
  config: Config;
  /** The most urgent first. */
  rows: FleetRow[];
  /** Every environment's name, including those that were removed from the configuration with no open case. */
  names: string[];
  /** Why the store cannot be read. It is among `problems` too. */
  storeProblem: string | null;
}

export interface EnvironmentView {
  state: EnvironmentState;
  row: FleetRow;
  /** What the running check is doing. */
  step: string | null;
}

/**
 * Keeps the status of every environment in memory while the console is in use, so that a request need not read each
 * one.
 */
export class Fleet {
  readonly records: Records;
  private readonly live: LiveConfig;
  private latest: FleetSnapshot | undefined;
  private refreshing: Promise<FleetSnapshot> | undefined;
  private timer: NodeJS.Timeout | undefined;
  private askedAt = 0;
  private isStoreConfirmed = false;
  private loggedFault: string | undefined;

  constructor(
    private readonly operator: Operator,
    private readonly logError: (message: string) => void,
  ) {
    this.records = new Records(operator.store);
    this.live = new LiveConfig(operator.config, operator.store.roots, (problem) => {
      logError(`The console keeps the last good configuration: ${problem}`);
    });
  }

  async current(): Promise<FleetSnapshot> {
    this.askedAt = Date.now();
    return this.latest && this.askedAt - Date.parse(this.latest.at) < OLDEST_SNAPSHOT ? this.latest : this.refresh();
  }

  refresh(): Promise<FleetSnapshot> {
    clearTimeout(this.timer);
    const startedAt = Date.now();
    this.refreshing ??= this.read().finally(() => {
      this.refreshing = undefined;
      if (Date.now() - this.askedAt > IDLE_TIMEOUT) return;
      // A large fleet is refreshed less often, so that refreshing stays a small part of the process's time.
      const pause = Math.min(Math.max(SHORTEST_PAUSE, 10 * (Date.now() - startedAt)), LONGEST_PAUSE);
      // If a background refresh fails, the snapshot ages, and the next request refreshes it and gets the error.
      this.timer = setTimeout(() => void this.refresh().catch(() => undefined), pause).unref();
    });
    return this.refreshing;
  }

  /** One environment, with its checkpoint freshly read. */
  async environment(snapshot: FleetSnapshot, name: string): Promise<EnvironmentView> {
    const record = await this.records.read(name);
    const row = buildRow(record, snapshot, Date.now());
    return { state: record.state, row, step: row.checking === null ? null : await this.currentStep(name) };
  }

  async stop(): Promise<void> {
    this.askedAt = 0;
    clearTimeout(this.timer);
    await this.refreshing?.catch(() => undefined);
  }

  private async currentStep(name: string): Promise<string | null> {
    const running = await this.operator.client
      .withDeadline(Date.now() + TEMPORAL_WAIT, () => this.operator.runningWorkflow(name))
      .catch(() => undefined);
    return (running && describeCurrentStep(running)) ?? null;
  }

  private async readStore({ environments }: Config): Promise<Pick<FleetConditions, 'failingChannels' | 'damaged'>> {
    const { outbox, damage } = this.operator.store;
    await this.records.refresh(environments.keys());
    const [failingChannels, damaged] = await Promise.all([outbox.failingChannels(), damage.current()]);
    return { failingChannels, damaged };
  }

  /** Makes sure that this is the workers' store. Clean checks in another store say nothing about this fleet. */
  private async confirmStore(): Promise<void> {
    if (!this.isStoreConfirmed) await this.operator.requireOwnStore();
    this.isStoreConfirmed = true;
  }

  /** Pages get plain words. gRPC's own go to the log, once for each outage. */
  private describeOutage(error: unknown): string {
    const fault = temporalFaultIn(error);
    const words = fault?.message ?? NO_TEMPORAL;
    if (words !== this.loggedFault) this.logError(`${words} ${messageOf(fault?.cause ?? error)}`);
    this.loggedFault = words;
    return `${words} Until that is fixed, no decision can be recorded, and it is not known whether checks run.`;
  }

  /**
   * If Temporal or the store cannot be read, every environment gets that as a problem, so none keeps showing as clean.
   */
  private async read(): Promise<FleetSnapshot> {
    const config = await this.live.current();
    const operator = this.operator.withConfig(config);
    const problems: string[] = [];
    const storeProblems: string[] = [];
    const temporalFailed = (error: unknown): null => {
      problems.push(this.describeOutage(error));
      return null;
    };
    const storeFailed = (error: unknown): null => {
      storeProblems.push(
        error instanceof StoreFailure ? error.message : `The store cannot be read: ${messageOf(error)}`,
      );
      return null;
    };
    const [temporal, stored] = await Promise.all([
      readTemporalHealth(operator, this.latest?.temporal ?? null).catch(temporalFailed),
      this.readStore(config).catch(storeFailed),
    ]);
    if (temporal) {
      this.loggedFault = undefined;
      await this.confirmStore().catch((error: unknown) =>
        (temporalFaultIn(error) ? temporalFailed : storeFailed)(error),
      );
    }
    const [storeProblem = null] = storeProblems;
    if (storeProblem) problems.push(storeProblem);
    if (temporal && !hasAnyWorker(temporal)) problems.push(NO_WORKER);
    problems.push(...listProblems(stored?.damaged ?? [], undefined));

    const conditions = { operator, temporal, problems, failingChannels: new Set<string>(), ...stored };
    const now = Date.now();
    const names = [...new Set([...config.environments.keys(), ...this.records.names()])].sort();
    const rows = names
      .map((name) => buildRow(this.records.get(name), conditions, now))
      .filter(({ environment, waiting }) => waiting !== null || config.environments.has(environment));
    this.latest = { ...conditions, at: instant(now), config, names, storeProblem, rows: sortByUrgency(rows) };
    return this.latest;
  }
}
