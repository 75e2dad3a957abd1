import { messageOf } from '../../../domain/errors.js';
import type { Origin } from '../../../domain/estate/facts.js';
import {
  Fleet,
  INDEX_VERSION,
  indexOf,
  type IndexSet,
  type ResourceIndex,
} from '../../../domain/estate/resource-index.js';
import type { NamedResource } from '../../../domain/estate/tracked.js';
import { findingKey, type EnrichedFinding } from '../../../domain/findings/finding.js';
import type { Report } from '../../../domain/findings/report.js';
import { withImportsOf } from '../../../domain/fixes/imports.js';
import type { StatePoint } from '../../../domain/fixes/state-point.js';
import { fleetKeysOwnedBy } from '../../../domain/members/owners.js';
import type { Analysis } from '../../../domain/plan/analyse.js';
import { totalCost } from '../../../domain/price/cost.js';
import { cutText } from '../../../domain/text.js';
import type { PlanFacts } from '../../../infra/store/document-types.js';
import { CLOUD_RULES } from '../../../modules/clouds/index.js';
import { loadEngine } from '../../../modules/engines/index.js';
import { cloudsUsedBy } from '../../../ports/cloud.js';
import { nameInClouds, type NamedInClouds } from '../../presence.js';
import type { CheckContext, EnrichmentContext } from '../context.js';
import { MemberCheck, type ReadPlan } from '../members/member-check.js';
import { ObjectCheck } from '../object-check.js';
import { withOwnersAndContents } from './ownership.js';
import { LeftByAdoptions } from './pending-imports.js';
import { withCosts } from './pricing.js';
import { gatherCandidates, Unmanaged, type UnmanagedCandidate } from './unmanaged.js';

type Enriched = { report: Report } & Pick<
  PlanFacts,
  'marks' | 'cleared' | 'targets' | 'members' | 'losses' | 'isOtherState'
>;

const keysOf = (candidates: UnmanagedCandidate[]): Set<string> =>
  new Set(candidates.flatMap((candidate) => ('key' in candidate ? candidate.key : [])));

/** What one check finds out beyond its plan: from the cloud, the repository's past and the other environments. */
export class FindingEnricher {
  /** The environments that report a member as undeclared, which this environment turns out to manage. */
  environmentsToRecheck: string[] = [];

  private constructor(
    private readonly context: CheckContext,
    private readonly fingerprint: string,
    private readonly indexes: IndexSet,
    private readonly unmanaged: Unmanaged,
    private readonly pendingImports: LeftByAdoptions,
    private readonly members: MemberCheck,
    readonly objects: ObjectCheck,
  ) {}

  /** `resources` is a text that is the same for any two plans of the same resources. */
  static async begin(context: CheckContext, resources: string): Promise<FindingEnricher> {
    const { store, config, environment, keyedHash, inputs } = context;
    const indexes = await store.estate.allIndexes(config.environments);
    const refreshed = await context.session.refreshedState?.();
    return new FindingEnricher(
      context,
      keyedHash(`${INDEX_VERSION} ${inputs} ${resources}`),
      indexes,
      await Unmanaged.load(context),
      await LeftByAdoptions.load(context),
      await MemberCheck.begin(context, new Fleet(indexes, keyedHash).without(environment.name), refreshed),
      await ObjectCheck.begin(context, refreshed),
    );
  }

  /**
   * For a plan that exited 0. Reading a plan's JSON costs as much as making the plan, so this returns the report without
   * reading it. Returns undefined if reading it could change the report.
   */
  async withoutPlan(clean: Report): Promise<Report | undefined> {
    const { ownIndex, indexes, context, unmanaged, keepsIndex } = this;
    const isAnyUnmanaged = unmanaged.isAnyDue || this.pendingImports.isAnyOpen;
    if (isAnyUnmanaged || (keepsIndex && ownIndex?.fingerprint !== this.fingerprint)) return undefined;
    const objects = await this.objects.listWithoutPlan(keepsIndex);
    const report = objects && (await this.members.withoutPlan(clean, keepsIndex));
    if (!objects || !report) return undefined;
    await this.objects.save(objects);
    const fleet = new Fleet(indexes, context.keyedHash);
    const claimedTwice = ownIndex && fleet.claimedTwice(ownIndex);
    return { ...report, claimedTwice, suppressed: [...report.suppressed, ...unmanaged.tooYoung(fleet)] };
  }

