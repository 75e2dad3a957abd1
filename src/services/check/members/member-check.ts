import type { ManagedElsewhere } from '../../../domain/cases/state.js';
import type { CheckFailure } from '../../../domain/errors.js';
import type { Fleet } from '../../../domain/estate/resource-index.js';
import type { NamedResource, RefreshedState, Tracked } from '../../../domain/estate/tracked.js';
import type { Report } from '../../../domain/findings/report.js';
import type { Json } from '../../../domain/json.js';
import type { ParentCollection } from '../../../domain/members/member.js';
import { EMPTY_MEMORY, type MemberLists, type MemberMemory } from '../../../domain/members/memory.js';
import { listNonFindings, summariseMembers, type MemberOutcome } from '../../../domain/members/outcome.js';
import { Owners } from '../../../domain/members/owners.js';
import { judgeListings, remember, type RecallContext } from '../../../domain/members/recall.js';
import { refreshedAttributes } from '../../../domain/members/refresh-only.js';
import { MemberReview } from '../../../domain/members/review.js';
import { isParent, refreshedCollections } from '../../../domain/members/subtract.js';
import type { Analysis } from '../../../domain/plan/analyse.js';
import { exactText, meaningText } from '../../../domain/plan/meaning.js';
import type { Plan } from '../../../domain/plan/plan.js';
import { instant } from '../../../domain/time.js';
import { skipUnreadable } from '../../../infra/store/parse.js';
import { CLOUD_RULES } from '../../../modules/clouds/index.js';
import type { CheckContext } from '../context.js';
import { awaitsLog, sortCandidates, type ReportedElsewhere } from './sort.js';
import { settleUnsure } from './unsure.js';

/** A plan whose JSON has been read. */
export interface ReadPlan {
  /** Undefined for an engine that has no state. */
  plan: Plan | undefined;
  analysis: Analysis;
  tracked: Tracked[];
}

function withLists(report: Report, { members, notChecked, suppressed, ...lists }: MemberLists): Report {
  return {
    ...report,
    ...lists,
    suppressed: [...report.suppressed, ...suppressed],
    coverage: { ...report.coverage, members, notChecked },
  };
}

/**
 * Everything live that can change what a check says about members, read from the saved plan's own state. While it stays
 * the same, so does the report, and `show` is not needed. It is not redacted.
 */
function liveFingerprint(
  { resources, lineage, serial }: RefreshedState,
  listed: ParentCollection[],
  others: Fleet,
): string {
  const parents = resources.filter(isParent);
  const owners = new Owners(resources, CLOUD_RULES, (key) => others.managersOf(key));
  const lines = [...refreshedCollections(parents, CLOUD_RULES), ...listed].flatMap((collection) => {
    const isElsewhere = (key: string): boolean => owners.elsewhere(key, collection, collection.parent).length > 0;
    const unowned = collection.members.filter(({ key }) => owners.inState(key).length === 0);
    return [
      `${collection.key} ${collection.notChecked ?? ''} ${collection.members.length}`,
      ...unowned.map(
        ({ key, value }) => `${key} ${exactText(value)} ${String(isElsewhere(key) || isElsewhere(collection.key))}`,
      ),
    ];
  });
  const changed = refreshedAttributes(parents, CLOUD_RULES).map(
    ({ resource, attribute, live }) => `${resource.address} ${attribute} ${exactText(live)}`,
  );
  return [`${lineage} ${serial}`, ...lines.sort(), ...changed].join('\n');
}

/** The part of a check that looks for what no plan shows: the live members that nobody declared. */
export class MemberCheck {
  private constructor(
    private readonly context: CheckContext,
    private readonly others: Fleet,
    private readonly memory: MemberMemory | undefined,
    private readonly refreshed: RefreshedState | undefined,
  ) {}

  static async begin(
    context: CheckContext,
    others: Fleet,
    refreshed: RefreshedState | undefined,
  ): Promise<MemberCheck> {
    return new MemberCheck(context, others, await context.store.members(context.environment.name), refreshed);
  }

  /** For a plan that exited 0. Returns undefined where only the plan's JSON can show that the estate is clean. */
  async withoutPlan(report: Report, usesCloud: boolean): Promise<Report | undefined> {
    const { refreshed, memory, context } = this;
    if (!refreshed) return undefined;
    const isPlain = !usesCloud && Object.keys(memory?.members ?? {}).length === 0;
    if (isPlain && refreshedAttributes(refreshed.resources, CLOUD_RULES).length === 0) {
      if (!memory) await context.store.saveMembers(context.environment.name, EMPTY_MEMORY);
      return report;
    }
    if (!memory?.clean) return undefined;
    const named = await Promise.all(
      context.clouds.map((cloud) => cloud.nameResources(refreshed.resources, context.signal)),
    );
    const listed = await this.list(named);
    // An earlier release kept a clean result after an outage too, and did not record what it had listed.
    const recorded = new Set(memory.listed);
    const isRecorded = ({ key, notChecked, failure }: ParentCollection): boolean =>
      notChecked ? failure !== 'outage' : recorded.has(context.keyedHash(key));
    const isSame = listed.every(isRecorded) && this.fingerprint(named.flat(), listed) === memory.clean.fingerprint;
    return isSame ? withLists(report, memory.clean.lists) : undefined;
  }

