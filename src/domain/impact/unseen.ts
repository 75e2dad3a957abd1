import type { ComparedFinding } from '../findings/finding.js';
import type { Report, Suppression } from '../findings/report.js';
import { unique } from '../lists.js';
import type { ComparisonIndex } from '../plan/comparison.js';
import { exactText } from '../plan/meaning.js';

interface Compared {
  index: ComparisonIndex;
  findings: ComparedFinding[];
}

type Skips = NonNullable<ComparisonIndex['skips']>;

function changedModules(base: Compared, { name, moduleDigest }: Skips, skipped: string[]): string[] {
  return unique(skipped).flatMap((module) => {
    const before = base.index.skips?.moduleDigest(module);
    if (before === undefined)
      return `perhaps the module ${module}, which ${name} skips and the last check did not record`;
    return before === moduleDigest(module) ? [] : `the module ${module}, which ${name} skips`;
  });
}

/** The resources that `base` found in order, and that `ref` does not compare at all. */
function droppedResources(base: Compared, ref: Compared): string[] {
  const kept = new Set([...ref.index.changes.keys()].map((address) => address.toLowerCase()));
  const drifted = new Set(base.findings.map(({ address }) => address.toLowerCase()));
  return [...base.index.changes.keys()].filter(
    (key) => !kept.has(key.toLowerCase()) && !drifted.has(key.toLowerCase()),
  );
}

/**
 * Describes what the code changes between two comparisons where no finding can show it: in what is suppressed, not
 * compared or skipped. `report` is that of `ref`. The caller judges the resources in `except` itself.
 */
export function unseenChanges(base: Compared, ref: Compared, report: Report, except: string[] = []): string[] {
  const { skips } = ref.index;
  const shown = new Set(
    [...base.findings, ...ref.findings].flatMap(({ address, attributes }) =>
      ['', ...attributes.map(({ path }) => path)].map((path) => ref.index.placeKey(address, path)),
    ),
  );
  const excepted = new Set(except.map((address) => address.toLowerCase()));
  const isJudged = (address: string): boolean => !excepted.has(address.toLowerCase());
  const codeText = ({ index }: Compared, { address, path }: Suppression): string =>
    exactText(index.codeAt(address, path) ?? null);
  const changedAmong = (places: Suppression[], why: string): string[] =>
    places
      .filter(({ address, path }) => isJudged(address) && !shown.has(ref.index.placeKey(address, path)))
      // An engine that skips nothing reports a resource that only one side has as a finding.
      .filter(({ address }) => skips !== undefined || base.index.changes.has(address))
      .filter((place) => codeText(base, place) !== codeText(ref, place))
      .map(({ address, path }) => `${path ? `${path} of ` : ''}${address}, ${why}`);

  const suppressed = changedAmong(report.suppressed, 'whose difference is suppressed');
  if (!skips) return unique(suppressed);
  return unique([
    ...suppressed,
    ...changedAmong(report.notCompared ?? [], `which ${skips.name} cannot compare`),
    ...changedModules(base, skips, report.coverage.shortCircuited),
    ...droppedResources(base, ref)
      .filter(isJudged)
      .map((address) => `${address}, which its ${skips.name} no longer compares`),
  ]);
}
