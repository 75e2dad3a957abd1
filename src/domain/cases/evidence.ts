import type { Recommendation } from '../advice/situation.js';
import type { CloudRules } from '../cloud-rules.js';
import type { Finding } from '../findings/finding.js';
import type { CaseDraft } from '../fixes/case-draft.js';
import { totalCost, type CostTotal } from '../price/cost.js';
import type { GoneFinding } from '../proof/destruction.js';
import { byRisk } from '../risk/risk.js';
import { describeGoneFinding } from '../triage/case-facts.js';
import { triageNote, type TriageNote } from '../triage/note.js';
import { recommend } from '../triage/recommend.js';
import { findingsOf, type SnapshotCase } from '../triage/snapshot.js';
import { asDecided, type Case } from './case.js';
import { titleOf } from './title.js';

type Decisions = Pick<Case, 'approval' | 'rejection' | 'question' | 'ending'>;
type Facts = Pick<Case, 'id' | 'kind' | 'title' | 'openedAt' | 'dueAt' | 'repeatOf' | 'destroyCount'>;

/**
 * The part of a case's full view that is the same for every reader. The CLI, the console, the API, the issue and the
 * pull request all take it from here, so they cannot disagree about a case.
 */
export interface CaseEvidence extends Facts, Decisions {
  note: TriageNote;
  /** For an ended case: what was recommended when it was decided. */
  recommended: Recommendation;
  /** Whether the latest plan still shows the findings. */
  inPlan: boolean;
  /** Highest risk first. Empty if the store no longer has them. */
  findings: Finding[];
  cost: CostTotal | null;
  /** What `update-code` would write, for as long as that path can be chosen and has not been tried. */
  draft: CaseDraft | null;
  goneFindings: GoneFinding[];
  /** What became of each of `goneFindings`, in words. */
  goneDescriptions: string[];
}

const NOT_RECORDED: Recommendation = {
  path: null,
  why: 'what was recommended when it was decided is no longer stored',
};

/** The findings that an approved path leaves behind say nothing of what its approver was advised. */
function adviceWhenDecided(driftCase: Case): Recommendation | undefined {
  return asDecided(driftCase)?.advice ?? (driftCase.approval ? NOT_RECORDED : undefined);
}

export function caseEvidence(
  driftCase: Case,
  snapshot: SnapshotCase | undefined,
  identityWaiver: string | undefined,
  rules: CloudRules,
): CaseEvidence {
  const { id, kind, openedAt, dueAt, repeatOf, destroyCount, approval, rejection, question, ending } = driftCase;
  const findings = byRisk(snapshot ? findingsOf(snapshot) : [], rules);
  const recommended = (ending && adviceWhenDecided(driftCase)) ?? recommend(kind, findings, rules);
  const goneFindings = snapshot?.departures ?? [];
  return {
    id,
    kind,
    title: titleOf(driftCase),
    openedAt,
    dueAt,
    repeatOf,
    destroyCount,
    approval,
    rejection,
    question,
    ending,
    note: triageNote(driftCase, findings, recommended, identityWaiver),
    recommended,
    inPlan: driftCase.present,
    findings,
    cost: totalCost(findings) ?? null,
    draft: ending || (driftCase.fix && approval?.path === 'update-code') ? null : (snapshot?.draft ?? null),
    goneFindings,
    goneDescriptions: goneFindings.map((gone) => describeGoneFinding(gone, rules)),
  };
}
