import { checkOf, type ReconcileCheck } from '../cases/checks.js';
import { findingKey, isOutsidePlan, type Finding } from '../findings/finding.js';
import { hasNewItems } from '../lists.js';
import { listSome } from '../text.js';

/** What a fix does to the plan. Handing orphans to another environment starts with a `disown`. */
export type Effect = 'update-code' | 'import' | 'adopt' | 'disown' | 'noise';

export interface PlannedFindings {
  findings: Finding[];
  marks: Record<string, string[]>;
}

export interface ProofInput {
  effect: Effect;
  /** The findings that the fix is for. */
  own: Finding[];
  /** For a fix that several cases share: `own`, case by case. */
  byCase?: Finding[][];
  /** The default branch's plan, and the fix's. */
  base: PlannedFindings;
  fixed: PlannedFindings;
  /** The changed files that only another approval path may change, such as the noise rules. */
  strayFiles?: string[];
  /** The findings of `own` that are missing from the fix's plan only because that plan does not compare them. */
  unseen?: Finding[];
  /** What else the fix changes that no finding can show, in words. */
  unseenChanges?: string[];
  /** For an engine with no state to import into: the findings of `own` that the fix's code now declares. */
  declared?: Finding[];
}

export interface Proof {
  checks: ReconcileCheck[];
  /** The findings of the fix's plan that belong to this case or are new. */
  findings: Finding[];
  /** The destructive ones among `findings`, which a second approver has to name. */
  destroys: Finding[];
}

const EXPECTED: Record<Effect, { action?: Finding['action']; clears: string; only: string }> = {
  'update-code': { clears: "it clears this case's findings", only: 'a code update plans nothing for its addresses' },
  noise: { clears: "it mutes this case's findings", only: 'a noise rule changes nothing else' },
  adopt: { clears: 'it keeps every orphan', only: 'an adoption plans no change to what it restores' },
  import: { action: 'import', clears: 'it imports every resource', only: 'an import only imports' },
  disown: { action: 'forget', clears: 'it forgets every orphan', only: 'a disown only forgets' },
};

function describe(finding: Finding): string {
  const paths = finding.attributes.map(({ path }) => path);
  return `${finding.action} ${findingKey(finding)}${paths.length ? ` (${listSome(paths)})` : ''}`;
}

const refusal = (lead: string, names: string[]): string | undefined =>
  names.length ? `${lead} ${listSome(names)}` : undefined;

/** False for an output or a knock-on change, which is judged by the resource that causes it. */
export const standsAlone = ({ action, cause }: Finding): boolean => action !== 'output' && cause !== 'knock-on';

const leadingFindings = (own: Finding[]): Finding[] => (own.some(standsAlone) ? own.filter(standsAlone) : own);

/** Whether a fix, whose proof has the findings `planned`, leaves all of a case's findings as they were. */
export function leavesUntouched(own: Finding[], planned: Finding[], effect: Effect): boolean {
  const shape = ({ action, attributes }: Finding): string =>
    JSON.stringify([action, attributes.map(({ path }) => path)]);
  return leadingFindings(own).every((finding) => {
    const key = findingKey(finding);
    const after = planned.find((other) => [findingKey(other), other.importOf].includes(key));
    return effect === 'import' ? !after : after !== undefined && shape(after) === shape(finding);
  });
}

/** The checks that a fix's own plan decides. Other cases may stay in that plan, exactly as they are. */
export function proofChecks({
  effect,
  own,
  byCase = [own],
  base,
  fixed,
  strayFiles = [],
  unseen = [],
  unseenChanges = [],
  declared = [],
}: ProofInput): Proof {
  const expected = EXPECTED[effect];
  const leading = byCase.flatMap(leadingFindings);
  const ownKeys = new Set(leading.map(findingKey));
  const ownerOf = (finding: Finding): string | undefined =>
    [findingKey(finding), finding.movedFrom, finding.importOf].find((key) => key !== undefined && ownKeys.has(key));
  const outcomes = fixed.findings.filter(ownerOf);
  const outcomeOf = new Map(outcomes.map((finding) => [ownerOf(finding), finding]));
  const marksOf = ({ marks }: PlannedFindings, finding: Finding): string[] => marks[findingKey(finding)] ?? [];
  const added = fixed.findings.filter(
    (finding) => !ownerOf(finding) && hasNewItems(marksOf(fixed, finding), marksOf(base, finding)),
  );
  const disturbed = base.findings
    .filter((finding) => standsAlone(finding) && !isOutsidePlan(finding) && !ownKeys.has(findingKey(finding)))
    .filter((finding) => hasNewItems(marksOf(base, finding), marksOf(fixed, finding)));

  const isRight = ({ action }: Finding): boolean =>
    action === expected.action || (effect === 'adopt' && action === 'move');
  // Keeping some orphans and letting the rest go is for a second approver to judge.
  const letGo = outcomes.filter(({ action, cause }) => action === 'delete' && cause === 'orphaned');
  const allowedDestroys = new Set(letGo.length < leading.length ? letGo : []);
  const wrong = outcomes.filter((finding) => !isRight(finding) && !allowedDestroys.has(finding));
  const missing = expected.action
    ? leading.filter((finding) => !outcomeOf.has(findingKey(finding)) && !declared.includes(finding))
    : [];
  const unasked = added.filter((finding) => finding.action !== 'output' && !finding.destructive);
  // An import or a disown is applied with little reading, so no destroy may ride along with one.
  const strays = [...wrong, ...(expected.action ? added.filter(({ action }) => action !== 'output') : [])];
  const outputs = added.filter(({ action }) => action === 'output').map(findingKey);

  const findings = [...outcomes, ...added];
  return {
    findings,
    destroys: findings.filter(({ destructive }) => destructive),
    checks: [
      checkOf(
        expected.clears,
        refusal('its plan would still', wrong.map(describe)) ??
          refusal('its check no longer compares', unseen.map(findingKey)) ??
          refusal(`its plan does not ${expected.action ?? ''}`, missing.map(findingKey)),
      ),
      checkOf(
        'it adds no other finding',
        refusal('its plan would also', unasked.map(describe)) ??
          refusal('it changes what its plan does not show:', unseenChanges),
        refusal('the next apply updates', outputs),
      ),
      checkOf(
        `it is one path: ${expected.only}`,
        refusal('its plan would', strays.map(describe)) ??
          refusal('it also changes the plan for what is not in this case:', disturbed.map(findingKey)) ??
          refusal('it also changes', strayFiles),
      ),
    ],
  };
}