  /** `named` has each cloud's resources, in the order of the clouds. `ifClean` is to be thrown if the check finds nothing. */
  async withPlan(
    { analysis, tracked }: ReadPlan,
    named: NamedResource[][],
    reportedElsewhere: ReportedElsewhere,
  ): Promise<{ report: Report; outcome: MemberOutcome; ifClean?: CheckFailure }> {
    const { context, memory } = this;
    const { store, environment, keyedHash, order } = context;
    const listed = await this.list(named);
    const hasAttributes = Object.values(memory?.members ?? {}).some(({ earlier }) => earlier);
    const review = new MemberReview({
      analysis,
      state: withNames(tracked, named.flat()),
      rules: CLOUD_RULES,
      keyedHash,
      listed,
      managersElsewhere: (key) => this.others.managersOf(key),
      rememberedValue: hasAttributes ? (key, live) => this.rememberedValue(key, live) : undefined,
    });
    const answers = await settleUnsure(review, memory ?? EMPTY_MEMORY, context);
    const { exempt, decisions } = await this.readDecisions();
    const last = order.lastCompared
      ? await store.findReport({ ...order, checkId: order.lastCompared }).catch(skipUnreadable)
      : undefined;
    const past: RecallContext = {
      review,
      keyedHash,
      memory,
      now: instant(Date.now()),
      comparedAt: last?.check.startedAt,
      lookback: environment.lookback,
      principals: keyedHash(JSON.stringify(environment.principals)),
      forgotten: context.root.forgotten,
    };
    const listings = judgeListings(listed, past);
    if (listings.failure && listings.isDecisive) throw listings.failure;
    const sorted = await sortCandidates(
      { ...past, reportedElsewhere, decisions, redactor: analysis.redactor },
      context,
    );
    const outcome = summariseMembers(sorted, review, keyedHash);
    const report = review.reportWith(outcome.findings);
    const lists = { ...listNonFindings(sorted, review), refreshOnly: report.refreshOnly };

    const isFinal =
      !listings.failure && sorted.unsure.length === 0 && !sorted.judged.some(({ known }) => awaitsLog(known));
    const fingerprint = report.verdict === 'clean' && isFinal ? this.fingerprint(named.flat(), listed) : undefined;
    const remembered = remember([...sorted.leftToOthers, ...sorted.judged], past);
    const clean = fingerprint ? { fingerprint, lists } : undefined;
    await store.saveMembers(environment.name, { ...remembered, ...answers, listed: listings.listed, exempt, clean });
    return { report: withLists(report, lists), outcome, ifClean: listings.failure };
  }

  private async list(named: NamedResource[][]): Promise<ParentCollection[]> {
    const { clouds, signal, progress } = this.context;
    progress('listing rules, routes and policies');
    const listings = clouds.map((cloud, index) => cloud.listMembers(named[index]?.filter(isParent) ?? [], signal));
    return (await Promise.all(listings)).flat();
  }

  private fingerprint(named: NamedResource[], listed: ParentCollection[]): string | undefined {
    const { refreshed, context } = this;
    if (!refreshed) return undefined;
    const accounts = new Map(named.map(({ address, account }) => [address, account]));
    const resources = refreshed.resources.map((resource) => ({ ...resource, account: accounts.get(resource.address) }));
    const settings = JSON.stringify([
      context.inputs,
      context.environment.principals,
      context.order.managedElsewhere.map((decision) => decision.case),
    ]);
    return context.keyedHash(settings + liveFingerprint({ ...refreshed, resources }, listed, this.others));
  }

  private rememberedValue(key: string, live: Json): Json | undefined {
    const { keyedHash } = this.context;
    const earlier = this.memory?.members[keyedHash(key)]?.earlier;
    return earlier && (earlier.mark === keyedHash(meaningText(live)) ? live : earlier.value);
  }

  /** A decision covers the members that its case had, with the values that they had. Retention may remove that snapshot. */
  private async readDecisions(): Promise<{ exempt: MemberMemory['exempt']; decisions: Map<string, ManagedElsewhere> }> {
    const { store, order } = this.context;
    const exempt: MemberMemory['exempt'] = {};
    const decisions = new Map<string, ManagedElsewhere>();
    for (const decision of order.managedElsewhere) {
      const snapshot = decision.ledger ? await store.snapshot(decision.ledger).catch(skipUnreadable) : undefined;
      const approved =
        snapshot?.cases.find(({ id }) => id === decision.case)?.members.flatMap(({ marks }) => marks) ?? [];
      const marks = approved.length ? approved : (this.memory?.exempt[decision.case] ?? []);
      exempt[decision.case] = marks;
      for (const mark of marks) decisions.set(mark, decision);
    }
    return { exempt, decisions };
  }
}

/** The whole state, with the cloud's names wherever a cloud knows the resource. */
function withNames(state: Tracked[], named: NamedResource[]): Tracked[] {
  const byAddress = new Map(named.map((resource) => [`${resource.address} ${resource.deposed ?? ''}`, resource]));
  return state.map((resource) => byAddress.get(`${resource.address} ${resource.deposed ?? ''}`) ?? resource);
}
