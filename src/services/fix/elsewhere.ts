import { firstRefusal } from '../../domain/cases/checks.js';
import type { Finding } from '../../domain/findings/finding.js';
import { elsewhereCheck, judgeImpact } from '../../domain/fixes/elsewhere.js';
import type { Fix, FixSummary } from '../../domain/fixes/fix.js';
import { patchAt, SECRET_IN_PATCH } from '../../domain/fixes/patch.js';
import type { Effect } from '../../domain/fixes/proof.js';
import { summaryOf } from '../../domain/fixes/summary.js';
import type { Impact, ImpactSummary, Proposal, Reached } from '../../domain/impact/impact.js';
import { unique } from '../../domain/lists.js';
import { listSome } from '../../domain/text.js';
import { CLOUD_RULES } from '../../modules/clouds/index.js';
import type { Dependencies } from '../dependencies.js';
import { identifyRepository, routeToQueues, type Reach, type ReachContext } from '../impact/reach.js';

/** A fix that has passed in its own environment, with what is needed to judge its plans in the others. Not redacted. */
export interface FixProposal extends Proposal {
  effect: Effect;
  /** Set if it was approved for all environments. */
  forAll?: true;
  changedFiles: string[];
  findings: Finding[];
  /** The positions of the patches that hold none of its own environment's secrets. */
  safePatches: number[];
}

export type FixChange = Omit<FixProposal, 'name' | 'repository' | 'branch'>;

/** The other environments that have to plan a fix before it is proven. */
export interface PendingReach {
  /** The store key of its `FixProposal`. */
  proposal: string;
  reached: Reached[];
}

export interface ConcludeOrder {
  /** The store keys of the fix and of its `FixProposal`. */
  record: string;
  proposal: string;
  impacts: ImpactSummary[];
}

/**
 * If a proven fix reaches other environments, this takes back the outcome, and the patch, which may hold their
 * secrets, until `concludeFix` has their plans.
 */
export async function holdForOthers(
  dependencies: Dependencies,
  fix: Fix,
  change: FixChange,
  reach: Reach,
  { config, environment, branch }: ReachContext,
): Promise<{ proposal: FixProposal; reached: Reached[] } | undefined> {
  const later = reach.onOtherBranches.map(({ name }) => name);
  if (later.length)
    fix.notes.push(`It was not planned in ${listSome(later)}, where another branch of the same files is deployed.`);
  const reached = await routeToQueues(dependencies, config, environment.name, reach);
  if (reached.length === 0) {
    fix.checks.push(elsewhereCheck([], change.forAll));
    return undefined;
  }
  const problem = `it has not been planned in ${listSome(reached.map((reached) => reached.environment))}, which its files reach`;
  Object.assign(fix, { outcome: 'failed', problem, patch: null, isBare: undefined });
  return {
    reached,
    proposal: { ...change, name: fix.branch, repository: await identifyRepository(environment), branch },
  };
}

function concluded(held: Fix, proposal: FixProposal, impacts: Impact[]): Fix {
  const { findings, effect, forAll, patches, safePatches, changedFiles } = proposal;
  const elsewhere = impacts.map((impact) => judgeImpact(impact, findings, effect, CLOUD_RULES, forAll));
  const checks = [...held.checks, elsewhereCheck(elsewhere, forAll)];
  const problem = firstRefusal(checks) ?? null;
  const outcome = elsewhere.some(({ result }) => result === 'changed') ? 'refused' : problem ? 'failed' : 'proven';
  const fix: Fix = { ...held, elsewhere, checks, problem, outcome };
  const planned = impacts.flatMap((impact) => ('error' in impact ? [] : impact));
  // Until an environment is planned, its secrets are not known.
  if (planned.length < impacts.length) return fix;

  const position = safePatches.find((safePatch) => planned.every((impact) => impact.safePatches.includes(safePatch)));
  const safe = patchAt(patches, position);
  if (safe) return { ...fix, ...safe };
  if (!fix.isOwn || problem) return { ...fix, notes: unique([...fix.notes, SECRET_IN_PATCH.note]) };
  const obstacle = { address: changedFiles.join(', '), why: SECRET_IN_PATCH.obstacle };
  const obstacles = [...fix.obstacles, obstacle];
  return { ...fix, outcome: 'unwritten', problem: `${obstacle.address}: ${obstacle.why}`, obstacles };
}

/** Judges a fix by what it does to the other environments, and completes its record. */
export async function concludeFix({ store: { trials } }: Dependencies, order: ConcludeOrder): Promise<FixSummary> {
  const held = await trials.fix(order.record);
  // An earlier attempt of this activity has already concluded the fix.
  if (held.elsewhere) return summaryOf(held, order.record);
  const read = async (summary: ImpactSummary): Promise<Impact> =>
    'record' in summary
      ? trials.impact(summary.record)
      : { environment: summary.environment, error: { kind: 'worker', message: summary.why } };
  const proposal = await trials.proposal<FixProposal>(order.proposal);
  const fix = concluded(held, proposal, await Promise.all(order.impacts.map(read)));
  await trials.replaceFix(order.record, fix);
  return summaryOf(fix, order.record);
}
