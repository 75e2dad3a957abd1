import { checkOf, type ReconcileCheck } from './cases/checks.js';
import type { CloudRules } from './cloud-rules.js';
import { findingKey, type Finding } from './findings/finding.js';
import { ignoredChangesCheck, refusedIgnores, type IgnoredChange } from './fixes/ignored-changes.js';
import { addedSpend } from './fixes/spend.js';
import { unique } from './lists.js';
import { listSome } from './text.js';
import type { Instant } from './time.js';
import { kindOf } from './triage/grouping.js';

export interface GuardCheck extends Omit<ReconcileCheck, 'result'> {
  /**
   * `not-checked` means that the check found nothing to refuse, but could not look at everything. Its note says why.
   */
  result: ReconcileCheck['result'] | 'not-checked';
  /** The resources that the check refused. */
  addresses: string[];
  /** Whether `--allow` can let a refused resource through. */
  byName?: true;
}

const LISTS_NOTHING = 'the plan lists no change for anything in its state, as if it were refresh-only or trimmed';

/** As in a case, a value that differs for no known cause counts as a live change, because somebody may have made it. */
const isLiveChange = (finding: Finding): boolean => finding.cause === 'conflict' || kindOf(finding) === 'live';

/** Whether nothing but merged code is behind a change, and it destroys nothing. */
export const isOnlyMergedCode = (finding: Finding): boolean => !finding.destructive && !isLiveChange(finding);

/** What the plan for each path may contain, besides outputs. */
const PATH_RULES = {
  'apply-code': { holds: 'anything that is merged', fits: () => true },
  'revert-live': {
    holds: 'the undoing of live changes',
    fits: ({ cause }) => cause === 'live-edit' || cause === 'live-delete' || cause === 'knock-on',
  },
  'update-code': { holds: 'no change to a resource', fits: () => false },
  noise: { holds: 'no change to a resource', fits: () => false },
  import: { holds: 'imports that change nothing', fits: ({ action }) => action === 'import' },
  adopt: {
    holds: 'imports and moves that change nothing',
    fits: ({ action }) => action === 'import' || action === 'move',
  },
  disown: { holds: 'forgets', fits: ({ action }) => action === 'forget' },
} satisfies Record<string, { holds: string; fits: (finding: Finding) => boolean }>;

export type GuardPath = keyof typeof PATH_RULES;

export const GUARD_PATHS = Object.keys(PATH_RULES) as GuardPath[];

function check(name: string, addresses: string[], reason: string): GuardCheck {
  return { ...checkOf(name, addresses.length ? reason : undefined), addresses };
}

/**
 * Downgrades a pass to `not-checked` if there is a `gap`, which says what the check could not see. A refusal stays a
 * refusal.
 */
export function withGap(check: GuardCheck, gap: string | undefined): GuardCheck {
  return gap && check.result === 'passed' ? { ...check, result: 'not-checked', note: gap } : check;
}

/** The findings must already have been priced. */
export function spendCheck(findings: Finding[], isAccepted: boolean, rules: CloudRules): GuardCheck {
  const name = 'added spend is accepted';
  const added = addedSpend(findings, 'applyCode', rules);
  if (!added || isAccepted)
    return { ...checkOf(name, undefined, added ? `it adds ${added}` : 'it adds none'), addresses: [] };
  const adding = findings.filter((finding) => addedSpend([finding], 'applyCode', rules));
  return { ...checkOf(name, `it adds ${added}; --accept-cost accepts that`), addresses: adding.map(findingKey) };
}

export function ignoresCheck(
  before: IgnoredChange[],
  after: IgnoredChange[],
  now: Instant,
  rules: CloudRules,
): GuardCheck {
  const addresses = unique(refusedIgnores(before, after, now, rules).map(({ address }) => address));
  return { ...ignoredChangesCheck(before, after, now, rules), addresses };
}

/** What a plan's JSON shows besides its findings. */
export interface PlanEvidence {
  listsNothing: boolean;
  showsRefresh: boolean;
  invokedActions: string[];
}

function untrackedCheck(destroys: Finding[], unnamed: (names: string[]) => string[]): GuardCheck {
  const untracked = destroys.flatMap(({ address, untracked: ids, contents }) => [
    ...unnamed(ids ?? []),
    ...(contents?.more ? [`${contents.more} more in ${address}, too many to allow`] : []),
  ]);
  const unlisted = destroys.filter(({ untracked: ids, contents }) => ids === null || contents?.hasGaps).map(findingKey);
  return withGap(
    check(
      'it takes nothing untracked',
      unique(untracked),
      'its destroys would also delete these resources, which are not in the state',
    ),
    unlisted.length ? `no --inventory shows everything that would be deleted with ${listSome(unlisted)}` : undefined,
  );
}

function overwriteGap(findings: Finding[], { showsRefresh }: PlanEvidence): string | undefined {
  const updates = findings.filter(({ action }) => action === 'update' || action === 'replace');
  const unclear = updates.filter(
    (finding) => finding.action === 'update' && finding.cause === 'undetermined' && !isLiveChange(finding),
  );
  if (unclear.length) return `the plan does not show why it updates ${listSome(unclear.map(findingKey))}`;
  if (showsRefresh || updates.length === 0) return undefined;
  return 'the plan shows no sign of a refresh; if it was made with -refresh=false, it says nothing about live changes';
}

/** `isAllowed` is asked about a finding's key, or an untracked resource's id. Nothing else can let either through. */
export function guardChecks(
  findings: Finding[],
  path: GuardPath | undefined,
  isAllowed: (name: string) => boolean,
  evidence: PlanEvidence,
): GuardCheck[] {
  const unnamed = (names: string[]): string[] => [...new Set(names)].filter((name) => !isAllowed(name));
  const keysOf = (wanted: (finding: Finding) => boolean): string[] => findings.filter(wanted).map(findingKey);
  const destroys = findings.filter(({ destructive }) => destructive);
  const rule = path && PATH_RULES[path];
  const unexpected = [
    ...keysOf((finding) => finding.action !== 'output' && rule?.fits(finding) === false),
    // A plan does not show what a Terraform action does, so only apply-code may invoke one.
    ...(path === 'apply-code' ? [] : evidence.invokedActions),
  ];
  const allowable = [
    check('it destroys nothing', unnamed(destroys.map(findingKey)), 'the plan deletes or replaces these resources'),
    ...(destroys.length ? [untrackedCheck(destroys, unnamed)] : []),
    withGap(
      check(
        'it overwrites no live change',
        unnamed(keysOf(isLiveChange)),
        'somebody changed these resources live, or may have, and the plan would undo that',
      ),
      overwriteGap(findings, evidence),
    ),
  ];
  return [
    ...allowable.map((check) => ({ ...check, byName: true as const })),
    ...(rule
      ? [
          check(
            `it is only ${path}`,
            unexpected,
            `such a plan may contain ${rule.holds}, but this plan also changes these`,
          ),
        ]
      : []),
  ].map((check) => withGap(check, evidence.listsNothing ? LISTS_NOTHING : undefined));
}
