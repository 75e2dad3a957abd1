import { trackedIn, type Tracked } from '../../../../domain/estate/tracked.js';
import { withoutInstanceKeys } from '../../../../domain/plan/addresses.js';
import type { Plan } from '../../../../domain/plan/plan.js';
import { blocksOf, type Block } from '../../../../infra/hcl/syntax.js';
import { readInstalledModules, type RootFolders } from '../run/initialised-root.js';
import { ignoredBy } from './ignored-changes.js';
import { blocksIn } from './module-files.js';

/**
 * Each resource's blocks, in every installed module, by address without instance keys. An override file adds a second
 * block for the same address.
 */
async function resourceBlocksOf(folders: RootFolders): Promise<Map<string, Block[]>> {
  const byFolder = new Map<string, Block[]>();
  const found = new Map<string, Block[]>();
  for (const { prefix, folder } of await readInstalledModules(folders)) {
    const blocks = byFolder.get(folder) ?? (await blocksIn(folder, 'resource'));
    byFolder.set(folder, blocks);
    for (const block of blocks) {
      const address = prefix + block.labels.join('.');
      found.set(address, [...(found.get(address) ?? []), block]);
    }
  }
  return found;
}

/** For `[tags["a"], ingress]` these are `tags` and `ingress`. */
function ignoredArguments(resource: Block): string[] {
  return ignoredBy(resource).flatMap(({ attribute }) => /^[\w-]+/.exec(attribute)?.[0] ?? []);
}

/** The resources of a plan's state, with what the plan's JSON leaves out: dynamic blocks and `ignore_changes`. */
export async function trackedWithCode(plan: Plan, folders: RootFolders): Promise<Tracked[]> {
  const code = await resourceBlocksOf(folders);
  return trackedIn(plan).map((resource) => {
    const blocks = code.get(withoutInstanceKeys(resource.address));
    if (!blocks || !resource.arguments) return resource;
    const dynamic = blocks.flatMap((block) => blocksOf(block, 'dynamic')).flatMap(({ labels }) => labels);
    const nested = blocks.flatMap((block) => block.blocks).map(({ type }) => type);
    return {
      ...resource,
      arguments: [...resource.arguments, ...dynamic],
      certain: [...(resource.certain ?? []), ...nested],
      ignored: blocks.flatMap(ignoredArguments),
    };
  });
}
