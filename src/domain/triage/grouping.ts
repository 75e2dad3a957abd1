import type { CaseKind } from '../cases/case.js';
import { findingKey, mayBeLiveChange, type Finding } from '../findings/finding.js';
import { byText, groupBy, unique } from '../lists.js';
import { withoutInstanceKeys } from '../plan/addresses.js';
import { isExposure } from '../risk/risk.js';
import { KNOWN_AFTER_APPLY } from '../secrets/masks.js';
import { later, type Instant } from '../time.js';
import { ownerOf, type Ownership } from './owners.js';
import { isPending, type CaseFinding, type SnapshotCase } from './snapshot.js';

/** Past this many cases, live changes share one for each owner: nobody could decide them one by one anyway. */
const MOST_CASES = 50;

export interface GroupingContext extends Ownership {
  applyGrace: number;
  now: Instant;
  inGrace: Record<string, Instant>;
  /** The cases whose approved path ends in an import or a forget. */
  fixing: string[];
  newCaseId(group: string): string;
}

export function leadingFindings(findings: Finding[]): Finding[] {
  const own = findings.filter(({ cause }) => cause !== 'knock-on');
  return own.length ? own : findings;
}

export function kindOf({ stateless, cause, attributes }: Finding): CaseKind {
  if (cause === 'orphaned') return 'orphan';
  if (cause === 'unmanaged') return 'unmanaged';
  if (stateless) return mayBeLiveChange(cause) ? 'live' : 'code';
  // A tainted resource, or a value that differs on every plan, has no live value that somebody could have set.
  const unknowable = attributes.every(({ elements }) => elements.every(({ code }) => code === KNOWN_AFTER_APPLY));
  return mayBeLiveChange(cause) && !(cause === 'undetermined' && unknowable) ? 'live' : 'code';
}

/** The same edit by the same caller is one decision. With no caller, nothing says that two edits belong together. */
function groupKey(finding: Finding, owner: string, crowded: boolean): string {
  if (finding.cause === 'unmanaged')
    return JSON.stringify([
      owner,
      'unmanaged',
      finding.leftBy?.case ?? finding.pick ?? (crowded || finding.caller?.principal),
    ]);
  if (finding.member?.replaces) return JSON.stringify([owner, findingKey(finding)]);
  if (kindOf(finding) !== 'live') {
    return JSON.stringify([owner, finding.cause === 'knock-on' ? 'unapplied-code' : finding.cause]);
  }
  if (finding.member?.predates) return JSON.stringify([owner, 'before the first check']);
  if (crowded) return JSON.stringify([owner, 'live', ...(finding.member ? ['undeclared'] : [])]);
  const callers = finding.attribution?.status === 'named' ? finding.attribution.callers : [];
  // A default that a service fills in is one decision, however many resources have it.
  const nobody = finding.likelyNoise ?? (finding.member ? finding.address : findingKey(finding));
  const who = callers.length ? unique(callers.map(({ principal }) => principal)).sort() : nobody;
  return JSON.stringify([owner, finding.cause, finding.type, finding.attributes.map(({ path }) => path), who]);
}

/** Returns a function that finds the finding which causes a knock-on finding. Among several, a live change comes first. */
export function sourceFinder(findings: Finding[]): (finding: Finding) => Finding | undefined {
  const resources = findings.some(({ cause }) => cause === 'knock-on') ? findings.filter(({ member }) => !member) : [];
  // A source may be a whole block, for which any of its instances can stand.
  const byAddress = new Map([
    ...resources.map((finding) => [withoutInstanceKeys(finding.address), finding] as const),
    ...resources.map((finding) => [finding.address, finding] as const),
  ]);
  return ({ cause, sources = [] }) => {
    const found = cause === 'knock-on' ? sources.flatMap((address) => byAddress.get(address) ?? []) : [];
    return found.find((source) => kindOf(source) === 'live') ?? found[0];
  };
}

/** Follows a chain of knock-on findings to the finding that starts it. */
function findRoot(finding: Finding, findSource: ReturnType<typeof sourceFinder>): Finding {
  const seen = new Set<Finding>();
  let current = finding;
  while (current.cause === 'knock-on' && !seen.has(current)) {
    seen.add(current);
    current = findSource(current) ?? current;
  }
  return current.cause === 'knock-on' ? finding : current;
}

