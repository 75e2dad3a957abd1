import type { Config } from '../../../config/schema.js';
import { Fleet, indexOf, type ResourceIndex } from '../../../domain/estate/resource-index.js';
import type { NamedResource } from '../../../domain/estate/tracked.js';
import type { Report } from '../../../domain/findings/report.js';
import { withImportsOf } from '../../../domain/fixes/imports.js';
import type { StatePoint } from '../../../domain/fixes/state-point.js';
import { fleetKeysOwnedBy } from '../../../domain/members/owners.js';
import type { Analysis } from '../../../domain/plan/analyse.js';
import { totalCost } from '../../../domain/price/total.js';
import type { KeyedHash } from '../../../domain/secrets/redactor.js';
import type { Checkout, Head } from '../../../infra/git/checkout.js';
import type { PlanFacts, Store } from '../../../infra/store/store.js';
import { CLOUD_RULES } from '../../../modules/clouds/index.js';
import { cloudsUsedBy, type Cloud } from '../../../ports/cloud.js';
import type { PreparedRoot } from '../../../ports/engine.js';
import type { Environment } from '../../../ports/environment.js';
import type { Job } from '../../job.js';
import { MemberCheck, type MemberCheckContext, type ReadPlan } from '../members/member-check.js';
import { ObjectCheck } from '../object-check.js';
import { gather, type UnmanagedCandidate } from './candidates.js';
import { withOrigins } from './origins.js';
import { withOwnersAndContents } from './ownership.js';
import { Bequests } from './pending-imports.js';
import { withCosts } from './pricing.js';
import { Unmanaged } from './unmanaged.js';

export interface EnrichmentContext extends Job {
  config: Config;
  environment: Environment;
  store: Store;
  keyedHash: KeyedHash;
  /** All of them, whether or not the root uses them. */
  clouds: Cloud[];
  checkout: Checkout;
  head: Head;
  root: PreparedRoot;
}

type Surveyed = { report: Report } & Pick<
  PlanFacts,
  'marks' | 'cleared' | 'targets' | 'members' | 'losses' | 'isOtherState'
>;

/** Part of an index's fingerprint. Raise it when an index gains keys, so that each is made again. */
const INDEX_VERSION = 2;

const keysOf = (sightings: UnmanagedCandidate[]): Set<string> =>
  new Set(sightings.flatMap((sighting) => ('key' in sighting ? sighting.key : [])));

/** What one check finds out beyond its plan: from the cloud, the repository's past and the other environments. */
export class FindingEnricher {
  /** The environments that report as undeclared what this one turns out to manage. */
  mistaken: string[] = [];

  private constructor(
    private readonly context: MemberCheckContext,
    private readonly fingerprint: string,
    private readonly indexes: ResourceIndex[],
    private readonly unmanaged: Unmanaged,
    private readonly bequests: Bequests,
    private readonly members: MemberCheck,
    readonly objects: ObjectCheck,
  ) {}

  /** `resources` is the same for two plans of the same resources. */
  static async begin(context: MemberCheckContext, resources: string): Promise<FindingEnricher> {
    const { store, config, environment, keyedHash, inputs } = context;
    const indexes = await store.estate.indexes(config.environments.keys());
    const refreshed = await context.session.refreshedState?.();
    return new FindingEnricher(
      context,
      keyedHash(`${INDEX_VERSION} ${inputs} ${resources}`),
      indexes,
      await Unmanaged.load(context),
      await Bequests.load(context),
      await MemberCheck.begin(context, new Fleet(indexes, keyedHash).without(environment.name), refreshed),
      await ObjectCheck.begin(context, refreshed),
    );
  }

  /**
   * For a plan that exited 0. Reading a plan costs as much as making it, so this gives the report without that, unless
   * reading it can change something.
   */
  async withoutPlan(clean: Report): Promise<Report | undefined> {
    const { ownIndex, indexes, context, unmanaged, keepsIndex } = this;
    const isAnyUnmanaged = unmanaged.isAnyDue || this.bequests.isAnyOpen;
    if (isAnyUnmanaged || (keepsIndex && ownIndex?.fingerprint !== this.fingerprint)) return undefined;
    if (!(await this.objects.withoutPlan(keepsIndex))) return undefined;
    const report = await this.members.withoutPlan(clean, keepsIndex);
    const claimedTwice = ownIndex && new Fleet(indexes, context.keyedHash).claimedTwice(ownIndex);
    return report && { ...report, claimedTwice, suppressed: [...report.suppressed, ...unmanaged.tooYoung] };
  }

