import type { CaseKind, Path } from '../cases/case.js';
import type { CloudRules } from '../cloud-rules.js';
import type { CallerKind, Finding } from '../findings/finding.js';
import { unique } from '../lists.js';
import type { Risk } from '../risk/effect.js';
import { risksOf } from '../risk/risk.js';
import { changesIn, type Change } from './changes.js';

/** What the advice for a case of edited resources rests on. */
export interface Situation {
  rules: CloudRules;
  kind: CaseKind;
  /** The case's findings, without the knock-on findings that only follow from others. */
  findings: Finding[];
  /** The case's findings, with the knock-on findings. */
  allFindings: Finding[];
  /** Platform tags and differences in spelling are left out, unless nothing else differs. */
  changes: Change[];
  callers: CallerKind[];
  /** The gravest risk of the first finding that weakens something. */
  weakening: Risk | undefined;
  /** Only the code's side opens, grants or leaves unprotected something that the other does not. */
  isLiveStricter: boolean;
  /** The engine has no state, and deploys a template. */
  isStateless: boolean;
}

/** These kinds of risk say what an apply would destroy, or who called. Every other kind says that something is weaker. */
const NOT_WEAKENING: string[] = ['untracked', 'caller', 'data', 'destroy'];

function weakeningIn(findings: Finding[], rules: CloudRules): Risk | undefined {
  return findings.flatMap((finding) => risksOf(finding, rules)).find(({ kind }) => !NOT_WEAKENING.includes(kind));
}

function isLiveStricter(findings: Finding[]): boolean {
  const sides = findings.flatMap(({ exposure, grants, weakens }) => [exposure?.side, grants?.side, weakens?.side]);
  return sides.includes('code') && !sides.includes('live');
}

export function assessSituation(
  kind: CaseKind,
  findings: Finding[],
  allFindings: Finding[],
  rules: CloudRules,
): Situation {
  const all = findings.flatMap((finding) => changesIn(finding, rules));
  const spelled = all.filter((change) => change.kind !== 'platform-tag');
  const meant = spelled.filter((change) => change.kind !== 'spelling');
  return {
    kind,
    findings,
    allFindings,
    rules,
    changes: [meant, spelled].find(({ length }) => length > 0) ?? all,
    callers: unique(findings.flatMap(({ attribution }) => attribution?.callers.map((caller) => caller.kind) ?? [])),
    weakening: weakeningIn(findings, rules),
    isLiveStricter: isLiveStricter(findings),
    isStateless: findings.some(({ stateless }) => stateless),
  };
}

export interface Recommendation {
  path: Path | null;
  why: string;
  /** For `override`: the parameters' values. */
  set?: Record<string, string>;
}
