// What has been approved for an apply in one environment, for a pipeline that asks.
import type { Path } from '../domain/cases/case.js';
import { changeRefusal, coveredFindings, isWholePlanApproved, plannedIn } from '../domain/cases/coverage.js';
import { carriedByApply } from '../domain/cases/paths.js';
import type { EnvironmentState } from '../domain/cases/state.js';
import { UserError } from '../domain/errors.js';
import { findingKey, type Finding } from '../domain/findings/finding.js';
import { groupBy } from '../domain/lists.js';
import { withoutKeyHashes } from '../domain/plan/addresses.js';
import { engineNamed } from '../modules/engines/index.js';
import { withFindings } from '../services/cases.js';
import type { Operator } from './operator.js';

export interface ApprovedView {
  environment: string;
  /** The commit of the check that the cases come from. Null if no case is open. */
  commit: string | null;
  cases: {
    id: string;
    path: Path;
    digest: string;
    addresses: string[];
    /** The resources in no state that its destroys take with them, which the second approver has accepted. */
    untracked: string[];
  }[];
  /** The engine's flags that limit a plan to those cases. There are none if only a whole plan can apply them. */
  targets: string[];
  /** The other changes of the last check's plan that a case holds. */
  withheld: {
    address: string;
    case: string;
    why: string;
    /** Only merged code makes the change, and nobody has decided against applying it. */
    isMergedCode: boolean;
  }[];
}

/** The plain fingerprints of a pipeline's plan: of its state, and of its changes at approved addresses. */
export interface PlanQuestion {
  state: string;
  changes: { address: string; fingerprint: string }[];
}

export interface PlanAnswer {
  isSameState: boolean;
  /** The fingerprints of the changes that are approved, each with its case. */
  approved: { fingerprint: string; case: string; path: Path }[];
  /** The approved addresses at which an apply would also overwrite a value that a noise rule mutes. */
  muted: string[];
}

/** A workflow that no worker answers for may hold a rejection that its checkpoint lacks. */
async function currentState(operator: Operator, environment: string): Promise<EnvironmentState> {
  const { state, answered } = await operator.state(environment);
  if (answered) return state;
  throw new UserError(`No worker answers for ${environment}, so what is approved there now is not known.`);
}

export async function listApproved(operator: Operator, environment: string): Promise<ApprovedView> {
  const { store, config } = operator;
  const state = await currentState(operator, environment);
  const open = await withFindings(store, carriedByApply(state.cases));
  const approved = open.map((item) => ({ ...item, findings: coveredFindings(item) }));
  const findings = approved.flatMap((item) => item.findings);
  const covered = new Set(findings);
  // No flag targets an output, so one that follows no resource takes a whole plan.
  const needsWholePlan = findings.some(({ action, cause }) => action === 'output' && cause !== 'knock-on');
  const engine = config.environments.get(environment)?.engine;
  const runbook = engine && !(needsWholePlan && isWholePlanApproved(state)) ? engineNamed(engine).runbook : undefined;
  const checkId = open[0]?.checkId;
  return {
    environment,
    commit: (checkId && (await store.report({ environment, checkId })).check.commit) ?? null,
    cases: approved.flatMap(({ driftCase: { id, approval, digest }, findings: own }) => {
      const untracked = own.flatMap((finding) => finding.untracked ?? []);
      return approval && own.length
        ? [{ id, path: approval.path, digest, addresses: own.map(findingKey), untracked }]
        : [];
    }),
    targets: runbook?.targeting?.flags(findings) ?? [],
    withheld: open.flatMap(({ driftCase, findings: all }) => {
      const { id, kind, approval, rejection } = driftCase;
      const isMergedCode = kind === 'code' && !rejection && (approval?.path ?? 'apply-code') === 'apply-code';
      const why = (finding: Finding): string =>
        changeRefusal(driftCase, finding) ?? `the approval of case ${id} does not cover all that an apply does to it`;
      return plannedIn(all)
        .filter((finding) => !covered.has(finding))
        .map((finding) => ({ address: findingKey(finding), case: id, why: why(finding), isMergedCode }));
    }),
  };
}

/** The fingerprints are compared and dropped. Nothing stores or logs them, since a weak secret could be guessed from one. */
export async function matchApproved(
  operator: Operator,
  environment: string,
  question: PlanQuestion,
): Promise<PlanAnswer> {
  const { store } = operator;
  const state = await currentState(operator, environment);
  const open = await withFindings(store, carriedByApply(state.cases));
  const checkId = open[0]?.checkId;
  if (!checkId) return { isSameState: true, approved: [], muted: [] };
  const { fingerprints } = await store.planFacts({ environment, checkId });
  if (!fingerprints)
    throw new UserError(`The last check of ${environment} recorded nothing to compare a plan with. Check it again.`);

  const keyedHash = await store.keyedHash();
  const covered = open.flatMap((item) =>
    coveredFindings(item).map((finding) => ({ key: findingKey(finding), driftCase: item.driftCase })),
  );
  const asked = groupBy(question.changes, ({ address }) => address);
  const approved = [...groupBy(covered, ({ key }) => withoutKeyHashes(key))].flatMap(([address, known]) =>
    // One request gets one answer for each change, so that it cannot try out a list of secrets.
    (asked.get(address) ?? []).slice(0, known.length).flatMap(({ fingerprint }) => {
      const { driftCase } = known.find(({ key }) => fingerprints.changes[key] === keyedHash(fingerprint)) ?? {};
      return driftCase?.approval ? [{ fingerprint, case: driftCase.id, path: driftCase.approval.path }] : [];
    }),
  );
  return {
    isSameState: fingerprints.state === keyedHash(question.state),
    approved,
    muted: covered.filter(({ key }) => !fingerprints.changes[key]).map(({ key }) => withoutKeyHashes(key)),
  };
}
