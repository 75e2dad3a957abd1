import { offeredPaths, reverts } from '../domain/cases/approval.js';
import type { Case, Path } from '../domain/cases/case.js';
import { deletedByRevert, destroysOf } from '../domain/cases/destroys.js';
import { effectOf, ruleOf } from '../domain/cases/paths.js';
import type { CaseStatus } from '../domain/cases/status.js';
import { hashTerms } from '../domain/cases/terms.js';
import type { Destroys } from '../domain/fixes/fix.js';
import { PATH_DESCRIPTIONS } from './steps/approving.js';

/** A path that an approver may choose, and what the approval then has to include. */
export interface Offer {
  path: Path;
  meaning: string;
  /** The cost that the path adds. If there is any, the approval needs `acceptCost`. */
  adds: string | null;
  /** How many resources the path destroys. Any destroy needs a second approver. */
  destroyCount: number;
  /** Why the approver has to describe the rollback, in `rollback`. Null if driftwarden can work it out. */
  needsRollback: string | null;
  /** Whether the approver may give a branch of their own as the fix. */
  takesRef: boolean;
}

export interface Choices {
  offers: Offer[];
  needsCaller: boolean;
  /** The destroys that a second approver has to confirm, while the case waits for a second approval. */
  second: Destroys | null;
  /**
   * A hash of what an approver saw that the digest does not cover: the price, the destroys and other people's
   * decisions.
   */
  terms: string;
}

function describeOffer(driftCase: Case, path: Path): Offer {
  const { spends } = ruleOf(path);
  return {
    path,
    meaning: PATH_DESCRIPTIONS[path],
    adds: (spends && driftCase.spend?.[spends]) ?? null,
    destroyCount: path === 'apply-code' ? driftCase.destroyCount : 0,
    needsRollback: reverts(driftCase, path) ? driftCase.irreversible : null,
    takesRef: effectOf({ path }) !== undefined,
  };
}

function destroysToConfirm(driftCase: Case, phase: CaseStatus['phase']): Destroys | null {
  const { approval } = driftCase;
  if (approval && phase === 'awaiting-second-approval') return destroysOf(driftCase, approval.path);
  const destroys = phase === 'awaiting-revert' ? deletedByRevert(driftCase, approval?.path) : [];
  if (destroys.every((address) => approval?.second?.allowDestroy.includes(address))) return null;
  return { destroys, destroyCount: destroys.length, untrackedCount: 0, uncheckedCount: 0 };
}

export function listChoices(driftCase: Case, { open, phase }: Pick<CaseStatus, 'open' | 'phase'>): Choices {
  const paths = open && driftCase.present ? offeredPaths(driftCase) : [];
  const toConfirm = destroysToConfirm(driftCase, phase);
  const { destroys = [], destroyCount = 0, untrackedCount = 0, uncheckedCount = 0 } = toConfirm ?? {};
  return {
    offers: paths.map((path) => describeOffer(driftCase, path)),
    needsCaller: driftCase.kind === 'live' && driftCase.callerMissing,
    second: toConfirm && { destroys, destroyCount, untrackedCount, uncheckedCount },
    terms: hashTerms(driftCase),
  };
}
