import { MOST_ADDRESSES, MOST_DESTROYS, type CaseFacts } from '../cases/case.js';
import type { GoneSummary } from '../cases/gone-findings.js';
import { CAUSE_PHRASES } from '../cases/title.js';
import type { CloudRules } from '../cloud-rules.js';
import { findingKey, isOutsidePlan, type Cause, type Finding } from '../findings/finding.js';
import type { FindingOutcome } from '../findings/outcome.js';
import type { Destroys } from '../fixes/fix.js';
import { unrecordedRevert } from '../fixes/live-values.js';
import { addedSpend, type Direction } from '../fixes/spend.js';
import { unique } from '../lists.js';
import { unmutable } from '../noise/unmutable.js';
import { correctOutcomes, destructionsIn, isInDoubt, type GoneFinding } from '../proof/destruction.js';
import { byRisk, gravestRisks } from '../risk/risk.js';
import type { KeyedHash } from '../secrets/redactor.js';
import { cutText, listSome } from '../text.js';
import { kindOf, leadingFindings } from './grouping.js';
import { recommend } from './recommend.js';
import { findingsOf, isPending, UNPLANNED_LOSSES, type SnapshotCase } from './snapshot.js';

const DIGEST_LENGTH = 20;
const LONGEST_TEXT = 400;

const OUTCOME_PHRASES: Record<FindingOutcome, string> = {
  converged: 'is now as the code says',
  diverged: 'is now neither as it was nor as the code had it',
  deleted: 'has left the state, as a destroy would leave it',
  remade: 'is not what was planned: it has other values, or is another object',
  replaced: 'has been replaced by another object',
  dropped: 'is no longer in the code',
  ignored: 'is as it was live, and ignore_changes now hides that',
  excused: 'is as it was live, and an ignore_changes entry with a reason and an expiry hides that',
  forgetting: 'is now under a removed block that does not destroy',
  released: 'has left the state with no removed block',
  disowned: 'has left the state under a removed block that does not destroy',
  kept: 'is as it was live, and the code has changed around it',
  removed: 'has left the state, or is gone live',
  muted: 'still differs, and a noise rule mutes that',
  unseen: 'was not compared by the latest check, so it is not known to be fixed',
  imported: 'is now in a state',
  elsewhere: "turns out to be another state's, or the cloud's own",
  exempted: 'is recorded as managed elsewhere',
  gone: 'has been deleted',
  unwatched: 'is no longer in what is searched for new resources',
};

const MEMBER_PHRASES: Partial<Record<FindingOutcome, string>> = {
  unseen: 'could not be read by the latest check, so it is not known to be gone',
  kept: 'is still live',
  imported: 'is now declared',
  gone: 'is no longer live',
};

function writeTitle(findings: Finding[], cause: Cause): string {
  const leading = leadingFindings(findings);
  const widening = leading.find(({ member }) => member?.replaces);
  if (widening?.member?.replaces)
    return `${listSome(widening.member.replaces)}: ${widening.member.widens ? 'widened to' : 'replaced by'} ${findingKey(widening)}, outside the code`;
  const paths = unique(leading.flatMap(({ attributes, member }) => (member ? [] : attributes.map(({ path }) => path))));
  const what = leading.length === 1 && paths.length ? ` (${listSome(paths)})` : '';
  const addresses = listSome(leading.map(findingKey), findings.length, 2);
  return cause === 'orphaned' ? `${CAUSE_PHRASES[cause]} ${addresses}` : `${addresses}${what}: ${CAUSE_PHRASES[cause]}`;
}

function writeLossTitle(findings: Finding[]): string {
  return `${listSome(findings.map(findingKey), findings.length, 2)}: left the state, or replaced, between two checks`;
}

/** A group and a network inside it may both list one thing. */
function countUntracked(findings: Finding[]): number {
  const listed = unique(findings.flatMap(({ untracked }) => untracked ?? []));
  return findings.reduce((count, { contents }) => count + (contents?.lastCount ?? contents?.more ?? 0), listed.length);
}

export function destroysIn(findings: Finding[]): Destroys {
  const destroys = findings.filter(({ destructive }) => destructive);
  return {
    destroys: destroys.slice(0, MOST_DESTROYS).map(findingKey),
    destroyCount: destroys.length,
    untrackedCount: countUntracked(destroys),
    uncheckedCount: destroys.filter(({ untracked }) => untracked === null).length,
  };
}

function describeSpend(findings: Finding[], rules: CloudRules): CaseFacts['spend'] {
  if (!findings.some(({ cost }) => cost)) return null;
  const added = (direction: Direction): string | undefined => {
    const text = addedSpend(findings, direction, rules);
    return text && cutText(text, LONGEST_TEXT);
  };
  return { keepLive: added('keepLive'), applyCode: added('applyCode') };
}

function undeclaredIn(findings: Finding[]): CaseFacts['undeclared'] {
  const leading = leadingFindings(findings);
  if (!leading.some(({ member }) => member)) return null;
  if (!leading.every(({ member }) => member)) return 'in-part';
  return leading.some(({ member }) => member?.importable) ? 'importable' : 'all';
}

export function digestCase({ members }: SnapshotCase, keyedHash: KeyedHash): string {
  const marks = members.flatMap((member) => member.marks).sort();
  return keyedHash(marks.join()).slice(0, DIGEST_LENGTH);
}

