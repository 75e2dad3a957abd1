// Holds what the product says against what was done to it. It uses none of the product's rules.
import type { Drift, Evidence } from './evidence.js';

type Check = Evidence['checks'][number]['check'];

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
    const wasKept = ({ kind, addresses, approval }: (typeof cases)[number]): boolean => {
      const { cure } = drifts.find(({ address }) => addresses.includes(address)) ?? {};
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

const COUNTERS = {
  'lost decisions': lostDecisions,
  'duplicate issues or pull requests': duplicates,
  'overlapping plans on one state': overlaps,
  'false clean or verified': falseVerdicts,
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
