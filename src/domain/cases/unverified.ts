// Says why the latest check did not verify a case. It is worked out from that check, so verifying again stores nothing.
import type { CloudRules } from '../cloud-rules.js';
import { findingKey, type Finding } from '../findings/finding.js';
import { remedyFor } from '../findings/remedies.js';
import { listSome, plural } from '../text.js';
import type { Instant } from '../time.js';
import type { Case } from './case.js';
import type { CheckSummary, EnvironmentState } from './state.js';
import type { CasePhase } from './status.js';

export interface Unverified {
  checkId: string;
  at: Instant;
  /** Completes "Checked at 22:03:". */
  why: string;
}

function describeRemaining(finding: Finding): string {
  const { cause, exposure, attributes, member } = finding;
  const name = findingKey(finding);
  if (exposure?.side === 'live')
    return `${finding.address} is still open${exposure.notPublic ? '' : ' to the internet'}: ${exposure.what}`;
  if (member) return `${finding.address} still has ${member.name}`;
  if (cause === 'unmanaged') return `${name} still exists`;
  if (cause === 'live-delete') return `${name} is still missing`;
  const paths = attributes.map(({ path }) => path);
  return `${name} still differs from the code${paths.length ? ` in ${listSome(paths)}` : ''}`;
}

/** `findings` has the highest risk first. */
function stillLive(findings: Finding[]): string {
  const [first, ...rest] = findings;
  if (!first) return 'the live change is still there';
  const more = rest.length ? `, and ${plural(rest.length, 'more finding remains', 'more findings remain')}` : '';
  return describeRemaining(first) + more;
}

function notZero({ findingCount, zeroOutOfReach }: CheckSummary): string {
  const left = findingCount ? `still has ${plural(findingCount, 'finding')}` : 'is not empty';
  const reasons = zeroOutOfReach.length ? `: ${zeroOutOfReach.join('; ')}` : '';
  return `this case is fixed, but the environment's plan ${left}${reasons}`;
}

/** The phases in which a person acts outside driftwarden, and then asks for a check. */
const REASONS: Partial<Record<CasePhase, (findings: Finding[], check: CheckSummary) => string>> = {
  'awaiting-revert': stillLive,
  'awaiting-merge': () => 'the fix is not on the default branch yet',
  'awaiting-apply': (findings) =>
    `the apply has not taken effect: the plan still has ${listSome(findings.map(findingKey)) || 'this change'}`,
  'awaiting-state-rm': (findings) => `the state still has ${listSome(findings.map(findingKey)) || 'these resources'}`,
  'awaiting-grant': () => 'the case still waits for the grant',
  failing: () => 'the check still fails',
  overridden: () => 'the real fix has not taken effect yet',
  resolved: (_, check) =>
    check.exitCode === 0 && check.verdict === 'clean'
      ? 'this case is fixed, but another is still open'
      : notZero(check),
};

/** Null unless a check has started since the case was approved or opened, and the case still waits for a check. */
export function explainUnverified(
  driftCase: Case,
  phase: CasePhase,
  findings: Finding[],
  { lastCheck: check, cases }: EnvironmentState,
  rules: CloudRules,
): Unverified | null {
  const reason = REASONS[phase];
  const { approval, openedAt } = driftCase;
  const since = approval?.second?.at ?? approval?.at ?? openedAt;
  if (!reason || !check || check.startedAt < since || !cases.some(({ id }) => id === driftCase.id)) return null;
  const checked = (why: string): Unverified => ({ checkId: check.id, at: check.finishedAt, why: `${why}.` });
  if (check.error && driftCase.kind !== 'failing') {
    const failure = check.error.message.replace(/\.$/, '');
    return checked(`the check failed: ${failure}. ${remedyFor(check.error, rules).text.replace(/\.$/, '')}`);
  }
  if (check.overridden && !check.error) return checked('the check used an override, so it verifies nothing');
  return checked(reason(findings, check));
}
