import type { CloudRules } from '../cloud-rules.js';
import { findingKey, type ElementChange, type Finding } from '../findings/finding.js';
import type { Report, Suppression } from '../findings/report.js';
import { groupBy } from '../lists.js';
import type { Analysis } from '../plan/analyse.js';
import { combineCauses } from '../plan/differences.js';
import { totalCost, type CostTotal } from '../price/cost.js';
import { byRisk } from '../risk/risk.js';

/**
 * What a ref does to the default branch's findings. A resource may be in several lists, with another part of it in
 * each.
 */
export interface Separation {
  /** What an apply would do because of the ref. */
  changes: Finding[];
  /** Drift that the default branch has too. */
  existing: Finding[];
  /** The default branch's drift that the ref ends. */
  resolved: Finding[];
  /** The default branch's drift that the ref only suppresses, or no longer compares. */
  hidden: Finding[];
  /** The suppressions that the default branch lacks. */
  newlySuppressed: Suppression[];
  /** The cost of `changes` alone. */
  cost?: CostTotal;
}

export interface Preview {
  ref: string;
  commit: string;
  base: { branch: string; commit: string } | null;
  pullRequest: number | null;
  /** Null where either side could not be compared. */
  separation: Separation | null;
}

/** The report of the default branch with the ref merged into it. */
export interface PreviewReport extends Report {
  preview: Preview;
}

/** One commit's comparison with the live estate. */
export interface Side extends Pick<Analysis, 'report' | 'evaluated' | 'ignoresCase'> {
  /**
   * By finding key: the hash of the action, then a hash of each element. Hashes tell secrets apart, and redacted values
   * do not.
   */
  marks: Record<string, string[]>;
}

type Keeps = (element: ElementChange, mark: string | undefined) => boolean;

function keyIn({ ignoresCase }: Side): (entry: { address: string; deposed?: string }) => string {
  return (entry) => (ignoresCase ? entry.address.toLowerCase() : findingKey(entry));
}

const hasElements = ({ attributes }: Finding): boolean => attributes.some(({ elements }) => elements.length > 0);

/** The finding with only some of its elements. */
function partOf(finding: Finding, { marks }: Side, keeps: Keeps): Finding {
  const own = (marks[findingKey(finding)] ?? []).slice(1).values();
  const kept = finding.attributes.map(({ elements }) => elements.filter((element) => keeps(element, own.next().value)));
  if (finding.attributes.every(({ elements }, index) => elements.length === kept[index]?.length)) return finding;
  const attributes = finding.attributes.flatMap((attribute, index) => {
    const elements = kept[index] ?? [];
    return elements.length
      ? [{ ...attribute, elements, cause: combineCauses(elements.map(({ cause }) => cause)) }]
      : [];
  });
  const cause = attributes.length ? combineCauses(attributes.map((attribute) => attribute.cause)) : finding.cause;
  return { ...finding, attributes, cause };
}

/** A stateless engine cannot tell which side moved. In a preview that is known: the ref moved the code. */
function asOwnChange(finding: Finding): Finding {
  if (finding.cause !== 'undetermined') return finding;
  const cause = 'unapplied-code';
  const attributes = finding.attributes.map(({ elements, ...attribute }) => ({
    ...attribute,
    cause,
    elements: elements.map((element) => ({ ...element, cause }) as const),
  })) satisfies Finding['attributes'];
  return { ...finding, cause, attributes };
}

