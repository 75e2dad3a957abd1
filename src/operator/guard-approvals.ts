// The part of `guard` that compares a saved plan with what has been approved in an environment.
import { checkOf } from '../domain/cases/checks.js';
import { findingKey, type Finding } from '../domain/findings/finding.js';
import { isOnlyMergedCode, type GuardCheck, type PlanEvidence } from '../domain/guard.js';
import { groupBy, unique } from '../domain/lists.js';
import { withoutKeyHashes } from '../domain/plan/addresses.js';
import { fingerprintsOf } from '../domain/plan/fingerprints.js';
import { sha256 } from '../infra/store/digest-key.js';
import type { SavedPlan } from '../ports/saved-plan.js';
import type { Operations } from './operations.js';

export interface ApprovalSource {
  operations: Pick<Operations, 'environmentName' | 'approved' | 'matchApproved'>;
  environment: string;
  /** Changes that only merged code makes need no approval. */
  mergedCode: boolean;
}

export interface ApprovedChange {
  address: string;
  case: string;
  path: string;
}

export interface ApprovalVerdict {
  checks: GuardCheck[];
  approved: ApprovedChange[];
  /** The ids of the untracked resources that the approved destroys may take. */
  untracked: string[];
}

const OTHER_CHANGE = 'its action or its values are not those that were approved';
const MUTED = 'an apply would also overwrite a value that a noise rule mutes, which no approval covers';
const NO_CASE = 'no open case has this change';

function stateCheck(environment: string, isSameState: boolean): GuardCheck {
  const refusal = `its state has other objects than the last check of ${environment} saw. Either it is another environment's plan, or an apply has added or removed something since, and ${environment} has to be checked again`;
  return { ...checkOf(`it is a plan of ${environment}`, isSameState ? undefined : refusal), addresses: [] };
}

/** With a `path`, only the approvals of that path count. Only addresses and fingerprints are sent. */
export async function checkApprovals(
  { operations, environment: typed, mergedCode }: ApprovalSource,
  { plan, analysis }: SavedPlan,
  findings: Finding[],
  { path, invokedActions, listsNothing }: PlanEvidence & { path: string | undefined },
): Promise<ApprovalVerdict> {
  const environment = await operations.environmentName(typed);
  const { cases, withheld } = await operations.approved(environment);
  const addressOf = (finding: Finding): string => withoutKeyHashes(findingKey(finding));
  const approvedAddresses = new Set(cases.flatMap(({ addresses }) => addresses.map(withoutKeyHashes)));
  const candidates = findings.filter((finding) => approvedAddresses.has(addressOf(finding)));
  const own = plan && candidates.length ? fingerprintsOf(plan, analysis, candidates, sha256) : undefined;
  const fingerprintOf = (finding: Finding): string => own?.changes[findingKey(finding)] ?? '';
  const changes = candidates.map((finding) => ({ address: addressOf(finding), fingerprint: fingerprintOf(finding) }));
  const answer = own && (await operations.matchApproved(environment, { state: own.state, changes }));

  const matches = new Map(answer?.approved.map((match) => [match.fingerprint, match]));
  const held = groupBy(withheld, ({ address }) => withoutKeyHashes(address));
  const approved: ApprovedChange[] = [];
  const refused: { address: string; why: string }[] = [];
  for (const finding of findings) {
    const address = findingKey(finding);
    const match = matches.get(fingerprintOf(finding));
    const holders = held.get(addressOf(finding)) ?? [];
    const isCandidate = approvedAddresses.has(addressOf(finding));
    // A case knows of a live change that the state has since taken in, which the plan alone shows as merged code.
    const needsNoApproval =
      (finding.action === 'output' && finding.cause === 'knock-on') ||
      (mergedCode && isOnlyMergedCode(finding) && !isCandidate && holders.every(({ isMergedCode }) => isMergedCode));
    if (match && (path ?? match.path) === match.path) approved.push({ address, case: match.case, path: match.path });
    else if (match) refused.push({ address, why: `case ${match.case} is approved for ${match.path}, not ${path}` });
    else if (!needsNoApproval) {
      const mismatch = answer?.muted.includes(addressOf(finding)) ? MUTED : OTHER_CHANGE;
      refused.push({ address, why: holders[0]?.why ?? (isCandidate ? mismatch : NO_CASE) });
    }
  }
  if (!mergedCode) refused.push(...invokedActions.map((address) => ({ address, why: 'no approval covers an action' })));

  const reasons = [
    ...unique(refused.map(({ why }) => why)),
    ...(listsNothing ? ['it only refreshes the state, which would take in live changes unseen'] : []),
  ];
  const used = new Set(approved.map((change) => change.case));
  return {
    checks: [
      ...(answer ? [stateCheck(environment, answer.isSameState)] : []),
      {
        ...checkOf(`it holds only what is approved in ${environment}`, reasons.join('; ') || undefined),
        addresses: refused.map(({ address }) => address),
      },
    ],
    approved: answer?.isSameState ? approved : [],
    untracked: cases.filter(({ id }) => used.has(id)).flatMap(({ untracked }) => untracked),
  };
}
