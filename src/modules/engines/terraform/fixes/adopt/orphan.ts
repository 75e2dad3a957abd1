import { addressOf, exactly, selects, stepsOf } from '../../../../../domain/plan/address-steps.js';
import { addressIn } from '../../code/refactorings.js';
import { blockKey } from '../../code/items.js';
import { settingAt, type ModuleScope } from '../../code/references.js';
import { restoreCall, restoreInstance } from './repetition.js';
import { Unrestorable, type Restorer } from './restorer.js';

/** The engines refuse a `removed` block for something that is declared. */
async function dropRemovedBlocks(restorer: Restorer, scope: ModuleScope, address: string): Promise<void> {
  for (const found of (await restorer.draft.find({ folder: scope.folder, path: ['removed'] })).reverse()) {
    const from = found.item.block ? addressIn(found.item.block, 'from') : [];
    if (selects(stepsOf(scope.prefix + addressOf(from)), stepsOf(address))) await restorer.set(found, undefined);
  }
}

/**
 * Walks down an orphan's address, and brings back each step of it that the code lacks. `wanted` is what the code has.
 */
export async function restoreOrphan(
  restorer: Restorer,
  root: ModuleScope,
  address: string,
  wanted: string[],
): Promise<void> {
  const steps = stepsOf(address);
  let scope = root;
  for (const [depth, { kind, name, key }] of steps.entries()) {
    const isResource = depth === steps.length - 1;
    const block = settingAt(scope, isResource ? blockKey('resource', kind, name) : blockKey('module', name));
    await dropRemovedBlocks(restorer, scope, address);
    const wasThere = await restorer.base.has(block.location);
    await restorer.restore(block);
    const [found] = await restorer.draft.find(block.location);
    if (!found) throw new Unrestorable(`The code before that commit has no ${kind}.${name} in ${scope.folder}.`);

    const isRepeated = key !== '' || ['count', 'for_each'].some((meta) => found.item.block?.attributes.has(meta));
    const isWanted = (): boolean => wanted.some((other) => selects(exactly(steps.slice(0, depth + 1)), stepsOf(other)));
    if (wasThere && isRepeated && (isResource || !isWanted())) await restoreInstance(restorer, block, key);
    restorer.needsPlan ||= isRepeated || !isResource;
    if (isResource) return;
    const child = await restorer.enter(scope, name);
    if (!child && wasThere && (!isRepeated || isWanted())) await restoreCall(restorer, block);
    if (!child) return;
    scope = child;
  }
}