function splitOwn(base: Side, ref: Side): Pick<Separation, 'changes' | 'existing'> {
  const keyOf = keyIn(ref);
  const before = new Map(base.report.findings.map((finding) => [keyOf(finding), finding]));
  const changes: Finding[] = [];
  const existing: Finding[] = [];
  for (const finding of ref.report.findings) {
    const earlier = before.get(keyOf(finding));
    const known = new Set<string | undefined>(earlier && base.marks[findingKey(earlier)]);
    const isSameAction = known.has(ref.marks[findingKey(finding)]?.[0]);
    const own = partOf(finding, ref, (_, mark) => !known.has(mark));
    const isChanged = !isSameAction || hasElements(own);
    if (isChanged) {
      const ifNew = <K extends 'exposure' | 'grants' | 'weakens'>(effect: K): Finding[K] | undefined =>
        finding[effect]?.what === earlier?.[effect]?.what ? undefined : finding[effect];
      changes.push(
        asOwnChange({ ...own, exposure: ifNew('exposure'), grants: ifNew('grants'), weakens: ifNew('weakens') }),
      );
    }
    if (!earlier) continue;
    const still = new Set<string | undefined>(ref.marks[findingKey(finding)]);
    const shared = partOf(earlier, base, (_, mark) => still.has(mark));
    // A resource that is gone stays gone, whatever the ref would create in its place.
    const isStillGone = earlier.cause === 'live-delete' && finding.action === 'create';
    if (!isChanged) existing.push(finding);
    else if (hasElements(shared) || isStillGone) existing.push(shared);
  }
  return { changes, existing };
}

function splitEnded(base: Side, ref: Side): Pick<Separation, 'resolved' | 'hidden'> {
  const keyOf = keyIn(ref);
  const after = new Map(ref.report.findings.map((finding) => [keyOf(finding), finding]));
  const unseen = groupBy([...ref.report.suppressed, ...(ref.report.notCompared ?? [])], keyOf);
  const evaluated = ref.evaluated && new Set(ref.evaluated);
  const resolved: Finding[] = [];
  const hidden: Finding[] = [];
  for (const finding of base.report.findings) {
    const later = after.get(keyOf(finding));
    const paths = unseen.get(keyOf(finding))?.map(({ path }) => path) ?? [];
    // An engine that skips resources ignores one that the code drops. If it was never created, nothing is left to
    // differ.
    const isSkipped = evaluated?.has(finding.address.toLowerCase()) === false;
    const isDropped = finding.action === 'create' && ref.report.coverage.shortCircuited.length === 0;
    if (paths.includes('') || (isSkipped && !isDropped)) hidden.push(finding);
    else if (!later && !hasElements(finding)) resolved.push(finding);
    else if (!later || later.attributes.length) {
      const marks = new Set<string | undefined>(later && ref.marks[findingKey(later)]);
      const added = later && partOf(later, ref, (_, mark) => !base.marks[findingKey(finding)]?.includes(mark ?? ''));
      const rewritten = new Set(added?.attributes.flatMap(({ elements }) => elements.map(({ path }) => path)));
      const isGone: Keeps = ({ path }, mark) => !marks.has(mark) && !rewritten.has(path);
      const isUnseen = ({ path }: ElementChange): boolean => paths.includes(path);
      const ended = partOf(finding, base, (element, mark) => isGone(element, mark) && !isUnseen(element));
      const muted = partOf(finding, base, (element, mark) => isGone(element, mark) && isUnseen(element));
      if (hasElements(ended)) resolved.push(ended);
      if (hasElements(muted)) hidden.push(muted);
    }
  }
  return { resolved, hidden };
}

/** Both sides were compared with the same live estate, so what differs between them is the ref's doing. */
export function separate(base: Side, ref: Side, rules: CloudRules): Separation {
  const keyOf = keyIn(ref);
  const { changes, existing } = splitOwn(base, ref);
  const placeOf = (entry: Suppression): string => `${keyOf(entry)} ${entry.path}`;
  const suppressed = new Set(base.report.suppressed.map(placeOf));
  return {
    changes: byRisk(changes, rules),
    existing: byRisk(existing, rules),
    ...splitEnded(base, ref),
    newlySuppressed: ref.report.suppressed.filter((entry) => !suppressed.has(placeOf(entry))),
    cost: totalCost(changes),
  };
}
