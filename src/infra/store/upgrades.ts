// Brings each kind of document to today's form as it is read, so that no other code has to know the older forms. The
// stored bytes are never rewritten for that. A step leaves a document that is already in today's form as it is.
//
// One difference cannot be upgraded without the raw plan: format 1 counted two spellings of one value as a difference.
// `differencesBehind` and `FindingOutcomes`, which have the plan, allow for that.
import type { Case } from '../../domain/cases/case.js';
import type { ResourceIndex } from '../../domain/estate/resource-index.js';
import { isOutsidePlan, type ElementChange, type Finding } from '../../domain/findings/finding.js';
import type { CheckReport, Report } from '../../domain/findings/report.js';
import type { Fix } from '../../domain/fixes/fix.js';
import type { Impact } from '../../domain/impact/impact.js';
import type { MemberMemory } from '../../domain/members/memory.js';
import { isSameState, type StateIdentity } from '../../domain/proof/objects.js';
import type { TriageSnapshot } from '../../domain/triage/snapshot.js';
import { upgradeCase, upgradeDestroys, withMissing } from '../../domain/upgrades.js';
import type { Feed } from '../../domain/watch/feed.js';
import type { DriftHistory, PlanFacts, UntriagedReport } from './document-types.js';

/** The types that a finding of format 1 had only if it came from a what-if. */
const WHAT_IF_TYPE_IN_FORMAT_1 = /^\w+(?:\.\w+)+\/|^extension$/;

/** Format 1 did not say that a finding is stateless and can be overridden. Readers told that from its type. */
function markStateless(stored: Finding): Finding {
  if (stored.stateless || isOutsidePlan(stored) || !WHAT_IF_TYPE_IN_FORMAT_1.test(stored.type)) return stored;
  return { ...stored, stateless: true, overridable: true };
}

/** In format 1 only this note said that an element's two values mean the same. */
function markSameMeaning(element: ElementChange): ElementChange {
  return element.note === 'both values mean the same' ? { ...element, sameMeaning: true } : element;
}

function finding(stored: Finding): Finding {
  const attributes = stored.attributes.map((change) => ({ ...change, elements: change.elements.map(markSameMeaning) }));
  return markStateless({ ...stored, attributes });
}

const withFinding = <T extends { finding: Finding }>(holder: T): T => ({ ...holder, finding: finding(holder.finding) });

const withFindings = <T extends { findings: Finding[] }>(holder: T): T => ({
  ...holder,
  findings: holder.findings.map(finding),
});

export function report(stored: Report): Report {
  return withFindings(stored);
}

/** Format 1 began with Terraform as its only engine, and did not follow a state's objects from one check to the next. */
export function planFacts(stored: PlanFacts): PlanFacts {
  const { withoutOverrides } = stored;
  const missing = { engine: 'terraform', cleared: {}, targets: {}, losses: [], isOtherState: false, sameCode: [] };
  return {
    ...withMissing(stored, missing),
    ...(withoutOverrides && { withoutOverrides: withoutOverrides.map(finding) }),
  };
}

/**
 * For a worker that is upgraded between a check and its triage. In format 1 the check wrote `report.json` and the history
 * line itself, and left it to triage to notice another state.
 */
export function factsBeforeTriage(
  facts: PlanFacts,
  report: CheckReport,
  earlier: PlanFacts | undefined,
): PlanFacts & { untriaged: UntriagedReport } {
  const identify = ({ root, state }: PlanFacts): StateIdentity => ({
    ...state,
    stateKey: root.stateKey,
    lineage: state?.lineage ?? null,
  });
  const hasMoved =
    earlier !== undefined && facts.state !== undefined && !isSameState(identify(earlier), identify(facts));
  return { ...facts, isOtherState: facts.isOtherState || hasMoved, untriaged: { report, historyLine: null } };
}

/** Format 1 did not hold ended cases to their promises, and drafted no patch before an approval. */
export function snapshot(stored: TriageSnapshot): TriageSnapshot {
  return {
    ...withMissing(stored, { promises: [], survivors: [] }),
    cases: stored.cases.map((driftCase) => ({
      ...withMissing(driftCase, { draft: null }),
      members: driftCase.members.map(withFinding),
      departures: driftCase.departures.map(withFinding),
    })),
  };
}

export function fix(stored: Fix): Fix {
  const { proof, elsewhere } = stored;
  return {
    ...upgradeDestroys(stored),
    proof: proof && withFindings(proof),
    ...(elsewhere && { elsewhere: elsewhere.map(withFindings) }),
  };
}

export function proposal(stored: { findings: Finding[] }): object {
  return withFindings(stored);
}

export function impact(stored: Impact): Impact {
  if ('error' in stored) return stored;
  const { changes, resolved, hidden } = stored;
  return { ...stored, changes: changes.map(finding), resolved: resolved.map(finding), hidden: hidden.map(finding) };
}

export function endedCase(stored: { case: Case }): { case: Case } {
  return { ...stored, case: upgradeCase(stored.case) };
}

/** Format 1 began with only the last case of each address, and no count. */
export function driftHistory(stored: { addresses: DriftHistory }): { addresses: DriftHistory } {
  const entries = Object.entries(stored.addresses).map(
    ([key, last]) => [key, withMissing(last, { count: 1 })] as const,
  );
  return { ...stored, addresses: Object.fromEntries(entries) };
}

/** Format 1 had no pushed writes. */
export function feed(stored: Feed): Feed {
  return withMissing(stored, { asking: {}, deleted: {} });
}

/** Which collections had been listed was not recorded. */
export function members(stored: MemberMemory): MemberMemory {
  return withMissing(stored, { listed: [] });
}

/** Format 1 had no undeclared members. */
export function index(stored: ResourceIndex): ResourceIndex {
  return withMissing(stored, { undeclared: [], version: 2 });
}
