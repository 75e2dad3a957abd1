import type { Case } from '../../src/domain/cases/case.js';
import type { Oracle, ShownCase } from './oracle.js';
import type { Product } from './product.js';
import type { Decision } from './steps.js';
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

/** Sends a decision on the case that shows a resource, and tells the oracle if the product takes it. */
export function decide(product: Product, oracle: Oracle, step: Exclude<Decision, { do: 'note' }>): void {
  const driftCase = product.openCases.find(
    ({ present, addresses }) => present && addresses.map(nameIn).includes(step.name),
  );
  if (!driftCase) return;
  const shown = shownOf(driftCase);
  const signed = { case: driftCase.id, actor: step.by, reason: 'We have talked it over.' };
  const terms = { ...signed, digest: driftCase.digest, caller: 'dan', acceptCost: true };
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
