import type { Finding } from '../../../../domain/findings/finding.js';
import type { Instant } from '../../../../domain/time.js';
import { isEvaluated } from '../../../clouds/azure/what-if.js';
import type { Sides } from './sides.js';

/** The last check that gave a verdict. */
export interface LastRun {
  sides: Sides;
  findings: Map<string, Finding>;
  startedAt: Instant;
}

/**
 * Whether the template has changed a value since the last check, while the live value stayed the same. Undefined if
 * that check cannot tell, so that only the repository's history can. An empty path stands for a resource that does not
 * exist.
 */
export function hasCodeMoved(
  address: string,
  path: string,
  now: Sides,
  last: LastRun | undefined,
): boolean | undefined {
  const kind = last?.sides.kindOf(address);
  if (!last || !kind || !isEvaluated({ kind })) return path === '' && kind ? false : undefined;
  const earlier = last.findings.get(address);
  if (path === '') return kind === 'Create' && earlier?.codeMovedAfter !== undefined;
  const moved = (side: 'before' | 'after'): boolean =>
    last.sides.valueOf(side, address, path) !== now.valueOf(side, address, path);
  const drifted = earlier?.attributes.find((attribute) => attribute.path === path);
  if (moved('before')) return moved('after') ? undefined : false;
  return drifted ? drifted.codeMoved === true : moved('after');
}
