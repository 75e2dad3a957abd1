import { Fleet } from '../../domain/estate/resource-index.js';
import type { NamedResource } from '../../domain/estate/tracked.js';
import type { Finding } from '../../domain/findings/finding.js';
import { expiredIgnores } from '../../domain/fixes/ignored-changes.js';
import { MemberReview } from '../../domain/members/review.js';
import type { Analysis } from '../../domain/plan/analyse.js';
import type { Side } from '../../domain/preview/preview.js';
import { totalCost } from '../../domain/price/cost.js';
import type { Instant } from '../../domain/time.js';
import { CLOUD_RULES, notCheckedIn } from '../../modules/clouds/index.js';
import type { Cloud } from '../../ports/cloud.js';
import type { EngineSession } from '../../ports/engine-session.js';
import type { PreparedRoot } from '../../ports/root.js';
import type { EnrichmentContext } from '../check/context.js';
import { withOwnersAndContents } from '../check/enrich/ownership.js';
import { withCosts } from '../check/enrich/pricing.js';
import { readMuter, type WorkFolder } from '../check/work-folder.js';

export interface SideContext extends Omit<EnrichmentContext, 'root'> {
  work: WorkFolder;
  now: Instant;
  /** Throws a `CheckFailure` if this code must not be planned. */
  admit: (root: PreparedRoot) => void;
}

/** A side, with the raw values that it was read from. */
export interface ReadSide extends Side, Pick<Analysis, 'index'> {
  root: PreparedRoot;
}

/**
 * A comparison that has been made but not yet read. Reading has to wait, because each side must hide the other's
 * secrets too.
 */
export interface Planned {
  exitCode: 0 | 2;
  read(secrets: string[]): Promise<ReadSide>;
  /** Like `read`, but with prices and with what each destroy would take. */
  readInFull(secrets: string[]): Promise<ReadSide>;
}

async function enrich(
  analysis: Analysis,
  named: Map<Cloud, NamedResource[]>,
  context: EnrichmentContext,
): Promise<Finding[]> {
  const { config, environment, store, keyedHash, clouds, signal } = context;
  const others = new Fleet(await store.estate.allIndexes(config.environments), keyedHash).without(environment.name);
  const findings = await withOwnersAndContents(analysis.report.findings, { ...context, analysis, named, others });
  const lists = config.prices.enabled ? clouds.map((cloud) => cloud.priceList(config.prices, store.estate.prices)) : [];
  return withCosts(findings, analysis.index, analysis.redactor, lists, signal);
}

/** Plans what the clone holds now. It takes no state lock, so it never makes an apply wait. */
export async function planSide(session: EngineSession, context: SideContext): Promise<Planned> {
  const { work, environment, now, keyedHash, clouds, signal } = context;
  const root = await session.prepare();
  context.admit(root);
  const muter = await readMuter(work.checkout.folder, environment.directory, now);
  const identities = await work.examineIdentities(root);
  const { exitCode } = await session.plan({ withoutLock: true });
  const comparison = await session.show();
  const tracked = await session.tracked(comparison);

  const analysed = async (otherSecrets: string[]): Promise<Analysis> => {
    const analysis = await session.analyse(comparison, { keyedHash, muter, otherSecrets, codeUnchanged: false });
    // A ref can bring two declarations into conflict. Undeclared members are the estate's, and a check reports them.
    return {
      ...analysis,
      report: new MemberReview({ analysis, state: tracked, rules: CLOUD_RULES, keyedHash }).reportWith([]),
    };
  };
  const sideOf = (analysis: Analysis, findings = analysis.report.findings): ReadSide => {
    const { report, index, evaluated, ignoresCase, elementMarks: marks = analysis.marks } = analysis;
    const unchecked = [...identities.flatMap(({ notChecked }) => notChecked), ...notCheckedIn(root.providers)].map(
      (what) => `Not checked: ${what}.`,
    );
    const warnings = [...root.warnings, ...expiredIgnores(root.ignoredChanges, now), ...unchecked, ...report.warnings];
    const whole = { ...report, findings, cost: totalCost(findings), warnings, identities };
    return { marks, evaluated, ignoresCase, report: whole, index, root };
  };
  return {
    exitCode,
    read: async (secrets) => sideOf(await analysed(secrets)),
    async readInFull(secrets) {
      const analysis = await analysed(secrets);
      const named = new Map<Cloud, NamedResource[]>();
      for (const cloud of clouds) named.set(cloud, await cloud.nameResources(tracked, signal));
      return sideOf(analysis, await enrich(analysis, named, { ...context, root }));
    },
  };
}
