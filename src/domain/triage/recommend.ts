import { adviseOn } from '../advice/rules.js';
import { assessSituation, type Recommendation } from '../advice/situation.js';
import type { CaseKind } from '../cases/case.js';
import type { CloudRules } from '../cloud-rules.js';
import type { Finding } from '../findings/finding.js';
import { recommendForMembers } from '../members/advice.js';
import { risksOf } from '../risk/risk.js';
import { kindOf, leadingFindings, sourceFinder } from './grouping.js';

/** A finding from `inspect`, which has no case to carry the recommendation. */
export interface AdvisedFinding extends Finding {
  recommended: Recommendation;
}

function forUnmanaged(findings: Finding[], rules: CloudRules): Recommendation {
  if (findings.some(({ home }) => home))
    return {
      path: null,
      why: 'a directory that is not an environment seems to declare it; add it as one before deciding',
    };
  if (findings.every(({ pick }) => pick)) return { path: 'import', why: 'somebody picked it for this state' };
  const risk = findings
    .flatMap((finding) => risksOf(finding, rules))
    .find(({ kind }) => kind === 'exposure' || kind === 'identity');
  return risk
    ? { path: 'revert-live', why: `no code declares it, and it has a risk: ${risk.reason}` }
    : { path: 'import', why: 'somebody made it and it has stayed, so it is probably in use' };
}

function forOrphans(findings: Finding[]): Recommendation {
  if (findings.every(({ action }) => action === 'forget'))
    return { path: 'disown', why: 'the code already says to forget them' };
  if (findings.every(({ managedBy }) => managedBy)) {
    return {
      path: 'disown',
      why: "another environment's state manages them, and the next apply here would destroy them",
    };
  }
  return { path: 'adopt', why: 'the next apply destroys them; restoring their code loses nothing while you decide' };
}

export function recommend(kind: CaseKind, findings: Finding[], rules: CloudRules): Recommendation {
  const leading = leadingFindings(findings);
  if (kind === 'failing') return { path: null, why: 'nothing is known about drift until a check succeeds' };
  const forMembers = recommendForMembers(leading, rules);
  if (forMembers) return forMembers;
  if (leading.some(({ leftBy }) => leftBy)) return { path: 'import', why: 'an adoption left it for this state' };
  if (kind === 'unmanaged') return forUnmanaged(leading, rules);
  if (kind === 'orphan') return forOrphans(leading);
  if (leading.length === 0) return { path: null, why: 'no finding is left to decide on' };
  return adviseOn(assessSituation(kind, leading, findings, rules));
}

/** Gives each finding the path that a case of it alone would get. A knock-on finding goes with its source. */
export function withAdvice(findings: Finding[], rules: CloudRules): AdvisedFinding[] {
  const findSource = sourceFinder(findings);
  const advice = new Map<Finding, Recommendation>();
  const adviceFor = (finding: Finding): Recommendation => {
    const known = advice.get(finding);
    if (known) return known;
    // Set first, so that sources which go round in a circle end here.
    const own = recommend(kindOf(finding), [finding], rules);
    advice.set(finding, own);
    const source = findSource(finding);
    if (!source) return own;
    const following = { path: adviceFor(source).path, why: `it follows from ${source.address}` };
    advice.set(finding, following);
    return following;
  };
  return findings.map((finding) => ({ ...finding, recommended: adviceFor(finding) }));
}
