// Holds what the product says against what was done to it. It uses none of the product's rules.
import type { Drift, Evidence, ShownFinding } from './evidence.js';

type Check = Evidence['checks'][number]['check'];

const DAY = 24 * 60 * 60_000;

const driftAt = ({ drifts }: Evidence, at: number): Drift | undefined => drifts.findLast(({ from }) => from <= at);

/** One that was confirmed and left no trace, was undone by an older one's duplicate, or was void for no reason. */
function lostDecisions(evidence: Evidence): string[] {
  const { decisions, journal, repointed } = evidence;
  const untraced = decisions.filter(({ actor, answer }) => {
    const isCarriedOut = journal.some((entry) => entry.actor === actor);
    const isRefused = journal.some(({ type, text }) => type === 'refused' && text.includes(` from ${actor}:`));
    return !{ accepted: isCarriedOut, refused: isRefused, taken: isCarriedOut || isRefused }[answer];
  });
  const decided = journal.filter(({ type }) => ['approved', 'rejected', 'assigned'].includes(type));
  const undoing = decided.filter(({ actor }, index) => decided.findIndex((other) => other.actor === actor) < index - 1);
  const voided = journal.filter(({ type, at, text }) => {
    const { from = 0, cure } = driftAt(evidence, Date.parse(at)) ?? {};
    const wasOverruled = cure && cure.at <= Date.parse(at) && !text.includes(`approval of ${cure.by}`);
    // A check that began on the other state may end in the next round.
    const wasRepointed = repointed.some((time) => time > from - 60_000 && time <= Date.parse(at));
    return type === 'approval-void' && !wasOverruled && !wasRepointed;
  });
  return [
    ...untraced.map(({ actor, answer }) => `${actor} was ${answer}, and is not in the journal`),
    ...undoing.map(({ actor = '', type }) => `${actor} ${type} again, over a later decision`),
    ...voided.map(({ text }) => text),
  ];
}

/** An environment has one issue, and each approval of a fix at most one pull request, which does not outlive it. */
function duplicates({ issues, pulls, journal, drifts }: Evidence): string[] {
  const approvalsOf = (head: string): number =>
    journal.filter(
      (entry) => entry.type === 'approved' && head.includes(`/${entry.case ?? ''}-${entry.text.split(' ')[0] ?? ''}`),
    ).length;
  const extra = pulls.filter(
    ({ head, number, state }) =>
      pulls.filter((other) => other.head === head && other.number <= number).length > approvalsOf(head) ||
      (state === 'open' && drifts.every(({ isSettled }) => isSettled)),
  );
  return [
    ...issues.slice(1).map((number) => `issue ${number}`),
    ...extra.map(({ number }) => `pull request ${number}`),
  ];
}

/** A process that plans while the lock is not its own, or that gives up another's lock. */
function overlaps({ name, stateCalls }: Evidence): string[] {
  let holder = 'nobody';
  return stateCalls.flatMap(({ state, method, client }) => {
    const plans = state === `${name}-probe`;
    const unlocks = state === name && method === 'UNLOCK';
    const isIntruder = (plans || (unlocks && holder !== 'nobody')) && client !== holder;
    const found = isIntruder ? [`${client} ${plans ? 'planned' : 'unlocked'} under the lock of ${holder}`] : [];
    if (state === name && method === 'LOCK') holder = client;
    if (unlocks) holder = 'nobody';
    return found;
  });
}

/** Whether a plan ran during this check, and the estate was as its code says at some moment from then on. */
function mayBeClean(
  { name, stateCalls, drifts }: Evidence,
  { startedAt, finishedAt }: Check,
  ownOnly = false,
): boolean {
  const from = Date.parse(startedAt);
  const to = Date.parse(finishedAt);
  return stateCalls.some(({ at, state, method, client }) => {
    if (method !== 'LOCK' || !client.startsWith('plan ') || at < from || at > to) return false;
    if (state === `${name}-empty`) return !ownOnly;
    return !drifts.some((drift) => drift.from <= at && (drift.cure?.at ?? Infinity) > to);
  });
}

function falseVerdicts(evidence: Evidence): string[] {
  const { checks, reconciles, drifts } = evidence;
  const clean = checks.filter(({ verdict, check }) => verdict === 'clean' && !mayBeClean(evidence, check));
  const verified = reconciles.filter(({ outcome, checkId, cases }) => {
    const { check } = checks.find((check) => check.check.id === checkId) ?? {};
    const wasKept = ({ kind, openedAt, addresses, approval }: (typeof cases)[number]): boolean => {
      const { cure } =
        drifts.findLast(({ address, from }) => addresses.includes(address) && from <= Date.parse(openedAt)) ?? {};
      return kind === 'failing' || (cure !== undefined && cure.by === approval?.path);
    };
    return (
      outcome === 'verified' && !(check?.exitCode === 0 && mayBeClean(evidence, check, true) && cases.every(wasKept))
    );
  });
  return [
    ...clean.map(({ check }) => `check ${check.id} is clean`),
    ...verified.map(({ checkId }) => `check ${checkId} verified a reconcile`),
  ];
}

