import { existsSync } from 'node:fs';
import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import type { Json } from '../../../../domain/json.js';
import { withUnknowns } from '../../../../domain/plan/meaning.js';
import { readPlan } from '../plan/read-plan.js';
import type { EngineRunner } from './runner.js';

/**
 * What the code alone gives these resources, by address. An ordinary plan cannot say: it fills an unset or ignored
 * argument from the live value. A plan to replace them starts from nothing, so it shows the code through any dynamic
 * block, conditional or `ignore_changes`. It reads no resource, takes no lock, and is deleted at once.
 *
 * A resource that could not be planned is left out. The values are raw.
 */
export async function declaredValues(runner: EngineRunner, addresses: string[]): Promise<Map<string, Json>> {
  const file = join(runner.scratch, 'declared.tfplan');
  const resources = addresses.flatMap((address) => [`-replace=${address}`, `-target=${address}`]);
  try {
    // With `prevent_destroy` this plan fails, but its file is still written and has the values.
    await runner.run('plan -refresh=false -lock=false', ['-input=false', '-json', `-out=${file}`, ...resources], [], {
      isLogged: false,
    });
    const shown = existsSync(file) ? await runner.run('show', ['-json'], [file], { isLogged: false }) : undefined;
    if (shown?.exitCode !== 0) return new Map();
    const { resources: changes } = readPlan(await readFile(runner.stdoutFile), 'The plan of the declared values', true);
    const replaced = changes.filter(({ action }) => action === 'replace' || action === 'replace-and-forget');
    return new Map(replaced.map(({ address, after, afterUnknown }) => [address, withUnknowns(after, afterUnknown)]));
  } finally {
    await rm(file, { force: true });
  }
}