  async withPlan(read: ReadPlan, state: StatePoint | undefined): Promise<Surveyed> {
    const { analysis, tracked } = read;
    const { context } = this;
    const { environment, keyedHash, clouds, signal, progress } = context;
    const { redactor } = analysis;
    if (analysis.report.verdict === 'unknown')
      return {
        report: analysis.report,
        marks: analysis.marks,
        cleared: {},
        targets: {},
        losses: [],
        isOtherState: false,
      };
    const named = new Map<Cloud, NamedResource[]>();
    for (const cloud of clouds) named.set(cloud, await cloud.nameResources(tracked, signal));
    const { losses, isOtherState, warnings } = await this.objects.withPlan(
      { ...analysis, plan: read.plan },
      state,
      named,
    );
    const resources = [...named.values()].flat();
    const index = this.indexOf(resources, analysis);
    const others = new Fleet(this.indexes, keyedHash).without(environment.name);
    const fleet = new Fleet([index, ...others.indexes], keyedHash);

    const watched = await this.unmanaged.find(fleet, redactor);
    const bequeathed = await this.bequests.find(fleet, analysis);
    const rivals = { watched: keysOf(watched), bequeathed: keysOf(bequeathed) };
    const { report, outcome: members } = await this.members.withPlan(read, [...named.values()], rivals);
    await this.saveIndex({ ...index, undeclared: members.fleetKeys }, others);
    const sightings = [
      ...watched.filter((sighting) => !('key' in sighting && members.handled.has(sighting.key))),
      ...bequeathed,
    ];
    const unmanaged = gather(sightings, resources, keyedHash);
    const targets = { ...unmanaged.targets, ...members.targets };

    progress('looking at what surrounds the findings');
    const all = [
      ...withImportsOf(report.findings, resources, targets, analysis.index, CLOUD_RULES),
      ...unmanaged.findings,
    ];
    const surrounded = await withOwnersAndContents(all, { ...context, analysis, named, others });
    const traced = await withOrigins(surrounded, analysis, context);
    const { prices } = context.config;
    const lists = prices.enabled ? clouds.map((cloud) => cloud.priceList(prices, context.store.estate.prices)) : [];
    const findings = await withCosts(traced, analysis.index, redactor, lists, signal);
    return {
      report: {
        ...report,
        verdict: findings.length ? 'drift' : report.verdict,
        findings,
        suppressed: [...report.suppressed, ...this.unmanaged.tooYoung],
        warnings: [...warnings, ...report.warnings],
        claimedTwice: fleet.claimedTwice(index),
        cost: totalCost(findings),
      },
      marks: { ...analysis.marks, ...unmanaged.marks, ...members.marks },
      cleared: unmanaged.cleared,
      targets,
      members: members.seen,
      losses,
      isOtherState,
    };
  }

  private get keepsIndex(): boolean {
    const { root, clouds } = this.context;
    return cloudsUsedBy(root, clouds).length > 0 || Boolean(this.ownIndex?.entries.length);
  }

  private get ownIndex(): ResourceIndex | undefined {
    return this.indexes.find(({ environment }) => environment === this.context.environment.name);
  }

  private indexOf(resources: NamedResource[], { index, redactor }: Analysis): ResourceIndex {
    const { environment, keyedHash } = this.context;
    return indexOf({ environment: environment.name, fingerprint: this.fingerprint }, resources, {
      keyedHash,
      address: index.shown,
      text: (text) => redactor.text(text),
      membersOf: (resource) => fleetKeysOwnedBy(resource, CLOUD_RULES),
    });
  }

  private async saveIndex(index: ResourceIndex, others: Fleet): Promise<void> {
    if (!this.keepsIndex) return;
    await this.context.store.estate.saveIndex(index);
    const told = this.ownIndex ? others.environmentsReporting(this.ownIndex) : [];
    this.mistaken = others.environmentsReporting(index).filter((name) => !told.includes(name));
  }
}
