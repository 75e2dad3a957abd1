import type { Fixable } from '../cases/fixing.js';
import { fixIdOf } from '../cases/groups.js';
import { cutText } from '../text.js';
import { MINUTE, type Instant } from '../time.js';
import type { Fix, FixSummary } from './fix.js';
import { branchOf } from './naming.js';

const LONGEST_PROBLEM = 400;

/** A fix of which nothing is written yet. */
export function blankFix(environment: string, driftCase: Fixable, comparedAt: Instant): Fix {
  const { approval, fix: before } = driftCase;
  return {
    key: `${environment}/${fixIdOf(driftCase)}/${approval.path}`,
    branch: before?.branch ?? branchOf(environment, driftCase),
    outcome: 'unwritten',
    problem: null,
    base: before?.base ?? '',
    defaultBranch: before?.defaultBranch ?? '',
    heads: {},
    pollEvery: MINUTE,
    publishes: false,
    approvedAt: approval.at,
    comparedAt,
    bequest: before?.bequest,
    isOwn: true,
    message: '',
    patch: null,
    destroys: [],
    destroyCount: 0,
    untrackedCount: 0,
    uncheckedCount: 0,
    checks: [],
    obstacles: [],
    commands: [],
    notes: [],
    proof: null,
    error: null,
  };
}

/** The part of a fix that the workflow keeps. `record` is the store key of the whole. */
export function summaryOf(fix: Fix, record: string | null): FixSummary {
  const { key, outcome, problem, denied, branch, base, defaultBranch, heads, pollEvery, publishes, bequest } = fix;
  const { approvedAt, comparedAt, destroys, destroyCount, untrackedCount, uncheckedCount } = fix;
  return {
    record,
    key,
    outcome,
    problem: problem && cutText(problem, LONGEST_PROBLEM),
    denied,
    branch,
    base,
    defaultBranch,
    heads,
    pollEvery,
    publishes,
    bequest,
    approvedAt,
    comparedAt,
    destroys,
    destroyCount,
    untrackedCount,
    uncheckedCount,
  };
}