  async withPlan(read: ReadPlan, state: StatePoint | undefined): Promise<Enriched> {
    const { analysis, tracked } = read;
    const { context } = this;
    const { environment, keyedHash, clouds, signal } = context;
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
    const named = await nameInClouds(tracked, clouds, signal);
    const { losses, isOtherState, warnings } = await this.objects.withPlan(
      { ...analysis, plan: read.plan },
      state,
      named,
    );
    const resources = [...named.values()].flat();
    const index = this.buildIndex(resources, analysis);
    const others = new Fleet(this.indexes, keyedHash).without(environment.name);
    const fleet = others.with(index);

    const watched = await this.unmanaged.find(fleet, redactor);
    const leftToImport = await this.pendingImports.find(fleet, analysis);
    const reportedElsewhere = { watched: keysOf(watched), leftToImport: keysOf(leftToImport) };
    const {
      report,
      outcome: members,
      ifClean,
    } = await this.members.withPlan(read, [...named.values()], reportedElsewhere);
    await this.saveIndex({ ...index, undeclared: members.fleetKeys }, others);
    const candidates = [
      ...watched.filter((candidate) => !('key' in candidate && members.handled.has(candidate.key))),
      ...leftToImport,
    ];
    const unmanaged = gatherCandidates(candidates, resources, keyedHash);
    const targets = { ...unmanaged.targets, ...members.targets };

    const all = [
      ...withImportsOf(report.findings, resources, targets, analysis.index, CLOUD_RULES),
      ...unmanaged.findings,
    ];
    if (ifClean && all.length === 0) throw ifClean;
    const findings = await this.enrich(all, analysis, named, others);
    return {
      report: {
        ...report,
        verdict: findings.length ? 'drift' : report.verdict,
        findings,
        suppressed: [...report.suppressed, ...this.unmanaged.tooYoung(fleet)],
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

  private async enrich(
    findings: EnrichedFinding[],
    analysis: Analysis,
    named: NamedInClouds,
    others: Fleet,
  ): Promise<EnrichedFinding[]> {
    const { context } = this;
    const {
      config: { prices },
      store,
      clouds,
      signal,
      progress,
    } = context;
    progress('looking up owners, contents, commits and prices');
    const owned = await withOwnersAndContents(findings, { ...context, analysis, named, others });
    const traced = await withOrigins(owned, analysis, context);
    const lists = prices.enabled ? clouds.map((cloud) => cloud.priceList(prices, store.estate.prices)) : [];
    return withCosts(traced, analysis.index, analysis.redactor, lists, signal);
  }

  private get keepsIndex(): boolean {
    const { root, clouds } = this.context;
    return cloudsUsedBy(root, clouds).length > 0 || Boolean(this.ownIndex?.entries.length);
  }

  private get ownIndex(): ResourceIndex | undefined {
    return this.indexes.byEnvironment.get(this.context.environment.name);
  }

  private buildIndex(resources: NamedResource[], { index, redactor, report }: Analysis): ResourceIndex {
    const { environment, keyedHash } = this.context;
    const isPartial = report.coverage.shortCircuited.length > 0 || undefined;
    return indexOf({ environment: environment.name, fingerprint: this.fingerprint, isPartial }, resources, {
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
    this.environmentsToRecheck = others.environmentsReporting(index).filter((name) => !told.includes(name));
  }
}

const LONGEST_SUBJECT = 200;

/** Names the commit that dropped each orphan from the code. */
export async function withOrigins(
  findings: EnrichedFinding[],
  { index, redactor }: Analysis,
  { environment, checkout, head, root, signal }: EnrichmentContext,
): Promise<EnrichedFinding[]> {
  const rawAddress = (finding: EnrichedFinding): string =>
    index.changes.get(findingKey(finding))?.address ?? finding.address;
  const orphans = findings.filter(({ cause }) => cause === 'orphaned');
  const { findOrigins } = await loadEngine(environment.engine);
  if (orphans.length === 0 || !findOrigins) return findings;
  const wanted = [...index.changes.values()].filter(({ after }) => after !== null).map(({ address }) => address);
  const repository = { top: checkout.folder, root, history: checkout.historyUpTo(head) };
  const origins = await findOrigins(orphans.map(rawAddress), wanted, repository).catch((error: unknown) => {
    signal.throwIfAborted();
    return redactor.text(messageOf(error));
  });

  const originOf = (finding: EnrichedFinding): Origin | undefined => {
    if (typeof origins === 'string') return { status: 'not-checked', note: origins };
    const origin = origins.get(rawAddress(finding));
    if (!origin || 'note' in origin) return origin;
    return { ...origin, subject: cutText(redactor.text(origin.subject), LONGEST_SUBJECT) };
  };
  return findings.map((finding) =>
    finding.cause === 'orphaned' ? { ...finding, origin: originOf(finding) } : finding,
  );
}
