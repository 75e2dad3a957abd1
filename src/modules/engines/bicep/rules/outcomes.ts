import type { ComparedFinding } from '../../../../domain/findings/finding.js';
import type { FindingOutcome } from '../../../../domain/findings/outcome.js';
import { withAnyIndex } from '../../../../domain/json-paths.js';
import type { Leaf } from '../../../../domain/json.js';
import { groupBy } from '../../../../domain/lists.js';
import { exactText } from '../../../../domain/plan/meaning.js';
import { listSome } from '../../../../domain/text.js';
import { isEvaluated, isExpression, type Delta } from '../../../clouds/azure/what-if.js';
import type { Sides } from './sides.js';

const isSeen = (sides: Sides, address: string): boolean => {
  const kind = sides.kindOf(address);
  return kind !== undefined && isEvaluated({ kind });
};

const liveSide = ({ path, before, after }: Delta): string =>
  `${withAnyIndex(path)} ${exactText(before)} ${before === null ? exactText(after) : ''}`;

function newlySkipped(earlier: Sides, later: Sides): string[] {
  const known = earlier.report?.coverage.shortCircuited ?? [];
  return later.report?.coverage.shortCircuited.filter((name) => !known.includes(name)) ?? [];
}

/**
 * Works out what happened between two what-ifs. A finding that the later what-if lacks may only have gone uncompared.
 */
export class WhatIfOutcomes {
  constructor(
    private readonly earlier: Sides,
    private readonly later: Sides,
    private readonly codeMoved: boolean,
  ) {}

  /**
   * The outcomes of those parts of `finding` that are missing from `now`, the same resource's finding in the later
   * what-if.
   */
  of(finding: ComparedFinding, now: ComparedFinding | undefined): FindingOutcome[] {
    const { earlier, later } = this;
    const { address, action } = finding;
    const kind = later.kindOf(address);
    if (!isSeen(later, address)) {
      // A resource that is neither live nor declared is in no what-if. But neither is a resource that a skipped module
      // would create.
      const isDropped = action === 'create' && !kind && this.codeMoved && later.report !== undefined;
      return [isDropped && newlySkipped(earlier, later).length === 0 ? 'kept' : 'unseen'];
    }
    if (action === 'create') return kind === 'Create' ? [] : [this.ofCreated(address)];
    if (kind === 'Create') return ['removed'];
    const drifted = earlier.driftOf(finding);
    if (drifted.length === 0) return now ? [] : ['converged'];
    const remaining = new Set(later.driftOf(finding).map(liveSide));
    return drifted.filter((delta) => !remaining.has(liveSide(delta))).flatMap((delta) => this.ofValue(address, delta));
  }

  /** ARM fills in defaults and withholds secrets, so only a value that both sides have can differ. */
  private ofCreated(address: string): FindingOutcome {
    const live = groupBy(this.later.leavesOf('before', address), ({ keys }) => keys.join().toLowerCase());
    const spelled = ({ value }: Leaf): string => String(value).toLowerCase().replaceAll(' ', '');
    const differs = (leaf: Leaf): boolean =>
      leaf.keys[0] !== 'apiVersion' &&
      leaf.keys[0] !== 'name' &&
      !isExpression(leaf.value) &&
      live.get(leaf.keys.join().toLowerCase())?.every((liveLeaf) => spelled(liveLeaf) !== spelled(leaf)) === true;
    return this.codeMoved && this.earlier.leavesOf('after', address).some(differs) ? 'remade' : 'converged';
  }

  private ofValue(address: string, { path, after }: Delta): FindingOutcome[] {
    const { earlier, later } = this;
    const moved = (side: 'before' | 'after'): boolean =>
      earlier.valueOf(side, address, path) !== later.valueOf(side, address, path);
    // A value that was drift only for what it opened is never compared. It is enough that it has been closed.
    const wasClosed = isExpression(after) && moved('before');
    if (!wasClosed && later.leavesOut('notCompared', address, path)) return ['unseen'];
    // The live value has changed, but still is not the template's.
    if (later.driftOf({ address }).some((delta) => delta.path === path) && moved('before')) return [];
    if (moved('before')) return [this.codeMoved && moved('after') ? 'diverged' : 'converged'];
    if (later.leavesOut('suppressed', address, path)) return ['muted'];
    return [moved('after') ? 'kept' : 'unseen'];
  }
}

/** Says what the later of two what-ifs no longer sees. */
export function coverageFall(earlier: Sides, later: Sides): string | undefined {
  const before = earlier.report?.coverage;
  const now = later.report?.coverage;
  if (!before || !now) return undefined;
  const lost = earlier.addresses.filter((address) => isSeen(earlier, address) && !isSeen(later, address));
  const skipped = newlySkipped(earlier, later);
  if (lost.length + skipped.length === 0) return undefined;
  return [
    `Coverage has fallen since the last run, which evaluated ${before.evaluated}; this one evaluated ${now.evaluated}.`,
    ...(skipped.length ? [`Newly short-circuited: ${listSome(skipped, skipped.length, 10)}.`] : []),
    ...(lost.length ? [`No longer evaluated: ${listSome(lost)}.`] : []),
  ].join(' ');
}