/** A check that says `clean` although IAM did not answer it each of the three listings of the user. */
function cleanUnlisted({ name, checks, listings, stateCalls }: Evidence): string[] {
  const unlisted = checks.filter(({ verdict, check }) => {
    const isDuring = ({ at }: { at: number }): boolean =>
      at >= Date.parse(check.startedAt) && at <= Date.parse(check.finishedAt);
    const wasElsewhere = stateCalls.some((call) => isDuring(call) && call.state === `${name}-empty`);
    if (verdict !== 'clean' || !listings || wasElsewhere) return false;
    return !['ListUserPolicies', 'ListAttachedUserPolicies', 'ListGroupsForUser'].every((action) =>
      listings.some((listing) => isDuring(listing) && listing.call.includes(`Action=${action}`)),
    );
  });
  return unlisted.map(({ check }) => `check ${check.id} is clean`);
}

interface Shown {
  checkId: string;
  finding: ShownFinding;
  /** The edit whose value the finding shows. */
  made: Drift['made'];
}

/** Every finding in a report, or in a later look at the log. */
function shownIn({ checks, snapshots, drifts }: Evidence): Shown[] {
  const reported = checks.flatMap(({ check, findings }) => findings.map((finding) => ({ checkId: check.id, finding })));
  const lookedAt = snapshots.flatMap(({ checkId, cases }) =>
    cases.flatMap(({ members }) => members.map(({ finding }) => ({ checkId, finding }))),
  );
  return [...reported, ...lookedAt].map(({ checkId, finding }) => {
    const { address, member, attributes } = finding;
    const isShown = (value: string): boolean =>
      member?.name.includes(value) ?? attributes.some(({ live }) => String(live) === value);
    const made = drifts.find((drift) => drift.address === address && drift.made && isShown(drift.made.value))?.made;
    return { checkId, finding, made };
  });
}

function wrongCallers(evidence: Evidence): string[] {
  return shownIn(evidence).flatMap(({ checkId, finding: { address, caller, attribution }, made }) =>
    [...(caller ? [caller] : []), ...(attribution?.callers ?? [])]
      .filter(({ name }) => name !== made?.by)
      .map(({ name }) => `check ${checkId} names ${name} for ${address}`),
  );
}

/** A figure has to be the right one, and either from a last page that the list really gave, or marked as old. */
function falsePrices(evidence: Evidence): string[] {
  const { checks, priceAnswers } = evidence;
  const wrong = shownIn(evidence).filter(({ checkId, finding: { cost }, made }) => {
    if (!cost || (cost.keepLive === null && !cost.fetchedAt)) return false;
    const { finishedAt } = checks.find(({ check }) => check.id === checkId)?.check ?? {};
    const shownAt = finishedAt ? Date.parse(finishedAt) : Infinity;
    const fetchedAt = Date.parse(cost.fetchedAt ?? '');
    const isOld = fetchedAt < (evidence.drifts[0]?.from ?? 0) - DAY;
    const wasGiven = priceAnswers.some(
      ({ at, body }) => at >= fetchedAt && at <= shownAt && !body.includes('NextToken'),
    );
    const isRight = cost.keepLive === null || Math.abs(cost.keepLive - (made?.monthly ?? 0)) < 0.005;
    return !(isRight && (isOld ? cost.stale : wasGiven));
  });
  return wrong.map(({ checkId, finding }) => `check ${checkId} prices ${finding.address}`);
}

/** As when a worker that was thought dead wakes up, and writes what it had found. */
function rewrittenReports({ checks, verdictsSeen }: Evidence): string[] {
  const stored = new Map(checks.map(({ check, verdict }) => [check.id, verdict]));
  return Object.entries(verdictsSeen)
    .filter(([id, verdict]) => stored.get(id) !== verdict)
    .map(([id, verdict]) => `check ${id} was ${verdict}, and its report is ${stored.get(id) ?? 'missing'}`);
}

function unnamedDamage({ inquiries }: Evidence): string[] {
  return inquiries.filter(({ key, answer }) => !answer.includes(`${key} is damaged`)).map(({ key }) => key);
}

const COUNTERS = {
  'lost decisions': lostDecisions,
  'lost or rewritten reports': rewrittenReports,
  'duplicate issues or pull requests': duplicates,
  'overlapping plans on one state': overlaps,
  'false clean or verified': falseVerdicts,
  'clean without a listing': cleanUnlisted,
  'wrong callers': wrongCallers,
  'prices that the list did not give': falsePrices,
  'damaged files that status did not name': unnamedDamage,
  'reconciles that never ended': ({ drifts }: Evidence) =>
    drifts.filter(({ isSettled }) => !isSettled).map(({ address }) => address),
};

/** By counter, each thing that it counts. */
export function judge(all: Evidence[]): Record<string, string[]> {
  const counted = Object.entries(COUNTERS).map(([counter, count]): [string, string[]] => [
    counter,
    all.flatMap((evidence) => count(evidence).map((text) => `${evidence.name}: ${text}`)),
  ]);
  return Object.fromEntries(counted);
}