/** A deleted member and the undeclared ones that stand in for it are one change. Maps each of their keys to the first key. */
function leadersOfReplacements(findings: Finding[]): Map<string, string> {
  const replacing = findings.filter(({ member }) => member?.replaces);
  return new Map(
    [...groupBy(replacing, ({ member }) => member?.collection ?? '').values()].flatMap((same) => {
      const keys = [...same.map(findingKey), ...same.flatMap(({ member }) => member?.replaces ?? [])];
      return keys.map((key) => [key, keys[0] ?? key] as const);
    }),
  );
}

function mayWait(finding: Finding): boolean {
  const { cause, destructive } = finding;
  return (
    !destructive &&
    !isExposure(finding) &&
    (cause === 'unapplied-code' || cause === 'state-only' || cause === 'knock-on')
  );
}

/**
 * Puts each member in a case. A finding stays in the case that it is in for as long as its kind holds, so that ids,
 * owners and approvals are stable. `open` comes back with new members, and new cases after it.
 */
export function groupFindings(
  members: CaseFinding[],
  open: SnapshotCase[],
  context: GroupingContext,
): { cases: SnapshotCase[]; inGrace: Record<string, Instant> } {
  const findSource = sourceFinder(members.map(({ finding }) => finding));
  const leaders = leadersOfReplacements(members.map(({ finding }) => finding));
  const families = groupBy(members, ({ finding }) => {
    const key = findingKey(findRoot(finding, findSource));
    return leaders.get(key) ?? key;
  });
  const cases = open.map((driftCase): SnapshotCase => ({ ...driftCase, members: [] }));
  const currentCases = new Map(
    open.flatMap((driftCase, index) =>
      [...(driftCase.kind === 'live' ? driftCase.departures : []), ...driftCase.members].map(({ finding }) => [
        findingKey(finding),
        cases[index],
      ]),
    ),
  );
  const inGrace: Record<string, Instant> = {};
  const unplaced: { root: Finding; owner: string; family: CaseFinding[] }[] = [];

  for (const [key, family] of families) {
    const root = family.find(({ finding }) => findingKey(finding) === key)?.finding;
    if (!root) continue;
    const fixed = [key, root.movedFrom, root.importOf]
      .map((name) => currentCases.get(name ?? ''))
      .find((driftCase) => driftCase && context.fixing.includes(driftCase.id) && isPending(driftCase.kind, root));
    // Whichever half of a widened rule a check saw first, the other joins its case.
    const halves = family.map(({ finding }) => findingKey(finding)).filter((half) => leaders.has(half));
    const currentCase = fixed ?? [key, ...halves].map((name) => currentCases.get(name)).find(Boolean);
    const firstSeen = context.inGrace[key] ?? context.now;
    if (currentCase && (fixed || currentCase.kind === kindOf(root))) currentCase.members.push(...family);
    else if (family.every(({ finding }) => mayWait(finding)) && later(firstSeen, context.applyGrace) > context.now) {
      for (const { finding } of family) inGrace[findingKey(finding)] = firstSeen;
    } else unplaced.push({ root, owner: ownerOf(root.address, context), family });
  }

  const crowded =
    cases.length + unique(unplaced.map(({ root, owner }) => groupKey(root, owner, false))).length > MOST_CASES;
  // A new live change never joins an older case: it has its own due time, and must not void that case's approval.
  // In a crowd it does, even one that only waits for a note, or changes that come and go would open cases without end.
  const joinable = new Map(
    cases
      .filter((driftCase) => crowded || (driftCase.members.length && !['live', 'unmanaged'].includes(driftCase.kind)))
      .map((driftCase) => [driftCase.group, driftCase]),
  );
  for (const { root, owner, family } of unplaced) {
    const key = groupKey(root, owner, crowded);
    let driftCase = joinable.get(key);
    if (!driftCase) {
      driftCase = {
        id: context.newCaseId(key),
        kind: kindOf(root),
        group: key,
        owner,
        repeatOf: null,
        members: [],
        departures: [],
        draft: null,
      };
      joinable.set(key, driftCase);
      cases.push(driftCase);
    }
    driftCase.members.push(...family);
  }
  for (const driftCase of cases) driftCase.members.sort(byText(({ finding }) => findingKey(finding)));
  return { cases, inGrace };
}