export function summariseCase(
  driftCase: SnapshotCase,
  snapshotKey: string,
  keyedHash: KeyedHash,
  environment: { name: string; production: boolean },
  rules: CloudRules,
): CaseFacts {
  const findings = findingsOf(driftCase);
  const unfixed = findings.filter((finding) => !isPending(driftCase.kind, finding));
  const described = unfixed.length ? unfixed : findings;
  const causes = unique(leadingFindings(described).map(({ cause }) => cause));
  const { leftBy } = described[0] ?? {};
  const several = causes.includes('undeclared') ? 'undeclared' : 'mixed';
  const cause = (causes.length > 1 && driftCase.kind === 'live' ? several : causes[0]) ?? 'undetermined';
  const live = findings.filter((finding) => kindOf(finding) === 'live');
  const callers = unique(
    (driftCase.kind === 'unmanaged' ? findings : live).flatMap(
      ({ attribution }) => attribution?.callers.map(({ name }) => name) ?? [],
    ),
  );
  const { path, why } = recommend(driftCase.kind, byRisk(findings, rules), rules);
  return {
    id: driftCase.id,
    kind: driftCase.kind,
    cause,
    title: cutText(
      driftCase.group === UNPLANNED_LOSSES ? writeLossTitle(findings) : writeTitle(described, cause),
      LONGEST_TEXT,
    ),
    addresses: findings.slice(0, MOST_ADDRESSES).map(({ address }) => address),
    findingCount: findings.length,
    digest: digestCase(driftCase, keyedHash),
    ...destroysIn(findings),
    pendingCount: driftCase.members.filter(({ finding }) => isPending(driftCase.kind, finding)).length,
    spend: describeSpend(findings, rules),
    production: environment.production,
    irreversible: environment.production ? (unrecordedRevert(findings) ?? null) : null,
    unmutable: ['live', 'code'].includes(driftCase.kind) ? (unmutable(findings, rules) ?? null) : null,
    undeclared: undeclaredIn(described),
    overridable: findings.some(({ overridable }) => overridable) || undefined,
    heirOf: leftBy?.environment === environment.name ? leftBy.case : undefined,
    risks: gravestRisks(findings, rules).map(({ kind, reason }) => ({ kind, reason: cutText(reason, LONGEST_TEXT) })),
    callers: callers.length > MOST_ADDRESSES ? [listSome(callers)] : callers,
    callerMissing: live.some(({ attribution }) => attribution?.status !== 'named'),
    advice: { path, why: cutText(why, LONGEST_TEXT) },
    repeatOf: driftCase.repeatOf,
    ledger: snapshotKey,
  };
}

export function describeGoneFinding(goneFinding: GoneFinding, rules: CloudRules): string {
  const { finding, witness, isLive, whereabouts } = goneFinding;
  const fates = correctOutcomes(goneFinding);
  const phrases = finding.member ? { ...OUTCOME_PHRASES, ...MEMBER_PHRASES } : OUTCOME_PHRASES;
  const what = `${findingKey(finding)} ${fates.map((outcome) => phrases[outcome]).join(', and in part ')}`;
  const log = fates.every((outcome) =>
    ['kept', 'forgetting', 'unseen', 'imported', 'elsewhere', 'exempted'].includes(outcome),
  )
    ? undefined
    : witness;
  const holder =
    whereabouts && 'file' in whereabouts ? 'the disk' : whereabouts || isLive ? 'the cloud' : 'the infrastructure';
  const hasOutsideEvidence = log?.caller ?? isLive !== undefined;
  return [
    what,
    ...(goneFinding.mayBeReplaced && isInDoubt(goneFinding, rules)
      ? ['an apply may have replaced it under the same id']
      : []),
    ...(log ? [log.note] : []),
    ...(isLive === undefined ? [] : [isLive ? `${holder} still has it` : `${holder} no longer has it`]),
    ...(hasOutsideEvidence || isOutsidePlan(finding) ? [] : ["the default branch's plans are the only evidence"]),
  ].join('; ');
}

function describeFirst(first: GoneFinding, all: GoneFinding[], rules: CloudRules): string {
  return (
    cutText(describeGoneFinding(first, rules), LONGEST_TEXT) + (all.length > 1 ? ` (and ${all.length - 1} more)` : '')
  );
}

export function summariseGoneFindings({ departures, group }: SnapshotCase, rules: CloudRules): GoneSummary | null {
  const byApply = departures.find(
    ({ witness, fates }) => witness?.byApply && fates.some((outcome) => outcome !== 'kept' && outcome !== 'forgetting'),
  );
  const worst = (
    ['unseen', 'removed', 'deleted', 'released', 'remade', 'diverged', 'ignored', 'dropped', 'kept'] as const
  ).map((outcome) => departures.find((goneFinding) => correctOutcomes(goneFinding).includes(outcome)));
  const replaced = departures.find((goneFinding) => correctOutcomes(goneFinding).includes('replaced'));
  const telling = replaced ?? byApply ?? worst.find(Boolean) ?? departures[0];
  if (!telling) return null;
  const doubts = departures.filter((goneFinding) => isInDoubt(goneFinding, rules));
  return {
    fates: unique(departures.flatMap(correctOutcomes)),
    text: describeFirst(telling, departures, rules),
    doubt: doubts[0] && describeFirst(doubts[0], doubts, rules),
    byApply: byApply !== undefined,
    deleted: departures
      .filter((goneFinding) => correctOutcomes(goneFinding).includes('deleted'))
      .slice(0, MOST_DESTROYS + 1)
      .map(({ finding }) => findingKey(finding)),
    destructions: destructionsIn(departures, rules).slice(0, MOST_DESTROYS + 1),
    wasDestructive: departures.some(({ finding }) => finding.destructive),
    isSeenGone: departures.some(({ witness, isLive }) => Boolean(witness?.caller) || isLive === false),
    wasToBeKept: departures.some(({ finding }) => finding.action === 'forget'),
    isOutsideCases: group === UNPLANNED_LOSSES,
    noticedAt: telling.noticedAt,
  };
}
