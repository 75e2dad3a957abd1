import { createHash } from 'node:crypto';
import { offeredPaths, reverts } from '../domain/cases/approval.js';
import type { Case, Path } from '../domain/cases/case.js';
import { destroysOf } from '../domain/cases/destroys.js';
import { effectOf, ruleOf } from '../domain/cases/paths.js';
import type { CaseStatus } from '../domain/cases/status.js';
import type { Destroys } from '../domain/fixes/fix.js';
import { MEANINGS } from './steps/approving.js';

/** A path that an approver may take, and what it asks of them. */
export interface Offer {
  path: Path;
  meaning: string;
  /** The spend that it adds, which takes `acceptCost`. */
  adds: string | null;
  /** If there are any, it takes a second approver. */
  destroyCount: number;
  /** Why the way back has to be written in `rollback`. */
  needsRollback: string | null;
  takesRef: boolean;
}

export interface Choices {
  offers: Offer[];
  needsCaller: boolean;
  /** What a second approver has to name, while the case waits for one. */
  second: Destroys | null;
  /** Changes with what an approver answers for that is not in the digest: the price, the destroys and other decisions. */
  terms: string;
}

function offerOf(driftCase: Case, path: Path): Offer {
  const { spends } = ruleOf(path);
  return {
    path,
    meaning: MEANINGS[path],
    adds: (spends && driftCase.spend?.[spends]) ?? null,
    destroyCount: path === 'apply-code' ? driftCase.destroyCount : 0,
    needsRollback: reverts(driftCase, path) ? (driftCase.irreversible ?? null) : null,
    takesRef: effectOf({ path }) !== undefined,
  };
}

export function termsOf(driftCase: Case): string {
  const { spend, approval, rejection, untrackedCount, uncheckedCount, fix } = driftCase;
  const decisions = [approval?.at, approval?.second?.at, rejection?.at];
  const stakes = [untrackedCount, uncheckedCount, fix?.destroyCount ? [fix.destroys, fix.untrackedCount] : null];
  return createHash('sha256')
    .update(JSON.stringify([spend, decisions, stakes]))
    .digest('hex')
    .slice(0, 16);
}

export function choicesOf(driftCase: Case, { open, phase }: Pick<CaseStatus, 'open' | 'phase'>): Choices {
  const paths = open && driftCase.present ? offeredPaths(driftCase) : [];
  const stakes =
    phase === 'awaiting-second-approval' && driftCase.approval ? destroysOf(driftCase, driftCase.approval.path) : null;
  const { destroys = [], destroyCount = 0, untrackedCount = 0, uncheckedCount = 0 } = stakes ?? {};
  return {
    offers: paths.map((path) => offerOf(driftCase, path)),
    needsCaller: driftCase.kind === 'live' && driftCase.callerMissing,
    second: stakes && { destroys, destroyCount, untrackedCount, uncheckedCount },
    terms: termsOf(driftCase),
  };
}
