import type { Case } from '../../src/domain/cases/case.js';
import type { Oracle, ShownCase } from './oracle.js';
import type { Product } from './product.js';
import type { Approve, Decision } from './steps.js';
import { nameIn } from './world/world.js';

export const shownOf = ({ id, addresses, approval }: Case): ShownCase => ({
  id,
  addresses,
  isApproved: approval !== null,
});

/** Writes a note on each case that waits for a note, and gives how many there were. */
export function writeNotes(product: Product): number {
  const waiting = product.openCases.filter(({ present, kind }) => !present && kind !== 'failing');
  for (const { id } of waiting) product.send('note', { case: id, text: 'We have looked into it.', actor: 'cat' });
  return waiting.length;
}

const REASON = 'We have talked it over.';

const caseShowing = (product: Product, name: string): Case | undefined =>
  product.openCases.find(({ present, addresses }) => present && addresses.map(nameIn).includes(name));

const termsFor = ({ id, digest }: Case): object => ({
  case: id,
  digest,
  reason: REASON,
  caller: 'dan',
  acceptCost: true,
});

function approveTogether(product: Product, oracle: Oracle, steps: Approve[], by: string): void {
  const found = steps.flatMap(({ name, path }) => {
    const driftCase = caseShowing(product, name);
    return driftCase ? { shown: shownOf(driftCase), approval: { ...termsFor(driftCase), path } } : [];
  });
  if (found.length === 0) return;
  const reply = product.send('approveMany', { actor: by, approvals: found.map(({ approval }) => approval) });
  for (const [at, { shown, approval }] of found.entries())
    if (reply.accepted && reply.replies?.[at]?.accepted) oracle.approved(shown, approval.path, by);
}

/** Sends a decision on the case that shows a resource, and tells the oracle if the product takes it. */
export function decide(product: Product, oracle: Oracle, step: Exclude<Decision, { do: 'note' }>): void {
  if (step.do === 'approve together') {
    approveTogether(product, oracle, step.approvals, step.by);
    return;
  }
  const driftCase = caseShowing(product, step.name);
  if (!driftCase) return;
  const shown = shownOf(driftCase);
  const signed = { case: driftCase.id, actor: step.by, reason: REASON };
  const terms = { ...termsFor(driftCase), actor: step.by };
  if (step.do === 'approve') {
    if (product.send('approve', { ...terms, path: step.path }).accepted) oracle.approved(shown, step.path, step.by);
  } else if (step.do === 'second') {
    const { destroys: allowDestroy, approval } = driftCase;
    if (approval?.path !== 'apply-code' || allowDestroy.length === 0) return;
    if (product.send('approve', { ...terms, path: approval.path, allowDestroy, acceptUnchecked: true }).accepted)
      oracle.seconded(shown, allowDestroy, step.by);
  } else {
    if (product.send('reject', { ...signed, digest: driftCase.digest }).accepted) oracle.rejected(shown);
  }
}
