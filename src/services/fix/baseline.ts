import type { Case } from '../../domain/cases/case.js';
import { CheckFailure } from '../../domain/errors.js';
import type { Finding } from '../../domain/findings/finding.js';
import type { KeyedHash } from '../../domain/secrets/redactor.js';
import { isPending } from '../../domain/triage/snapshot.js';
import type { PlanFacts } from '../../infra/store/document-types.js';
import type { Store } from '../../infra/store/store.js';
import type { StoredPlan } from '../../ports/engine.js';
import { StoredPlans } from '../stored-plans.js';

/** The default branch's latest plan: what a fix is written from, and compared with. */
export interface Baseline extends StoredPlan, Required<Pick<PlanFacts, 'marks' | 'root' | 'targets'>> {
  commit: string;
  state: PlanFacts['state'];
  findings: Finding[];
  /** The cases' findings that no merged fix has dealt with: all of them, and by the id of their case. */
  own: Finding[];
  ownByCase: Map<string, Finding[]>;
}

export async function loadBaseline(
  store: Store,
  keyedHash: KeyedHash,
  environment: string,
  driftCase: Case,
  others: Case[] = [],
): Promise<Baseline> {
  const snapshot = driftCase.ledger ? await store.snapshot(driftCase.ledger) : undefined;
  const lacking = new CheckFailure('input', 'The store lacks the plan of this case. Check again.');
  if (!snapshot) throw lacking;
  const ownByCase = new Map<string, Finding[]>();
  for (const { id, kind } of [driftCase, ...others]) {
    const findings = snapshot.cases.find((known) => known.id === id)?.members.map(({ finding }) => finding);
    if (!findings) throw lacking;
    ownByCase.set(
      id,
      findings.filter((finding) => !isPending(kind, finding)),
    );
  }
  const check = { environment, checkId: snapshot.checkId };
  const [report, { marks, root, state, targets, withoutOverrides }] = await Promise.all([
    store.report(check),
    store.planFacts(check),
  ]);
  return {
    ...(await new StoredPlans(store, environment, keyedHash).open(check.checkId)),
    marks,
    root,
    state,
    targets,
    findings: withoutOverrides ?? report.findings,
    commit: report.check.commit ?? '',
    own: [...ownByCase.values()].flat(),
    ownByCase,
  };
}
