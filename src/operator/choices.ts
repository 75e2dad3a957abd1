import { createHash } from 'node:crypto';
import { reverts } from '../domain/cases/approval.js';
import type { Case } from '../domain/cases/case.js';
import { destroysOf } from '../domain/cases/destroys.js';
import { effectOf, pathsFor, ruleOf, type Path } from '../domain/cases/paths.js';
import type { Destroys } from '../domain/fixes/fix.js';
import type { CaseView } from './show.js';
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

function offerOf(one: Case, path: Path): Offer {
  const { spends } = ruleOf(path);
  return {
    path,
    meaning: MEANINGS[path],
    adds: (spends && one.spend?.[spends]) ?? null,
    destroyCount: path === 'apply-code' ? one.destroyCount : 0,
    needsRollback: reverts(one, path) ? (one.irreversible ?? null) : null,
    takesRef: effectOf({ path }) !== undefined,
  };
}

export function termsOf(one: Case): string {
  const { spend, approval, rejection, untrackedCount, uncheckedCount, fix } = one;
  const decisions = [approval?.at, approval?.second?.at, rejection?.at];
  const stakes = [untrackedCount, uncheckedCount, fix?.destroyCount ? [fix.destroys, fix.untrackedCount] : null];
  return createHash('sha256')
    .update(JSON.stringify([spend, decisions, stakes]))
    .digest('hex')
    .slice(0, 16);
}

export function choicesOf(one: Case, { open, phase }: Pick<CaseView, 'open' | 'phase'>): Choices {
  const paths = open && one.present ? pathsFor(one).filter((path) => path !== 'noise' || !one.unmutable) : [];
  const stakes = phase === 'awaiting-second-approval' && one.approval ? destroysOf(one, one.approval.path) : null;
  const { destroys = [], destroyCount = 0, untrackedCount = 0, uncheckedCount = 0 } = stakes ?? {};
  return {
    offers: paths.map((path) => offerOf(one, path)),
    needsCaller: one.kind === 'live' && one.callerMissing,
    second: stakes && { destroys, destroyCount, untrackedCount, uncheckedCount },
    terms: termsOf(one),
  };
}
